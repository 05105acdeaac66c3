"""What patching costs."""
from statistics import median

from measuring import FTR, REAL, Scoreboard, output, seconds
from speed import LOOP_TURNS


def patched_call(board: Scoreboard) -> None:
    """A patched call beside a -pg one, and the time to patch a real program."""
    loop = ("calls", LOOP_TURNS)
    compiled, patched = [], []
    for _ in range(9):
        untraced = float(output(REAL / "loop-plain", *loop))
        compiled.append(float(output(FTR, "record", REAL / "loop-pg", *loop)) - untraced)
        patched.append(float(output(FTR, "record", "-P", "step", REAL / "loop-plain", *loop))
                       - untraced)
    if "step" not in output(FTR, "report"):
        raise SystemExit("the loop's function was not patched")
    ratio = median(patched) / median(compiled)
    board.check("added per call, patched over -pg",
                f"{ratio:.2f}x ({median(patched):.1f} ns; -pg {median(compiled):.1f} ns)",
                "at most 1.25x", ratio <= 1.25)
    added = median(seconds(FTR, "record", "-P", ".", REAL / "duktape-plain", 0)
                   - seconds(FTR, "record", REAL / "duktape-plain", 0) for _ in range(9))
    board.note("start-up of Duktape with -P .", f"+{added * 1e3:.0f} ms")
