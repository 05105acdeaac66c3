"""ftr beside uftrace. The two take turns, so that a change in the machine's speed hits both."""
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from measuring import (FTR, REAL, ROUNDS, Scoreboard, Word, ftr_json, output, peak_megabytes,
                       seconds)

LOOP_TURNS = 10_000_000


def check_call(board: Scoreboard, what: str, variant: str) -> None:
    added, reads = [], []
    for _ in range(9):
        reads.append(float(output(REAL / "loop-plain", "counter", LOOP_TURNS)))
        untraced = float(output(REAL / "loop-plain", "calls", LOOP_TURNS))
        traced = float(output(FTR, "record", REAL / f"loop-{variant}", "calls", LOOP_TURNS))
        added.append(traced - untraced)
    ratio = median(added) / median(reads)
    board.check(f"added per call, {what}",
                f"{ratio:.2f}x ({median(added):.1f} ns; two reads {median(reads):.1f} ns)",
                "at most 1.15x", ratio <= 1.15)


def hook(board: Scoreboard) -> None:
    """The cost of a call, with the recorder running."""
    check_call(board, "-pg", "pg")
    check_call(board, "-finstrument-functions", "instrument")
    # With no idle core to wake on, a recorder could stay on the program's.
    spinners = [subprocess.Popen(["nice", "-n", "19", "taskset", "-c", str(cpu), "yes"],
                                 stdout=subprocess.DEVNULL) for cpu in os.sched_getaffinity(0)]
    try:
        check_call(board, "-pg, with no core idle", "pg")
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def compare(board: Scoreboard, what: str, ours: float, theirs: float, target: int) -> None:
    board.check(what, f"{theirs / ours:.1f}x ({ours:.3f} s; uftrace {theirs:.3f} s)",
                f"{target}x faster", theirs / ours >= target)


def real_program(board: Scoreboard, name: str) -> None:
    program = (REAL / f"{name}-pg", ROUNDS[name])
    ours, theirs = [], []
    for _ in range(5):
        Path("ftr.data").unlink(missing_ok=True)
        shutil.rmtree("uftrace.data", ignore_errors=True)
        ours.append(seconds(FTR, "record", "--no-libcall", *program))
        theirs.append(seconds("uftrace", "record", "--no-libcall", *program))
    info = ftr_json("info")
    untraced = median(seconds(REAL / f"{name}-plain", ROUNDS[name]) for _ in range(3))
    board.note(name, f"{info['calls'] / 1e6:.1f} M calls, {untraced:.3f} s uninstrumented")
    compare(board, f"{name}: record", median(ours), median(theirs), 3)

    size = info["size"] / info["calls"]
    their_size = sum(file.stat().st_size for file in Path("uftrace.data").iterdir()) / info["calls"]
    board.check(f"{name}: bytes per call", f"{size:.2f} (uftrace {their_size:.0f})", "at most 2",
                size <= 2)
    board.aim("1", size <= 1)
    os.sync()  # Else writing uftrace's data back takes a core from the readers.
    for command, target in (("report", 25), ("replay", 5)):
        before = seconds(FTR, command)
        their_time = seconds("uftrace", command, "--no-libcall")
        our_time = median([before, seconds(FTR, command), seconds(FTR, command)])
        compare(board, f"{name}: {command}", our_time, their_time, target)
        if command == "report":
            board.aim("50x", their_time / our_time >= 50)
    shutil.rmtree("uftrace.data")


def peers(board: Scoreboard) -> None:
    """Both real programs, without library calls."""
    for name in ROUNDS:
        real_program(board, name)


def long_trace(board: Scoreboard) -> None:
    """Memory, and the cost of a range, on 100 million calls."""
    output(FTR, "record", "--no-libcall", REAL / "duktape-pg", 225)
    run = ftr_json("info")["runs"][0]
    peak = peak_megabytes(FTR, "report")
    board.check(f"report's memory, {run['calls'] / 1e6:.0f} M calls", f"{peak:.1f} MB",
                "under 64 MB", peak < 64)
    middle = run["elapsed_ns"] // 2
    whole = median(seconds(FTR, "report") for _ in range(3))
    part = median(seconds(FTR, "report", "-r", f"{middle}ns~{middle + 1_000_000}ns")
                  for _ in range(5))
    board.check("report of 1 ms of them", f"1/{whole / part:.0f} ({part * 1e3:.1f} ms; "
                f"whole {whole * 1e3:.0f} ms)", "under 1/20", part < whole / 20)


def start_up(board: Scoreboard) -> None:
    """An empty program."""
    def added_ms(pause_s: float, *command: Word) -> float:
        time.sleep(pause_s)
        return (seconds(*command) - seconds(REAL / "loop-plain")) * 1e3

    program = REAL / "loop-pg"
    warm = median(added_ms(0, FTR, "record", program) for _ in range(21))
    # A second after its last perf event closes, the kernel switches them off for the scheduler.
    cold, without, kernel = (median(times) for times in zip(*(
        (added_ms(1.2, FTR, "record", program), added_ms(1.2, FTR, "record", "--no-sched", program),
         added_ms(0.2, REAL / "first-event")) for _ in range(15))))
    for what, added in (("one after another", warm), ("after a pause", cold),
                        ("after a pause, --no-sched", without)):
        board.check(f"empty program, {what}", f"+{added:.1f} ms", "at most 10 ms", added <= 10)
    board.note("opening one perf event after a pause, alone", f"+{kernel:.1f} ms")
