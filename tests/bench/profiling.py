"""--profile beside perf, a full trace and the uninstrumented program."""
import collections
import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import costs
from measuring import FTR, REAL, ROUNDS, Scoreboard, Word, ftr_json, output
from truth import Shares, hottest, stem

# Each program's arguments, for about six seconds of CPU time untraced.
PROGRAMS: dict[str, list[Word]] = {"duktape": [3000], "json": [5000], "interpreters": [4, 750]}
SHORT_RUNS: dict[str, list[Word]] = {
    "duktape": [ROUNDS["duktape"]], "json": [ROUNDS["json"]], "interpreters": [4, 10]}
# The least overlap, in points below perf's with itself, and the most run time.
MODES = {"--profile": (5, 1.4), "--profile=time": (2, 1.1)}


def overlap(first: Shares, second: Shares) -> float:
    return sum(min(share, second.get(symbol, 0)) for symbol, share in first.items())


@functools.cache
def first_names(name: str) -> dict[str, str]:
    """One name for each function that has several, as perf and ftr may choose different ones."""
    program = REAL / f"{name}-plain"
    files: list[Word] = [program]
    for library in re.findall(r"=> (\S+)", output("ldd", program)):
        build_id = re.findall(r"Build ID: (..)(\w+)", output("readelf", "-n", library))[0]
        debug_file = Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id))
        files.append(debug_file if debug_file.exists() else library)
    names = {}
    for file in files:
        by_address = collections.defaultdict(list)
        for address, symbol in re.findall(r"^(\w+) [tTwW] ([^@\n]+)",
                                          output("nm", file) or output("nm", "-D", file), re.M):
            by_address[address].append(stem(symbol))
        names.update({symbol: min(group) for group in by_address.values() for symbol in group})
    return names


def shares_of(name: str, amounts: Iterable[tuple[str, int]]) -> Shares:
    sums: Shares = collections.defaultdict(float)
    for symbol, amount in amounts:
        symbol = stem(symbol.split("@")[0])
        sums[first_names(name).get(symbol, symbol)] += amount
    return {symbol: 100 * amount / sum(sums.values()) for symbol, amount in sums.items()}


def perf_shares(name: str) -> Shares:
    """As in ftr, a sample in the kernel goes to the innermost function in user code."""
    output("perf", "record", "-e", "cpu-clock", "-F", 4000, "-g", "-o", "perf.data",
           REAL / f"{name}-plain", *PROGRAMS[name])
    samples = output("perf", "script", "-F", "ip,sym", "--no-demangle", "--no-inline").split("\n\n")
    frames = (re.search(r"^\s*[0-9a-f]{1,12} (\S+)", sample, re.M) for sample in samples)
    return shares_of(name, ((frame[1], 1) for frame in frames if frame))


def rows() -> list[Any]:
    return [row for row in ftr_json("report")["functions"] if row["name"] != "linux:schedule"]


def profile_shares(name: str, mode: str) -> Shares:
    output(FTR, "record", mode, REAL / f"{name}-pg", *PROGRAMS[name])
    return shares_of(name, ((row["symbol"] or "", row["self_ns"]) for row in rows()))


def counts(name: str, *options: str) -> dict[str, int]:
    """Duktape seeds its hashes and its sort with addresses and the time."""
    output("setarch", "-R", "env", f"LD_PRELOAD={REAL / 'fixed_time.so'}", FTR, "record", *options,
           REAL / f"{name}-pg", *SHORT_RUNS[name])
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
            shares = profile_shares(name, mode)
            found, top = overlap(shares, reference), len(hottest(shares) & hottest(reference))
            board.check(f"{name}, {mode}: overlap", f"{found:.1f}%; perf's own is {ceiling:.1f}%",
                        f"within {points} points", found >= ceiling - points)
            board.check(f"{name}, {mode}: top 10", str(top), "at least 9", top >= 9)
        full, counted = counts(name), counts(name, "--profile")
        differing = sum(full.get(symbol) != counted.get(symbol) for symbol in {*full, *counted})
        board.check(f"{name}: counts that differ", f"{differing} of {len(full)}", "none",
                    not differing)


def perf_places(program: Path, arguments: list[Word]) -> list[tuple[str, str]]:
    """For perf's samples in the program itself, addr2line's innermost function and line."""
    output("perf", "record", "-e", "cpu-clock:u", "-F", 4000, "-g", "-o", "perf.data", program,
           *arguments)
    samples = output("perf", "script", "-F", "ip,dso", "--no-inline", "--max-stack", 1)
    addresses = re.findall(rf"(\w+) \(.*/{program.name}\)", samples)
    lines = output("addr2line", "-f", "-e", program, *addresses).splitlines()
    return [(symbol, Path(place.split()[0]).name) for symbol, place in zip(lines[::2], lines[1::2])]


def hottest_line(times: Iterable[tuple[str, int]]) -> str:
    sums: dict[str, int] = collections.Counter()
    for line, amount in times:
        sums[line] += amount
    return max(sums, key=sums.__getitem__)


def profile_lines(board: Scoreboard) -> None:
    """The program's self times by inlined function and by line, beside perf's."""
    for name in PROGRAMS:
        runs = [perf_places(REAL / f"{name}-plain", PROGRAMS[name]) for _ in range(2)]
        reference, again = (shares_of(name, ((symbol, 1) for symbol, _ in run)) for run in runs)
        ceiling = overlap(reference, again)
        # Where two lines are close, perf's own runs disagree.
        perfs = sorted({hottest_line((line, 1) for _, line in run) for run in runs})
        for program in f"{name}-pg", f"{name}-plain":
            output(FTR, "record", "--profile", REAL / program, *PROGRAMS[name])
            inlined, lines = ([row for row in ftr_json("report", option)["functions"]
                               if row["module"] == program] for option in ("--inline", "--lines"))
            found = overlap(reference, shares_of(name, ((row["symbol"] or "", row["self_ns"])
                                                        for row in inlined)))
            board.check(f"{program}, --inline: overlap",
                        f"{found:.1f}%; perf's own is {ceiling:.1f}%", "within 5 points",
                        found >= ceiling - 5)
            ours = hottest_line((f"{Path(row['file']).name}:{row['line']}", row["self_ns"])
                                for row in lines if row["line"])
            board.check(f"{program}, --lines: hottest", ours, " or ".join(perfs), ours in perfs)


def profile_cost(board: Scoreboard) -> None:
    """The run time, over the uninstrumented build's."""
    for name, arguments in PROGRAMS.items():
        base: list[Word] = [REAL / f"{name}-plain", *arguments]
        for mode, (_, limit) in MODES.items():
            for build in "pg", "plain":
                figure = costs.ratio([FTR, "record", mode], [REAL / f"{name}-{build}", *arguments],
                                     base)
                costs.check(board, f"{name}-{build}, {mode}", figure, limit)
