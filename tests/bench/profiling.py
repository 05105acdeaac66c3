"""--profile beside perf, a full trace and the uninstrumented program."""
import collections
from typing import Any

import costs
from measuring import FTR, REAL, ROUNDS, Scoreboard, Word, ftr_json, output
from truth import Shares, hottest, stem

# Each program's arguments, for over a second untraced.
PROGRAMS: dict[str, list[Word]] = {
    "duktape": [costs.WORKLOADS["duktape"].rounds], "json": [costs.WORKLOADS["json"].rounds],
    "interpreters": [4, 150]}
SHORT_RUNS: dict[str, list[Word]] = {
    "duktape": [ROUNDS["duktape"]], "json": [ROUNDS["json"]], "interpreters": [4, 10]}
# The least overlap, in points below perf's with itself, and the most run time.
MODES = {"--profile": (5, 1.4), "--profile=time": (2, 1.1)}


def as_shares(amounts: Shares) -> Shares:
    return {symbol: 100 * amount / sum(amounts.values()) for symbol, amount in amounts.items()}


def overlap(first: Shares, second: Shares) -> float:
    return sum(min(share, second.get(symbol, 0)) for symbol, share in first.items())


def perf_shares(name: str) -> Shares:
    output("perf", "record", "-e", "cpu-clock:u", "-F", 4000, "-o", "perf.data",
           REAL / f"{name}-plain", *PROGRAMS[name])
    counts: Shares = collections.defaultdict(float)
    for line in output("perf", "script", "-F", "ip,sym", "--no-demangle").splitlines():
        counts[stem(line.split()[1]).split("@")[0]] += 1
    return as_shares(counts)


def rows() -> list[Any]:
    return [row for row in ftr_json("report")["functions"] if row["name"] != "linux:schedule"]


def profile_shares(name: str, mode: str, known: Shares) -> Shares:
    """Of a function's several names in libc, perf may have chosen another."""
    output(FTR, "record", mode, REAL / f"{name}-pg", *PROGRAMS[name])
    times: Shares = collections.defaultdict(float)
    for row in rows():
        symbol = stem(row["symbol"] or "")
        aliases = [symbol, f"__libc_{symbol}", f"__GI___libc_{symbol}", f"c{symbol}"]
        times[next((alias for alias in aliases if alias in known), symbol)] += row["self_ns"]
    return as_shares(times)


def counts(name: str, *options: str) -> dict[str, int]:
    output(FTR, "record", *options, REAL / f"{name}-pg", *SHORT_RUNS[name])
    calls: dict[str, int] = collections.Counter()
    for row in rows():
        if row.get("calls"):
            calls[row["symbol"]] += row["calls"]
    return calls


def profile_truth(board: Scoreboard) -> None:
    """Self times beside perf's of the uninstrumented build, and counts beside a full trace's."""
    for name in PROGRAMS:
        reference = perf_shares(name)
        ceiling = overlap(reference, perf_shares(name))
        for mode, (points, _) in MODES.items():
            shares = profile_shares(name, mode, reference)
            found, top = overlap(shares, reference), len(hottest(shares) & hottest(reference))
            board.check(f"{name}, {mode}: overlap", f"{found:.1f}%; perf's own is {ceiling:.1f}%",
                        f"within {points} points", found >= ceiling - points)
            board.check(f"{name}, {mode}: of perf's top 10", str(top), "at least 9", top >= 9)
        full, counted = counts(name), counts(name, "--profile")
        differing = sum(full.get(symbol) != counted.get(symbol) for symbol in {*full, *counted})
        board.check(f"{name}: counts that differ", f"{differing} of {len(full)}", "none",
                    not differing)


def profile_cost(board: Scoreboard) -> None:
    """The run time, over the uninstrumented build's."""
    for name, arguments in PROGRAMS.items():
        base: list[Word] = [REAL / f"{name}-plain", *arguments]
        for mode, (_, limit) in MODES.items():
            for build in "pg", "plain":
                figure = costs.ratio([FTR, "record", mode], [REAL / f"{name}-{build}", *arguments],
                                     base)
                costs.check(board, f"{name}-{build}, {mode}", figure, limit)
