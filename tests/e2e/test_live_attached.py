"""`ftr -p` and `ftr top -p`: whatever becomes of their reader, the process goes on."""
import contextlib
import json
import re
import signal
import threading

import pytest

import machine
import obedient
from harness import FTR, TIMEOUT_S, ftr
from recording import build, read_line, running, wait_until
from terminal import Terminal


class Babbler:
    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def call(self, times):
        self.process.stdin.write(f"{times}\n".encode())
        assert read_line(self.process.stdout) == str(self.pid)


@pytest.fixture
def target(tmp_path):
    """At the end it must have its own code back, and still work."""
    build(tmp_path, "watched.c", flags=obedient.PLAIN)
    with running(["./app", "babbles"], tmp_path) as process:
        babbler = Babbler(process)
        babbler.call(1)
        code = obedient.code_of(process.pid)
        babbler.is_patched = lambda: obedient.code_of(process.pid) != code
        yield babbler
        wait_until(lambda: not babbler.is_patched())
        babbler.call(1)


@contextlib.contextmanager
def watching(folder, target, *words):
    with running([FTR, *words, "-p", target.pid, "-P", "take"], folder) as process:
        yield obedient.Recorder(process)


def test_following_is_the_default(tmp_path, target):
    with watching(tmp_path, target, "-a", "--no-sched") as recorder:
        target.call(1)
        assert "DURATION" in read_line(recorder.process.stdout)
        while " take(text=\"" not in (line := read_line(recorder.process.stdout)):
            assert line
        recorder.leave()
    with watching(tmp_path, target, "--no-follow") as recorder:
        assert not obedient.children(recorder.process.pid)
        target.call(3)
        assert recorder.leave().out.count(" take()") == 3


@pytest.mark.parametrize("options", [[], ["--flat"], ["--no-follow"]])
def test_the_waits_between_calls_have_no_lines(tmp_path, target, options):
    with watching(tmp_path, target, *options) as recorder:
        for _ in range(20):
            target.call(1)
        lines = recorder.leave().out
    assert len(re.findall(r"take\(\)|enter take", lines)) == 20 and "asleep" not in lines, lines


def test_a_reader_that_stops_holds_nothing_up_and_is_told_what_it_missed(tmp_path, target):
    calls = 100_000
    with watching(tmp_path, target, "-a", "--max-string=1000", "--flat") as recorder:
        # Their values take more room than may wait for the reader.
        target.call(calls)
        recorder.process.send_signal(signal.SIGTSTP)
        target.process.stdin.write(b"1\n")
        assert read_line(target.process.stdout)
        shown = skipped = 0
        # This ends the wait below, if some calls are never accounted for.
        deadline = threading.Timer(TIMEOUT_S, recorder.process.terminate)
        deadline.daemon = True
        deadline.start()
        with open(recorder.process.stdout.fileno(), errors="replace", closefd=False) as lines:
            for line in lines:
                shown += "] enter take(" in line
                skipped += sum(int(number.replace(",", ""))
                               for number in re.findall(r"^# Skipped ([\d,]+) calls in ", line))
                if shown + skipped > calls:
                    break
        assert not deadline.finished.is_set()
        deadline.cancel()
        recorder.leave()
    assert shown and skipped and shown + skipped == calls + 1


@pytest.mark.parametrize("command", ["live", "top"])
def test_a_closed_pipe_makes_ftr_leave(tmp_path, target, command):
    with watching(tmp_path, target, command) as recorder:
        assert target.is_patched()
        recorder.process.stdout.close()
        recorder.process.stdout = None
        assert recorder.finish().status == 0


def test_the_intervals_have_every_call(tmp_path, target):
    with watching(tmp_path, target, "top", "--format=json", "--interval=50ms") as recorder:
        lines = [read_line(recorder.process.stdout)]
        target.call(3000)
        lines += recorder.leave().out.splitlines()
    assert sum(json.loads(line)["calls"] for line in lines) == 3000
    assert json.loads(lines[0])["start_ns"] == 0


def test_samples_alone_give_no_count_of_calls(tmp_path, target):
    if machine.refusal("user"):
        pytest.skip(machine.refusal("user"))
    top = ["top", "-p", target.pid, "--sample", "--interval=50ms", "--iterations=1"]
    assert re.match(r"# .* s: samples only, .*% of a CPU\n", ftr(tmp_path, *top).out)
    keys = json.loads(ftr(tmp_path, *top, "--format=json").out)
    assert "cpu_percent" in keys and "calls" not in keys


@pytest.mark.parametrize("quits", [True, False], ids=["q", "hang-up"])
def test_the_screen_leaves_the_process(tmp_path, target, quits):
    with Terminal(tmp_path, "top", "-p", target.pid, "--interval=100ms") as screen:
        screen.shows(f"process {target.pid}")
        assert target.is_patched()
        if quits:
            screen.press("q").shows("attached to process", "^exit 0$")


def test_a_refusal_is_all_that_is_said(tmp_path):
    for command in "live", "top":
        result = ftr(tmp_path, command, "-p", 1 << 22)
        assert (result.status, result.out, result.err.count("\n")) == (125, "", 1), result.err
