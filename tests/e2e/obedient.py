"""The test's end of obedient.c, and of an ftr that is attached to a process."""
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import harness
import recording

PLAIN = "-O2 -g"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="It takes root.")
CAP_SYS_ADMIN = 21
reads_filters = pytest.mark.skipif(
    not int(recording.process_status("self", "CapEff"), 16) >> CAP_SYS_ADMIN & 1,
    reason="Reading a seccomp filter takes CAP_SYS_ADMIN.")


def build(folder, flags=PLAIN, command="$CC $CFLAGS -DWITH_SECCOMP obedient.c -lseccomp -o app"):
    recording.build(folder, "obedient.c", flags=flags, commands=[command])


@contextlib.contextmanager
def open_folder():
    """One that every user can work in, with a copy of ftr."""
    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
        for file in "ftr", "libmcount.so":
            shutil.copy(harness.BUILD / file, name)
        os.chmod(name, 0o777)
        yield Path(name)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def code_of(pid):
    """The bytes of all its files' code."""
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for fields in map(str.split, Path(f"/proc/{pid}/maps").read_text().splitlines()):
            if "x" in fields[1] and fields[4] != "0":
                start, end = (int(word, 16) for word in fields[0].split("-"))
                for page in range(start, end, 4096):
                    code[page] = os.pread(memory.fileno(), 4096, page)
    return code


class Obedient:
    def __init__(self, process, is_child):
        self.process = process
        assert recording.read_line(process.stdout) == "0"
        self.pid = children(process.pid)[-1] if is_child else process.pid

    def send(self, command):
        self.process.stdin.write(f"{command}\n".encode())

    def do(self, command):
        self.send(command)
        return int(recording.read_line(self.process.stdout))

    def await_sleep(self):
        recording.wait_until(lambda: all(recording.process_status(tid, "State") == "S"
                                         for tid in os.listdir(f"/proc/{self.pid}/task")))


@contextlib.contextmanager
def running(folder, through=(), is_child=False):
    """At the end it must still work, and have had no signal."""
    need_no_seccomp()
    with recording.running([*through, "./app"], folder) as process:
        target = Obedient(process, is_child)
        yield target
        if process.returncode is None:
            assert target.do("signals") == 0


class Recorder:
    def __init__(self, process):
        self.process = process
        self.said = ""
        while "attached to process" not in self.said:
            line = recording.read_line(process.stderr)
            assert line, self.said
            self.said += line + "\n"

    def finish(self):
        result = harness.finish(self.process)
        return result._replace(err=self.said + result.err)

    def leave(self, number=signal.SIGINT):
        self.process.send_signal(number)
        result = self.finish()
        assert result.status == 0, result.err
        return result


@contextlib.contextmanager
def attached(folder, pid, *options, ftr=(harness.FTR,)):
    with recording.running([*ftr, "record", "-p", pid, *options], folder) as process:
        yield Recorder(process)


def need_no_seccomp():
    if recording.process_status("self", "Seccomp") != "0":
        pytest.skip("The tests run under a seccomp filter, as in a container, so ftr refuses.")


def need_ptrace_on_any_own_process():
    """obedient.c allows it under Yama, and other programs do not."""
    need_no_seccomp()
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > (0 if os.getuid() else 2):
        pytest.skip("Yama forbids ptrace here.")
