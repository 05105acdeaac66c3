"""What each way of recording less costs, over the uninstrumented program."""
import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import FTR, REAL, Scoreboard, Word, ftr_json, output, seconds

TURNS = 3
EMPTY_HOOK = f"LD_PRELOAD={REAL / 'empty_hook.so'}"
# Runs with tracing off are this much longer, as the start alone is 3% of a second.
OFF_FACTOR = 3


class Workload(NamedTuple):
    rounds: int  # for over a second, untraced
    rare: str
    outer: str  # a function inside which nearly all calls are
    depth: int
    size: int  # more than that of any hot function
    handlers: str  # functions that do most of the work, in many calls


WORKLOADS = {
    "duktape": Workload(
        600, "duk_bi_array_prototype_join_shared", "duk_js_execute_bytecode", 6, 5000,
        "^duk_bi_(array_prototype_(sort|iter|join)|json_object|string_prototype_rep)"),
    "json": Workload(1000, "grisu2", "run_round", 2, 3000, "run_round"),
}


def with_nops(program: Path) -> Path:
    """A copy in which each call of the hook is a NOP."""
    copy = Path(shutil.copy(program, f"{program.name}-nops")).resolve()
    code = bytearray(copy.read_bytes())
    for call in re.finditer(r"^ *(\w+):\t((?:\w\w )+) *\tcall .*<mcount@",
                            output("objdump", "-d", program), re.M):
        at, was = int(call[1], 16), bytes.fromhex(call[2])
        assert code[at:at + len(was)] == was
        code[at:at + len(was)] = b"\x66" * (len(was) - 5) + b"\x0f\x1f\x44\x00\x00"
    assert code != copy.read_bytes()
    copy.write_bytes(code)
    return copy


class Run:
    """A command whose program runs on one given CPU."""

    def __init__(self, before: Sequence[Word], program: Sequence[Word]) -> None:
        command = [*before, "taskset", "-c", min(os.sched_getaffinity(0)), *program]
        self.is_traced = before[:1] == [FTR]
        self.start = time.perf_counter()
        self.process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        self.queued = self.seconds = 0.0
        self.ran: dict[Path, float] = {}

    def look(self, other: "Run") -> None:
        """At its end, `seconds` is the wall time less the program's waits for that CPU."""
        pid = self.process.pid
        if self.seconds:
            return
        if self.process.poll() is not None:
            assert self.process.returncode == 0, self.process.args
            # Several threads also wait for each other, and always have one that is ready to run.
            queued = sum(other.ran.values()) if len(self.ran) > 1 else self.queued
            self.seconds = time.perf_counter() - self.start - queued
            return
        with contextlib.suppress(OSError):
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            for each in children if self.is_traced else [str(pid)]:
                for thread in Path(f"/proc/{each}/task").iterdir():
                    ran_ns, waited_ns, _ = (thread / "schedstat").read_text().split()
                    self.ran[thread] = int(ran_ns) / 1e9
                    self.queued = max(self.queued, int(waited_ns) / 1e9)


def ratio(before: Sequence[Word], program: Sequence[Word], base: Sequence[Word]) -> float:
    """The two take turns on one CPU every few ms, as the host's speed changes within a second."""
    ratios = []
    for _ in range(TURNS):
        runs = Run(before, program), Run([], base)
        while not all(run.seconds for run in runs):
            time.sleep(0.002)
            runs[0].look(runs[1])
            runs[1].look(runs[0])
        ratios.append(runs[0].seconds / runs[1].seconds)
    return median(ratios)


def check(board: Scoreboard, what: str, figure: float, limit: float, detail: str = "") -> None:
    board.check(what, f"{figure:.3f}x{detail}", f"at most {limit}x", figure <= limit)


def tracing_off(board: Scoreboard) -> None:
    """--trace=off, over the build with no hooks."""
    for name, workload in WORKLOADS.items():
        plain, hooked = REAL / f"{name}-plain", REAL / f"{name}-pg"
        rounds = OFF_FACTOR * workload.rounds
        nops: list[Word] = ["env", EMPTY_HOOK, with_nops(hooked), rounds]
        off: list[Word] = [FTR, "record", "--trace=off"]
        base: list[Word] = [plain, rounds]
        board.note(f"{name}: the plain build, over itself", f"{ratio([], base, base):.3f}x")
        check(board, f"{name}: with -P .", ratio([*off, "-P", "."], base, base), 1.03)
        check(board, f"{name}: with -pg, over NOPs", ratio(off, [hooked, rounds], nops), 1.03)


def hide_hot_functions(program: Path) -> int:
    """Writes options for those that make 99.5% of the calls. Returns the calls in a round."""
    rounds = 10
    output(FTR, "record", "--no-sched", "-d", "short", program, rounds)
    rows = ftr_json("report", "-s", "calls", "short")["functions"]
    total = left = int(sum(row["calls"] for row in rows))
    with open("hot", "w") as options:
        for row in rows:
            if left > total / 200:
                print("-H", row["symbol"], file=options)
                left -= row["calls"]
    return total // rounds


def recording_less(board: Scoreboard) -> None:
    """Filters, muting and the ring, over the uninstrumented build; and the share of calls kept."""
    for name, load in WORKLOADS.items():
        plain, hooked = REAL / f"{name}-plain", REAL / f"{name}-pg"
        calls = hide_hot_functions(hooked) * load.rounds
        filters: dict[str, list[Word]] = {
            "-F": ["-F", load.rare], "-N": ["-N", load.outer], "-D": ["-D", load.depth],
            "every=100": ["-T", f"{load.handlers}@every=100"]}
        ways: list[tuple[Path, str, list[Word], float]] = [
            *((hooked, label, words, 1.5) for label, words in filters.items()),
            *((plain, label, words, 1.5) for label, words in filters.items()),
            (hooked, "-H", ["--opt-file", "hot"], 1.2),
            (plain, "-H", ["--opt-file", "hot"], 1.2),
            (plain, "-Z", ["-Z", load.size, "--no-libcall"], 1.2),
            (plain, "-L", ["-L", "tests/programs"], 1.2),
            (plain, "--auto-mute", ["--auto-mute"], 1.1),
            (plain, "--ring --auto-mute", ["--ring", "8M", "--auto-mute"], 1.1)]
        base: list[Word] = [plain, load.rounds]
        board.note(f"{name}: untraced", f"{seconds(*base):.2f} s")
        board.note(f"{name}: -pg, with a hook that only returns",
                   f"{ratio([], ['env', EMPTY_HOOK, hooked, load.rounds], base):.3f}x")
        for program, label, words, limit in ways:
            patches = ["-P", "."] * (program == plain)
            figure = ratio([FTR, "record", *patches, *words], [program, load.rounds], base)
            kept = ftr_json("info")["runs"][0]["calls"]
            check(board, f"{name}: {' '.join(patches) or '-pg'}, {label}", figure, limit,
                  f" ({kept / calls:.3%} kept)")
