"""Builds and checks the cases, which are programs that break function tracers.

A case is a folder in tests/programs/cases with sources and a case.json:

    what     The hazard, in a sentence.
    build    Shell commands that make ./app from $CC, $CXX and $CFLAGS.
    exit     The status, or 128 + the signal that kills the program.
    calls    Exact counts by function name. Rows of the report that share a name are summed.
    skip     Optional. Maps a substring of "CC CFLAGS" to the reason why the case cannot run there.
    cpu      Optional. A flag in /proc/cpuinfo that the case needs.
    sources  Optional. Files of other cases that it builds too, as "case/file".
    env      Optional. Variables added to the environment.
    run      Optional. The command's words, if not ./app.

Library calls are recorded in every mode, and arguments in "O2-pg". In the mode "patched" a case is
built plain, and the program and its *.so files are traced with -P. Two more keys are for that:

    libraries  Optional. Other names under which it loads a library.
    unpatched  Optional. The functions in `calls` that ftr may refuse to patch.

A program writes the counts known only at run time to calls.txt, as lines of "name count".
"""
import json
import os
from pathlib import Path

import pytest

import harness
import recording

CASES = harness.PROGRAMS / "cases"
NAMES = sorted(path.parent.name for path in CASES.glob("*/case.json"))

MODES = {**harness.MODES, "patched": "-O2 -g"}
# The beginnings of the names of the cases that are about generated code.
ABOUT_CODE = ("abi_", "exception_", "ifunc_", "link_", "longjmp_", "return_", "stack_", "tail_")
# Timers, races, the stack's place or the hooks' own length decide their calls.
UNREPEATABLE = ["coroutine_preempted", "die_stack_overflow", "fork_from_thread",
                "signal_busy_handler", "signal_fork", "signal_nested", "signal_single_step",
                "signal_storm", "signal_storm_jump"]


def load(name):
    return json.loads((CASES / name / "case.json").read_text())


def skip_if_unsupported(case, cc, flags):
    for pattern, reason in case.get("skip", {}).items():
        if pattern in f"{cc} {flags}":
            pytest.skip(reason)
    if "cpu" in case and case["cpu"] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"This processor lacks {case['cpu']}.")


def sources_of(name, case):
    own = [path for path in (CASES / name).iterdir() if path.name != "case.json"]
    borrowed = [CASES / path for path in case.get("sources", [])]
    return [*CASES.glob("*.h"), *own, *borrowed]


def options_for(case, mode, folder):
    if mode != "patched":
        return ["-a"] if mode == "O2-pg" else []
    libraries = {*case.get("libraries", []), *(path.name for path in folder.rglob("*.so"))}
    return ["-P", ".", *(f"-P.@{name}" for name in sorted(libraries))]


def expected_calls(case, folder):
    expected = dict(case["calls"])
    counts_file = folder / "calls.txt"
    if counts_file.exists():
        lines = counts_file.read_text().splitlines()
        expected.update((name, int(count)) for name, count in map(str.split, lines))
    return expected


def check_case(tmp_path, name, cc, mode, more_flags="", more_options=()):
    case = load(name)
    flags = f"{MODES[mode]} {more_flags}".strip()
    skip_if_unsupported(case, cc, flags)
    # A folder for each run, as some programs replace their own files.
    untraced_folder, traced_folder = tmp_path / "untraced", tmp_path / "traced"
    for folder in (untraced_folder, traced_folder):
        harness.build(folder, sources_of(name, case), case["build"], cc, flags)
    command = case.get("run", ["./app"])
    environment = {**os.environ, **case.get("env", {})}

    untraced = harness.run(command, untraced_folder, env=environment)
    assert untraced.status == case["exit"], f"fails even untraced: {untraced.err}"

    traced = harness.ftr(traced_folder, "record", *options_for(case, mode, traced_folder),
                         *more_options, *command, env=environment)
    assert traced.status == case["exit"], traced.err
    assert traced.out == untraced.out
    assert not list(traced_folder.rglob("gmon.out"))

    profile = harness.report(traced_folder)
    seen = harness.call_counts(profile)
    expected = expected_calls(case, traced_folder)
    if mode == "patched" and "unpatched" in case:
        refused = {name.split("@")[0] for name in recording.facts(traced_folder, "not patched")}
        expected.update(dict.fromkeys(refused.intersection(case["unpatched"]), 0))
    assert {function: seen[function] for function in expected} == expected
    assert profile["complete"] is True
    assert profile["lost"] == 0
