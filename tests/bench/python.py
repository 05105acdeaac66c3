"""A call-heavy Python script under ftr and under cProfile."""
import sys
from pathlib import Path
from statistics import median

from measuring import BUILD, FTR, Scoreboard, ftr_json, seconds

SCRIPT = """
import json, re, textwrap

def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def words(rounds):
    for _ in range(rounds):
        lines = textwrap.wrap(re.__doc__, 40)
        json.loads(json.dumps([{"line": line.split()} for line in lines], indent=1))

def main():
    fibonacci(31)
    words(150)

main()
"""
TURNS = 5


def python(board: Scoreboard) -> None:
    """Each interpreter's whole run, and ftr's compensated time over the untraced one."""
    Path("script.py").write_text(SCRIPT)
    others = sorted(BUILD.glob("pythons/*/bin/python3"), key=lambda path: len(str(path)))
    for name, path in [("Debian's", Path(sys.executable)),
                       *((path.parents[1].name, path) for path in others)]:
        turns = []
        for _ in range(TURNS):
            untraced = seconds(path, "script.py")
            profiled = seconds(path, "-m", "cProfile", "-o", "script.prof", "script.py")
            traced = seconds(FTR, "record", path, "script.py")
            rows = ftr_json("report", "--on-cpu")["functions"]
            shown = sum(row["self_ns"] for row in rows) / 1e9
            turns.append((traced / untraced, profiled / untraced, shown / untraced))
        ours, theirs, compensated = (median(column) for column in zip(*turns))
        board.check(f"{name}: run time, ftr and cProfile", f"{ours:.2f}x, {theirs:.2f}x",
                    "faster than cProfile", ours < theirs)
        board.note("its compensated time over the untraced one", f"{compensated:.2f}x")
