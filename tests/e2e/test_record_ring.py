"""The ring beside muting, filters, values and kernel events, and beside a slow disk."""
import contextlib
import fcntl
import json
import os
import select
import signal
import time
from pathlib import Path

import pytest

import harness
import machine
import recording
from kernel import by_name, events, nested_counts, system
from long_run import snapshots
from recording import counts, record

# However busy the machine is, the fast calls stay short by this measure.
MUTING = "--auto-mute=2000,100us"
FUTEX = "202 "


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "ring_server.c")
    return tmp_path


@contextlib.contextmanager
def serving(folder, *options):
    with recording.running([harness.FTR, "record", "--no-libcall", *options, "./app",
                            "serve"], folder) as process:
        yield process


def ask(process, line):
    """Returns whether the hook of `match` is out."""
    process.stdin.write(f"{line}\n".encode())
    while (answer := recording.read_line(process.stderr)).startswith("ftr: "):
        continue
    return {"0": False, "1": True}[answer]


def explain(folder):
    return json.loads(harness.output(folder, "explain", "handle", "--format=json"))


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_muting_makes_room_for_the_whole_of_a_slow_call(tmp_path, mode):
    """Without muting, the call's last million callees would write over its sleep."""
    recording.build(tmp_path, "ring_server.c", flags=harness.MODES[mode])
    with serving(tmp_path, "--ring=1M", MUTING, "--snapshot-over", "handle=900ms") as process:
        recording.wait_until(lambda: ask(process, "f 50000"))
        ask(process, "s 1000")
        assert harness.finish(process).status == 0
    assert "handle took over 900 ms" in snapshots(tmp_path)
    answer = explain(tmp_path)
    assert "nap" in answer["answer"] and "before_window_ns" not in answer["slowest"][0]
    seen = counts(tmp_path)
    assert seen["nap"] == seen["scan"] == 1 and not seen.get("match")


def test_what_a_trigger_names_is_not_muted(app):
    with serving(app, "--ring=1M", "--auto-mute=10,100us", "--snapshot-over", "get=9s") as process:
        recording.wait_until(lambda: ask(process, "f 50000"))
        ask(process, "f 3000000")
        assert harness.finish(process).status == 0
    assert counts(app)["get"] > 10000 and not counts(app).get("match")


def test_a_first_call_does_not_wait_for_a_snapshot_to_be_written(app):
    """Nobody reads the trace meanwhile, and the snapshot is far larger than the pipe."""
    with serving(app, "--ring=8M", "--snapshot-over", "handle=9s", "-d", "-") as process:
        fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
        trace = b""
        ask(process, "f 200000")
        ask(process, "!")
        while len(trace) < 8192:
            assert select.select([process.stdout], [], [], harness.TIMEOUT_S)[0]
            trace += process.stdout.read(4096)
        ask(process, "n")
        process.stdin.close()
        (app / "ftr.data").write_bytes(trace + process.stdout.read())
    assert (app / "ftr.data").stat().st_size > 65536
    assert counts(app)["first_call"] == 1 and harness.report(app)["complete"]


def samples_in(folder):
    return {row["name"]: row["samples"] for row in system(folder, "--by=sample")["functions"]}


def test_a_snapshot_has_the_system_calls_of_its_window(app):
    machine.need_events("tracepoint")
    with serving(app, "--ring=512K", "-E", "syscall") as process:
        ask(process, "p 300000")
        ask(process, "n")
        assert harness.finish(process).status == 0
    assert harness.report(app)["complete"]
    calls = counts(app)["poll_parent"]
    assert 4000 < calls < 17000
    assert nested_counts(app)["poll_parent", "getppid"] in (calls, calls + 1)
    assert 4000 < by_name(system(app, "--by=syscall")["syscalls"])["getppid"]["calls"] < 40000


def test_samples_are_written_only_at_a_snapshot_and_dropped_with_it(app):
    machine.need_events("user")
    with serving(app, "--ring=1M", "--sample=2000", "--snapshots=1") as process:
        ask(process, "b 100")
        assert not events(app)
        ask(process, "!")
        recording.wait_until(lambda: snapshots(app))
        assert samples_in(app)["burn"] > 20
        ask(process, "!")
        recording.wait_until(lambda: recording.facts(app, "dropped"))
        ask(process, "c 100")
        summary = harness.finish(process).err
    kept = sum(row["kind"].startswith(("run", "sleep", "preempt", "sample", "task-"))
               for row in events(app))
    assert f" {kept:,} kernel events" in summary
    assert samples_in(app)["churn"] > 20 and "burn" not in samples_in(app)
    assert harness.report(app)["complete"]


@pytest.mark.parametrize("options", [["-a"], ["-F", "handle@if:arg1==7"]])
def test_a_call_that_is_open_at_the_start_of_a_window_has_its_arguments(app, options):
    with serving(app, "--ring=512K", *options) as process:
        ask(process, "s 7")
        assert harness.finish(process).status == 0
    line, = recording.lines_with(harness.output(app, "replay", "-D", "3"), "handle(")
    assert "inherited" in line and "handle(ms=7" in line
    assert "nap" not in counts(app) and counts(app)["match"] > 1000


@pytest.mark.parametrize("mode, options", [
    ("O2-pg", []), ("instrument", []), ("O2-pg", ["-a"]), ("O2-pg", [MUTING]),
    ("O2-pg", ["-T", "first_call@trace"])])
def test_short_calls_take_no_room(tmp_path, mode, options):
    """They would fill the ring a hundred times over."""
    recording.build(tmp_path, "ring_server.c", flags=harness.MODES[mode])
    with serving(tmp_path, "--ring=512K", "-t", "20ms", *options) as process:
        for line in ("n", "s 30", "f 500000"):
            ask(process, line)
        if MUTING in options:
            recording.wait_until(lambda: ask(process, "f 50000"))
        assert harness.finish(process).status == 0
    seen = counts(tmp_path)
    assert seen["main"] == seen["nap"] == 1 and seen.get("first_call", 0) == ("-T" in options)


def test_the_hooks_of_calls_that_took_no_room_are_subtracted(app):
    def scan_ns(*options):
        return by_name(recording.rows(app, *options))["scan"]["total_ns"]

    with serving(app, "--ring=512K", "-C", "scan") as process:
        ask(process, "s 0")
        assert harness.finish(process).status == 0
    assert counts(app)["scan"] == 1
    assert scan_ns("--no-compensate") - scan_ns() > 2 * 1_000_000


def test_a_short_call_stays_for_the_sleep_that_a_filter_wants(app):
    machine.need_events("user")
    with serving(app, "--ring=8M", "-C", "linux:schedule") as process:
        for line in ("z 10", "f 20000"):
            ask(process, line)
        assert harness.finish(process).status == 0
    assert counts(app)["nap"] == 1


def calls_in(folder):
    return [(row["kind"], row["symbol"]) for row in events(folder)
            if row["kind"] != "stall" and not row["symbol"].startswith("linux:")
            and not row["kind"].startswith(("run", "sleep", "preempt", "task-"))]


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
@pytest.mark.parametrize("takes_snapshots", [0, 1])
def test_compaction_changes_nothing_that_the_filter_keeps(tmp_path, mode, takes_snapshots):
    recording.build(tmp_path, "random_calls.c", flags=harness.MODES[mode])
    command = ["-C", "rare", "./app", "walks", 3000, takes_snapshots]
    record(tmp_path, *command)
    whole = calls_in(tmp_path)
    record(tmp_path, "--ring=64M" if takes_snapshots else "--ring=2M", "--snapshots=1000", *command)
    assert calls_in(tmp_path) == whole and whole.count(("enter", "rare")) > 100


def test_a_call_that_every_has_passed_over_stays_so_at_the_start_of_a_window(app):
    """A backtrace keeps the filter out of the hooks, so the call's callees fill the ring."""
    with serving(app, "--ring=512K", "-T", "handle@every=2", "-T", "nap@backtrace") as process:
        for line in ("f 1", "s 1"):
            ask(process, line)
        assert harness.finish(process).status == 0
    assert not counts(app).get("match")


def test_a_wait_for_a_snapshot_is_no_sleep_of_the_programs(tmp_path):
    recording.build(tmp_path, "long_run.c")
    command = [harness.FTR, "record", "--no-libcall", "--ring", "512K", "--signal", "USR1@snapshot",
               "./app", "on_request"]
    with recording.running(command, tmp_path) as process:
        process.stdin.write(b"1\n")
        pid = int(recording.read_line(process.stdout))
        os.kill(process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        os.kill(pid, signal.SIGUSR1)
        process.stdin.write(b"35000\n")
        recording.wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith(FUTEX))
        time.sleep(0.3)
        os.kill(process.pid, signal.SIGCONT)
        assert harness.finish(process).status == 0
    assert recording.info(tmp_path)["stalled_ns"] >= 0.3e9
