"""`ftr live --follow` prints calls while the program runs."""
import os
import re
import signal

import pytest

from harness import FTR, finish, ftr
from recording import build, read_line, running

FOLLOW = [FTR, "live", "--follow", "--no-libcall", "--no-sched"]


@pytest.fixture
def folder(tmp_path):
    build(tmp_path, "watched.c")
    return tmp_path


def read_until(stream, part):
    lines = [read_line(stream)]
    while part not in lines[-1]:
        assert lines[-1], lines
        lines.append(read_line(stream))
    return [line for line in lines if "stall" not in line]


def serve(process, calls):
    process.stdin.write(f"{calls}\n".encode())
    read_until(process.stderr, f"done {calls}")


def test_calls_show_while_the_program_waits(folder):
    with running([*FOLLOW, "-f", "none", "-A", "tiny", "-R", "tiny", "-R", "hold", "./app",
                  "serves"], folder) as process:
        assert read_until(process.stdout, "hold") == ["main() {", "serves() {", "hold() {"]
        serve(process, 2)
        lines = read_until(process.stdout, "hold() {")
        assert lines[0] == "} = 2; /* hold */"
        # A call that an excerpt's end finds open takes two lines.
        assert re.findall(r"value=\d|= \d", " ".join(lines[1:])) == ["value=0", "= 1", "value=1",
                                                                     "= 2"]
        result = finish(process)
    assert result.status == 0
    assert [line for line in result.out.splitlines() if "stall" not in line] == [
        "    } = -1; /* hold */", "  } /* serves */", "} /* main */"]


def test_a_call_that_spans_excerpts_has_its_whole_duration(folder):
    with running([*FOLLOW, "--flat", "-f", "duration", "./app", "serves"], folder) as process:
        lines = []
        for _ in range(3):
            lines += read_until(process.stdout, "enter hold")
            serve(process, 0)
        lines += finish(process).out.splitlines()

    def seconds(name):
        return [float(value) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit] for value, unit, *_ in
                (line.split() for line in lines if line.endswith(f"exit {name}"))]

    assert len(seconds("hold")) == 4 and sum("DURATION" in line for line in lines) == 1
    assert seconds("serves")[0] >= 0.999 * sum(seconds("hold"))


def test_a_launched_program_loses_no_call_and_keeps_its_status(folder):
    with running([*FOLLOW, "--flat", "-F", "work", "./app", "serves"], folder) as process:
        for _ in range(3):
            serve(process, 30_000)
        result = finish(process)
    assert (result.status, result.out.count("enter tiny"), result.out.count("exit tiny")) == (
        0, 90_000, 90_000)
    (folder / "stop").touch()
    result = ftr(folder, *FOLLOW[1:], "./app", "idles")
    assert result.status == 128 + signal.SIGABRT
    assert "} /* idles, unfinished */" in result.out and "killed by SIGABRT" in result.out


def test_the_program_goes_on_when_the_reader_leaves(folder):
    with running([*FOLLOW, "./app", "serves"], folder) as process:
        read_until(process.stdout, "hold")
        process.stdout.close()
        process.stdout = None
        serve(process, 10_000_000)
        assert finish(process) == (0, "", "")


def test_an_interruption_does_not_wait_for_the_reader(folder):
    with running([*FOLLOW, "./app", "serves"], folder) as process:
        serve(process, 100_000)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
        assert "its end is missing" in finish(process).err


@pytest.mark.parametrize("option", ["--by-thread", "--ring=1M"])
def test_what_needs_the_whole_run_is_refused(folder, option):
    result = ftr(folder, "live", "--follow", option, "./app")
    assert result.status == 125 and "leave out --follow" in result.err
