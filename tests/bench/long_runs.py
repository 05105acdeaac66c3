"""Muting, and the flight recorder."""
import subprocess
import time
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, ROUNDS, Scoreboard, ftr_json, output, seconds

# Rounds that take each real program over a second, untraced.
LONG_ROUNDS = {"duktape": 300, "json": 700}
# Two threads make 103 calls for each.
REQUESTS = 4_900_000


def counts(trace: str) -> dict[tuple[str, str, str], int]:
    return {(row["symbol"], row["module"], row["file"]): row["calls"]
            for row in ftr_json("report", "--no-sched", trace)["functions"] if not row["muted"]}


def muting(board: Scoreboard) -> None:
    """Both real programs under --auto-mute, with library calls."""
    for name, rounds in LONG_ROUNDS.items():
        program = (REAL / f"{name}-pg", rounds)
        muted, empty, plain = (median(times) for times in zip(*(
            (seconds(FTR, "record", "--auto-mute", "-d", "muted", *program),
             seconds("env", f"LD_PRELOAD={REAL / 'empty_hook.so'}", *program),
             seconds(REAL / f"{name}-plain", rounds)) for _ in range(5))))
        board.check(f"{name}: against an empty hook",
                    f"{muted / empty:.2f}x ({muted:.2f} s; {empty:.2f} s)", "at most 1.3x",
                    muted / empty <= 1.3)
        board.note(f"{name}: against no instrumentation", f"{muted / plain:.2f}x ({plain:.2f} s)")
        # With the same addresses and time of day, two runs make the same calls.
        for trace, options in (("whole", ""), ("muted", "--auto-mute")):
            output("setarch", "-R", "env", f"LD_PRELOAD={REAL / 'fixed_time.so'}", FTR, "record",
                   *options.split(), "-d", trace, *program)
        whole, kept = counts("whole"), counts("muted")
        wrong = sum(whole.get(function) != calls for function, calls in kept.items())
        board.check(f"{name}: counts of the other functions",
                    f"{wrong} of {len(kept)} differ; {sum(kept.values()) / sum(whole.values()):.2%}"
                    " of the calls", "exact", not wrong)


def megabytes(pid: int) -> float:
    return sum(int(line.split()[1]) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
               if line.startswith("VmRSS")) / 1000


def ring(board: Scoreboard) -> None:
    """A server of two threads makes a billion calls under --ring 8M; one request sleeps 200 ms."""
    start, sizes, ticks = time.perf_counter(), [], 0
    with subprocess.Popen([FTR, "record", "--ring", "8M", "--snapshot-over", "handle=150ms",
                           REAL / "long_run-pg", "server", str(REQUESTS), "200000"],
                          stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
            sizes.append(sum(map(megabytes, [recorder.pid, *map(int, children.split())])))
            ticks = sum(map(int, Path(f"/proc/{recorder.pid}/stat").read_text().split()[13:15]))
            time.sleep(0.5)
    elapsed, quarter = time.perf_counter() - start, len(sizes) // 4
    board.note("run", f"{elapsed:.1f} s, {elapsed / (103 * REQUESTS) * 1e9:.0f} ns a call; "
               f"the recorder used {ticks / 100:.2f} s of CPU")
    # The snapshot is in the middle.
    for what, part in (("before", sizes[2:quarter]), ("after", sizes[3 * quarter:-1])):
        board.check(f"memory {what} the snapshot", f"{min(part):.1f} to {max(part):.1f} MB",
                    "steady", max(part) - min(part) < 1)
    answer = ftr_json("explain", "handle")["answer"]
    board.check("explain handle", "names reindex" if "reindex" in answer else answer,
                "finds the cause", "reindex" in answer)


def compaction(board: Scoreboard) -> None:
    """Both real programs under --ring 1M -t 1ms, which leaves the short calls out of the ring."""
    for name, rounds in ROUNDS.items():
        record = (FTR, "record", "--ring", "1M")
        program = (REAL / f"{name}-pg", rounds)
        ratio = median(seconds(*record, "-t", "1ms", *program)
                       / seconds(*record, "-d", "unfiltered", *program) for _ in range(5))
        is_whole = any(row["name"] == "main" and row["calls"]
                       for row in ftr_json("report")["functions"])
        board.check(f"{name}: over the ring alone", f"{ratio:.2f}x",
                    "the ring holds the whole run", is_whole)
