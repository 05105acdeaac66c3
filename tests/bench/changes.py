"""Whether diff's verdict and its gate agree with what a change does to the untraced program."""
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from measuring import FTR, Scoreboard, output

TRIES = int(os.environ.get("BENCH_TRIES", 20))
RUNS_A_SIDE = 5
TRUTH_RUNS = 31
LIMIT = 10
# In percent: how well the truth is known.
TOLERANCE = 3


class Change(NamedTuple):
    name: str
    old: str
    new: str
    source: str = "changes.c"
    is_muted: bool = False
    kind: str = "time"


HOOKED = [
    Change("a helper is split out", "", "HELPER"),
    Change("it is inlined, with a regression", "HELPER", "DIGEST=235"),
    Change("memcmp becomes a slow loop", "", "BYTE_LOOP", "key_search.cpp")]
CHANGES = [
    *HOOKED,
    *(change._replace(name=f"{change.name}, muted", is_muted=True) for change in HOOKED),
    Change("a wide helper is inlined", "HELPER WIDE", "WIDE"),
    Change("nothing, with few calls", "", ""),
    Change("nothing, with many calls", "HELPER", "HELPER"),
    Change("a regression", "", "DIGEST=250"),
    Change("a regression, with many calls", "HELPER", "HELPER DIGEST=250"),
    Change("a gain", "DIGEST=250", ""),
    Change("a gain, with many calls", "HELPER DIGEST=250", "HELPER"),
    Change("a long function is called more", "", "CHECKS=3"),
    Change("a sleep is added", "", "PAUSE_US=8000"),
    Change("4 threads: a regression, cpu", "WORKERS=4", "WORKERS=4 DIGEST=250", kind="cpu"),
    Change("4 threads: a helper is split out", "WORKERS=4", "WORKERS=4 HELPER"),
    Change("8 idle threads: a regression", "IDLERS=8", "IDLERS=8 DIGEST=250"),
    Change("8 idle threads are added, cpu", "", "IDLERS=8", kind="cpu")]


def build(change: Change) -> None:
    compiler = "gcc" if change.source.endswith(".c") else "g++"
    for side, macros in ("old", change.old), ("new", change.new):
        for variant, flags in ("plain", "-O2 -g"), ("pg", "-O2 -g -pg"):
            Path(side).mkdir(exist_ok=True)
            output(compiler, "-pthread", *flags.split(),
                   *(f"-D{macro}" for macro in macros.split()),
                   Path(__file__).with_name(change.source), "-o", f"{side}/{variant}")
    Path("muted.data").unlink(missing_ok=True)
    for side in "old", "new":
        output(FTR, "record", "--auto-mute", "--append", "-d", "muted.data", f"{side}/pg")


def untraced_seconds(side: str, kind: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen([f"{side}/plain"], stdout=subprocess.DEVNULL) as process:
        usage = os.wait4(process.pid, 0)[2]
    cpu_seconds: float = usage.ru_utime + usage.ru_stime
    return cpu_seconds if kind == "cpu" else time.perf_counter() - start


def true_percent(kind: str) -> float:
    return median(100 * (untraced_seconds("new", kind) / untraced_seconds("old", kind) - 1)
                  for _ in range(TRUTH_RUNS))


def try_gate(change: Change, *options: str) -> Any:
    muting = ["--mute-from", "muted.data"] if change.is_muted else []
    for side in "old", "new":
        Path(f"{side}.data").unlink(missing_ok=True)
    for side in ("old", "new") * RUNS_A_SIDE:
        output(FTR, "record", *muting, *options, "--append", "-d", f"{side}.data", f"{side}/pg")
    return json.loads(subprocess.run(
        [FTR, "diff", "--format=json", f"--fail-over={change.kind}:{LIMIT}%", "old.data",
         "new.data"], capture_output=True, check=False).stdout)


def contradicts(diff: Any, kind: str, truth: float) -> bool:
    """`same` only says that the change is somewhere in the interval."""
    interval = diff["cpu" if kind == "cpu" else "program"]
    is_inside = interval["low_percent"] - TOLERANCE <= truth <= interval["high_percent"] + TOLERANCE
    wrong_verdict = {"slower": truth < TOLERANCE, "faster": truth > -TOLERANCE, "same": True}
    wrong_gate = {"failed": truth < LIMIT - TOLERANCE, "passed": truth > LIMIT + TOLERANCE}
    return wrong_gate.get(diff["gate"], False) or (
        wrong_verdict.get(diff["verdict"], False) and not is_inside)


def changes(board: Scoreboard) -> None:
    """Known changes: the untraced truth, then how often the gate at 10% gave each answer."""
    for change in CHANGES:
        build(change)
        truth = true_percent(change.kind)
        diffs = [try_gate(change) for _ in range(TRIES)]
        gates = [diff["gate"] for diff in diffs]
        wrong = sum(contradicts(diff, change.kind, truth) for diff in diffs)
        board.check(change.name,
                    f"{truth:+4.0f}% {gates.count('passed'):2} pass {gates.count('failed'):2} fail "
                    f"{gates.count('unknown'):2} unknown {wrong:2} wrong",
                    f"none of {TRIES} wrong", not wrong)


def size_percent(diff: Any, kind: str) -> float:
    change = diff["cpu" if kind == "cpu" else "program"]
    return float(100 * change["change_ns"] / change["old_ns"])


def is_firm_and_right(diff: Any, kind: str, truth: float) -> bool:
    return (diff["gate"] != "unknown" and not contradicts(diff, kind, truth)
            and abs(size_percent(diff, kind) - truth) <= max(10, abs(truth) / 4))


def profile_changes(board: Scoreboard) -> None:
    """The same changes under --profile: how often the gate was firm and right, as was the size."""
    for change in CHANGES:
        if change.is_muted:
            continue
        build(change)
        truth = true_percent(change.kind)
        diffs = [try_gate(change, "--profile") for _ in range(TRIES)]
        right = sum(is_firm_and_right(diff, change.kind, truth) for diff in diffs)
        size = median(size_percent(diff, change.kind) for diff in diffs)
        board.check(change.name, f"{truth:+4.0f}% untraced {size:+4.0f}% {right:2} right",
                    f"{0.95 * TRIES:.0f} of {TRIES}", right >= 0.95 * TRIES)
