"""What recording arguments and return values costs."""
import shutil
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, Scoreboard, ftr_json, seconds

ROUNDS = 4


def values(board: Scoreboard) -> None:
    """Duktape with -a, beside a plain recording and beside uftrace."""
    program = (REAL / "duktape-pg", ROUNDS)
    plain, ours, theirs = [], [], []
    for _ in range(3):
        shutil.rmtree("uftrace.data", ignore_errors=True)
        theirs.append(seconds("uftrace", "record", "--no-libcall", "-a", *program))
        plain.append(seconds(FTR, "record", "--no-libcall", *program))
        ours.append(seconds(FTR, "record", "--no-libcall", "-a", *program))
    calls = ftr_json("info")["calls"]
    added_ns = (median(ours) - median(plain)) / calls * 1e9
    board.note("-a: added per call", f"{added_ns:.0f} ns; {median(ours) / median(plain):.1f}x")
    board.note("-a: uftrace's time over ours", f"{median(theirs) / median(ours):.2f}x")
    board.note("-a: bytes per call", f"{Path('ftr.data').stat().st_size / calls:.1f}")
