"""Calls and kernel events stay together in the namespaces that containers use."""
import time

import pytest

import harness
import machine
from kernel import build, callees, events, nested_counts

UNSHARE = ["unshare", "--map-root-user"]
# Older kernels move a process only at a fork, and until then let it start no thread.
AHEAD = [*UNSHARE, "--time", "--monotonic=3600", "--fork"]
BEHIND = [*UNSHARE, "--time", "--monotonic=-2", "--fork"]
PIDS = [*UNSHARE, "--pid", "--fork"]
PIDS_AND_PROC = [*PIDS, "--mount-proc"]


@pytest.fixture(autouse=True, scope="module")
def namespaces_are_allowed():
    machine.need_namespaces(*BEHIND, *AHEAD, *PIDS_AND_PROC, "true")


def record(folder, outer, *arguments, needs="user"):
    machine.need_events(needs, *outer)
    result = harness.run([*outer, harness.FTR, "record", "--no-libcall", *arguments], folder)
    assert result.status == 0, result.err
    assert harness.report(folder)["complete"], result.err


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("outer, inner", [
    (AHEAD, []), (BEHIND, []), ([], AHEAD), ([], BEHIND), (AHEAD, BEHIND),
    ([], PIDS), ([], PIDS_AND_PROC), (PIDS_AND_PROC, []), (BEHIND, AHEAD + PIDS_AND_PROC),
], ids=["ftr ahead", "ftr behind", "program ahead", "program behind", "both", "program's pids",
        "program's pids and proc", "ftr's pids", "all"])
def test_sleeps_are_in_the_functions_that_slept(tmp_path, outer, inner, clock):
    record(build(tmp_path), outer, f"--clock={clock}", *inner, "./app", "sleeps", "converses",
           "forks")
    rows = {row["name"]: row for row in harness.report(tmp_path)["functions"]}
    assert [rows[name]["calls"] for name in ("main", "sleeps", "answers")] == [2, 1, 1]
    # Five sleeps of 10 ms. A thread that is pre-empted on its way there sleeps less.
    assert rows["sleeps"]["sleep_ns"] > 10e6 and rows["one_call"]["sleep_ns"] == 0
    assert rows["answers"]["sleep_ns"] > 0


def test_system_calls_in_another_pid_namespace(tmp_path):
    record(build(tmp_path), [], "-E", "syscall", *PIDS_AND_PROC, "./app", "forks", "sleeps",
           needs="tracepoint")
    counts = nested_counts(tmp_path)
    assert callees(counts, "sleeps") == {"nanosleep": 5}
    assert counts["one_call", "getpgrp"] == 1 and counts["fails", "openat"] == 7


def test_times_are_on_the_recorders_clock(tmp_path):
    before_ns = time.monotonic_ns()
    record(build(tmp_path), AHEAD, "./app", "sleeps")
    rows = events(tmp_path)
    assert {"enter", "sleep"} <= {row["kind"] for row in rows}
    assert all(before_ns < int(row["time_ns"]) - 3600 * 10**9 < time.monotonic_ns() for row in rows)


def test_the_proc_of_another_pid_namespace_is_refused(tmp_path):
    result = harness.run([*PIDS, harness.FTR, "record", "touch", "ran"], tmp_path)
    assert result.status == 125 and "another pid namespace" in result.err
    assert not list(tmp_path.iterdir())
