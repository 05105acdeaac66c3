"""The user stacks of --sample. Every sample in a known place must have exactly the known stack."""
import os
import platform
import re
from pathlib import Path

import pytest

import harness
import machine
from kernel import system

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="Only x86-64 unwinds by the binaries' tables.")

# Without -fno-ipa-cp, gcc would make copies of functions under other names.
PLAIN = "-O2 -fno-ipa-cp -fomit-frame-pointer"
POINTERS = "-O0 -fno-omit-frame-pointer"
LIBC = r"(\S+ )+"
MAIN = f"_start {LIBC}main"


def sample(folder, flags, shape, *options, through=(), library_calls=False):
    machine.need_events("user")
    harness.build(folder, [harness.PROGRAMS / "kernel" / "stacks.c"],
                  [f"$CC {flags} -Wall -Wextra -Werror stacks.c -pthread -o app"])
    options += () if library_calls else ("--no-libcall",)
    result = harness.run([*through, harness.FTR, "record", "--sample", *options,
                          "./app", shape], folder)
    assert result.status == 0, result.err
    return [" ".join(frame.replace(" ", "_") for frame in row["frames"])
            for row in system(folder, "--by=sample")["stacks"]]


def check(stacks, innermost, expected):
    found = [stack for stack in stacks if re.search(f"(^| ){innermost}$", stack)]
    assert found, stacks
    assert [stack for stack in found if not re.fullmatch(expected, stack)] == []


@pytest.mark.parametrize("shape, expected", [
    ("plain", f"{MAIN} plain grows inner spin"),
    ("sorts", f"{MAIN} sorts {LIBC}compare spin"),
    ("signals", f"{MAIN} signals {LIBC}handler spin"),
    ("threads", f"{LIBC}in_thread inner spin")])
def test_stacks_without_frame_pointers(tmp_path, shape, expected):
    check(sample(tmp_path, PLAIN, shape), "spin", expected)


def test_the_vdso_has_callers(tmp_path):
    check(sample(tmp_path, PLAIN, "asks_time"),
          r"\S*\[vdso\]\S*", rf"{MAIN} (asks_time )?{LIBC}\S+")


@pytest.mark.parametrize("flags, options", [
    ("-O2 -fno-ipa-cp -pg", []), ("-O2 -fno-ipa-cp -pg -mfentry", []),
    (f"{PLAIN} -finstrument-functions", []), (PLAIN, ["-P", "^(main|plain)$"])])
def test_untraced_frames_lead_to_the_traced_calls(tmp_path, flags, options):
    check(sample(tmp_path, flags, "plain", *options), "spin", "main plain grows inner spin")


def test_library_calls_hide_no_callers(tmp_path):
    """qsort returns to a stub. The recorder can read that only while the program runs."""
    stacks = sample(tmp_path, PLAIN, "sorts", library_calls=True)
    check(stacks, "spin", f"({MAIN} sorts )?{LIBC}compare spin")
    check(stacks, "sorts .* spin", f"{MAIN} sorts {LIBC}compare spin")


def test_traced_calls_take_over_at_the_first_stub(tmp_path):
    check(sample(tmp_path, "-O2 -fno-ipa-cp -pg", "sorts", library_calls=True), "spin",
          f"main sorts qsort ({LIBC})?compare spin")


def test_a_stack_ends_with_its_copy(tmp_path):
    """The one frame pointer leads to `large`, which has none: it must not be taken to have one."""
    check(sample(tmp_path, PLAIN, "large"), "spin", "large grows inner spin")


def test_frame_pointers_lead_past_the_copy(tmp_path):
    check(sample(tmp_path, POINTERS, "deep"), "spin", r"(\S+ )*main deep (descend ){100}spin")


def test_frame_pointers_serve_where_there_is_no_table(tmp_path):
    stacks = sample(tmp_path, f"{POINTERS} -fno-asynchronous-unwind-tables", "plain")
    # A sample in the prologue has no callers.
    check(stacks, r"\S+ spin", r"(\S+ )*main plain grows inner spin")


def test_code_with_neither_gets_no_false_caller(tmp_path):
    check(sample(tmp_path, POINTERS, "assembly"), "without_table",
          f"({MAIN} assembly )?without_table")


def test_little_locked_memory_shortens_the_copy(tmp_path):
    """The rings shrink to between 256 KiB and 1 MiB, and get backlogs."""
    limited = ["prlimit", f"--memlock={os.cpu_count() * 320 << 10}"]
    if harness.run(["setpriv", "--bounding-set=-ipc_lock", "true"], tmp_path).status == 0:
        limited += ["setpriv", "--bounding-set=-ipc_lock"]
    machine.need_events("user", *limited)
    settings = Path("/proc/sys/kernel")
    if (int((settings / "perf_event_mlock_kb").read_text()) > 1024
            or int((settings / "perf_event_paranoid").read_text()) < 0):
        pytest.skip("This machine lets any user lock large rings.")
    check(sample(tmp_path, PLAIN, "deep", through=limited), "spin", "(descend ){3,17}spin")
