"""Builds the programs in tests/programs/values, and reads their calls with the values."""
import re

import harness
import recording

SOURCES = harness.PROGRAMS / "values"
# A call of measure, with and without the text that it points to.
READ, UNREAD = 'measure(text="text", weight=1) = 5;', "measure(text=ADDRESS, weight=1) = 5;"


def build(folder, source="everyday.c", cc="gcc", flags=recording.PG):
    compiler = "$CXX -std=gnu++17" if source.endswith(".cpp") else "$CC"
    includes = f"-I. -I'{SOURCES}' -I'{harness.ROOT}'"
    harness.build(folder, [SOURCES / source, SOURCES / "plugin.c", *recording.HEADERS],
                  [f"{compiler} $CFLAGS {includes} {source} -pthread -rdynamic -o app",
                   "$CC $CFLAGS -shared -fPIC plugin.c -o libplugin.so"], cc, flags)


def replayed(folder, *names, options=()):
    """Their calls, a line each, with the addresses that the system chose as ADDRESS."""
    calls, stack = [], []
    replay = harness.output(folder, "replay", "--flat", *options)
    for word, rest in re.findall(r"\] (enter|exit) (.*)", replay):
        if word == "enter":
            stack.append(len(calls))
            calls.append(rest if "(" in rest else f"{rest}()")
        else:
            calls[stack.pop()] += "".join(rest.partition(" = ")[1:]) + ";"
    return [re.sub(r"0x[0-9a-f]{11,12}\b", "ADDRESS", call) for call in calls
            if re.match(rf"({'|'.join(names)})\b", call)]


def record(folder, *arguments, **options):
    return recording.record(folder, "--no-sched", *arguments, **options)
