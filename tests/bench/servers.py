"""A real server, with the flight recorder left on."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from long_runs import megabytes
from measuring import FTR, Scoreboard, Word, ftr_json, output

# This function reads a client's pipeline and runs its commands.
HANDLER = "readQueryFromClient"
RECORD = (FTR, "record", "-P", ".", "--ring", "8M", "--auto-mute",
          "--snapshot-over", f"{HANDLER}=20ms")
REQUESTS, ROUNDS, SCANNED_KEYS = 200_000, 41, 1_000_000


def cpu_seconds_of(pid: int) -> float:
    return sum(int(thread.read_text().split()[0])
               for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


class Redis:
    def __init__(self, port: int, process: subprocess.Popen[bytes]) -> None:
        self.address: tuple[Word, ...] = ("-h", "127.0.0.1", "-p", port)
        self.process = process

    def do(self, *command: Word) -> str:
        return output("redis-cli", *self.address, *command)

    def load(self, requests: int) -> list[str]:
        return [str(word) for word in ("redis-benchmark", *self.address, "--csv", "-P", 16,
                                       "-t", "set,get", "-r", 10000, "-n", requests)]

    def seconds_under_load(self) -> float:
        rows = output(*self.load(REQUESTS)).splitlines()[1:]
        return sum(REQUESTS / float(row.split('"')[3]) for row in rows)

    def cpu_seconds(self) -> float:
        """Of the server, and of the recorder if there is one."""
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return sum(map(cpu_seconds_of, [pid, *map(int, children)]))


@contextlib.contextmanager
def running(*recorder: Word) -> Iterator[Redis]:
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    command = (*recorder, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
               "--enable-debug-command", "local")
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        try:
            if not any(b"Ready to accept" in line for line in process.stdout or ()):
                raise SystemExit("redis-server did not start")
            yield Redis(port, process)
        finally:
            os.kill(process.pid, signal.SIGTERM)


def measure_throughput(board: Scoreboard, plain: Redis, traced: Redis) -> None:
    shares, cpu = [], []
    for turn in range(ROUNDS):
        costs = {}
        for server in (plain, traced)[::1 if turn % 2 else -1]:
            before = server.cpu_seconds()
            costs[server] = server.seconds_under_load(), server.cpu_seconds() - before
        shares.append((costs[plain][0] / costs[traced][0], 2 * REQUESTS / costs[plain][0]))
        cpu.append(costs[traced][1] / costs[plain][1])
    share, rate = (median(column) for column in zip(*shares))
    board.check("throughput kept", f"{share:.1%} of {rate / 1e6:.2f} M requests a second",
                "at least 95%", share >= 0.95)
    board.note("CPU time of a request, with the recorder's", f"{median(cpu):.2f}x")


def plant_slow_command(server: Redis) -> float:
    """In the middle of the load. Returns its seconds by the server's own slow log."""
    with subprocess.Popen(server.load(10 * REQUESTS), stdout=subprocess.DEVNULL):
        time.sleep(0.3)
        server.do("-n", 1, "keys", "no such key*")
    return float(max(entry[2] for entry in json.loads(server.do("--json", "slowlog", "get", -1))
                     if entry[3][0] == "keys")) / 1e6


def redis(board: Scoreboard) -> None:
    """Debian's redis under redis-benchmark, with -P . --ring 8M --auto-mute --snapshot-over."""
    with running() as plain, running(*RECORD) as traced:
        measure_throughput(board, plain, traced)
        # In small steps, so that the planted command is the only slow one.
        for step in range(SCANNED_KEYS // 5000):
            traced.do("-n", 1, "debug", "populate", 5000, f"key{step}")
        logged = plant_slow_command(traced)
    answer = ftr_json("explain", HANDLER)
    seen = answer["slowest"][0]["total_ns"] / 1e9
    board.check("the planted KEYS, beside the slow log",
                f"{seen * 1e3:.1f} ms; logged {logged * 1e3:.1f} ms", "within 5%",
                abs(seen / logged - 1) <= 0.05)
    is_named = "keysCommand" in answer["answer"]
    board.check(f"explain {HANDLER}", "names keysCommand" if is_named else answer["answer"],
                "finds the cause", is_named)


def redis_events(board: Scoreboard) -> None:
    """The recorder's share of a CPU, and its memory, while it holds that server's kernel events."""
    for option in ("--no-sched", "--sample", "--event=syscall"):
        with running(FTR, "record", "-P", ".", "--ring", "1M", "--auto-mute", option) as server:
            recorder, sizes = server.process.pid, []
            output(*server.load(5 * REQUESTS))
            start, before = time.perf_counter(), cpu_seconds_of(recorder)
            for _ in range(8):
                server.seconds_under_load()
                sizes.append(megabytes(recorder))
            share = (cpu_seconds_of(recorder) - before) / (time.perf_counter() - start)
        board.check(option, f"{share:.1%}; {min(sizes):.1f} to {max(sizes):.1f} MB", "steady",
                    max(sizes) - min(sizes) < 2)
