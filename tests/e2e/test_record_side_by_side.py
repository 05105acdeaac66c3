"""Recordings that have the same destination at the same time."""
import contextlib
import os
import signal

import pytest

import harness
import recording

RUNS = 8


def traces(folder):
    return sorted(path.name for path in folder.glob("ftr.data*"))


def record_at_once(folder, *options):
    """Each run exits with its own number, by which its trace is known."""
    recording.build(folder, "simple.c")
    processes = [harness.start([harness.FTR, "record", *options, "./app", number], folder)
                 for number in range(RUNS)]
    return [harness.finish(process) for process in processes]


@pytest.mark.parametrize("start", ["new", "empty", "earlier"])
def test_parallel_appends_keep_every_run(tmp_path, start):
    for attempt in range(5):
        folder = tmp_path / str(attempt)
        recording.build(folder, "simple.c")
        if start == "empty":
            (folder / "ftr.data").touch()
        if start == "earlier":
            recording.record(folder, "./app")
        results = record_at_once(folder, "-q", "--append")
        assert [(result.status, result.err) for result in results] == [
            (number, "") for number in range(RUNS)]
        assert traces(folder) == ["ftr.data"] and harness.report(folder)["complete"]
        assert recording.counts(folder)["step"] == 3 * (RUNS + (start == "earlier"))
        assert (folder / "ftr.data").stat().st_mode & 0o777 == 0o600


def test_an_append_does_not_wait_for_a_long_one(tmp_path):
    with recording.puppet(tmp_path, "--append") as server:
        server.do("calls 5")
        recording.build(tmp_path / "client", "simple.c")
        result = recording.record(tmp_path, "--append", "--repeat=2", "client/app")
        assert "will add this run" in result.err and traces(tmp_path)[1] in result.err
        assert server.finish().status == 0
    assert traces(tmp_path) == ["ftr.data"] and harness.report(tmp_path)["complete"]
    assert recording.counts(tmp_path)["step"] == 5 + 2 * 3


@pytest.mark.parametrize("options, holder", [(["--append"], "ftr.data"), ([], "ftr.data.old")])
def test_a_run_left_waiting_by_a_killed_recorder_joins_its_trace(tmp_path, options, holder):
    recording.build(tmp_path / "client", "simple.c")
    with recording.puppet(tmp_path, "--append") as server:
        recording.record(tmp_path, "--append", "client/app")
        os.kill(server.recorder, signal.SIGKILL)
        server.finish()
    recording.record(tmp_path, *options, "client/app")
    assert traces(tmp_path) == sorted({"ftr.data", holder})
    assert recording.counts(tmp_path, holder)["step"] == 3 * (1 + len(options))


def test_no_trace_is_deleted_while_it_is_recorded(tmp_path):
    with contextlib.ExitStack() as stack:
        options = ["-q", "-d", tmp_path / "ftr.data"]
        puppets = [stack.enter_context(recording.puppet(tmp_path / name, *options))
                   for name in ("first", "second")]
        recording.build(tmp_path / "client", "simple.c")
        for _ in range(2):
            recording.record(tmp_path, "client/app")
        for calls, puppet in enumerate(puppets, 10):
            puppet.do(f"calls {calls}")
            result = puppet.finish()
            assert result.status == 0 and "was moved" in result.err
            assert recording.counts(tmp_path, result.err.split()[-1])["step"] == calls


def test_parallel_recordings_all_succeed(tmp_path):
    for _ in range(5):
        assert [result.status for result in record_at_once(tmp_path)] == list(range(RUNS))
        assert {recording.counts(tmp_path, name)["step"] for name in traces(tmp_path)} == {3}


def test_a_deleted_trace_is_reported(tmp_path):
    with recording.puppet(tmp_path, "-q") as puppet:
        (tmp_path / "ftr.data").unlink()
        assert "the trace is lost" in puppet.finish().err


def test_only_one_series_gets_a_name(tmp_path):
    results = record_at_once(tmp_path, "--rotate=1M")
    assert [result.status == 125 and "series" in result.err for result in results].count(False) == 1
    assert traces(tmp_path) == ["ftr.data.0001"]
