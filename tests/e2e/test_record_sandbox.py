"""The runtime keeps within a program's seccomp filters, and lets it ignore signals."""
import mmap
import signal

import pytest

import harness
import machine
import recording

TIMES = 100_000
NEEDED = ["rt_sigprocmask", "futex", "gettid", "getpid", "mmap", "mprotect", "mremap"]
PROGRAM_NEEDS = ["write", "exit_group", "brk"]
BUILDS = [("gcc", recording.PG), ("clang", harness.MODES["instrument"]), ("gcc", "-O2")]
every_build = pytest.mark.parametrize("cc, flags", BUILDS)


def build(folder, cc="gcc", flags=recording.PG):
    recording.build(folder, "sandboxed.c", cc, flags, [
        "$CC $CFLAGS sandboxed.c -pthread -rdynamic -Wl,-z,now -lseccomp -o app"])


def record(folder, *arguments):
    return recording.record(folder, *arguments, library_calls=True)


def check_ended(folder, result, reason="seccomp filter"):
    assert result.out == "done\n"
    assert reason in recording.facts(folder, "not traced")["./app"]
    assert "its trace ends there" in result.err
    assert "inside" not in recording.counts(folder)


@every_build
@pytest.mark.parametrize("options", [[], ["-a", "--snapshot-over", "inside=1s", "--ring", "1M"]])
@pytest.mark.parametrize("scenario", [["strict"], ["strict_inline"], ["strict_inline", "ready"],
                                      ["allow_only", *PROGRAM_NEEDS]])
def test_tracing_ends_at_a_narrow_filter(tmp_path, cc, flags, scenario, options):
    build(tmp_path, cc, flags)
    if flags == "-O2":
        options = options[:1]
    check_ended(tmp_path, record(tmp_path, *options, "./app", *scenario))
    assert flags == "-O2" or recording.counts(tmp_path)["before"] == 10


@pytest.mark.parametrize("way", ["kill_for", "fail_for"])
@pytest.mark.parametrize("call", NEEDED)
def test_tracing_ends_without_any_call_that_it_needs(tmp_path, way, call):
    build(tmp_path)
    check_ended(tmp_path, record(tmp_path, "./app", way, call))


@pytest.mark.parametrize("cc, flags", BUILDS[:2])
@pytest.mark.parametrize("scenario", [["allow_only", *PROGRAM_NEEDS, *NEEDED, "clock_gettime"],
                                      ["kill_for", "prctl", "madvise", "mount"]])
def test_tracing_goes_on_within_a_wider_filter(tmp_path, cc, flags, scenario):
    build(tmp_path, cc, flags)
    result = record(tmp_path, "./app", *scenario)
    assert result.out == "done\n" and "warning" not in result.err
    assert recording.counts(tmp_path)["inside"] == TIMES


@pytest.mark.parametrize("call", ["gettid", "rt_sigprocmask"])
def test_a_filter_for_threads_that_are_in_the_slow_path(tmp_path, call):
    build(tmp_path)
    for _ in range(5):
        check_ended(tmp_path, record(tmp_path, "--clock=monotonic", "./app", "kill_threads_for",
                                     call))


@pytest.mark.parametrize("way, call, is_traced", [
    ("kill_for", "mount", True), ("fail_for", "getppid", True), ("kill_for", "getppid", False),
    ("fail_for", "socket", False)])
def test_a_filter_outlives_exec(tmp_path, way, call, is_traced):
    build(tmp_path)
    assert record(tmp_path, "./app", way, call, "--", "./app", "just_work").out == "done\n" * 2
    assert recording.counts(tmp_path)["inside"] == (2 * TIMES if is_traced else TIMES)
    assert bool(recording.facts(tmp_path, "not traced")) != is_traced


def test_a_missing_program_is_not_called_untraced(tmp_path):
    build(tmp_path)
    result = harness.ftr(tmp_path, "record", "./app", "fail_for", "socket", "--", "./missing")
    assert result.out == "done\n" and not recording.facts(tmp_path, "not traced")


def test_a_program_that_forbids_the_cycle_counter(tmp_path):
    machine.need_cycle_counter()
    build(tmp_path)
    result = record(tmp_path, "./app", "without_counter")
    assert recording.info(tmp_path)["runs"][0]["clock"] == "cycle counter"
    check_ended(tmp_path, result, "cycle counter")


@pytest.mark.parametrize("options", [[], ["--auto-mute=1000000,1s"]])
@pytest.mark.parametrize("advice", [18, 22, 23, mmap.MADV_DONTDUMP])
def test_where_advice_is_refused(tmp_path, advice, options):
    build(tmp_path)
    result = harness.run(["./app", "refuse_advice", advice, harness.FTR, "record", *options,
                          "./app", "fork_and_work"], tmp_path)
    assert (result.status, result.out) == (0, "done\n" * 2), result.err
    assert harness.report(tmp_path)["complete"]
    calls = recording.counts(tmp_path)
    assert (calls["inside"], calls["write"]) == (2 * TIMES, 2)


def ignore_sigusr2():
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)


@pytest.mark.parametrize("scenario", ["by_default", "from_the_start", "after_a_handler"])
def test_an_ignored_signal_wakes_no_thread(tmp_path, scenario):
    recording.build(tmp_path, "ignoring.c")
    # With this clock, every call blocks signals.
    assert recording.record(tmp_path, "--clock=monotonic", "./app", scenario,
                            preexec_fn=ignore_sigusr2).out == "0\n"


def test_a_handler_is_kept_out_of_the_slow_path(tmp_path):
    recording.build(tmp_path, "ignoring.c")
    recording.record(tmp_path, "--clock=monotonic", "./app", "no_longer")
    assert harness.report(tmp_path)["complete"]
    assert recording.counts(tmp_path)["in_handler"] > 0


@pytest.mark.parametrize("options, steps", [([], 10_000_000), (["--clock=monotonic"], 100_000)])
def test_so_is_one_that_no_wrapper_has_seen(tmp_path, options, steps):
    recording.build(tmp_path, "ignoring.c")
    result = recording.record(tmp_path, *options, "./app", "unseen_handler", steps)
    assert harness.report(tmp_path)["complete"]
    calls = recording.counts(tmp_path)
    assert (calls["in_handler"], calls["step"]) == (int(result.out), steps + 100)
