"""Random calls that sideways.cpp leaves in every way, filtered in the hooks and by a reader."""
import random

import recording
from call_tree import shapes
from recording import record

NAMES = ["f0", "f1", "f2", "f3", "f4", "f5", "span"]
# Each way to leave calls, and the group that it goes back to.
EXITS = {"t": "c", "j": "s", "k": "b"}


def drawing(chance, groups, around="", depth=0):
    """In the language of sideways.cpp. `around` has the groups that can be left for or from."""
    parts = []
    for _ in range(chance.randint(0, max(1, 4 - depth // 3)) if depth else 8):
        kind = chance.choice("01234" * 3 + ("" if "o" in around else groups))
        # Nothing jumps out of a span, a handler or a coroutine.
        inside = kind if kind in "pio" else around + kind
        parts.append(f"{kind}({drawing(chance, groups, inside, depth + 1) if depth < 7 else ''})")
        if "o" in around and chance.random() < 0.2:
            parts.append("y")
    exits = [way for way, target in EXITS.items() if target in around]
    if exits and chance.random() < 0.3:
        parts.append(chance.choice(exits))
    return "".join(parts)


def random_options(chance):
    options = []
    while not options:
        for option, likelihood in (("-F", 0.5), ("-N", 0.4)):
            if chance.random() < likelihood:
                options += [option, chance.choice(NAMES)]
        if chance.random() < 0.4:
            options += ["-D", str(chance.randint(1, 3))]
        if chance.random() < 0.2:
            options.append(f"-T{chance.choice(NAMES)}@depth={chance.randint(1, 3)}")
    return options


def check_filters(folder, cc, flags, groups, patches=(), tries=12):
    recording.build(folder, "sideways.cpp", cc, flags)
    for seed in range(tries):
        chance = random.Random(f"{cc} {flags} {groups} {seed}")
        # The last calls give every pattern a match.
        command = ["./app", drawing(chance, groups) + "0()2()3()4()p()", *["on-stack"] * (seed % 2)]
        options = random_options(chance)
        if "instrument" not in flags:
            options = [option.replace("f3", "f5") for option in options]
        record(folder, "-d", "whole", "--no-sched", *patches, *command)
        record(folder, "--no-sched", *patches, *options, *command)
        assert "".join(shapes(folder)) == "".join(shapes(folder, "whole", *options)), (
            command, options)
