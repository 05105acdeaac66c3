"""Builds the programs in tests/programs/importing, and reads their calls."""
import re

import call_tree
import harness

SOURCES = harness.PROGRAMS / "importing"
HEADERS = [harness.PROGRAMS / "recording" / "scenario.h", harness.PROGRAMS / "cases" / "case.h"]


def build(folder, source, flags, outputs=("-o app",)):
    compiler = "$CXX" if source.endswith(".cpp") else "$CC"
    includes = f"-I'{SOURCES}' -I'{harness.PROGRAMS / 'cases'}'"
    harness.build(folder, [SOURCES / source, *HEADERS],
                  [f"{compiler} $CFLAGS {includes} {source} -pthread -rdynamic {output}"
                   for output in outputs], flags=flags)


def only(names, calls):
    """The calls of other functions make way for their children."""
    return [kept for call in calls for kept in (
        [call_tree.Call(call.name, call.notes, only(names, call.children))]
        if call.name in names else only(names, call.children))]


def outermost(name, calls):
    return [found for call in calls
            for found in ([call] if call.name == name else outermost(name, call.children))]


def threads(folder, *arguments):
    """Without the brackets that tell the C library's functions from the loader's copies."""
    replay = harness.output(folder, "replay", "--by-thread", *arguments)
    return call_tree.parse(re.sub(r" \[[^\]|]+\](?! \|)", "", replay))


def own_threads(folder, *arguments):
    """Each thread's calls of functions that are in a program, not in a library or the kernel."""
    names = {row["name"] for row in harness.report(folder, *arguments)["functions"]
             if row["module"] in ("app", "other")}
    return [only(names, calls) for calls in threads(folder, *arguments)]
