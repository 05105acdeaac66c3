"""`ftr control` on, off, snapshot, finish and status."""
import os
import signal
import socket
import time

import pytest

import harness
import obedient
import recording
from controlling import (UNTIL_IDLE, WAYS, attached_server, counts, needs_ptrace, of_requests,
                         server, socket_name)

MODES = {"plain": [], "ring": ["--ring", "8M"], "profile": ["--profile"], "values": ["-a"],
         "filtered": ["-F", "request"], "clock": ["--clock=monotonic"]}


def mark_stretch(app, requests, outside):
    app.control("on")
    app.do(f"send {requests}")
    app.control("off")
    app.do(f"send {outside}")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mode", MODES)
def test_a_marked_stretch_has_exactly_its_calls(tmp_path, way, mode):
    with server(tmp_path, "--trace=off", *MODES[mode], way=way) as app:
        app.do("send 20")
        mark_stretch(app, 1000, 77)
        # No process makes a call between this off and the next on.
        mark_stretch(app, 200, 0)
        app.do("send 0")
        mark_stretch(app, 30, 77)
        app.end()
    assert counts(tmp_path) == of_requests(1230)


@needs_ptrace
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mode", ["plain", "ring", "profile"])
@pytest.mark.parametrize("is_busy", [False, True])
def test_on_wakes_processes_whose_hooks_are_out(tmp_path, way, mode, is_busy):
    with server(tmp_path, "--trace=off", *MODES[mode], way=way) as app:
        app.do(*["busy"] * is_busy, f"send {UNTIL_IDLE}")
        for _ in range(3):
            mark_stretch(app, 1000, UNTIL_IDLE)
        app.control("on")
        app.do("fork 10")
        app.end()
    assert counts(tmp_path) == of_requests(3010)


@needs_ptrace
@pytest.mark.parametrize("way", WAYS)
def test_an_attached_server_is_switched_and_left(tmp_path, way):
    with attached_server(tmp_path, "--trace=off", way=way) as app:
        app.do(f"send {UNTIL_IDLE}")
        mark_stretch(app, 1000, 77)
        status = app.status()
        assert status["attached"] and len(status["processes"]) == 3
        app.control("finish", pid=status["processes"][-1])
        assert counts(tmp_path) == of_requests(1000) and harness.report(tmp_path)["complete"]
        assert app.has_own_code()
        app.do("send 7")


@pytest.mark.parametrize("way", WAYS)
def test_counted_calls_stop_and_start_exactly(tmp_path, way):
    with server(tmp_path, "--profile", way=way) as app:
        app.do("send 1000000", "send 1000000")
        assert app.status()["counted_calls"] > 0
        app.control("off")
        app.do("send 77")
        mark_stretch(app, 1000, 77)
        app.end()
    assert counts(tmp_path) == of_requests(2001000)


def test_off_reaches_children_that_start_later(tmp_path):
    with server(tmp_path) as app:
        app.control("off")
        app.do("fork 5", "exec 5")
        app.control("on")
        app.do("fork 100", "exec 20")
        app.end()
    assert counts(tmp_path) == of_requests(120)


@pytest.mark.parametrize("mode", ["plain", "ring", "profile"])
def test_open_calls_end_at_the_switch(tmp_path, mode):
    with server(tmp_path, *MODES[mode], shape=(1, 1)) as app:
        app.control("off")
        before = app.status()
        time.sleep(0.3)
        app.do("send 1")
        app.end()
    totals = {row["name"]: row["total_ns"] for row in recording.rows(tmp_path, "--no-compensate")}
    assert 0 < max(totals["main"], totals["work"]) <= before["elapsed_ns"] - before["off_ns"]


@needs_ptrace
def test_a_profile_has_the_samples_of_a_stretch_with_only_counted_calls(tmp_path):
    with server(tmp_path, "--profile", shape=(1, 1)) as app:
        app.do("send 1000000", "send 1000000")
        app.control("off")
        app.do("send 20000000")
        mark_stretch(app, 20000000, 0)
        if "no samples" in recording.facts(tmp_path, "profile")["counts"]:
            pytest.skip("There are no samples here.")
        app.end()
    [run] = recording.info(tmp_path)["runs"]
    off, on, _ = (fact["number"] - run["start_ns"] for fact in run["facts"]
                  if fact["topic"] == "control")
    assert "request" in {row["name"] for row in recording.rows(tmp_path, "-r", f"{on}ns~")}
    assert not recording.rows(tmp_path, "-r", f"{off + 1}ns~{on}ns")


@needs_ptrace
@obedient.needs_root
def test_on_reaches_another_pid_namespace(tmp_path):
    recording.build(tmp_path, "controlled.c")
    command = [harness.FTR, "record", "--trace=off", "unshare", "-pf", "./app", 2, 2]
    with recording.running(command, tmp_path) as process:
        app = recording.Puppet(process)
        for sent, action in (UNTIL_IDLE, "on"), (100, "off"), (7, "status"):
            app.do(f"send {sent}")
            harness.output(tmp_path, "control", process.pid, action)
        assert app.finish().status == 0
    assert counts(tmp_path) == of_requests(100)


def test_a_trigger_still_switches_after_a_command(tmp_path):
    with server(tmp_path, "-T", "other@trace_on", shape=(1, 2)) as app:
        app.do("other 1")
        app.control("off")
        app.do("other 1", "send 10")
        app.end()
    assert counts(tmp_path) == {**of_requests(10), "other": 2, "leaf": 22}


def test_duration_stands_still_while_off(tmp_path):
    with server(tmp_path, "--trace=off", "--duration", "1s") as app:
        time.sleep(1.2)
        assert app.status()["tracing"] == "off"
        app.control("on")
        recording.wait_until(lambda: app.status()["tracing"] == "finished")
        app.end()


def test_a_process_that_cannot_be_woken_is_named(tmp_path):
    with server(tmp_path, "--trace=off", shape=(1, 1)) as app:
        app.do("guard")
        mark_stretch(app, 10, UNTIL_IDLE)
        result = app.try_control("on")
        assert result.status == 1 and f"process {app.pid} records nothing until" in result.err
        app.do("other 1", "send 5")
        app.control("off")
        app.control("on")
        app.end()
    assert counts(tmp_path)["request"] == 15


def test_a_signal_wakes_a_process_that_ptrace_cannot(tmp_path):
    with server(tmp_path, "--trace=off", "--signal", "SIGUSR1@trace_on", shape=(1, 1)) as app:
        app.do("guard", "tolerate", f"send {UNTIL_IDLE}")
        mark_stretch(app, 100, 7)
        app.end()
    assert counts(tmp_path) == of_requests(100)


def test_a_snapshot_is_in_the_file_when_the_command_returns(tmp_path):
    with server(tmp_path, "--ring", "1M", "--snapshots", "2") as app:
        for sent in 100, 200:
            app.do("send 100")
            app.control("snapshot")
            assert counts(tmp_path) == of_requests(sent)
        app.control("snapshot")
        assert app.status()["snapshots"] == 2
        app.end()
    assert "ftr control" in recording.facts(tmp_path, "snapshot").values()


def test_a_snapshot_needs_a_ring(tmp_path):
    with server(tmp_path) as app:
        result = app.try_control("snapshot")
        app.end()
    assert result.status == 2 and "no --ring" in result.err


@pytest.mark.parametrize("mode", ["plain", "ring", "profile"])
def test_the_trace_is_whole_when_finish_returns(tmp_path, mode):
    with server(tmp_path, *MODES[mode]) as app:
        app.do("send 500")
        app.control("finish")
        app.do("send 77")
        assert counts(tmp_path) == of_requests(500) and harness.report(tmp_path)["complete"]
        app.control("finish")
        assert app.status()["tracing"] == "finished"
        late = app.try_control("on")
        assert late.status == 2 and "has finished" in late.err
        app.end()
    assert counts(tmp_path) == of_requests(500)


def test_status_is_the_same_by_any_pid(tmp_path):
    # A leaf can take less than one step of the clock.
    with server(tmp_path, "-N", "other", "-t", "1ns", "-T", "leaf@trace", "--trace=off") as app:
        mark_stretch(app, 100, 0)
        status = app.status(app.recorder)
        assert len(set(status["processes"])) == 3 and app.pid in status["processes"]
        assert {key: status[key] for key in (
            "tracing", "recorder_pid", "pid", "attached", "command", "trace", "calls", "filters",
            "changes")} == {
            "tracing": "off", "recorder_pid": app.recorder, "pid": app.pid, "attached": False,
            "command": "./app 3 2", "trace": "ftr.data", "calls": 400, "changes": 2,
            "filters": "-N other -T leaf@trace -t 1ns --no-libcall"}
        assert 0 < status["off_ns"] < status["elapsed_ns"]
        assert status["size"] == (tmp_path / "ftr.data").stat().st_size
        for pid in status["processes"]:
            assert app.status(pid)["recorder_pid"] == app.recorder
        assert app.control("status").out.split()[:2] == ["Tracing", "off"]
        app.end()


def test_a_recorder_that_is_just_starting_is_waited_for(tmp_path):
    recording.build(tmp_path, "controlled.c")
    script = (f"mkfifo in; exec 3<>in; {harness.FTR} record ./app 1 1 <in >/dev/null 3>&- & "
              f"{harness.FTR} control $! status; status=$?; exec 3>&-; wait; exit $status")
    result = harness.run(["sh", "-c", script], tmp_path)
    assert result.status == 0 and "./app 1 1" in result.out, result.err


def connect(name):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(harness.TIMEOUT_S)
    client.connect(name)
    return client


def test_stuck_and_senseless_clients_hold_nothing_up(tmp_path):
    with server(tmp_path, "--trace=off") as app:
        name = socket_name(app.recorder)
        silent = [connect(name) for _ in range(100)]
        version = harness.output(tmp_path, "--version").split()[1].encode()
        for message in b"\xff" * 1000, bytes([len(version)]) + version + b"\x05\x00" + b"\xff" * 9:
            with connect(name) as client:
                client.send(message)
                assert client.recv(1000)[0] == 2
        mark_stretch(app, 100, 7)
        app.do("exec 7")
        app.end()
        for client in silent:
            client.close()
    assert counts(tmp_path) == of_requests(100)


def test_commands_at_once_are_each_answered(tmp_path):
    with server(tmp_path) as app:
        app.stop_recorder()
        clients = [harness.start([harness.FTR, "control", app.recorder, "status"], tmp_path)
                   for _ in range(40)]
        os.kill(app.recorder, signal.SIGCONT)
        assert [harness.finish(client).status for client in clients] == [0] * 40
        app.end()


@pytest.mark.parametrize("words, message", [
    ([], "say what to do"), (["statsu"], "status"), (["on", "off"], "one word too many"),
    (["0", "on"], "PID"), (["on", "-F", "main"], "filters go with"),
    (["status", "--format=csv"], "--format")])
def test_bad_usage_is_refused(tmp_path, words, message):
    result = harness.ftr(tmp_path, "control", *[os.getpid()] * (words[:1] != ["0"]), *words)
    assert result.status == 2 and message in result.err


def test_a_pid_of_no_recording_is_refused(tmp_path):
    result = harness.ftr(tmp_path, "control", os.getpid(), "off")
    assert result.status == 2 and "no recorder" in result.err
