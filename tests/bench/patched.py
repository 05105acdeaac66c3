"""What patching costs."""
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, Scoreboard, ftr_json, output, seconds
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


def large_program(board: Scoreboard) -> None:
    """gcc's cc1 compiles one line, with all of its functions patched."""
    Path("line.c").write_text("int next(int x) { return x + 1; }\n")
    compile_line = (output("gcc", "-print-prog-name=cc1").strip(), "-quiet", "line.c")
    untraced, patched = (median(times) for times in zip(*(
        (seconds(*compile_line), seconds(FTR, "record", "-P", ".", *compile_line))
        for _ in range(9))))
    count = sum(fact["number"] for fact in ftr_json("info")["runs"][0]["facts"]
                if fact["topic"] == "patching")
    board.check(f"-P . on cc1, {count:,} functions",
                f"+{patched - untraced:.2f} s (untraced {untraced:.3f} s)", "at most 0.5 s",
                patched - untraced <= 0.5 and count > 10_000)
