"""Wrapped locks and allocators behave as before, in each way of recording."""
import os
import random
import time

import pytest

import harness
import obedient
import recording
import wrapping
from lock_traces import lock_rows
from traces import document

BOTH = ["--heap", "--locks"]
ROUNDS = int(os.environ.get("FTR_ROUNDS", 10))


@pytest.mark.parametrize("flags, options", [(wrapping.PLAIN, ["--locks"]), ("-O2 -g -pg", BOTH)])
def test_locks_answer_as_untraced(tmp_path, flags, options):
    wrapping.build(tmp_path, "lock_results.c", flags=flags)
    wrapping.check_lock_results(tmp_path, *options)


def ask(process, request):
    process.stdin.write(f"{request}\n".encode())
    assert recording.read_line(process.stdout) == "done"


def served(folder, trace="ftr.data"):
    allocations, size, leaked = wrapping.sums(folder, trace)["serve"]
    assert size == 24 * allocations
    return allocations, lock_rows(folder, "--all", trace)["table_lock"]["acquisitions"], leaked


def launched(folder, *options):
    wrapping.build(folder, "on_request.c")
    return recording.running([harness.FTR, "record", *BOTH, *options, "./app"], folder)


def test_a_child_that_runs_another_program_leaks_nothing(tmp_path):
    with launched(tmp_path) as recorder:
        for request in 5, "fork", 2:
            ask(recorder, request)
        assert harness.finish(recorder).status == 0
    assert served(tmp_path) == (7, 7, 24)
    assert wrapping.sums(tmp_path)["in_child"] == (1, 500, 0)


def test_a_block_that_is_freed_while_tracing_is_off_is_no_leak(tmp_path):
    with launched(tmp_path) as recorder:
        for command, times in ("status", 3), ("off", 1000), ("on", 4):
            ask(recorder, 0)
            harness.output(tmp_path, "control", recorder.pid, command)
            ask(recorder, times)
        harness.output(tmp_path, "control", recorder.pid, "off")
        ask(recorder, 1)
        assert harness.finish(recorder).status == 0
    assert served(tmp_path) == (7, 7, 0)


def test_a_ring_keeps_the_last_events(tmp_path):
    with launched(tmp_path, "--ring", "512K") as recorder:
        ask(recorder, 100000)
        assert harness.finish(recorder).status == 0
    allocations, acquisitions, leaked = served(tmp_path)
    assert 100 < allocations < 10000 and abs(allocations - acquisitions) <= 1 and leaked == 24


def test_attaching_counts_exactly_and_leaves_no_trace(tmp_path):
    obedient.need_ptrace_on_any_own_process()
    wrapping.build(tmp_path, "on_request.c")
    with recording.running(["./app"], tmp_path) as process:
        ask(process, 10)
        code = obedient.code_of(process.pid)
        for times in 1000, 30:
            with obedient.attached(tmp_path, process.pid, *BOTH) as recorder:
                ask(process, times)
                recorder.leave()
            ask(process, 10)
            assert served(tmp_path) == (times, times, 24)
            assert document(tmp_path, "heap")["ended_early"] is True
        changed = sum(one != other for page, now in obedient.code_of(process.pid).items()
                      for one, other in zip(code.get(page, now), now))
        assert changed == 0


def test_attaching_among_busy_locks(tmp_path):
    """The program aborts if a lock has let two threads in."""
    obedient.need_ptrace_on_any_own_process()
    wrapping.build(tmp_path, "lock_results.c")
    with recording.running(["./app", "for ever"], tmp_path) as process:
        assert recording.read_line(process.stdout) == "ready"
        for number in range(ROUNDS):
            with obedient.attached(tmp_path, process.pid, *BOTH) as recorder:
                time.sleep(random.random() / 50)
                if number % 5 == 4:
                    recorder.process.kill()
                else:
                    recorder.leave()
        with obedient.attached(tmp_path, process.pid, *BOTH, "--duration=200ms") as recorder:
            assert recorder.finish().status == 0
        assert process.poll() is None
    assert not document(tmp_path, "locks")["deadlocks"]


@pytest.mark.parametrize("command", ["top", "live"])
def test_only_record_takes_them(tmp_path, command):
    result = harness.ftr(tmp_path, command, "--heap", "true")
    assert result.status == 125 and "--heap" in result.err
