"""Reads `ftr replay` back into trees of calls."""
import dataclasses
import re

import harness

LINE = re.compile(r" +(?:(?P<time>[\d.]+) +(?P<unit>us|ms|s) +)?\[ *(?P<tid>\d+)\] \| "
                  r"(?P<indent> *)(?P<text>.*)")
ENTRY = re.compile(r"(?P<name>.+?)\(\)(?P<end>;| \{)(?: /\* (?P<notes>.*) \*/)?")
EXIT = re.compile(r"\} /\* (?P<name>.+?)(?:, (?P<notes>unwound|unfinished|suspended))? \*/")
NS_PER_UNIT = {"us": 1e3, "ms": 1e6, "s": 1e9}


@dataclasses.dataclass
class Call:
    name: str
    notes: list = dataclasses.field(default_factory=list)
    children: list = dataclasses.field(default_factory=list)
    ns: float = 0

    def __str__(self):
        """As in `outer:unwound(first second)`."""
        inside = f"({shape(self.children)})" if self.children else ""
        return ":".join([self.name, *self.notes]) + inside


def shape(calls):
    return " ".join(map(str, calls))


def parse(replay):
    """The outermost calls of each thread. Stalls and time off the CPU depend on load: left out."""
    stacks = {}
    for line in replay.splitlines():
        if line.startswith("#") or "linux:schedule" in line or "/* stall" in line:
            continue
        fields = LINE.fullmatch(line)
        assert fields, line
        stack = stacks.setdefault(fields["tid"], [Call("thread")])
        if parts := EXIT.fullmatch(fields["text"]):
            call = stack.pop()
            assert call.name == parts["name"], line
        else:
            parts = ENTRY.fullmatch(fields["text"])
            assert parts, line
            call = Call(parts["name"])
            stack[-1].children.append(call)
        assert len(fields["indent"]) == 2 * (len(stack) - 1), line
        call.notes += parts["notes"].split(", ") if parts["notes"] else []
        if parts.groupdict().get("end") == " {":
            stack.append(call)
        else:
            call.ns = float(fields["time"]) * NS_PER_UNIT[fields["unit"]]
    assert all(len(stack) == 1 for stack in stacks.values()), "a call has no end"
    return [stack[0].children for stack in stacks.values()]


def threads(folder, *options):
    return parse(harness.output(folder, "replay", "--by-thread", *options))


def shapes(folder, *options):
    return [shape(calls) for calls in threads(folder, *options)]
