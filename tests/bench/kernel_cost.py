"""What kernel events cost. None of these has a target."""
import time
from pathlib import Path
from statistics import median

from measuring import BUILD, FTR, Scoreboard, ftr_json, output

CALLS = 1_000_000
PROGRAM = (BUILD / "real" / "system-calls", CALLS)


def kernel_events(board: Scoreboard) -> None:
    """A loop of the cheapest system call, under -E syscall. It needs root."""
    plain, traced = [], []
    for _ in range(5):
        plain.append(float(output(*PROGRAM)))
        traced.append(float(output(FTR, "record", "--no-libcall", "-E", "syscall", *PROGRAM)))
    board.note("added per system call",
               f"{median(traced) - median(plain):.0f} ns (untraced {median(plain):.0f} ns)")
    board.note("bytes per system call", f"{Path('ftr.data').stat().st_size / CALLS:.1f}")
    start = time.perf_counter()
    lost = ftr_json("system", "--by=syscall")["lost"]
    board.note("system --by=syscall, per call",
               f"{(time.perf_counter() - start) * 1e9 / CALLS:.0f} ns")
    board.note("events lost", str(lost))
