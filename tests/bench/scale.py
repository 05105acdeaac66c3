"""How time and memory grow with the threads, the calls and the functions of a program."""
import os
from statistics import mean, median

from measuring import FTR, REAL, Scoreboard, Word, ftr_json, peak_megabytes, seconds

THREADS = REAL / "threads-pg"


def recording_adds(count: int, calls: int) -> float:
    """Seconds, to a run of that many threads with that many calls each."""
    return (seconds(FTR, "record", "--no-libcall", THREADS, count, calls)
            - seconds(REAL / "threads-plain", count, calls))


def check_whole(board: Scoreboard, count: int, calls: int) -> None:
    report = ftr_json("report")
    found = sum(row["calls"] for row in report["functions"] if row["name"] in ("branch", "leaf"))
    board.check("calls in the trace", f"{found:,}; {'no ' * report['complete']}loss",
                f"{count * calls:,}, no loss", found == count * calls and report["complete"])


def busy_threads(board: Scoreboard) -> None:
    """A thread on every core does nothing but call, so the recorder has no core of its own."""
    cores, calls = len(os.sched_getaffinity(0)), 40_000_000
    alone, together = (median(times) / calls * 1e9 for times in zip(*(
        (recording_adds(1, calls), recording_adds(cores, calls)) for _ in range(7))))
    check_whole(board, cores, calls)
    board.check(f"added per call, {cores} threads over one",
                f"{together / alone:.2f}x ({together:.1f} ns; one thread {alone:.1f} ns)",
                "at most 1.4x", together / alone <= 1.4)
    calls //= 4
    ours = seconds(FTR, "record", "--no-libcall", THREADS, cores, calls)
    theirs = seconds("uftrace", "record", "--no-libcall", THREADS, cores, calls)
    board.note("record", f"{theirs / ours:.1f}x ({ours:.3f} s; uftrace {theirs:.3f} s)")


def many_threads(board: Scoreboard) -> None:
    """2,000 threads are alive at once, and each makes 10,000 calls."""
    count, calls = 2000, 10_000
    added = median(recording_adds(count, calls) for _ in range(5))
    check_whole(board, count, calls)
    board.note("added per call", f"{added / (count * calls) * 1e9:.1f} ns")
    commands: list[list[Word]] = [["record", "--no-libcall", THREADS, count, calls], ["report"],
                                  ["replay"]]
    for command in commands:
        board.note(str(command[0]),
                   f"{seconds(FTR, *command):.3f} s, {peak_megabytes(FTR, *command):.1f} MB")


def compare_lengths(board: Scoreboard, name: str, short: list[Word], long: list[Word]) -> None:
    """Ten short runs take turns with a long one, so that both meet the same disturbances."""
    # Memory that is the same can still differ by a few of the pool's chunks, or by a buffer.
    slack_mb = 1
    short_s, long_s = (median(times) for times in zip(*(
        (mean(seconds(FTR, *short) for _ in range(10)), seconds(FTR, *long)) for _ in range(3))))
    board.check(f"{name}: time", f"{long_s / short_s:.1f}x ({long_s:.2f} s; {short_s:.2f} s)",
                "at most 10x", long_s / short_s <= 10)
    short_mb, long_mb = (peak_megabytes(FTR, *arguments) for arguments in (short, long))
    board.check(f"{name}: memory", f"{long_mb:.1f} MB; {short_mb:.1f} MB", "the same",
                long_mb < short_mb + slack_mb)


def growth(board: Scoreboard) -> None:
    """Duktape with 200 M calls against 20 M."""
    record: list[Word] = ["record", "--no-libcall", "-d"]
    compare_lengths(board, "record", [*record, "short", REAL / "duktape-pg", 44],
                    [*record, "long", REAL / "duktape-pg", 440])
    short, long = (ftr_json("info", trace)["calls"] for trace in ("short", "long"))
    board.note("calls", f"{long / short:.2f}x ({long / 1e6:.1f} M; {short / 1e6:.1f} M)")
    for command in ("report", "graph", "replay"):
        compare_lengths(board, command, [command, "short"], [command, "long"])


def many_functions(board: Scoreboard) -> None:
    """A program of 200,000 functions calls ten of them."""
    program = (REAL / "many-functions", 1)
    ours = median(seconds(FTR, "record", *program) for _ in range(5))
    theirs = median(seconds("uftrace", "record", *program) for _ in range(5))
    named = sum(row["name"].startswith("function_") for row in ftr_json("report")["functions"])
    board.check("record", f"{ours:.3f} s (uftrace {theirs:.3f} s)",
                "under 0.5 s, and ten names", ours < 0.5 and named == 10)
