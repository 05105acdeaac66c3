"""Builds traces with exact times, through tests/tools/make_trace.c, and reads tables back."""
import csv
import io
import itertools
import json
import subprocess
import urllib.parse

from harness import BUILD, ftr, output

RETURNED, UNWOUND, UNFINISHED = range(3)
EXITED, KILLED = 1, 2
OTHER, PG, PAIRED, ASLEEP, PREEMPTED, LIBRARY, PATCHED, SPAN = range(8)
PYTHON, BUILT_IN = 13, 14
SYSCALL, FAULT, IRQ, SOFTIRQ, KERNEL = range(8, 13)
ARGUMENTS, RESULT, MARK, COUNTERS, HIDDEN_COST = range(1, 6)
MUTED = 1
SCHEDULE = "linux:schedule"


class Thread:
    """A function is given as its number, or as a symbol, which is defined on first use."""

    def __init__(self, trace, number):
        self.trace, self.number = trace, number

    def event(self, command, *arguments):
        self.trace.add(command, self.number, *arguments)
        return self

    def enter(self, time, function):
        return self.event("enter", time, self.trace.number_of(function))

    def leave(self, time, end=RETURNED):
        return self.event("leave", time, end)

    def call(self, function, start, end, *children):
        """Each child is a tuple of these same arguments."""
        self.enter(start, function)
        for child in children:
            self.call(*child)
        return self.leave(end)

    def suspend(self, time, call):
        return self.event("suspend", time, call)

    def resume(self, time, function, call, pieces_before):
        return self.event("resume", time, self.trace.number_of(function), call, pieces_before)

    def abandon(self, time, call, pieces):
        return self.event("abandon", time, call, pieces)

    def inherit(self, time, function, age=None):
        """A ring knows how long the call had lasted by then."""
        if age:
            self.event("early", self.trace.number_of(function), time, age)
        return self.event("inherit", time, self.trace.number_of(function))

    def stall(self, time, duration):
        return self.event("stall", time, duration)

    def gap(self, time, records):
        return self.event("gap", time, records)

    def note(self, time, kind, *fields):
        """A field is (name, value); an int value is a number. Arguments count from arg1."""
        for position, (name, value) in enumerate(fields, 1):
            is_number = isinstance(value, int)
            self.trace.add("field", name, str(value), position if kind == ARGUMENTS else 0,
                           is_number, value % 2**64 if is_number else 0)
        return self.event("note", time, kind)

    def arguments(self, time, **values):
        """Of the entry that comes next."""
        return self.note(time, ARGUMENTS, *values.items())

    def result(self, time, value):
        """Of the return that comes next."""
        return self.note(time, RESULT, ("", value))

    def mark(self, time, name, /, **values):
        return self.note(time, MARK, ("", name), *values.items())

    def numbers(self, time, kind, *numbers):
        """A note of COUNTERS or HIDDEN_COST."""
        for number in numbers:
            self.trace.add("varint", number)
        return self.event("note", time, kind)

    def count(self, function, calls):
        return self.event("count", self.trace.number_of(function), calls)

    def called_from(self, site):
        """Of the entry just before."""
        return self.event("from", site)

    def flush(self):
        return self.event("flush")


class Trace:
    """Starts with one run, whose module 0 is the program."""

    def __init__(self, **run):
        self.lines = []
        self.run(**run)

    def add(self, command, *arguments):
        self.lines.append("\t".join([command, *(
            str(int(value)) if isinstance(value, int) else urllib.parse.quote(value)
            for value in arguments)]))

    def run(self, program="/bin/app", build_id="", base=0, start=0, date=0, command="./app",
            host="host", has_switches=False):
        """A run before this one is cut short, unless it was ended."""
        self.add("run", start, date, command, host, has_switches)
        self.modules, self.functions, self.threads = (itertools.count() for _ in range(3))
        self.symbols, self.call_sites, self.stack_ids = {}, [], {}
        self.ended = False
        self.module(program, build_id, base, is_program=True)

    def end(self, time=0, outcome=EXITED, code=0):
        self.add("end", time, outcome, code)
        self.ended = True

    def module(self, path, build_id="", base=0, is_program=False):
        self.add("module", path, build_id, base, is_program)
        return next(self.modules)

    def function(self, symbol, module=0, address=None, size=16, local=False, file="", line=0,
                 kind=PG, aliases="", fortran=False):
        number = self.symbols[symbol] = next(self.functions)
        address = 0x1000 + 0x100 * number if address is None else address
        self.add("function", module, address, size, symbol, local, file, line, kind, aliases,
                 fortran)
        return number

    def off_cpu(self):
        """The functions that stand for sleep and for pre-emption."""
        kernel = self.module("[kernel]")
        return [self.function(SCHEDULE, kernel, address=0, size=0, kind=kind)
                for kind in (ASLEEP, PREEMPTED)]

    def hook_cost(self, inside_ns, outside_ns, kind=PG, nested_ns=0, bare_ns=0):
        self.add("cost", kind,
                 *(round(1000 * ns) for ns in (inside_ns, outside_ns, nested_ns, bare_ns)))

    def number_of(self, function):
        if isinstance(function, int):
            return function
        return self.symbols[function] if function in self.symbols else self.function(function)

    def thread(self, tid=100, pid=100, name="app", parent_pid=0):
        self.add("thread", pid, tid, name, parent_pid)
        return Thread(self, next(self.threads))

    def loss(self, records, cause):
        self.add("loss", records, cause)

    def fact(self, topic, name="", text="", number=0):
        self.add("fact", topic, name, text, number)

    def sample(self, time, *stack, tid=100, pid=100):
        """Outermost first. A frame is a symbol of the trace's, or (symbol, module, address)."""
        for frame in reversed(stack):
            self.add("frame", *((frame, "/bin/app", 0x1000 + 0x100 * self.symbols[frame])
                                if isinstance(frame, str) else frame))
        self.add("sample", tid, time, pid)

    def sample_at(self, time, *stack):
        """Each frame is a symbol, its (file, line), and for each function inlined there a
        (file, line, symbol, its file, its line)."""
        for index, (_, *places) in enumerate(reversed(stack)):
            site = len(self.lines)
            for place in places:
                self.add("site", site, *(*place, "", "", 0)[:5], 0)
            self.add("at", index, site)
        self.sample(time, *(frame[0] for frame in stack))

    def call_site(self, function, caller, *lines, offset=0, tail=False):
        """Returns its number. The lines are as for sample_at."""
        site, function = len(self.call_sites), self.number_of(function)
        self.call_sites.append(function)
        self.add("call-site", site, function, self.call_sites.count(function), tail, "app", caller,
                 0x1000 + 0x100 * self.symbols.get(caller, 99), offset)
        for line in lines:
            self.add("call-line", site, *(*line, "", "", 0)[:5])
        return self.call_sites.count(function)

    def stack_of(self, path):
        """The id of a stack such as "main > work:12 > malloc", where 12 is a line of app.c."""
        parent, caller, line = 0, "", ""
        for frame in path.split(" > ") if path else []:
            name, _, next_line = frame.partition(":")
            if (parent, name, line) not in self.stack_ids:
                self.stack_ids[parent, name, line] = len(self.stack_ids) + 1
                if line:
                    self.call_site(name, caller, ("app.c", int(line)), offset=int(line))
                self.add("stack", len(self.stack_ids), parent, self.number_of(name),
                         len(self.call_sites) if line else 0)
            parent, caller, line = self.stack_ids[parent, name, line], name, next_line
        return parent

    def mute(self, function):
        self.add("trait", self.number_of(function), MUTED, 0)

    def write(self, folder, name="ftr.data", end=True, filters=()):
        if end and not self.ended:
            self.end()
        with open(folder / name, "wb") as file:
            subprocess.run([BUILD / "tests" / "tools" / "make_trace", *filters], stdout=file,
                           check=True, input="\n".join(self.lines).encode())
        return folder / name


def in_a_row(trace, durations):
    """Call functions one after another on a new thread, given (function, duration) pairs."""
    thread, time = trace.thread(), 0
    for function, duration in durations:
        thread.call(function, time, time + duration)
        time += duration
    return trace


def play(thread, time, function, self_ns, *children):
    """A call that does its own work, then calls its children, given alike. Returns its end."""
    thread.enter(time, function)
    time += self_ns
    for child in children:
        time = play(thread, time, *child)
    thread.leave(time)
    return time


def document(folder, *arguments):
    return json.loads(output(folder, *arguments, "--format=json"))


def functions(folder, *arguments):
    """The rows of the JSON report, by name."""
    return {row["name"]: row for row in document(folder, "report", *arguments)["functions"]}


def refusal(folder, *arguments):
    """The message of a reading command that must refuse."""
    result = ftr(folder, *arguments)
    assert result.status == 2, result
    return result.err


def table(folder, *arguments):
    """The CSV output of a command, as a dict for each row."""
    return list(csv.DictReader(io.StringIO(output(folder, *arguments, "--format=csv"))))


def column(folder, key, *arguments):
    return [row[key] for row in table(folder, *arguments)]


def pick(row, *keys):
    return tuple(row[key] for key in keys)


def has(row, **expected):
    """Assert these values, whatever else the row holds."""
    assert {key: row[key] for key in expected} == expected
