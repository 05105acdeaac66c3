"""Builds visits.c, and reads kernel events back, for the tests on the host and of the guest."""
import collections
import csv
import json

import harness

SOURCE = harness.PROGRAMS / "kernel" / "visits.c"


def build(folder, flags=harness.MODES["O2-pg"]):
    harness.build(folder, [SOURCE], [f"$CC $CFLAGS -Wall -Wextra -Werror -I'{SOURCE.parent}' "
                                     "visits.c -pthread -rdynamic -Wl,-z,now -o app"], flags=flags)
    return folder


def system(folder, *arguments):
    return json.loads(harness.output(folder, "system", "--format=json", *arguments))


def by_name(rows):
    return {row["name"]: row for row in rows}


def events(folder, *arguments):
    return list(csv.DictReader(harness.output(folder, "dump", "--format=csv",
                                              *arguments).splitlines()))


def nested_counts(folder, *arguments):
    """Calls by (caller, callee), from the records as they are stored."""
    counts = collections.Counter()
    stacks = collections.defaultdict(list)
    for line in harness.output(folder, "dump", *arguments).splitlines():
        words = line.split(maxsplit=4)
        if len(words) == 5 and words[2] in ("enter", "inherit") and words[3].startswith("depth="):
            stack = stacks[words[1]]
            stack[int(words[3].removeprefix("depth=")):] = [words[4]]
            counts[stack[-2] if len(stack) > 1 else None, words[4]] += words[2] == "enter"
    return counts


def callees(counts, caller, but=("linux:schedule", "linux:page-fault", "irq:", "softirq:")):
    """Without what can happen anywhere."""
    return {callee: count for (each, callee), count in counts.items()
            if each == caller and not callee.startswith(but)}
