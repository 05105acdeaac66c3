"""What attaching costs, and that nothing of it stays."""
import contextlib
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import servers
from measuring import BUILD, FTR, REAL, Scoreboard, Word, ftr_json, output
from speed import LOOP_TURNS

Process = subprocess.Popen[str]
REDIS_FUNCTIONS = ("-P", "processCommand", "-P", "getCommand", "-P", "setCommand")


def start(*command: Word) -> Process:
    return subprocess.Popen([str(word) for word in command], text=True, bufsize=1,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def exchange(process: Process, line: str) -> str:
    """Sends the line, if there is one, and reads the next."""
    assert process.stdin and process.stdout
    process.stdin.write(line)
    return process.stdout.readline()


@contextlib.contextmanager
def attached(pid: int, *options: Word) -> Iterator[float]:
    """Gives the seconds from ftr's start until it is attached."""
    began = time.perf_counter()
    with start(FTR, "record", "-p", pid, *options) as recorder:
        if not any("attached to" in line for line in recorder.stderr or ()):
            raise SystemExit("ftr did not attach")
        yield time.perf_counter() - began
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
    if recorder.returncode:
        raise SystemExit("ftr did not leave well")


def attached_loop_ns() -> float:
    with start(REAL / "loop-plain", "later", LOOP_TURNS) as loop:
        exchange(loop, "")
        with attached(loop.pid, "-P", "step"):
            return float(exchange(loop, "\n"))


def measure_call(board: Scoreboard) -> None:
    loop = (REAL / "loop-plain", "calls", LOOP_TURNS)
    at_load, later = [], []
    for _ in range(9):
        untraced = float(output(*loop))
        at_load.append(float(output(FTR, "record", "-P", "step", *loop)) - untraced)
        later.append(attached_loop_ns() - untraced)
    if not any(row.get("calls") == LOOP_TURNS for row in ftr_json("report")["functions"]):
        raise SystemExit("the attached loop's calls were not all recorded")
    ratio = median(later) / median(at_load)
    board.check("added per call, attached over patched at load",
                f"{ratio:.2f}x ({median(later):.1f} ns; {median(at_load):.1f} ns)", "at most 1.1x",
                ratio <= 1.1)


def pauses_ms(pid: int) -> Iterator[float]:
    for _ in range(21):
        with attached(pid, "-P", "handle"):
            pass
        yield from (fact["number"] / 1e6 for fact in ftr_json("info")["runs"][0]["facts"]
                    if fact["topic"] == "pause")


def measure_pause(board: Scoreboard) -> None:
    with start(REAL / "obedient") as process:
        exchange(process, "")
        for line in ["thread\n"] * 98 + ["spin\n"]:
            exchange(process, line)
        pauses = list(pauses_ms(process.pid))
    board.check("longest pause with 100 threads",
                f"{median(pauses):.1f} ms (at worst {max(pauses):.1f} ms)", "under 10 ms",
                max(pauses) < 10)


def check_throughput(board: Scoreboard, name: str, untouched: Callable[[], float],
                     left: Callable[[], float], visit: Callable[[], None]) -> None:
    """The machine's speed drifts, so each rate is taken beside that of a server left alone."""
    def share() -> float:
        return median(left() / untouched() if turn % 2 else 1 / untouched() * left()
                      for turn in range(11))

    before = share()
    visit()
    ratio = share() / before
    board.check(f"{name}'s throughput after leaving, over before", f"{ratio:.1%}", "at least 97%",
                ratio >= 0.97)


def measure_redis(board: Scoreboard) -> None:
    def visit() -> None:
        times = []
        for _ in range(9):
            with attached(server.process.pid, *REDIS_FUNCTIONS) as seconds:
                times.append(seconds)
        board.check("attaching to redis for three functions", f"{median(times) * 1e3:.0f} ms",
                    "under 100 ms", median(times) < 0.1)
        with attached(server.process.pid):
            server.seconds_under_load()

    with servers.running() as untouched, servers.running() as server:
        check_throughput(board, "redis", lambda: 1 / untouched.seconds_under_load(),
                         lambda: 1 / server.seconds_under_load(), visit)


@contextlib.contextmanager
def running_nginx() -> Iterator[tuple[int, Callable[[], float]]]:
    """Gives its pid, and a way to measure its requests a second."""
    def rate() -> float:
        report = output("wrk", "-t1", "-c16", "-d1s", f"http://127.0.0.1:{port}/")
        if "errors" in report or "Non-2xx" in report:
            raise SystemExit(f"requests to nginx failed:\n{report}")
        return float(re.findall(r"Requests/sec: *(\S+)", report)[0])

    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    folder = Path(f"nginx-{port}").resolve()
    folder.mkdir()
    shutil.copy(BUILD.parent / "tests/programs/real/nginx.conf", folder)
    (folder / "listen.conf").write_text(f"listen 127.0.0.1:{port};")
    with start("/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "log") as server:
        try:
            while server.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.01)
            yield server.pid, rate
        finally:
            server.terminate()


def measure_nginx(board: Scoreboard) -> None:
    def visit() -> None:
        with attached(pid, "--children"):
            rate()

    with running_nginx() as (_, untouched_rate), running_nginx() as (pid, rate):
        check_throughput(board, "nginx", untouched_rate, rate, visit)


def attach(board: Scoreboard) -> None:
    """A call's cost, the time to attach, the pause, and two servers after ftr has left them."""
    for measure in measure_call, measure_pause, measure_redis, measure_nginx:
        measure(board)
