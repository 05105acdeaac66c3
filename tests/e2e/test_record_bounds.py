"""The ring, limits on time and size, rotation, and where a trace can go."""
import collections
import json
import os
import signal
import socket
import subprocess

import pytest

import harness
import long_run
import recording
import trace_anatomy
from long_run import RECORDS_PER_MIB, burst_recording, inherited, snapshots
from recording import counts, record


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "long_run.c")
    return tmp_path


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
@pytest.mark.parametrize("death", [signal.SIGSEGV, signal.SIGKILL])
def test_the_ring_has_the_last_calls_and_the_whole_stack(tmp_path, mode, death):
    long_run.check_ring_after_death(tmp_path, mode, death)


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_a_slow_request_is_saved_and_explained(tmp_path, mode):
    """So slow that a busy machine cannot make another request take as long."""
    recording.build(tmp_path, "long_run.c", flags=harness.MODES[mode])
    record(tmp_path, "--ring", "8M", "--snapshot-over", "handle=900ms", "./app", "server", 20000,
           1_000_000)
    assert "handle took over 900 ms" in snapshots(tmp_path)
    assert counts(tmp_path)["handle"] < 30000
    explanation = json.loads(harness.output(tmp_path, "explain", "handle", "--format=json"))
    assert "reindex" in explanation["answer"] and "sleep" in explanation["answer"]


@pytest.mark.parametrize("calls, windows", [(1000, 1), (200000, 2)])
def test_snapshots_share_a_file_and_count_no_call_twice(app, calls, windows):
    long_run.check_snapshots(app, calls, windows)


def test_a_late_recorder_does_not_lose_the_moment(app):
    command = [harness.FTR, "record", "--no-libcall", "--ring=512K", "./app", "asks_and_runs_on"]
    with recording.running(command, app) as process:
        pid = int(recording.read_line(process.stdout))
        process.send_signal(signal.SIGSTOP)
        process.stdin.write(b"\n")
        assert recording.read_line(process.stdout) == "asked"
        recording.wait_until(lambda: recording.process_status(pid, "State") in "SZ")
        process.send_signal(signal.SIGCONT)
        assert harness.finish(process).status == 0
    assert counts(app)["before"] == counts(app)["after"] == 1


def test_the_number_of_snapshots_is_bounded(app):
    with burst_recording(app, "--snapshots", "1", "./app", "bursts", 10) as process:
        assert recording.read_line(process.stdout) == "waiting"
        recording.wait_until(lambda: snapshots(app))
        process.stdin.write(b"\n")
        assert recording.read_line(process.stdout) == "waiting"
        recording.wait_until(lambda: recording.facts(app, "dropped"))
        process.stdin.write(b"\n")
        assert "--snapshots" in harness.finish(process).err
    # The program's own request comes so late that it may be the last snapshot.
    assert len(snapshots(app)) == 2 and "1" not in recording.facts(app, "snapshot")


@pytest.mark.parametrize("receiver", ["program", "recorder"])
def test_nothing_is_written_until_a_signal_asks(app, receiver):
    command = [harness.FTR, "record", "--no-libcall", "--ring=512K", "--signal", "USR2@snapshot",
               "./app", "on_request"]
    with recording.running(command, app) as process:
        process.stdin.write(b"1000000\n")
        pid = int(recording.read_line(process.stdout))
        assert (app / "ftr.data").stat().st_size < 2000
        recording.wait_until(lambda: recording.process_status(pid, "State") == "S")
        os.kill(pid if receiver == "program" else process.pid, signal.SIGUSR2)
        recording.wait_until(lambda: snapshots(app) == ["SIGUSR2"])
        assert 8000 < counts(app)["during"] <= RECORDS_PER_MIB // 4
        assert harness.finish(process).status == 0
    row, = [row for row in recording.rows(app) if row["name"] == "on_request"]
    assert row["sleep_ns"] > 0


def test_a_forked_child_has_its_stack_in_the_ring(app):
    record(app, "--ring", "512K", "./app", "forks")
    assert inherited(app) == [["main", "forks", "fork_worker", "query"]]


def test_a_child_has_its_stack_although_its_parents_ring_has_turned(app):
    record(app, "--ring", "512K", "./app", "forks_and_goes_on")
    assert inherited(app) == [["main", "forks_and_goes_on"]] * 4


def test_the_rings_of_dead_threads_are_given_back(app):
    record(app, "--ring", "512K", "./app", "many_threads", 6000)
    assert 100 < counts(app)["short_lived"] < 6000 and harness.report(app)["complete"]


def test_filters_apply_to_a_snapshot(app):
    record(app, "--ring", "1M", "-N", "query", "./app", "crash", 9, status=137)
    assert "query" not in counts(app) and (counts(app)["main"], counts(app)["after"]) == (1, 1)


@pytest.mark.parametrize("limit, words", [("--duration=200ms", "duration"),
                                          ("--max-size=64k", "max-size")])
def test_a_limit_stops_the_recording_and_not_the_program(app, limit, words):
    command = [harness.FTR, "record", "--no-libcall", limit, "./app", "on_request"]
    with recording.running(command, app) as process:
        process.stdin.write(b"2000000\n")
        assert recording.read_line(process.stdout)
        assert words in recording.read_line(process.stderr)
        stopped = harness.report(app)
        process.stdin.write(b"100000\n")
        assert recording.read_line(process.stdout)
        assert harness.finish(process).status == 0
    assert stopped["complete"] and harness.report(app) == stopped
    assert recording.info(app)["runs"][0]["exit_status"] == 0
    assert words in "".join(recording.facts(app, "stopped").values())
    if words == "max-size":
        assert 48 << 10 < (app / "ftr.data").stat().st_size <= 64 << 10


@pytest.mark.parametrize("options", [[], ["-H", "reply", "-D", "50"]])
def test_rotated_files_read_alone_and_add_up(app, options):
    record(app, "--rotate", "200k", *options, "./app", "server", 20000, 0)
    files = sorted(path.name for path in app.glob("ftr.data*"))
    assert len(files) > 2 and files[:2] == ["ftr.data.0001", "ftr.data.0002"]
    for name in files:
        alone = harness.report(app, name)
        assert alone["complete"] and all("+0x" not in row["name"] for row in alone["functions"])
    total = counts(app, *files)
    assert (total["main"], total["handle"], total["tiny"]) == (1, 40000, 4000000)
    assert "earlier series" in record(app, "--rotate", "1M", "./app", status=125).err


def test_rotation_keeps_the_last_files(app):
    record(app, "--rotate", "100k,2", "./app", "server", 20000, 0)
    older, newer = sorted(int(path.suffix[1:]) for path in app.glob("ftr.data*"))
    assert 1 < older == newer - 1


@pytest.mark.parametrize("options", [[], ["-H", "during"]])
def test_a_rotated_file_does_not_list_every_thread_that_there_has_been(app, options):
    """Each batch of threads has ended, and filled a file, before the next begins."""
    batches, threads = 6, 500
    with recording.running([harness.FTR, "record", "--no-libcall", "--no-sched", "--rotate", "32k",
                            *options, "./app", "threads_on_request"], app) as process:
        for _ in range(batches):
            files = len(list(app.glob("ftr.data.*")))
            process.stdin.write(f"{threads}\n".encode())
            assert recording.read_line(process.stdout)
            recording.wait_until(lambda: len(list(app.glob("ftr.data.*"))) > files)
        assert harness.finish(process).status == 0
    files = sorted(app.glob("ftr.data.*"))
    parts = collections.Counter(trace_anatomy.parts(files[-1].read_bytes()))
    assert 0 < parts["entry", trace_anatomy.THREAD_ENTRY] < batches * threads
    total = harness.report(app, *files)
    assert total["complete"] and harness.call_counts(total)["short_lived"] == batches * threads


def test_a_trace_streams_through_a_pipe(app):
    result = harness.run(["sh", "-c", '"$0" record --no-libcall -d - ./app busy 5 | '
                          '"$0" report --format=json -', harness.FTR], app)
    assert harness.call_counts(json.loads(result.out))["brief"] == 15
    assert "0 0\n" in result.err and "in standard output" in result.err
    assert not list(app.glob("ftr.data*"))


def test_a_trace_is_not_sent_to_a_terminal(app):
    master, slave = os.openpty()
    result = harness.ftr(app, "record", "-d", "-", "./app", stdout=slave)
    os.close(master)
    os.close(slave)
    assert result.status == 125 and "terminal" in result.err


def test_a_reader_that_leaves_does_not_hurt_the_program(app):
    reader, writer = os.pipe()
    os.close(reader)
    result = harness.ftr(app, "record", "-d", "-", "./app", "busy", 100000, stdout=writer,
                         stderr=subprocess.PIPE)
    os.close(writer)
    assert result.status == 125 and " 0\n" in result.err and "Broken pipe" in result.err


def test_a_file_for_each_host_and_process(app):
    for _ in range(2):
        record(app, "-d", "%h-%p-100%%.data", "./app", "busy", 5)
    files = [path.name for path in app.glob("*.data")]
    threads = harness.report(app, "--task", *files)["threads"]
    assert {f"{thread['host']}-{thread['pid']}-100%.data" for thread in threads} == set(files)
    assert len(files) == 2 and threads[0]["host"] == socket.gethostname()
    assert counts(app, *files)["brief"] == 30


@pytest.mark.parametrize("calls_between", [20000, 100000, 300000])
def test_a_request_during_a_snapshot_is_not_lost(app, calls_between):
    command = [harness.FTR, "record", "--ring=32M", "./app", "asks_twice", calls_between]
    with recording.running(command, app) as process:
        assert recording.read_line(process.stdout) == "waiting"
        recording.wait_until(lambda: snapshots(app) and counts(app).get("after") == 1)
        process.stdin.write(b"\n")
        assert harness.finish(process).status == 0


def test_an_unwound_call_is_not_taken_for_a_slow_one(app):
    record(app, "--ring=1M", "--snapshot-over", "timed=10ms", "-T", "start@trace_on", "./app",
           "unwinds_then_returns")
    assert snapshots(app) == ["the end of the recording"]


def test_a_limit_ends_the_stream(app):
    command = [harness.FTR, "record", "-d", "-", "--duration=100ms", "./app", "on_request"]
    with recording.running(command, app) as process:
        (app / "ftr.data").write_bytes(process.stdout.read())
        assert process.poll() is None and harness.report(app)["complete"]
        assert harness.finish(process).status == 0
