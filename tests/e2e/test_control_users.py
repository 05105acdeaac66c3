"""Who can reach a recording. Each test has user ids of its own, so it meets no other recording."""
import contextlib
import json
import os
import sys

import pytest

import harness
import obedient
import recording
from controlling import counts, of_requests, socket_name

pytestmark = obedient.needs_root
OWNER, STRANGER = (2000000 + 2 * os.getpid() + index for index in range(2))

# Listens under each name, as a recorder would, and says if anyone sends it a request.
POSER = """
import os, select, socket, sys
listeners = []
for name in sys.argv[1:]:
    listeners.append(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    listeners[-1].bind("\\0" + name.replace("SELF", str(os.getpid())))
    listeners[-1].listen(0)
full = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
crowded = listeners.pop(0)
full.connect(crowded.getsockname())
print("ready", flush=True)
while (ready := select.select([sys.stdin, *listeners], [], [])[0][-1]) is not sys.stdin:
    if ready.accept()[0].recv(100):
        print("asked", flush=True)
"""
INTRUDER = """
import socket, sys
client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
client.connect("\\0" + sys.argv[1])
try:
    client.send(b"any request")
    print(len(client.recv(100)))
except OSError:
    print(0)
"""


def as_user(user):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


@pytest.fixture
def folder():
    with obedient.open_folder() as path:
        recording.build(path, "controlled.c")
        path.chmod(0o777)
        yield path


@contextlib.contextmanager
def recorded(folder, trace="ftr.data"):
    command = [*as_user(OWNER), "./ftr", "record", "--no-libcall", "-d", trace, "./app", 2, 1]
    with recording.running(command, folder) as process:
        app = recording.Puppet(process)
        yield app
        assert app.finish().status == 0


def control(folder, user, *words):
    return harness.run([*as_user(user), "./ftr", "control", *words], folder)


def test_no_pid_is_needed_for_an_only_recording(folder):
    none = control(folder, OWNER, "status")
    assert none.status == 2 and "no recording" in none.err
    with recorded(folder) as app:
        status = json.loads(control(folder, OWNER, "status", "--format=json").out)
        assert status["recorder_pid"] == app.recorder
        with recorded(folder, "second.data") as second:
            several = control(folder, OWNER, "off")
            assert several.status == 2
            assert f"{app.recorder} (of app, {app.pid})" in several.err
            assert f"{second.recorder} (of app, {second.pid})" in several.err
        app.do("send 10")
    assert counts(folder) == of_requests(10)


def test_only_its_user_and_root_control_a_recording(folder):
    with recorded(folder) as app:
        for pid in app.recorder, app.pid:
            result = control(folder, STRANGER, pid, "off")
            assert result.status == 2 and "another user" in result.err
        assert control(folder, STRANGER, "off").status == 2
        intruder = [sys.executable, "-c", INTRUDER, socket_name(app.recorder)[1:]]
        assert harness.run([*as_user(STRANGER), *intruder], folder).out == "0\n"
        assert int(harness.run([*as_user(OWNER), *intruder], folder).out) > 0
        app.do("send 10")
        assert control(folder, 0, app.pid, "off").status == 0
        app.do("send 7")
    assert counts(folder) == of_requests(10)


def test_another_user_cannot_pose_as_the_recorder(folder):
    with recorded(folder) as app:
        start, pool, _ = socket_name(app.recorder)[1:].rsplit("-", 2)
        names = [f"{start}-{pool}-1", f"{start}-{pool}-2", f"ftr-control-SELF-{app.pid}-{pool}-3"]
        with recording.running([*as_user(STRANGER), sys.executable, "-c", POSER, *names],
                               folder) as poser:
            assert recording.read_line(poser.stdout) == "ready"
            for user, pid in (OWNER, []), (OWNER, [app.pid]), (0, [app.pid]), (0, [app.recorder]):
                result = control(folder, user, *pid, "status", "--format=json")
                assert json.loads(result.out)["recorder_pid"] == app.recorder
            assert harness.finish(poser).out == ""
