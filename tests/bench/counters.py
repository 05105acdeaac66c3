"""What --counter costs."""
from statistics import median

from measuring import FTR, REAL, Scoreboard, output

LOOP_TURNS = 200_000


def call_ns(*options: str) -> float:
    return median(float(output(FTR, "record", *options, REAL / "loop-pg", "calls", LOOP_TURNS))
                  for _ in range(5))


def counters(board: Scoreboard) -> None:
    """The cost of a call with each way of reading a counter."""
    plain = call_ns()
    for name in "page-faults:u", "context-switches", "task-clock":
        counted = call_ns("--counter", name)
        board.note(f"a call with --counter {name}",
                   f"{counted / plain:.0f}x ({counted:.0f} ns; without {plain:.0f} ns)")
