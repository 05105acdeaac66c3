"""What recording arguments and return values costs."""
import shutil
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, ROUNDS, Scoreboard, ftr_json, seconds

TURNS = 5


def timed(*command: str | int | Path) -> float:
    """Removing the last recording is no part of either tracer's time."""
    shutil.rmtree("uftrace.data", ignore_errors=True)
    Path("ftr.data").unlink(missing_ok=True)
    return seconds(*command)


def values(board: Scoreboard) -> None:
    """The real programs with -a, taking turns with a plain recording and with uftrace."""
    for name, rounds in ROUNDS.items():
        program = (REAL / f"{name}-pg", rounds)
        plain, ours, theirs = [], [], []
        for _ in range(TURNS):
            theirs.append(timed("uftrace", "record", "--no-libcall", "-a", *program))
            plain.append(timed(FTR, "record", "--no-libcall", *program))
            ours.append(timed(FTR, "record", "--no-libcall", "-a", *program))
        calls = ftr_json("info")["calls"]
        added_ns = (median(ours) - median(plain)) / calls * 1e9
        ratio = median(other / own for other, own in zip(theirs, ours))
        board.check(f"-a on {name}: uftrace's time over ours",
                    f"{ratio:.2f}x ({median(theirs):.2f} s, {median(ours):.2f} s)",
                    "2x", ratio >= 2)
        board.note(f"-a on {name}: for each call",
                   f"+{added_ns:.0f} ns, {Path('ftr.data').stat().st_size / calls:.1f} bytes")
