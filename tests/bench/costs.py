"""What each way of recording less costs, over the uninstrumented program."""
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from measuring import FTR, REAL, Scoreboard, Word, ftr_json, output, seconds

TURNS = 5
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


def fastest(commands: list[list[Word]]) -> list[float]:
    """The commands take turns. Other work on the host only ever adds to a run's time."""
    return [min(times) for times in zip(*([seconds(*command) for command in commands]
                                          for _ in range(TURNS)))]


def check(board: Scoreboard, what: str, traced: float, base: float, limit: float,
          detail: str = "") -> None:
    board.check(what, f"{traced / base:.2f}x ({base:.2f} s{detail})", f"at most {limit}x",
                traced / base <= limit)


def tracing_off(board: Scoreboard) -> None:
    """--trace=off, over the build with no hooks."""
    for name, workload in WORKLOADS.items():
        plain, hooked = REAL / f"{name}-plain", REAL / f"{name}-pg"
        rounds = OFF_FACTOR * workload.rounds
        base, patched, nops, off = fastest([
            [plain, rounds], [FTR, "record", "--trace=off", "-P", ".", plain, rounds],
            ["env", f"LD_PRELOAD={REAL / 'empty_hook.so'}", with_nops(hooked), rounds],
            [FTR, "record", "--trace=off", hooked, rounds]])
        check(board, f"{name}: with -P .", patched, base, 1.03)
        check(board, f"{name}: with -pg, over NOPs for hooks", off, nops, 1.03)
        board.note(f"{name}: those NOPs, over no -pg", f"{nops / base:.2f}x")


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
        ways: list[tuple[str, list[Word], float]] = [
            *((f"-pg, {label}", [*words, hooked], 1.5) for label, words in filters.items()),
            *((f"-P ., {label}", ["-P", ".", *words, plain], 1.5)
              for label, words in filters.items()),
            ("-pg, -H", ["--opt-file", "hot", hooked], 1.2),
            ("-P ., -H", ["-P", ".", "--opt-file", "hot", plain], 1.2),
            ("-P ., -Z", ["-P", ".", "-Z", load.size, "--no-libcall", plain], 1.2),
            ("-P ., -L", ["-P", ".", "-L", "tests/programs", plain], 1.2),
            ("-P ., --auto-mute", ["-P", ".", "--auto-mute", plain], 1.1),
            ("-P ., --ring --auto-mute", ["-P", ".", "--ring", "8M", "--auto-mute", plain], 1.1)]
        base, empty, *times = fastest([
            [plain, load.rounds],
            ["env", f"LD_PRELOAD={REAL / 'empty_hook.so'}", hooked, load.rounds],
            *([FTR, "record", "-d", f"way{index}", *words, load.rounds]
              for index, (_, words, _) in enumerate(ways))])
        board.note(f"{name}: -pg, with a hook that only returns", f"{empty / base:.2f}x")
        for index, ((label, _, limit), traced) in enumerate(zip(ways, times)):
            kept = ftr_json("info", f"way{index}")["runs"][0]["calls"]
            check(board, f"{name}: {label}", traced, base, limit, f"; {kept / calls:.3%}")
