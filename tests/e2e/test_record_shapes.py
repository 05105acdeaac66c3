"""Calls nest, and end, where they did in the program."""
import os
import resource
import signal

import pytest

import call_tree
import harness
import recording

BUILDS = {f"{cc}-{mode}": (cc, harness.MODES[mode])
          for cc in harness.CXX for mode in ("O2-pg", "fentry", "instrument")}
BUILDS["gcc-O0-pg"] = ("gcc", harness.MODES["O0-pg"])
every_build = pytest.mark.parametrize("build", BUILDS)


def trace(folder, source, build, *arguments, **options):
    recording.build(folder, source, *BUILDS[build])
    recording.record(folder, "./app", *arguments, **options)
    return call_tree.shapes(folder)


RETURNS = "interrupted(handler(leaf) leaf)"
JUMPS = "interrupted:unwound(handler:unwound(leaf jump:unwound))"
SIDEWAYS = {
    "long_jump": "above_jump:unwound(jump:unwound) after",
    "jump_between_large_frames": "large_jumper:unwound(leaf) after",
    "tail_calls": "first_tail(second_tail(leaf)) first_tail(second_tail(leaf)) after",
    "large_frames": "large_frame(large_frame(leaf) leaf) after",
    **{f"take_signal {stack} {way}": f"{calls} {calls} after"
       for stack in ("own", "static", "frame")
       for way, calls in (("return", RETURNS), ("jump", JUMPS))},
}


@every_build
@pytest.mark.parametrize("scenario", SIDEWAYS)
def test_jumps_signals_and_frames(tmp_path, build, scenario):
    words = scenario.split()
    assert trace(tmp_path, "sideways.c", build, *words) == [
        f"main({words[0]}({SIDEWAYS[scenario]}))"]


@every_build
def test_inlined_functions(tmp_path, build):
    outer = "leaf leaf"
    if "instrument" in build:
        outer = "outer_inline(inner_inline(leaf) inner_inline(leaf))"
    assert trace(tmp_path, "sideways.c", build, "inlined") == [
        f"main(inlined({outer} {outer} after))"]


@pytest.mark.parametrize("cc, flags", [
    ("gcc", ""), ("clang", ""), ("gcc", "-O3 --param ipa-cp-eval-threshold=1")])
@pytest.mark.parametrize("libcalls", [False, True])
@pytest.mark.parametrize("scenario, shape", [
    ("jump_out_of_inlined", "catcher(inline_jumper:unwound(leaf jump:unwound) after)"),
    ("jump_under_inlined", "inline_survivor(jump:unwound leaf)")])
def test_which_inlined_calls_a_jump_ends(tmp_path, cc, flags, libcalls, scenario, shape):
    recording.build(tmp_path, "sideways.c", cc, f"{harness.MODES['instrument']} {flags}")
    recording.record(tmp_path, "./app", scenario, library_calls=libcalls)
    [calls] = call_tree.shapes(tmp_path, "-H", "^(__)?sig(set|long)jmp$")
    assert f"{scenario}({shape} after)" in calls


@every_build
@pytest.mark.parametrize("scenario", recording.EXCEPTIONS)
def test_exceptions(tmp_path, build, scenario):
    expected = f"main({scenario}({recording.EXCEPTIONS[scenario]} caught after))"
    if build == "gcc-instrument":  # gcc calls the exit hook while unwinding, as for a return.
        expected = expected.replace(":unwound", "")
    assert trace(tmp_path, "exceptions.cpp", build, scenario) == [expected]


@every_build
@pytest.mark.parametrize("scenario, sleepers", [
    ("catch_directly", ["thrower", "catch_directly"]),
    ("catch_guarded", ["thrower", "guarded", "catch_guarded"])])
def test_time_after_a_throw_leaves_the_thrower(tmp_path, build, scenario, sleepers):
    if (build, scenario) == ("clang-instrument", "catch_guarded"):
        pytest.skip("clang reports nothing between a throw and a cleanup that makes no call.")
    recording.build(tmp_path, "after_throw.cpp", *BUILDS[build])
    recording.record(tmp_path, "./app", scenario)
    rows = {row["name"]: row for row in recording.rows(tmp_path)}
    own_ns = [rows[name]["total_ns"] - (rows[inner]["total_ns"] if inner else 0)
              for inner, name in zip([None, *sleepers], sleepers)]
    assert all(ns >= 9e6 for ns in own_ns), own_ns


@every_build
@pytest.mark.parametrize("way", ["exit", "cancel"])
def test_thread_ends_inside_calls(tmp_path, build, way):
    assert trace(tmp_path, "sideways.c", build, "end_thread", way) == [
        "main(end_thread(after))",
        "worker:unwound(above_leave:unwound(leave_thread:unwound) cleanup)"]


@every_build
@pytest.mark.parametrize("way", ["fork", "vfork"])
def test_child_inherits_open_calls(tmp_path, build, way):
    left = ":inherited:unfinished"
    assert trace(tmp_path, "sideways.c", build, "make_child", way) == [
        "main(make_child(split(after)))", f"main{left}(make_child{left}(split{left}(leaf)))"]
    assert set(recording.counts(tmp_path).values()) == {1}


@every_build
def test_child_returns_from_inherited_calls(tmp_path, build):
    assert trace(tmp_path, "sideways.c", build, "child_returns") == [
        "main(child_returns(fork_and_return))",
        "main:inherited(child_returns:inherited(fork_and_return:inherited leaf))"]


def coroutine_rounds(tasks):
    return ["resume_all(" + " ".join([f"resume({piece})"] * tasks) + ")"
            for piece in ("task:suspended(first yield:suspended)",
                          "task:resumed(yield:resumed second)")]


@every_build
@pytest.mark.parametrize("switch, tasks, stack_size", [
    ("ucontext", 3, 65536), ("ucontext", 64, 2048), ("assembly", 3, 65536), ("assembly", 64, 4096)])
def test_coroutines(tmp_path, build, switch, tasks, stack_size):
    started, resumed = coroutine_rounds(tasks)
    assert trace(tmp_path, "coroutines.c", build, "one_thread", switch, tasks, stack_size) == [
        f"main(one_thread({started} idle {resumed}))"]
    rows = {row["name"]: row for row in recording.rows(tmp_path)}
    total = {name: row["total_ns"] for name, row in rows.items()}
    assert rows["task"]["calls"] == rows["yield"]["calls"] == tasks
    # Were the time suspended charged to the tasks, they would hold all of idle's as well.
    assert total["yield"] <= total["task"] <= total["resume"] <= total["main"] - total["idle"]
    assert sum(row["self_ns"] for row in rows.values()) <= total["main"]


@every_build
def test_coroutines_with_large_frames(tmp_path, build):
    started, resumed = coroutine_rounds(2)
    assert trace(tmp_path, "coroutines.c", build, "one_thread", "ucontext", 2, 65536, "large") == [
        f"main(one_thread({started} idle {resumed}))".replace("task", "large_frame")]


@pytest.mark.parametrize("stack", ["65536 large", "2048"])
def test_ambiguous_stacks_keep_exact_counts(tmp_path, stack):
    """Undeclared, a large frame looks like two stacks, and two tiny stacks look like one."""
    trace(tmp_path, "coroutines.c", "gcc-O2-pg", "one_thread", "assembly", 4, *stack.split())
    assert recording.counts(tmp_path) == {
        "main": 1, "one_thread": 1, "idle": 1, "resume_all": 2, "resume": 8, "first": 4,
        "yield": 4, "second": 4, "large_frame" if "large" in stack else "task": 4}


@every_build
@pytest.mark.parametrize("switch", ["ucontext", "assembly"])
def test_coroutines_move_to_another_thread(tmp_path, build, switch):
    started, resumed = coroutine_rounds(8)
    assert trace(tmp_path, "coroutines.c", build, "two_threads", switch, 8, 16384) == [
        f"main(two_threads({started}))", resumed]
    assert recording.counts(tmp_path)["task"] == 8


DEATHS = {"fault": signal.SIGSEGV, "trap": signal.SIGILL, "abort": signal.SIGABRT,
          **{str(int(number)): number for number in (
              signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGBUS, signal.SIGFPE,
              signal.SIGPIPE, signal.SIGPROF, signal.SIGSYS, signal.SIGRTMIN)}}
AT_DEATH = ["main:unfinished(die:unfinished(fatal:unfinished(leaf)))"]


def without_core_files():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("build", ["gcc-O2-pg", "clang-instrument"])
@pytest.mark.parametrize("way", DEATHS)
def test_stack_at_death(tmp_path, build, way):
    assert trace(tmp_path, "sideways.c", build, "die", way, status=128 + DEATHS[way],
                 preexec_fn=without_core_files) == AT_DEATH
    facts = recording.info(tmp_path)
    assert facts["complete"] and facts["runs"][0]["signal"] == DEATHS[way]


def test_stack_at_immediate_exit(tmp_path):
    assert trace(tmp_path, "sideways.c", "gcc-O2-pg", "die", "_exit", status=3) == AT_DEATH


VARIANTS = {
    "monotonic clock": (recording.PG, ["--clock=monotonic"], {}),
    "no rseq": (recording.PG, [], {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
    "both hooks": ("-O2 -pg -finstrument-functions", [], {}),
    "both hooks, fentry": ("-O2 -pg -mfentry -finstrument-functions", [], {}),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("scenario", ["long_jump", "tail_calls", "large_frames",
                                      "take_signal static jump"])
def test_other_ways_to_record(tmp_path, variant, scenario):
    flags, options, variables = VARIANTS[variant]
    words = scenario.split()
    recording.build(tmp_path, "sideways.c", "gcc", flags)
    recording.record(tmp_path, *options, "./app", *words, env={**os.environ, **variables})
    assert call_tree.shapes(tmp_path) == [f"main({words[0]}({SIDEWAYS[scenario]}))"]


@pytest.mark.parametrize("provider", ["return.s", "./return.so"])
@pytest.mark.parametrize("scenario", ["long_jump", "tail_calls"])
def test_return_hook(tmp_path, provider, scenario):
    """glibc has no __return__, so such a program links only with one of its own."""
    recording.build(tmp_path, "sideways.c", "gcc", "-O2 -pg -mfentry -minstrument-return=call", [
        "echo '.globl __return__; .type __return__, @function; __return__: ret' >return.s",
        "$CC -shared -Wa,--noexecstack return.s -o return.so",
        f"$CC $CFLAGS -Wa,--noexecstack sideways.c {provider} -pthread -rdynamic -o app"])
    recording.record(tmp_path, "./app", scenario)
    assert call_tree.shapes(tmp_path) == [f"main({scenario}({SIDEWAYS[scenario]}))"]


@pytest.mark.parametrize("source, scenario, build, function, times", [
    ("sideways.c", "many_jumps", "gcc-O2-pg", "jump", 10_000_000),
    ("sideways.c", "many_jumps", "gcc-instrument", "jump", 1_000_000),
    ("exceptions.cpp", "many_exceptions", "gcc-O2-pg", "thrower", 150_000),
    ("exceptions.cpp", "many_exceptions", "clang-instrument", "thrower", 150_000),
])
def test_leaving_sideways_takes_no_memory(tmp_path, source, scenario, build, function, times):
    recording.build(tmp_path, source, *BUILDS[build])
    with recording.running([harness.FTR, "record", "./app", scenario], tmp_path) as recorder:
        def private_kb_after(repeats):
            recorder.stdin.write(b"%d\n" % repeats)
            program = recording.read_line(recorder.stdout)
            return [int(recording.process_status(pid, "RssAnon"))
                    for pid in (program, recorder.pid)]

        before = private_kb_after(times // 10)
        after = private_kb_after(times - times // 10)
        assert harness.finish(recorder).status == 0
    assert after[0] - before[0] < 64
    # The recorder's buffers may still be filling up to their fixed sizes.
    assert after[1] - before[1] < 4096
    profile = harness.report(tmp_path)
    calls = harness.call_counts(profile)
    assert profile["complete"] and calls[function] == calls["after"] == times
