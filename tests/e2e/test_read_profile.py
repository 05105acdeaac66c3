"""How the timed calls, the counts and the samples of --profile make one profile."""
import pytest

import harness
import traces
from traces import document, functions, has

PERIOD = 100
MALLOC = ("malloc", "/lib/libc.so.6", 0x500)
COUNTING_CODE = ("", "libmcount.so", 0)
HOOK = ("mcount", "/lib/libmcount.so", 0x300)


def start(trace=None, mode="counts", period=PERIOD):
    trace = trace or traces.Trace()
    trace.fact("profile", mode, "", period)
    for name in "main", "handle", "parse", "next_char", "log":
        trace.function(name)
    trace.mute("parse")
    trace.mute("next_char")
    return trace, trace.thread()


def one_request(trace=None, **options):
    """Of handle's 1,000 ns, samples give it 200, parse 300, next_char 400 and malloc 100."""
    trace, thread = start(trace, **options)
    thread.call("main", 0, 1100, ("handle", 100, 1100))
    if options.get("mode") != "time":
        thread.count("parse", 4).count("next_char", 30).count("parse", 6)
    for time, *inside in ((300,), (600, "parse"), (700, "parse", MALLOC),
                          (1000, "parse", "next_char")):
        trace.sample(time, "main", "handle", *inside)
    return trace


def times(folder, *options):
    return {name: (row["total_ns"], row["self_ns"])
            for name, row in functions(folder, *options).items()}


def paths(folder):
    lines = harness.output(folder, "export", "--format=folded", "-o", "-").splitlines()
    return {line.split()[0]: int(line.split()[1]) for line in lines}


def test_samples_share_out_the_self_time_of_the_timed_call(tmp_path):
    one_request().write(tmp_path)
    assert times(tmp_path) == {"main": (1100, 100), "handle": (1000, 200), "parse": (800, 300),
                               "next_char": (400, 400), "malloc": (100, 100)}
    assert paths(tmp_path)["main;handle;parse;next_char"] == 400


def test_only_what_is_known_is_shown(tmp_path):
    one_request().write(tmp_path)
    rows = functions(tmp_path)
    has(rows["main"], estimated=False, calls=1, self_max_ns=100)
    has(rows["handle"], estimated=True, calls=1, total_max_ns=1000, self_avg_ns=200)
    has(rows["parse"], estimated=True, muted=False, calls=10, total_avg_ns=80, self_avg_ns=30)
    has(rows["next_char"], self_error_ns=392)
    assert "self_error_ns" not in rows["main"] and "self_max_ns" not in rows["handle"]
    assert not {"total_min_ns", "total_max_ns", "p99_ns"} & set(rows["parse"])
    assert not {"calls", "self_avg_ns"} & set(rows["malloc"])
    assert document(tmp_path, "report", "--task")["threads"][0]["calls"] == 42
    assert traces.column(tmp_path, "calls", "graph", "--all") == ["1", "1", "", "", ""]
    assert "not all timed" in traces.refusal(tmp_path, "report", "--histogram", "parse")
    marks = {line.split()[-1]: line.split()[0] == "~"
             for line in harness.output(tmp_path, "report").splitlines()[1:]}
    assert marks == {name: name != "main" for name in rows}


@pytest.mark.parametrize("options, calls", [
    (["-H", "next_char"], 10), (["--tid", "100"], 10), (["-F", "handle"], None),
    (["-r", "~900ns"], None), (["-D", "3"], None)])
def test_a_count_is_shown_only_where_it_is_still_true(tmp_path, options, calls):
    one_request().write(tmp_path)
    assert functions(tmp_path, *options)["parse"].get("calls") == calls


def test_a_hidden_function_gives_its_sampled_time_to_its_caller(tmp_path):
    one_request().write(tmp_path)
    assert times(tmp_path, "-H", "next_char", "-H", "malloc") == {
        "main": (1100, 100), "handle": (1000, 200), "parse": (800, 800)}


def test_without_counts_the_calls_are_unknown(tmp_path):
    one_request(mode="time").write(tmp_path)
    rows = functions(tmp_path)
    assert rows["parse"]["self_ns"] == 300 and "calls" not in rows["parse"]
    assert "not counted" in traces.refusal(tmp_path, "diff", "--fail-over=calls:1%", "ftr.data",
                                           "ftr.data")


def test_without_samples_the_counts_stay(tmp_path):
    one_request(period=0).write(tmp_path)
    rows = functions(tmp_path)
    has(rows["handle"], self_ns=1000, estimated=False)
    has(rows["parse"], calls=10, muted=True)
    assert "self_avg_ns" not in rows["parse"]


def test_single_calls_are_listed_as_they_were_recorded(tmp_path):
    one_request().write(tmp_path)
    assert "parse" not in harness.output(tmp_path, "replay")
    assert "parse" not in harness.output(tmp_path, "export", "--format=csv", "-o", "-")


def test_calls_shorter_than_the_period_share_their_samples(tmp_path):
    trace, thread = start()
    thread.call("main", 0, 2000, *(("handle", time, time + 10) for time in range(0, 2000, 10)))
    for time in range(5, 2000, PERIOD):
        trace.sample(time, "main", "handle", *(["parse"] if time % 400 > 100 else []))
    trace.write(tmp_path)
    assert times(tmp_path) == {"main": (2000, 0), "handle": (2000, 500), "parse": (1500, 1500)}
    has(functions(tmp_path)["handle"], total_min_ns=10, total_max_ns=10)


def test_a_sample_weighs_the_same_at_either_end_of_a_call(tmp_path):
    """Each call is in parse for its first half, and in next_char for its second."""
    trace, thread = start()
    calls = [("handle", time, time + 200) for time in range(0, 33_000, 330)]
    thread.call("main", 0, 33_000, *calls)
    for time in range(5, 33_000, PERIOD):
        if time % 330 < 200:
            trace.sample(time, "main", "handle", "parse" if time % 330 < 100 else "next_char")
    trace.write(tmp_path)
    found = times(tmp_path)
    assert found["parse"] == found["next_char"] == (10_000, 10_000)


def test_a_counted_function_stays_around_its_timed_callee(tmp_path):
    trace, thread = start()
    thread.enter(0, "main").arguments(200, level=3).call("log", 200, 700).leave(800)
    trace.sample(100, "main", "parse")
    trace.sample(400, "main", "parse", "log")
    trace.write(tmp_path)
    assert paths(tmp_path) == {"main;parse": 300, "main;parse;log": 500}
    assert "level=3" in harness.output(tmp_path, "explain", "log")


def test_recursion_goes_on_inside_a_call_that_was_timed_before_the_counting(tmp_path):
    trace, thread = start()
    thread.call("main", 0, 200, ("parse", 0, 200))
    for time in 50, 150:
        trace.sample(time, "main", "parse", "next_char", "parse", "next_char")
    trace.write(tmp_path)
    assert paths(tmp_path) == {"main;parse;next_char;parse;next_char": 200}


def test_explain_takes_no_samples_for_a_call_that_has_lost_its_start(tmp_path):
    trace, thread = start()
    thread.call("main", 0, 1000, ("parse", 0, 10), ("parse", 10, 20), ("parse", 20, 60))
    for time in range(150, 1000, PERIOD):
        trace.sample(time, "main", "parse")
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "parse")["answer"]
    assert "40 ns" in answer and "ring" not in answer and "(by samples)" not in answer


def test_a_self_time_gets_no_verdict_between_a_profile_and_a_full_trace(tmp_path):
    full, profile = traces.Trace(), traces.Trace()
    for run in range(5):
        if run:
            full.run(date=2 * run)
            profile.run(date=2 * run + 1)
        full.thread().call("main", 0, 1100, ("handle", 100, 1100))
        one_request(profile).end()
        full.end()
    full.write(tmp_path, "full")
    profile.write(tmp_path, "profile")
    rows = {row["name"]: row for row in document(tmp_path, "diff", "full", "profile")["functions"]}
    assert rows["handle"]["verdict"] == "unknown"
    assert "different number" not in harness.output(tmp_path, "diff", "profile", "full")


def test_a_timed_call_with_no_sample_is_inside_the_function_that_has_its_site(tmp_path):
    trace, thread = start()
    thread.enter(0, "main")
    for time, caller in (200, "next_char"), (500, "main"), (800, "parse"):
        thread.enter(time, "log").called_from(trace.call_site("log", caller)).leave(time + 200)
    thread.leave(1000)
    trace.sample(199, "main", "parse", "next_char")
    trace.write(tmp_path)
    assert {path: ns for path, ns in paths(tmp_path).items() if path.endswith("log")} == {
        "main;parse;next_char;log": 200, "main;log": 200, "main;parse;log": 200}


def test_a_sample_does_not_stand_for_a_long_time_without_any(tmp_path):
    trace, thread = start()
    thread.call("main", 0, 100 * PERIOD)
    trace.sample(50, "main", "parse")
    trace.write(tmp_path)
    assert times(tmp_path)["parse"] == (16 * PERIOD, 16 * PERIOD)


def test_time_asleep_is_not_shared_out(tmp_path):
    trace, thread = start(traces.Trace(has_switches=True))
    thread.call("main", 0, 1000, (trace.off_cpu()[0], 200, 900))
    trace.sample(100, "main", "parse")
    trace.write(tmp_path)
    assert times(tmp_path) == {"main": (1000, 0), "parse": (300, 300), traces.SCHEDULE: (700, 700)}


def test_the_cost_of_counting_is_subtracted(tmp_path):
    trace, thread = start()
    trace.hook_cost(0, 0)
    thread.call("main", 0, 1000)
    for number, stack in enumerate([["main", "parse"], [COUNTING_CODE]] * 3 + [[HOOK]] * 2):
        trace.sample(100 + 100 * number, *stack)
    trace.write(tmp_path)
    assert times(tmp_path, "--no-compensate") == {"main": (1000, 0), "parse": (1000, 1000)}
    assert times(tmp_path) == {"main": (700, 0), "parse": (700, 700)}


def test_the_calls_bound_the_cost_of_the_counting_code(tmp_path):
    trace, thread = start()
    trace.hook_cost(0, 0, bare_ns=4)
    thread.call("main", 0, 1000).count("parse", 50)
    for number, stack in enumerate([["main", "parse"], [COUNTING_CODE]] * 4):
        trace.sample(100 + 100 * number, *stack)
    trace.write(tmp_path)
    assert times(tmp_path)["main"][0] == pytest.approx(1000 - 50 * 2, abs=5)


@pytest.mark.parametrize("caller, total", [("parse", 700), ("handle", 1000)])
def test_a_hook_that_only_counts_is_subtracted_too(tmp_path, caller, total):
    """The hooks of a timed function are subtracted by their calibrated cost alone."""
    trace, thread = start()
    thread.call("main", 0, 1000)
    for number, stack in enumerate([["parse"], [caller, HOOK]] * 3 + [["parse"]] * 2):
        trace.sample(100 + 100 * number, "main", *stack)
    trace.write(tmp_path)
    assert times(tmp_path)["main"][0] == total


def test_the_hooks_of_calls_just_before_the_muting_are_subtracted(tmp_path):
    trace, thread = start()
    trace.hook_cost(0, 0)
    thread.enter(0, "main").numbers(1000, traces.HIDDEN_COST, 400).leave(1000)
    for time in range(50, 1000, PERIOD):
        trace.sample(time, "main", "parse")
    trace.write(tmp_path)
    assert times(tmp_path) == {"main": (600, 0), "parse": (600, 600)}


def with_library_calls(folder, *stacks):
    trace, thread = start()
    libc = trace.module("/lib/libc.so.6")
    for name, address in ("malloc", 0x500), ("memcpy", 0):
        trace.function(name, libc, address, kind=traces.LIBRARY)
        trace.mute(name)
        thread.count(name, 10)
    thread.call("main", 0, 100 * len(stacks))
    for number, stack in enumerate(stacks):
        trace.sample(99 + 100 * number, "main", *stack)
    trace.write(folder)


def test_a_library_call_has_the_time_of_the_code_that_it_leads_to(tmp_path):
    memcpy, malloc, puts = ((f"{name}@plt", "/bin/app", 0) for name in ("memcpy", "malloc", "puts"))
    with_library_calls(tmp_path, [memcpy, ("__memcpy_avx", "/lib/libc.so.6", 0x900)], [memcpy],
                       [malloc, MALLOC], [puts, ("_IO_puts", "/lib/libc.so.6", 0x700)], [puts])
    assert paths(tmp_path) == {"main;memcpy;__memcpy_avx": 100, "main;memcpy": 100,
                               "main;malloc": 100, "main;_IO_puts": 100, "main;puts@plt": 100}
    has(functions(tmp_path)["malloc"], calls=10, self_avg_ns=10)


def test_time_from_calls_that_were_not_counted_gives_no_average(tmp_path):
    with_library_calls(tmp_path, [MALLOC], [("strdup", "/lib/libc.so.6", 0x700), MALLOC])
    row = functions(tmp_path)["malloc"]
    assert (row["calls"], row["self_ns"]) == (10, 200)
    assert not {"self_avg_ns", "total_avg_ns"} & set(row)


@pytest.mark.parametrize("options", [[], ["-D", "9"], ["-H", "parse"]])
def test_only_the_hooks_of_timed_calls_are_subtracted(tmp_path, options):
    trace, thread = start()
    trace.hook_cost(10, 10)
    thread.call("main", 0, 2010, *(("handle", time, time + 30) for time in range(10, 2000, 40)))
    for time in range(25, 2000, 120):
        trace.sample(time, "main", "handle", "parse")
    trace.write(tmp_path)
    # A step of three times its hooks' cost is charged half of that, as in any trace.
    assert times(tmp_path, *options)["handle"][0] == 50 * 25


def test_callers_of_a_counted_function_have_no_calls(tmp_path):
    one_request().write(tmp_path)
    assert traces.column(tmp_path, "calls", "graph", "--callers", "parse") == ["", "", ""]


def test_threads_and_runs_keep_their_own_samples(tmp_path):
    trace = one_request()
    trace.end(2000)
    trace.run()
    _, thread = start(trace)
    thread.call("main", 0, 500).count("parse", 1)
    trace.thread(tid=101).call("handle", 0, 300)
    trace.sample(200, "handle", MALLOC, tid=101)
    trace.write(tmp_path)
    rows = functions(tmp_path)
    assert [rows[name]["self_ns"] for name in ("main", "handle", "malloc")] == [600, 200, 400]
    assert rows["parse"]["calls"] == 11


def test_samples_outside_timed_calls_count_while_the_process_is_traced(tmp_path):
    trace, thread = start()
    thread.enter(1000, "main").leave(3000, traces.UNFINISHED).call("handle", 5000, 5100)
    trace.thread(tid=101).count("parse", 1)
    trace.sample(500, MALLOC)
    for time in 1500, 1600, 2000:
        trace.sample(time, "parse", tid=101)
        trace.sample(time, MALLOC, tid=102)
        trace.sample(time, MALLOC, tid=200, pid=200)
    trace.sample(4000, "parse", tid=101)
    trace.sample(6000, "next_char")
    trace.write(tmp_path)
    assert times(tmp_path) == {"main": (2000, 2000), "handle": (100, 100), "parse": (300, 300),
                               "malloc": (300, 300), "next_char": (100, 100)}
    assert sorted(traces.column(tmp_path, "tid", "report", "--task")) == ["100", "101", "102"]


def test_explain_of_a_function_that_was_never_timed_says_so(tmp_path):
    one_request().write(tmp_path)
    assert "add -T FUNC@trace" in traces.refusal(tmp_path, "explain", "parse")
    assert "only samples have seen" in traces.refusal(tmp_path, "explain", "malloc")


def test_explain_names_a_culprit_that_has_no_timed_call(tmp_path):
    trace, thread = start()
    thread.call("main", 0, 9000, *(("handle", time, time + 200) for time in range(0, 4000, 200)),
                ("handle", 4000, 9000))
    for time in range(50, 9000, PERIOD):
        trace.sample(time, "main", "handle", "parse", *([MALLOC] if time > 4200 else []))
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "handle")
    assert answer["cause"]["name"] == "malloc", answer
    assert "malloc itself (by samples), under parse" in answer["answer"]


def test_losses_are_still_told(tmp_path):
    trace = one_request()
    trace.loss(7, "the recorder fell behind")
    trace.write(tmp_path, end=False)
    result = harness.ftr(tmp_path, "report")
    assert "7 records were lost" in result.err and "cut short" in result.err
