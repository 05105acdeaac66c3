"""The reading commands on a long trace: their time beside report's, their cores, their memory."""
import os
import resource
import shlex
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, Scoreboard, Word, ftr_json, output, peak_megabytes, seconds

# Duktape makes 450,000 calls in a round.
BILLION_ROUNDS, FILTERED_ROUNDS = 2220, 110
CORES = len(os.sched_getaffinity(0))


def timed(*arguments: Word) -> tuple[float, float]:
    """Wall time, and CPU time over that."""
    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = cpu_seconds()
    wall = seconds(FTR, *arguments)
    return wall, (cpu_seconds() - before) / wall


def check_cores(board: Scoreboard, what: str, figure: str, busy: float) -> None:
    board.check(what, f"{busy:.2f} of {CORES} cores{figure}", "all cores (three quarters)",
                busy >= 0.75 * CORES)


def billion_calls(board: Scoreboard) -> None:
    """explain and the web page, each between two runs of report."""
    output(FTR, "record", "--no-libcall", REAL / "duktape-pg", BILLION_ROUNDS)
    before = timed("report")[0]
    board.note(f"report of {ftr_json('info')['calls'] / 1e6:.0f} M calls", f"{before:.2f} s")
    # Every call is inside one of that function's, so explain must sum them all by path.
    for name, command in (("explain", ["explain", "duk__handle_call_raw"]),
                          ("the page", ["export", "-o", "long.html"])):
        wall, busy = timed(*command)
        after = timed("report")[0]
        ratio, before = 2 * wall / (before + after), after
        board.check(name, f"{ratio:.1f}x report ({wall:.1f} s)", "at most 4x", ratio <= 4)
        check_cores(board, "", "", busy)
    Path("ftr.data").unlink()


def filtered_report(board: Scoreboard) -> None:
    """report of Duktape's 50 million calls, with each kind of filter and with a range."""
    output(FTR, "record", "--no-libcall", REAL / "duktape-pg", FILTERED_ROUNDS)
    sort = "duk_bi_array_prototype_sort"
    for name, options in {
            "-F": f"-F {sort}", "-N": f"-N {sort}", "-H": "-H duk_push_tval", "-D": "-D 8",
            "-Z": "-Z 100", "-t": "-t 1us", "-C": f"-C {sort}", "-r": "-r 10ms~",
            "switches": f"-T {sort}@trace_on -T duk_bi_json_object_stringify@trace_off"}.items():
        runs = [timed("report", *options.split()) for _ in range(3)]
        wall, busy = (median(figures) for figures in zip(*runs))
        check_cores(board, f"report with {name}", f", {wall:.2f} s", busy)


def many_paths(board: Scoreboard) -> None:
    """Eight million calls, each with a call path of its own."""
    output(FTR, "record", "--no-libcall", REAL / "branching", 22)
    # script(1) gives the browser a terminal, and its input is the key that ends it.
    browser = f"echo q | TERM=xterm script -qec {shlex.quote(f'exec {FTR} tui')} /dev/null"
    for name, peak in (("graph", peak_megabytes(FTR, "graph")),
                       ("graph --callers", peak_megabytes(FTR, "graph", "--callers", "left")),
                       ("tui", peak_megabytes("sh", "-c", browser))):
        board.check(f"memory of {name}", f"{peak:.0f} MB", "under 250 MB", peak < 250)
