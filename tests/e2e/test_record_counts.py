"""Under --profile, the calls that are recorded and those that are counted add up to all."""
import collections
import os
import re

import pytest

import harness
import recording
import stepping
import trace_anatomy
from recording import record

FIXED = " -fno-pie -no-pie"
WAYS = {
    "pg": ("gcc", harness.MODES["O2-pg"]),
    "fentry": ("clang", harness.MODES["fentry"] + FIXED),
    "instrument": ("gcc", harness.MODES["instrument"]),
    "both": ("gcc", f"{harness.MODES['instrument']} -pg"),
    "patched": ("gcc", "-O2 -g"),
}
PATCHES = ["-P", "^(leaf|jumps|work)$", "-P", "^even$@even.so", "-P", "^odd$@odd.so"]
# However busy the machine is, these calls are short.
PROFILE = ["--profile", "--auto-mute=1000,1s"]


def build(folder, way):
    cc, flags = WAYS[way]
    libraries = [f"echo 'COUNTED({name})' | $CC {flags.removesuffix(FIXED)} -include case.h -fPIC "
                 f"-shared -xc - -o {name}.so" for name in ("even", "odd")]
    recording.build(folder, "hot_calls.c", cc, flags, [
        f"$CC $CFLAGS -I'{harness.ROOT}' hot_calls.c -pthread -rdynamic -o app", *libraries])


def calls_by_thread(folder):
    """Each thread's calls by function, in an order that runs share; and the sums of the counted."""
    threads, counted = collections.defaultdict(collections.Counter), collections.Counter()
    for thread, name, calls, is_counted in trace_anatomy.calls((folder / "ftr.data").read_bytes()):
        name = name.removeprefix("__isoc23_")
        if not name.startswith("linux:"):
            threads[thread][name] += calls
            counted[name] += calls * is_counted
    assert not recording.info(folder)["losses"]
    return sorted(sorted(calls.items()) for calls in threads.values()), +counted


def check(folder, scenario, *options, patches=(), status=0, **how):
    """Gives the counted calls."""
    command = [*patches, "./app", scenario]
    record(folder, "--no-sched", *command, status=status, library_calls=True)
    full, _ = calls_by_thread(folder)
    record(folder, *PROFILE, *options, *command, status=status, library_calls=True, **how)
    threads, counted = calls_by_thread(folder)
    assert threads == full
    return counted


@pytest.mark.parametrize("scenario", ["threads", "children", "killed", "switched", "reloaded"])
@pytest.mark.parametrize("way", WAYS)
def test_counts_equal_a_full_trace(tmp_path, way, scenario):
    build(tmp_path, way)
    counted = check(tmp_path, scenario, patches=PATCHES, status=137 * (scenario == "killed"))
    assert set(counted) >= ({"even", "odd"} if scenario == "reloaded" else {"leaf", "strtol"})


@pytest.mark.parametrize("way", WAYS)
def test_functions_that_are_muted_from_the_start(tmp_path, way):
    build(tmp_path, way)
    record(tmp_path, *PROFILE, *PATCHES, "-d", "first.data", "./app", "alone", library_calls=True)
    counted = check(tmp_path, "children", "--mute-from", "first.data", patches=PATCHES)
    assert counted["leaf"] == 2 * 200000 + 10 * 3000


def test_report_and_dump_show_the_counts(tmp_path):
    build(tmp_path, "pg")
    record(tmp_path, *PROFILE, *PATCHES, "--no-sched", "./app", "threads")
    for filters in [], ["-H", "work"]:
        rows = {row["name"]: row for row in recording.rows(tmp_path, *filters)}
        assert rows["leaf"]["calls"] == 4 * (100000 + 3000) + 2 * 6
    threads = harness.report(tmp_path, "--task")["threads"]
    assert {3000, 3001, 3002, 3003} < {thread["calls"] for thread in threads}
    dumped = re.findall(r"\ncount thread=\d+ calls=(\d+) leaf", harness.output(tmp_path, "dump"))
    assert sum(map(int, dumped)) == calls_by_thread(tmp_path)[1]["leaf"] > 0


def test_rows_are_used_again(tmp_path):
    build(tmp_path, "pg")
    assert check(tmp_path, "brief_threads", patches=PATCHES)["leaf"]


def test_counts_without_restartable_sequences(tmp_path):
    build(tmp_path, "pg")
    assert check(tmp_path, "children", patches=PATCHES,
                 env=dict(os.environ, GLIBC_TUNABLES="glibc.pthread.rseq=0"))["leaf"]


@pytest.mark.parametrize("way", ["pg", "instrument", "patched"])
def test_a_signal_handler_loses_no_count(tmp_path, way):
    build(tmp_path, way)
    made = int(record(tmp_path, *PROFILE, *PATCHES, "./app", "interrupted").out)
    (thread,), counted = calls_by_thread(tmp_path)
    assert dict(thread)["leaf"] == made and counted["leaf"]


@pytest.mark.parametrize("call", [*stepping.HOOK_CALLS, ""])
def test_counting_at_each_place_in_a_cache_line(tmp_path, call):
    """The program checks that it does not call the hook any more, and unwinds at each step."""
    stepping.build(tmp_path, call)
    made = int(record(tmp_path, *PROFILE, "-P", "^at" if not call else "^main$", "./app").out)
    threads, counted = calls_by_thread(tmp_path)
    assert set(counted) == set(stepping.NAMES)
    assert all(sum(dict(thread).get(name, 0) for thread in threads) == made for name in counted)


def test_functions_past_the_last_column_are_counted_from_their_records(tmp_path):
    names = [f"f{i}" for i in range(8300)]
    (tmp_path / "app.s").write_text(
        "".join(f".type {name}, @function\n{name}: call __fentry__@PLT; ret\n.size {name}, 6\n"
                for name in names)
        + ".globl main\nmain: push %rbx; mov $100, %ebx\n1:\n"
        + "".join(f"call {name}\n" for name in names)
        + 'dec %ebx; jnz 1b; pop %rbx; xor %eax, %eax; ret\n.section .note.GNU-stack, ""\n')
    assert harness.run(["gcc", "app.s", "-o", "app"], tmp_path).status == 0
    record(tmp_path, "--profile", "--auto-mute=2,1s", "-P", "^f0$", "./app")
    (thread,), counted = calls_by_thread(tmp_path)
    assert dict(thread) == dict.fromkeys(names, 100) and len(counted) > 8192


@pytest.mark.parametrize("options", [["--profile=time"], ["--profile", "--ring=1M"], []])
def test_other_muting_counts_nothing(tmp_path, options):
    build(tmp_path, "pg")
    record(tmp_path, *options, PROFILE[1], "./app", "alone")
    assert not calls_by_thread(tmp_path)[1]
