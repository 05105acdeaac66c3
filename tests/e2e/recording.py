"""Builds the programs in tests/programs/recording, and talks to them while they are recorded."""
import contextlib
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import harness

SOURCES = harness.PROGRAMS / "recording"
HEADERS = [SOURCES / "scenario.h", *(harness.PROGRAMS / "cases").glob("*.h"),
           harness.ROOT / "libmcount" / "ftr.h", *(harness.ROOT / "libmcount").glob("abi/*.h")]
PG = harness.MODES["O2-pg"]

# The calls that each scenario of exceptions.cpp makes before it catches.
THROWN = "above_thrower:unwound(thrower:unwound)"
EXCEPTIONS = {
    "catch_plain": THROWN,
    "catch_guarded": f"guarded:unwound({THROWN} cleanup)",
    "catch_rethrown": f"rethrower:unwound({THROWN} caught)",
    "catch_large": f"large_frame:unwound({THROWN})",
}


def build(folder, source, cc="gcc", flags=PG, commands=None):
    """Make ./app. Binding at load keeps the loader's large frames off small stacks."""
    compiler = "$CXX" if source.endswith(".cpp") else "$CC"
    usual = (f"{compiler} $CFLAGS -Wall -Wextra -Werror -I'{harness.ROOT}' {source} -pthread "
             "-rdynamic -Wl,-z,now -o app")
    harness.build(folder, [SOURCES / source, *HEADERS], commands or [usual], cc, flags)


def record(folder, *arguments, status=0, library_calls=False, **options):
    """Library calls depend on the compiler and on libc, so only the tests about them have them."""
    result = harness.ftr(folder, "record", *([] if library_calls else ["--no-libcall"]),
                         *arguments, **options)
    assert result.status == status, result.err
    return result


def rows(folder, *arguments):
    """The report's rows for the program's own functions."""
    return [row for row in harness.report(folder, *arguments)["functions"]
            if not row["name"].startswith("linux:")]


def counts(folder, *arguments):
    return dict(harness.call_counts({"functions": rows(folder, *arguments)}))


def info(folder):
    return json.loads(harness.output(folder, "info", "--format=json"))


def facts(folder, topic):
    """The first run's texts on a topic, by name."""
    return {fact["name"]: fact["text"] for fact in info(folder)["runs"][0]["facts"]
            if fact["topic"] == topic}


def lines_with(text, part):
    return [line for line in text.splitlines() if part in line]


def process_status(pid, field):
    return lines_with(Path(f"/proc/{pid}/status").read_text(), f"{field}:")[0].split()[1]


def wait_until(condition):
    """For states that no descriptor announces."""
    deadline = time.monotonic() + harness.TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def read_line(stream):
    """From an unbuffered stream; empty at its end."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], harness.TIMEOUT_S)[0], f"stuck after {line}"
        byte = stream.read(1)
        if not byte:
            break
        line += byte
    return line.decode().strip()


@contextlib.contextmanager
def running(command, folder, **options):
    """A command with pipes to talk through, which does not outlive a failed test."""
    with harness.start(command, folder, **{"stdin": subprocess.PIPE, "bufsize": 0,
                                           **options}) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class Puppet:
    """The test's end of puppet.c."""

    def __init__(self, process):
        self.process = process
        pid, recorder, self.session = self.read().split()
        self.pid, self.recorder = int(pid), int(recorder)

    def read(self):
        return read_line(self.process.stdout)

    def send(self, command):
        self.process.stdin.write(f"{command}\n".encode())

    def do(self, *commands):
        for command in commands:
            self.send(command)
            assert self.read() == "done"

    def stop_recorder(self):
        os.kill(self.recorder, signal.SIGSTOP)
        os.waitid(os.P_PID, self.recorder, os.WSTOPPED)

    def finish(self):
        return harness.finish(self.process)


@contextlib.contextmanager
def puppet(folder, *record_options, through=(), **options):
    build(folder, "puppet.c")
    with running([*through, harness.FTR, "record", "--no-libcall", *record_options, "./app"],
                 folder, **options) as process:
        yield Puppet(process)
