"""Kernel events of the tests' own children. What needs the whole machine is in tests/guest."""
import collections
import os
from pathlib import Path

import pytest

import event_probe
import harness
import machine
from kernel import build, by_name, callees, events, nested_counts, system
from recording import lines_with, record


@pytest.fixture
def app(tmp_path):
    return build(tmp_path)


def is_refused(result):
    """Even in part: ftr goes on without switches, or without the kernel's side of samples."""
    return result.status != 0 or any(words in result.err for words in (
        "without time off the CPU", "needs root", "perf_event_paranoid", "needs CONFIG_"))


def record_events(folder, *arguments, needs="tracepoint", **options):
    machine.need_events(needs)
    result = harness.ftr(folder, "record", "--no-libcall", *arguments, **options)
    assert not is_refused(result), result.err
    return result


@pytest.mark.parametrize("kind, options", [
    ("user", []), ("kernel", ["-E", "fault"]),
    ("tracepoint", ["-E", "syscall,sched:sched_process_fork"])])
def test_ftr_refuses_what_the_machine_does(tmp_path, kind, options):
    """This also fails if a probe wrongly refuses, which would only skip the other tests."""
    result = harness.ftr(tmp_path, "record", *options, "true")
    assert is_refused(result) == bool(machine.refusal(kind)), result.err


def test_exact_counts_inside_the_right_functions(app):
    record_events(app, "-E", "syscall,fault", "./app", "spins", "sleeps", "asks", "fails",
                  "touches", "alternates")
    counts = nested_counts(app)
    assert callees(counts, "sleeps") == {"nanosleep": 5}
    assert callees(counts, "asks") == {"getppid": 100, "gettid": 1, "rt_sigprocmask": 1}
    assert callees(counts, "fails") == {"openat": 7, "fchdir": 3, "syscall 9999": 1}
    assert counts["touch", "linux:page-fault"] == 300
    # None of what the runtime does to change chunks is the program's.
    assert callees(counts, "alternates") == {"leaf": 400000, "one_call": 2000}
    assert callees(counts, "one_call") == {"getpgrp": 2000}
    assert callees(counts, "leaf", but="linux:schedule") == {}

    replay = harness.output(app, "replay", "-r", "0s~")
    assert len(lines_with(replay, "= -ENOENT;")) == 7

    assert {row["symbol"] for row in events(app, "-F", "asks")
            if row["kind"] == "enter" and not row["symbol"].startswith("linux:")} == {
        "asks", "getppid", "gettid", "rt_sigprocmask"}

    calls = by_name(system(app, "--by=syscall")["syscalls"])
    assert (calls["fchdir"]["calls"], calls["fchdir"]["error_codes"]) == (3, {"EBADF": 3})
    assert [calls[name]["calls"] for name in ("getppid", "gettid", "rt_sigprocmask")] == [100, 1, 1]
    assert calls["nanosleep"]["total_ns"] >= 50e6 and calls["nanosleep"]["sleep_ns"] > 0

    rows = by_name(harness.report(app)["functions"])
    for name in "main", "spins", "sleeps", "touches":
        parts = sum(rows[name][key] for key in ("on_cpu_ns", "preempted_ns", "sleep_ns"))
        assert parts == pytest.approx(rows[name]["total_ns"], rel=0.01)
    # The program spins until the kernel has charged it this much.
    assert rows["spins"]["on_cpu_ns"] > 190e6


def test_the_clocks_stay_together(app):
    seconds = int(os.environ.get("SECONDS_TO_LAST", 2))
    record_events(app, "-E", "syscall", "./app", "lasts",
                  env={**os.environ, "SECONDS_TO_LAST": str(seconds)})
    counts = nested_counts(app)
    assert callees(counts, "one_call") == {"getpgrp": 200 * seconds}
    assert callees(counts, "leaf") == {}
    assert counts["lasts", "clock_nanosleep"] == 200 * seconds


def test_tasks_are_recorded_by_default(app):
    record_events(app, "./app", "converses", "forks", needs="user")
    rows = events(app)
    kinds = collections.Counter(row["kind"] for row in rows)
    assert [kinds[f"task-{kind}"] for kind in ("new", "exit", "name", "exec")] == [2, 3, 1, 2]
    assert [int(row["time_ns"]) for row in rows] == sorted(int(row["time_ns"]) for row in rows)
    assert not [row for row in rows if row["symbol"].startswith("linux:")]
    threads = system(app)["threads"]
    assert sorted(thread["name"] for thread in threads) == ["=answerer", "app", "exe"]
    answerer = by_name(threads)["=answerer"]
    born, ended = (int(row["time_ns"]) for row in rows
                   if row["fields"].endswith(f"tid={answerer['tid']}") or
                   (row["kind"], row["tid"]) == ("task-exit", str(answerer["tid"])))
    assert answerer["switches"] >= 20
    assert sum(answerer[key] for key in ("on_cpu_ns", "preempted_ns", "sleep_ns")) == ended - born

    record(app, "--no-sched", "./app", "sleeps")
    assert {row["kind"] for row in events(app)} - {"stall"} == {"enter", "exit"}
    assert harness.ftr(app, "system").status == 2


def test_tracepoints_children_and_signals(app):
    record_events(app, "-E", " Syscall, fault,", "-E", "sched:sched_process_f*", "./app", "forks",
                  "survives")
    replay = harness.output(app, "replay")
    assert len(lines_with(replay, "/* sched:sched_process_fork parent_comm=app parent_pid=")) == 1
    assert not lines_with(replay, "0.000 us [")[1:], "only the fault that failed has no length"
    counts = nested_counts(app)
    assert counts["one_call", "getpgrp"] == 1 and counts["fails", "openat"] == 7
    assert counts["survives", "rt_sigreturn"] == 1
    survives = by_name(harness.report(app)["functions"])["survives"]
    assert survives["self_ns"] > survives["fault_ns"]


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_samples_show_code_that_is_not_instrumented(tmp_path, mode):
    record_events(build(tmp_path, harness.MODES[mode]), "--sample=2000", "./app", "spins",
                  needs="kernel")
    table = system(tmp_path, "--by=sample")
    assert table["samples"] == table["user"] + table["kernel"] > 100
    assert table["functions"][0]["name"] == "unseen_loop"
    assert table["stacks"][0]["frames"] == ["main", "spins", "unseen_loop"]


def test_lost_events_are_counted(app):
    result = record_events(app, "-E", "syscall", "--kernel-buffer=64K", "./app", "floods", "asks")
    table = system(app, "--by=syscall")
    calls = by_name(table["syscalls"])
    assert not table["complete"] and f"{table['lost']:,} records lost" in result.err
    seen = sum(row["symbol"] == "getpgrp" for row in events(app))
    assert 0 < seen < 40000 <= seen + table["lost"]
    assert calls["getpgrp"]["calls"] < 20000
    assert system(app)["threads"][0]["unknown_ns"] > 0
    replay = harness.ftr(app, "replay")
    assert "--kernel-buffer" in replay.err and "/* linux:events-lost */" in replay.out


def test_a_program_without_hooks(tmp_path):
    result = record_events(tmp_path, "-E", "syscall", "true")
    assert "kernel events" in result.err and "warning" not in result.err
    assert by_name(system(tmp_path, "--by=syscall")["syscalls"])["exit_group"]["calls"] == 1


@pytest.mark.parametrize("arguments, complaint", [
    ("-E sycall", "syscall"), ("-E ,", "--list-events"), ("-K 0", "at least 1"),
    ("--sample=1000000", "at most"), ("--sample 99", "--sample=99"),
    ("--kernel-buffer=1", "between")])
def test_bad_usage(tmp_path, arguments, complaint):
    result = harness.ftr(tmp_path, "record", *arguments.split(), "touch", "ran")
    assert result.status == 125 and complaint in result.err
    assert not list(tmp_path.iterdir())


def test_an_event_that_cannot_be_had_stops_the_recording(tmp_path):
    (tmp_path / "ftr.data").write_text("")
    mounts = Path("/proc/mounts").read_text().count("tracefs")
    result = harness.ftr(tmp_path, "record", "-E", "sched:sched_swich", "touch", "ran")
    assert result.status == 125 and [path.name for path in tmp_path.iterdir()] == ["ftr.data"]
    if event_probe.read_tracefs("events/sched/sched_switch/id"):
        assert "did you mean sched:sched_switch" in result.err
    else:
        assert "needs root" in result.err or "needs CONFIG_" in result.err
    assert Path("/proc/mounts").read_text().count("tracefs") == mounts
