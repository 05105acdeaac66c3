"""Records controlled.c, and runs `ftr control` on that recording and on no other."""
import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

import harness
import obedient
import recording

NAMES = ("request", "parse", "leaf", "other")
WAYS = {
    "pg": (harness.MODES["O2-pg"], []),
    "instrument": (harness.MODES["instrument"], []),
    "patched": ("-O2 -g", ["-P", "^(request|parse|leaf|other|noise|work)$"]),
}
# So many calls while tracing is off take a process's hooks out.
UNTIL_IDLE = 400000
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
needs_ptrace = pytest.mark.skipif(os.getuid() != 0 and YAMA.exists() and int(YAMA.read_text()) > 0,
                                  reason="Yama forbids ptrace.")


class Server(recording.Puppet):
    def __init__(self, process, folder):
        super().__init__(process)
        self.folder = folder
        self.first_code = obedient.code_of(self.pid)

    def has_own_code(self):
        return obedient.code_of(self.pid) == self.first_code

    def try_control(self, *words, pid=None):
        return harness.ftr(self.folder, "control", pid or self.pid, *words)

    def control(self, *words, pid=None):
        result = self.try_control(*words, pid=pid)
        assert result.status == 0, result.err
        return result

    def status(self, pid=None):
        return json.loads(self.control("status", "--format=json", pid=pid).out)

    def end(self):
        result = self.finish()
        assert result.status == 0, result.err
        assert harness.report(self.folder)["complete"]
        # Only a reading in order sees whether a thread's blocks fit together.
        assert "incomplete" not in harness.ftr(self.folder, "replay", stdout=subprocess.DEVNULL).err
        return result


@contextlib.contextmanager
def server(folder, *options, way="pg", shape=(3, 2), library_calls=False):
    flags, patches = WAYS[way]
    recording.build(folder, "controlled.c", flags=flags)
    command = [harness.FTR, "record", *["--no-libcall"] * (not library_calls), *patches, *options,
               "./app", *shape]
    with recording.running(command, folder) as process:
        yield Server(process, folder)


@contextlib.contextmanager
def attached_server(folder, *options, way="pg"):
    """The test must finish the recording."""
    flags, patches = WAYS[way]
    recording.build(folder, "controlled.c", flags=flags)
    with recording.running(["./app", 3, 2], folder) as process:
        app = Server(process, folder)
        with obedient.attached(folder, app.pid, "--children", *patches, *options) as recorder:
            yield app
            assert recorder.finish().status == 0
        assert app.finish().status == 0


def socket_name(recorder):
    [name] = {word for word in Path("/proc/net/unix").read_text(errors="replace").split()
              if word.startswith(f"@ftr-control-{recorder}-")}
    return "\0" + name[1:]


def counts(folder, *arguments):
    return {name: calls for name, calls in recording.counts(folder, *arguments).items()
            if name in NAMES and calls}


def of_requests(count):
    return {"request": count, "parse": count, "leaf": 2 * count}
