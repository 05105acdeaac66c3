"""Slow calls, several runs and time off the CPU, in real recordings."""

import pytest

import harness
import machine
from recording import SOURCES, build, counts, lines_with, record
from traces import SCHEDULE, document, functions, has, table

REFUSED = "without time off the CPU"
EXTRA_NS = 30_000_000


@pytest.fixture
def app(tmp_path):
    build(tmp_path, "slow_call.c", flags="-O0 -g -pg")
    return tmp_path


def record_with_switches(folder, *arguments):
    machine.need_events("user")
    assert REFUSED not in record(folder, *arguments).err


@pytest.mark.parametrize("cause, kind, name", [
    ("callee", "extra-callee", "collect"), ("loop", "own-code", "step"),
    ("sleep", "asleep", "step")])
def test_the_planted_call_is_explained(app, cause, kind, name):
    # Under load, pre-emption would rightly be named as the cause of a slow loop.
    if cause == "sleep":
        record_with_switches(app, "./app", cause)
    else:
        record(app, "--no-sched", "./app", cause)
    calls = table(app, "explain", "handle", "-n", "10000")
    planted = sorted(calls, key=lambda call: int(call["elapsed_ns"]))[7000]
    assert len(calls) == 10_000 and int(planted["total_ns"]) > 0.9 * EXTRA_NS
    answer = document(app, "explain", "handle", "--call", planted["rank"])
    has(answer["cause"], kind=kind, name=name)


def test_a_sleep_lands_in_its_function(app):
    record_with_switches(app, "./app", "sleep")
    rows = functions(app)
    assert rows["step"]["sleep_ns"] > 0
    assert rows["step"]["sleep_ns"] + rows["step"]["preempted_ns"] > 0.9 * EXTRA_NS
    for row in rows.values():
        assert row["on_cpu_ns"] + row["preempted_ns"] + row["sleep_ns"] == row["total_ns"]


def test_no_sched_and_hook_costs(app):
    record(app, "--no-sched", "./app", "sleep")
    rows = functions(app)
    assert SCHEDULE not in rows and "sleep_ns" not in rows["step"]
    assert rows["step"]["self_ns"] > 0.9 * EXTRA_NS
    assert rows["main"]["total_ns"] < functions(app, "--no-compensate")["main"]["total_ns"]


def test_a_refusing_kernel_gives_one_line(app):
    harness.build(app, [SOURCES / "without_perf.c"], ["$CC without_perf.c -o without_perf"])
    result = harness.run(["./without_perf", harness.FTR, "record", "--repeat", "2", "./app"], app)
    assert result.status == 0 and len(lines_with(result.err, REFUSED)) == 1
    assert counts(app)["handle"] == 20_000


def test_repeat_and_append(app):
    record(app, "--append", "--repeat", "2", "./app")
    failed = record(app, "--append", "--repeat", "3", "sh", "-c", "./app; exit 3", status=3)
    assert "stopped after run 1 of 3" in failed.err
    assert counts(app)["main"] == 3 and not (app / "ftr.data.old").exists()

    before = (app / "ftr.data").read_bytes()
    record(app, "--append", "./missing", status=127)
    assert (app / "ftr.data").read_bytes() == before

    (app / "notes").write_text("mine")
    assert "not a trace" in record(app, "--append", "-d", "notes", "./app", status=125).err
    assert (app / "notes").read_text() == "mine"


def test_processes_under_a_shell(app):
    record(app, "sh", "-c", "./app; ./app; true")
    threads = document(app, "graph", "--task")["threads"]
    assert [(thread["name"], thread["depth"]) for thread in threads] == [("app", 0)] * 2
    assert threads[0]["pid"] != threads[1]["pid"]
