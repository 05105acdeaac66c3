"""Random trees of calls and random filters, and what the manual says that those keep."""
import dataclasses

NAMES = [f"f{number}" for number in range(6)]


@dataclasses.dataclass
class Call:
    name: str
    start: int
    end: int
    children: list
    cut: bool = False


def random_calls(chance, clock, depth=0):
    calls = []
    for _ in range(chance.randint(0, max(0, 4 - depth // 2)) if depth else chance.randint(3, 6)):
        start = clock[0] = clock[0] + chance.randint(1, 30)
        children = random_calls(chance, clock, depth + 1) if chance.random() < 0.7 else []
        clock[0] += chance.choice([1, 5, 20, 400])
        calls.append(Call(chance.choice(NAMES), start, clock[0], children))
    return calls


def every(calls):
    for call in calls:
        yield call
        yield from every(call.children)


def shape(calls):
    """As call_tree.shape gives it."""
    return " ".join(call.name + ":unfinished" * call.cut
                    + (f"({shape(call.children)})" if call.children else "") for call in calls)


class Filters:
    """`places` maps a name to its (size, file)."""

    def __init__(self, chance, names, places, timed):
        def some(likelihood):
            return set(chance.sample(names, chance.randint(1, 2))) \
                if chance.random() < likelihood else set()

        def sometimes(likelihood, values):
            return chance.choice(values) if chance.random() < likelihood else 0

        self.places = places
        self.sets = {option: some(likelihood) for option, likelihood in
                     (("-F", 0.4), ("-N", 0.3), ("-H", 0.3), ("-C", 0.25))}
        self.depth = sometimes(0.3, [1, 2, 3])
        self.least = sometimes(0.5 * timed, [20, 100, 500])
        self.size = sometimes(0.15, [places[name][0] for name in names])
        self.file = sometimes(0.15, [places[name][1] for name in names])
        self.depths = {name: chance.randint(1, 3) for name in sorted(some(0.2))}
        self.times = {name: chance.choice([0, 50, 800]) for name in sorted(some(0.3 * timed))}
        self.traced = some(0.2 * timed)
        switches = chance.sample(names, 3) if chance.random() < 0.3 and len(names) > 2 else []
        actions = ["trace_on", "trace_off", "finish"][:chance.randint(1, 3)]
        self.switches = dict(zip(switches, actions))
        self.starts_off = bool(self.switches) and chance.random() < 0.5

    def options(self):
        words = [word for option, names in self.sets.items() for name in sorted(names)
                 for word in (option, name)]
        words += [f"-T{name}@depth={depth}" for name, depth in self.depths.items()]
        words += [f"-T{name}@time={time}ns" for name, time in self.times.items()]
        words += [f"-T{name}@trace" for name in sorted(self.traced)]
        words += [f"-T{name}@{action}" for name, action in self.switches.items()]
        for option, value in (("-D", self.depth), ("-t", self.least and f"{self.least}ns"),
                              ("-Z", self.size), ("-L", self.file),
                              ("--trace", self.starts_off and "off")):
            words += [option, str(value)] * bool(value)
        return words

    def switched(self, calls):
        """Calls that start while it is off are not there, and the open ones end at a switch."""
        roots, stack, on, finished = [], [], not self.starts_off, False

        def visit(call):
            nonlocal on, finished
            action = self.switches.get(call.name)
            finished |= action == "finish"
            on = not finished and (action == "trace_on" or (on and action != "trace_off"))
            while stack and not on:
                stack[-1].end, stack.pop().cut = call.start, True
            copy = dataclasses.replace(call, children=[])
            if on:
                (stack[-1].children if stack else roots).append(copy)
                stack.append(copy)
            for child in call.children:
                visit(child)
            if stack and stack[-1] is copy:
                stack.pop()

        for call in calls:
            visit(call)
        return roots

    def is_hidden(self, name):
        size, file = self.places[name]
        return name in self.sets["-H"] or size < self.size or self.file not in (0, file)

    def keep(self, call, inside, levels, least):
        """The calls that stand in its place, and whether anything in it is wanted."""
        name = call.name
        if name in self.sets["-N"]:
            return [], False
        if name in self.sets["-F"]:
            inside, levels = True, self.depth or 1000
        levels, least = self.depths.get(name, levels), self.times.get(name, least)
        visible = inside and levels > 0 and not self.is_hidden(name)
        wanted = (inside and name in self.sets["-C"] if self.sets["-C"] else visible) and (
            call.end - call.start >= least or name in self.traced)
        results = [self.keep(child, inside, levels - visible, least) for child in call.children]
        children = [kept for calls, _ in results for kept in calls]
        wanted = wanted or any(found for _, found in results)
        if visible:
            return [dataclasses.replace(call, children=children)] * wanted, wanted
        return children, wanted

    def apply(self, calls):
        return [kept for call in self.switched(calls) for kept in
                self.keep(call, not self.sets["-F"], self.depth or 1000, self.least)[0]]
