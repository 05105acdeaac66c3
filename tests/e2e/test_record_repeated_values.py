"""A function's later calls take quicker ways than its first, and must show the same values."""
import pytest

import long_run
from values import READ, build, record, replayed

NAMES = "numbers reals scalars jumps callback object blocks many text".split()
WITHOUT_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}


@pytest.mark.parametrize("cc, flags, options, env", [
    ("gcc", "-pg", [], {}),
    ("clang", "-pg -fstandalone-debug", [], {}),
    ("gcc", "", [f"-P^({'|'.join(NAMES)}|in_handler)$"], {}),
    ("gcc", "-pg", ["--ring", "64M"], {}),
    ("gcc", "-pg", ["-D", "9"], {}),
    ("gcc", "-pg", [], WITHOUT_RSEQ)],
    ids=["gcc", "clang", "patched", "ring", "filtered", "without_rseq"])
def test_every_call_shows_what_the_program_passed(tmp_path, cc, flags, options, env):
    build(tmp_path, "repeated.cpp", cc, f"-O2 -g {flags}")
    printed = record(tmp_path, "-a", *options, "./app", "1500", env=env).out.splitlines()
    assert len(printed) == 1500 * len(NAMES)
    assert replayed(tmp_path, *NAMES) == printed
    assert set(replayed(tmp_path, "in_handler")) == {'in_handler(a="tick", b=14) = 14;'}


def test_later_calls_do_not_read_the_shared_program(tmp_path):
    build(tmp_path, "hostile.c")
    record(tmp_path, "-A", "count", "-R", "count", "./app", "erase")
    assert replayed(tmp_path, "count") == ['count(text="text", more=1) = 5;'] * 8


def test_a_new_plan_replaces_a_compiled_one(tmp_path):
    """The new one turns tracing off."""
    build(tmp_path, "hostile.c")
    record(tmp_path, "-A", "count", "./app", "replace_plan")
    assert (len(replayed(tmp_path, "count")), len(replayed(tmp_path, "once"))) == (4, 1)


def test_a_timed_call_is_seen_to_end_in_a_compiled_one(tmp_path):
    build(tmp_path, "hostile.c")
    record(tmp_path, "-R", "rest", "--ring=1M", "--snapshot-over", "jumps_to_rest=10ms", "./app",
           "end_timed_call_in_hook")
    assert "jumps_to_rest took over 10.0 ms" in long_run.snapshots(tmp_path)


@pytest.mark.parametrize("function", ["measure", "count"])
def test_overwritten_capture_programs_harm_nobody(tmp_path, function):
    """One is compiled in each of many children. The other is never compiled."""
    build(tmp_path, "hostile.c")
    record(tmp_path, "-A", function, "-R", function, "./app", f"scribble_on_{function}")
    shown = replayed(tmp_path, function)
    assert shown[0] == (READ if function == "measure" else 'count(text="text", more=1) = 5;')
    assert len(shown) == (5001 if function == "measure" else 1 + 3 * 500) and len(set(shown)) > 2
