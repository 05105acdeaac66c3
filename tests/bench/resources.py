"""What --heap and --locks cost, and whether the heap's numbers are valgrind's."""
import re
import subprocess
from statistics import median

from measuring import FTR, REAL, Scoreboard, ftr_json, output, seconds
from speed import LOOP_TURNS

# Each runs for about a second, and makes about 10 million allocations.
HEAP_ROUNDS = {"duktape": 500, "json": 500}
VALGRIND_ROUNDS = 10
LOCK_DEPTH = 8


def check_against_valgrind(board: Scoreboard, name: str) -> None:
    program = [str(REAL / f"{name}-plain"), str(VALGRIND_ROUNDS)]
    said = subprocess.run(["valgrind", *program], check=True, text=True, capture_output=True).stderr
    theirs = re.findall(r"([\d,]+) allocs, [\d,]+ frees, ([\d,]+) bytes", said)[0]
    output(FTR, "record", "--heap", *program)
    ours = ftr_json("heap")
    board.check(f"{name}: allocations and bytes", f"{ours['allocations']:,} and {ours['bytes']:,}",
                f"valgrind's {theirs[0]} and {theirs[1]}",
                (f"{ours['allocations']:,}", f"{ours['bytes']:,}") == theirs)


def heap(board: Scoreboard) -> None:
    """--heap alone, on ordinary builds, in turns with heaptrack."""
    for name, rounds in HEAP_ROUNDS.items():
        check_against_valgrind(board, name)
        program = (REAL / f"{name}-plain", rounds)
        turns = [(seconds(*program), seconds(FTR, "record", "--heap", *program),
                  seconds("heaptrack", "-o", "heaptrack", *program)) for _ in range(5)]
        plain, ours, theirs = (median(times) for times in zip(*turns))
        ratio = (ours - plain) / (theirs - plain)
        board.check(f"{name}: time added, against heaptrack",
                    f"{ratio:.2f}x ({plain:.2f} s; {ours:.2f} s; {theirs:.2f} s)", "at most 0.5x",
                    ratio <= 0.5)
        board.note(f"{name}: ftr heap",
                   f"{seconds(FTR, 'heap'):.2f} s for {ftr_json('heap')['allocations']:,}")


def locks(board: Scoreboard) -> None:
    """What --locks adds to a lock and its unlock, against what tracing adds to a call."""
    for depth in (LOCK_DEPTH, 4 * LOCK_DEPTH):
        locking = (REAL / "lock_loop-plain", depth, LOOP_TURNS)
        added, calls = [], []
        for _ in range(9):
            calls.append(float(output(FTR, "record", REAL / "loop-pg", "calls", LOOP_TURNS)) -
                         float(output(REAL / "loop-plain", "calls", LOOP_TURNS)))
            added.append(float(output(FTR, "record", "--locks", *locking)) -
                         float(output(*locking)))
        ratio = median(added) / median(calls)
        what = f"uncontended lock, {depth} calls deep"
        figure = f"{ratio:.2f}x ({median(added):.1f} ns; a call {median(calls):.1f} ns)"
        board.check(what, figure, "at most 2x", ratio <= 2)
