"""How near the profile is to the untraced program's, and how often a verdict is right."""
import collections
import re
from pathlib import Path
from statistics import median

from measuring import FTR, REAL, ROUNDS, Scoreboard, ftr_json, output, seconds

Shares = dict[str, float]
TRIES = 20
RUNS_A_SIDE = 5


def self_shares(*options: str) -> Shares:
    """Percent of the time on the CPU, by symbol."""
    times: Shares = collections.defaultdict(float)
    for row in ftr_json("report", *options)["functions"]:
        if row["name"] != "linux:schedule":
            times[row["symbol"]] += row["self_ns"]
    return {symbol: 100 * time / sum(times.values()) for symbol, time in times.items()}


def short_share(board: Scoreboard, work: str) -> None:
    rounds, guess = 2000, 40
    untraced = min(seconds(REAL / "halves-plain", work, guess, rounds) for _ in range(3))
    turns = round(guess * 50e-9 / (untraced / rounds / 2000))
    for variant in ("pg", "instrument"):
        measured, compensated = [], []
        for _ in range(5):
            output(FTR, "record", REAL / f"halves-{variant}", work, turns, rounds)
            measured.append(100 - self_shares("--no-compensate")["long_call"])
            compensated.append(100 - self_shares()["long_call"])
        board.check(f"share of the short calls, {work}, {variant}",
                    f"{median(compensated):.1f}% ({median(measured):.1f}% as measured)",
                    "40% to 60%", abs(median(compensated) - 50) <= 10)


def halves(board: Scoreboard) -> None:
    """A program with half its time in 50 ns calls and half in 50 us calls."""
    short_share(board, "chain")
    short_share(board, "sums")


def stem(symbol: str) -> str:
    return symbol.split(".")[0]


def sampled_shares(name: str, traced: set[str]) -> Shares:
    """perf's profile. As in a trace, time in code that is not traced goes to its nearest caller."""
    output("perf", "record", "-e", "cpu-clock:u", "-F", 5000, "--call-graph", "dwarf,2048",
           "-o", "perf.data", REAL / f"{name}-plain", 4 * ROUNDS[name])
    counts: Shares = collections.defaultdict(float)
    script = output("perf", "script", "-F", "ip,sym", "--no-demangle", "--no-inline")
    for sample in script.split("\n\n"):
        stack = [stem(symbol) for symbol in re.findall(r"^\s*[0-9a-f]+ (\S+)", sample, re.M)]
        for symbol in [symbol for symbol in stack if symbol in traced][:1]:
            counts[symbol] += 1
    return {symbol: 100 * count / sum(counts.values()) for symbol, count in counts.items()}


def hottest(shares: Shares) -> set[str]:
    return set(sorted(shares, key=lambda symbol: -shares[symbol])[:10])


def against_perf(board: Scoreboard) -> None:
    """Self times beside perf's samples of an uninstrumented build."""
    for name, rounds in ROUNDS.items():
        untraced = median(seconds(REAL / f"{name}-plain", rounds) for _ in range(3))
        output(FTR, "record", "--no-libcall", REAL / f"{name}-pg", rounds)
        reference = sampled_shares(name, {stem(symbol) for symbol in self_shares()})
        for what, options in (("as measured", ("--no-compensate",)), ("compensated", ())):
            shares: Shares = collections.defaultdict(float)
            for symbol, share in self_shares(*options).items():
                shares[stem(symbol)] += share
            overlap = sum(min(share, reference.get(symbol, 0)) for symbol, share in shares.items())
            total = ftr_json("report", "--task", *options)["threads"][0]["total_ns"] / 1e9
            board.note(f"{name}, {what}",
                       f"overlap {overlap:.0f}%, {len(hottest(shares) & hottest(reference))} of "
                       f"perf's top 10, {total / untraced:.1f}x the untraced time")


def record_in_turn(rounds: int, old_bytes: int, new_bytes: int) -> None:
    for name in ("old.data", "new.data"):
        Path(name).unlink(missing_ok=True)
    for _ in range(RUNS_A_SIDE):
        output(FTR, "record", "--append", "-d", "old.data", REAL / "planted-pg", rounds, old_bytes)
        output(FTR, "record", "--append", "-d", "new.data", REAL / "planted-pg", rounds, new_bytes)


def verdicts(board: Scoreboard) -> None:
    """Duktape, and a function that takes a fifth of the time, with five runs a side."""
    rounds, size = 8, 4_000_000
    for _ in range(2):
        output(FTR, "record", "--repeat", 3, REAL / "planted-pg", rounds, size)
        share = self_shares()["checksum"]
        size = round(size * (100 - share) / share / 4)

    alarms = found = 0
    for _ in range(TRIES):
        record_in_turn(rounds, size, size)
        diff = ftr_json("diff", "old.data", "new.data")
        alarms += any(item["verdict"] != "same" for item in [diff, *diff["functions"]])
        record_in_turn(rounds, size, round(1.3 * size))
        first = ftr_json("diff", "old.data", "new.data")["functions"][0]
        found += (first["name"], first["verdict"]) == ("checksum", "slower")
    board.check("false alarms, same binary", f"{alarms} of {TRIES}", "at most 1", alarms <= 1)
    board.check("30% slowdown flagged and ranked first", f"{found} of {TRIES}", "at least 19",
                found >= TRIES - 1)
