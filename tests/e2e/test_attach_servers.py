"""Debian's redis and nginx, attached to under load: no request fails, and counts are exact."""
import concurrent.futures
import contextlib
import shutil
import socket
import threading

import pytest

import harness
import obedient
import recording

MARKED = 2000


def connect(folder):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(harness.TIMEOUT_S)
    if connection.connect_ex(str(folder / "socket")):
        return connection.close()
    return connection


def ask(connection, request, ending):
    connection.sendall(request)
    answer = b""
    while not answer.endswith(ending):
        more = connection.recv(4096)
        assert more, answer
        answer += more
    return answer


def ask_redis(folder, is_marked):
    with connect(folder) as connection:
        for _ in range(10):
            ask(connection, *((b"ECHO marked\r\n", b"marked\r\n") if is_marked
                              else (b"PING\r\n", b"+PONG\r\n")))
    return 10


def ask_nginx(folder, is_marked):
    path, body = (b"/file", b"marked") if is_marked else (b"/", b"hello")
    with connect(folder) as connection:
        assert ask(connection, b"GET %s HTTP/1.0\r\n\r\n" % path, body).startswith(b"HTTP/1.1 200")
    return 1


@contextlib.contextmanager
def load(folder, client):
    """Other requests than the marked ones, from before the attach until after the leaving."""
    stop = threading.Event()

    def keep_asking():
        sent = 0
        while not stop.is_set():
            sent += client(folder, False)
        return sent + client(folder, False)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            yield
        finally:
            stop.set()
        assert all(each.result() for each in clients)


def counts_under_load(folder, server, client, options, workers=0):
    def is_ready():
        with connect(folder) or contextlib.nullcontext() as connection:
            return connection and len(obedient.children(server.pid)) == workers

    recording.wait_until(is_ready)
    pids = [server.pid, *obedient.children(server.pid)]
    code = [obedient.code_of(pid) for pid in pids]
    with load(folder, client), obedient.attached(folder, server.pid, *options) as recorder:
        sent = 0
        while sent < MARKED:
            sent += client(folder, True)
        assert "none lost" in recorder.leave().err
        client(folder, True)
    assert [server.pid, *obedient.children(server.pid)] == pids and server.poll() is None
    assert [obedient.code_of(pid) for pid in pids] == code
    return recording.counts(folder)


@pytest.fixture
def folder():
    """The workers of root's nginx are another user's."""
    obedient.need_ptrace_on_any_own_process()
    with obedient.open_folder() as path:
        yield path


@pytest.mark.parametrize("options", [["-P", "processCommand", "-P", "echoCommand"], []])
def test_redis(folder, options):
    with recording.running(["redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                            "--logfile", "log"], folder) as server:
        counts = counts_under_load(folder, server, ask_redis, options)
    assert counts["processCommand"] > counts["echoCommand"] == MARKED


@pytest.mark.parametrize("options", [
    ["-P", "ngx_http_process_request", "-P", "ngx_http_map_uri_to_path"], []])
def test_nginx_with_workers(folder, options):
    shutil.copy(harness.PROGRAMS / "real" / "nginx.conf", folder)
    (folder / "listen.conf").write_text(f"listen unix:{folder}/socket;")
    (folder / "file").write_text("marked")
    with recording.running(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "log"],
                           folder) as server:
        counts = counts_under_load(folder, server, ask_nginx, ["--children", *options], workers=2)
    assert counts["ngx_http_process_request"] > counts["ngx_http_map_uri_to_path"] == MARKED
    assert not (folder / "log").read_text()
