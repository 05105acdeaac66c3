"""`top` and `live --follow`, attached to a real server."""
import contextlib
import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import IO, Any

from measuring import FTR, Scoreboard, Word
from servers import Redis, cpu_seconds_of, running

LOADED_SECONDS, RARE_CALLS = 40, 20


@contextlib.contextmanager
def attached(server: Redis, *words: Word, stdout: int | IO[Any]
             ) -> Iterator[subprocess.Popen[bytes]]:
    command = [str(word) for word in (FTR, *words, "-p", server.process.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=stdout) as recorder:
        if not any(b"attached to process" in line for line in recorder.stderr or ()):
            raise SystemExit("ftr did not attach")
        try:
            yield recorder
        finally:
            recorder.send_signal(signal.SIGINT)
            recorder.wait()


def with_viewer(recorder: int) -> list[int]:
    return [recorder,
            *map(int, Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split())]


def megabytes_held(recorder: int) -> float:
    """Its own memory and the viewer's, and their temporary files."""
    size = 0
    for pid in with_viewer(recorder):
        size += 1000 * int(re.findall(r"RssAnon:\s*(\d+)",
                                      Path(f"/proc/{pid}/status").read_text())[0])
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                size += link.stat().st_size if "/ftr." in str(link.readlink()) else 0
    return size / 1e6


def sizes_under_load(server: Redis, recorder: int) -> list[float]:
    sizes = []
    with subprocess.Popen([*server.load(100_000), "-l"], stdout=subprocess.DEVNULL) as load:
        for _ in range(LOADED_SECONDS):
            time.sleep(1)
            sizes.append(megabytes_held(recorder))
        load.terminate()
    return sizes


def check_steady(board: Scoreboard, what: str, sizes: list[float]) -> None:
    """The first quarter is left out, as the kept seconds fill up then."""
    quarter = len(sizes) // 4 + 1
    early, late = max(sizes[quarter:2 * quarter]), max(sizes[-quarter:])
    board.check(what, f"up to {early:.0f} MB, and {late:.0f} MB at the end", "steady",
                late < 1.25 * early)


def set_calls(server: Redis) -> int:
    return sum(map(int, re.findall(r"cmdstat_set:calls=(\d+)", server.do("info", "commandstats"))))


def top(board: Scoreboard) -> None:
    """top -p on redis under load."""
    with running() as server, open("intervals", "w") as lines:
        with attached(server, "top", "--format=json", stdout=lines) as recorder:
            before = cpu_seconds_of(server.process.pid)
            check_steady(board, "memory and temporary files",
                         sizes_under_load(server, recorder.pid))
            used = cpu_seconds_of(server.process.pid) - before
            own = [cpu_seconds_of(pid) for pid in with_viewer(recorder.pid)]
            sent = set_calls(server)
    intervals = [json.loads(line) for line in Path("intervals").read_text().splitlines()]
    counted = sum(row.get("calls", 0) for interval in intervals for row in interval["functions"]
                  if row["name"] == "setCommand")
    shown = sum(each["cpu_percent"] * each["interval_ns"] for each in intervals) / 100e9
    board.check("calls of setCommand", f"{counted:,} against {sent:,} in INFO", "equal",
                counted == sent)
    board.note("CPU time in the tables", f"{shown:.1f} s of the {used:.1f} s that the kernel "
               "gives the server, hooks included")
    board.note("CPU time of the recorder, and of the viewer", f"{own[0]:.1f} s, {own[-1]:.1f} s")


def follow(board: Scoreboard) -> None:
    """live --follow -p on redis: idle, and under load with a reader that has stopped."""
    with running() as server:
        delays = []
        with attached(server, "live", "-P", "^setCommand$", "-f", "time",
                      stdout=subprocess.PIPE) as recorder:
            for turn in range(RARE_CALLS):
                time.sleep(0.2 + turn / 200)
                server.do("set", "a", "b")
                line = next(line for line in recorder.stdout or () if b"setCommand(" in line)
                delays.append(time.monotonic() - float(line.split()[0]))
        board.check("from a rare call to its line",
                    f"{median(delays) * 1000:.0f} ms, at most {max(delays) * 1000:.0f} ms",
                    "under 250 ms", max(delays) < 0.25)
        with attached(server, "live", "-P", ".", stdout=subprocess.PIPE) as recorder:
            check_steady(board, "memory and temporary files, unread",
                         sizes_under_load(server, recorder.pid))
