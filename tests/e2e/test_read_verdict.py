"""diff's verdicts and its gate, on runs with seeded noise."""
import random
import re

import pytest

from harness import ftr, output
from traces import KILLED, Trace, document, in_a_row, play, refusal

WORK = {"hot": 2_000_000, **{f"f{number}": 400_000 for number in range(20)}}
BOTH = ("diff", "old", "new")


def record(folder, seed=0, slower=None, runs=(5, 5), drift=0.0, end=True):
    """The sides run in turn. Each function has 2% of noise, and `drift` moves a whole run."""
    chance = random.Random(seed)
    for side, name in enumerate(("old", "new")):
        trace = Trace(date=side)
        for run in range(runs[side]):
            if run:
                trace.end()
                trace.run(date=2 * run + side)
            speed = chance.lognormvariate(0, drift)
            factors = slower if side and slower else {}
            play(trace.thread(), 0, "main", 1000, *(
                (function, int(time * speed * factors.get(function, 1) * chance.gauss(1, 0.02)))
                for function, time in WORK.items()))
        trace.write(folder, name, end=end or not side)


def verdicts(folder):
    diff = document(folder, *BOTH)
    return diff["verdict"], [(row["name"], row["verdict"]) for row in diff["functions"]
                             if row["verdict"] in ("slower", "faster")]


@pytest.mark.parametrize("drift", [0, 0.1])
def test_false_alarms_are_rare(tmp_path, drift):
    alarms = 0
    for seed in range(20):
        record(tmp_path, seed, drift=drift)
        alarms += verdicts(tmp_path) != ("same", [])
    assert alarms <= 1


def test_a_planted_slowdown_comes_first(tmp_path):
    found = 0
    for seed in range(20):
        record(tmp_path, seed, {"hot": 1.3}, drift=0.05)
        found += verdicts(tmp_path)[1][:1] == [("hot", "slower")]
    assert found >= 19
    assert "hot: slower per call" in output(tmp_path, *BOTH)
    assert "f19" not in output(tmp_path, *BOTH) and "f19" in output(tmp_path, *BOTH, "--all")


@pytest.mark.parametrize("factor, runs, verdict", [
    (1.5, (5, 5), "slower"), (0.5, (3, 8), "faster"), (1.5, (2, 8), "unknown")])
def test_a_uniform_change_is_not_drift(tmp_path, factor, runs, verdict):
    record(tmp_path, slower=dict.fromkeys(WORK, factor), runs=runs, drift=0.01)
    assert verdicts(tmp_path)[0] == verdict
    assert ("record --append" in output(tmp_path, *BOTH)) == (verdict == "unknown")


def test_one_disturbed_run_does_not_hide_a_slowdown(tmp_path):
    for name, times in [("old", [1000, 1010, 3000, 990, 1005]),
                        ("new", [1300, 1310, 1290, 1305, 1295])]:
        trace = Trace()
        for run, time in enumerate(times):
            if run:
                trace.end()
                trace.run()
            in_a_row(trace, [("hot", time * 1000)])
        trace.write(tmp_path, name)
    assert verdicts(tmp_path) == ("slower", [("hot", "slower")])


def test_a_crash_does_not_pass_the_gate(tmp_path):
    in_a_row(Trace(), [("f", 10), ("f", 10)]).write(tmp_path, "old")
    crashed = in_a_row(Trace(), [("f", 10)])
    crashed.end(outcome=KILLED, code=11)
    crashed.write(tmp_path, "new")
    result = ftr(tmp_path, *BOTH, "--fail-over", "calls:10%")
    assert result.status == 2 and "did not all end alike" in result.err


def test_changes_in_calls_come_with_their_path(tmp_path):
    for name, times, only in [("old", 10, "before"), ("new", 30, "after")]:
        trace = Trace()
        play(trace.thread(), 0, "main", 10, ("steady", 10, *[("get", 100)] * 50),
             ("load", 10, *[("get", 100)] * times), (only, 500))
        trace.write(tmp_path, name)
    text = output(tmp_path, *BOTH)
    assert re.search(r"get: called more often\n.*calls 60 -> 80\n +100% of it under main > load",
                     text)
    assert "vary too much" not in text and "after: new" in text and "before: gone" in text
    for options, status in [(["calls:10%"], 1), (["calls:40%"], 0), (["calls:0", "-F", "load"], 0),
                            (["calls:33%", "-F", "get"], 1), (["calls:34%", "-F", "get"], 0),
                            (["calls:500%", "-F", "after"], 1)]:
        assert ftr(tmp_path, *BOTH, "--fail-over", *options).status == status, options
    for options, cause in [(["10%"], "at least 3 runs"), (["10"], "percent sign"),
                           (["cals:1%"], "calls"), (["calls:1%", "-F", "before"], "not called"),
                           (["calls:1%", "-F", "laod"], "did you mean 'load'"),
                           (["calls:1%", "-F", "load", "-r", "~1us"], "load")]:
        assert cause in refusal(tmp_path, *BOTH, "--fail-over", *options)


def test_the_gate_on_time(tmp_path):
    record(tmp_path, slower={"hot": 1.3})
    for options, status in [(["2%"], 1), (["10%"], 0), (["time:10 %", "-F", "hot"], 1),
                            (["40%", "-F", "hot"], 0), (["10%", "-F", "f1"], 0)]:
        assert ftr(tmp_path, *BOTH, "--fail-over", *options).status == status, options
    assert ftr(tmp_path, "diff", "new", "old", "--fail-over", "2%").status == 0


def test_the_gate_says_when_noise_leaves_room_for_more(tmp_path):
    record(tmp_path, drift=0.1)
    for limit, is_open in (("0.1%", True), ("50%", False)):
        result = ftr(tmp_path, *BOTH, "--fail-over", limit)
        assert result.status == 0 and ("vary too much" in result.err) == is_open, result.err


def test_the_gate_never_passes_for_want_of_data(tmp_path):
    record(tmp_path, end=False)
    assert "cannot decide: a trace is incomplete" in refusal(tmp_path, *BOTH, "--fail-over", "9%")
    Trace().write(tmp_path, "new")
    assert "has no calls" in refusal(tmp_path, *BOTH, "--fail-over", "calls:9%")
    record(tmp_path)
    assert "cannot decide" in refusal(tmp_path, *BOTH, "--fail-over", "calls:9%", "-F", "f19",
                                      "-r", "~1ms")


@pytest.mark.parametrize("name, cell", [("a|b", r"`a\|b`"), ("`x`", "`` `x` ``"),
                                        ("<img src=x>[a](b)", "`<img src=x>[a](b)`")])
def test_markdown_keeps_names_as_text(tmp_path, name, cell):
    in_a_row(Trace(), [("f", 10)]).write(tmp_path, "old")
    in_a_row(Trace(), [("f", 10), (name, 500), ("two\n# lines", 9)]).write(tmp_path, "new")
    for options in ([], ["--all"]):
        text = output(tmp_path, *BOTH, "--format=markdown", *options)
        assert text.startswith("**Verdict unknown**") and f"| {cell} |" in text
        assert "\n# lines" not in text


def write_runs(folder, name, calls, **run):
    """A run for each of `calls`, which are the children of main."""
    trace = Trace(has_switches=True, **run)
    for number, children in enumerate(calls):
        if number:
            trace.end()
            trace.run(has_switches=True, **run)
        trace.symbols["sleep"], trace.symbols["preempt"] = trace.off_cpu()
        play(trace.thread(), 0, "main", 10, *children)
    trace.write(folder, name)


def test_noisy_runs_are_not_called_the_same(tmp_path):
    write_runs(tmp_path, "old", [[("f", 1000)], [("f", 1010)], [("f", 1020)]])
    write_runs(tmp_path, "new", [[("f", 1000)], [("f", 2000)], [("f", 3000)]])
    assert verdicts(tmp_path) == ("same", [])
    assert re.match("No change shown: .*\nThe runs vary too much", output(tmp_path, *BOTH))
    assert "vary too much to tell" in refusal(tmp_path, *BOTH, "--fail-over", "10%")
    assert ftr(tmp_path, *BOTH, "--fail-over", "100%").status == 0
    record(tmp_path)
    assert re.match("Same, within noise: .*\n(?!The runs vary)", output(tmp_path, *BOTH))


def test_the_path_of_a_longer_sleep_leaves_out_preemption(tmp_path):
    for name, asleep, preempted in ("old", 1000, 1), ("new", 5000, 90_000):
        calls = [("wait", 10, ("sleep", asleep)), ("work", 10, ("preempt", preempted))]
        write_runs(tmp_path, name, [calls] * 3)
    assert re.search("asleep for longer\n.*\n +100% of it under main > wait",
                     output(tmp_path, *BOTH))


def test_unlike_recordings_get_a_warning(tmp_path):
    write_runs(tmp_path, "old", [[]], command="./old-app 10")
    write_runs(tmp_path, "new", [[]], command="./new-app 10")
    assert ftr(tmp_path, *BOTH).err == ""
    trace = Trace(has_switches=True, command="./new-app 20")
    trace.fact("events", "syscall")
    in_a_row(trace, [("main", 10)]).write(tmp_path, "new")
    warnings = ftr(tmp_path, *BOTH).err
    assert "different arguments" in warnings and "different kernel events" in warnings


def test_under_a_filter_the_time_between_the_calls_is_not_judged(tmp_path):
    for name, handle, idle in [("old", 1000, 90_000), ("new", 2000, 30_000)]:
        trace = Trace()
        for run in range(3):
            if run:
                trace.end()
                trace.run()
            play(trace.thread(), 0, "main", 10, ("handle", handle), ("idle", idle),
                 ("handle", handle))
        trace.write(tmp_path, name)
    diff = document(tmp_path, *BOTH, "-F", "handle")
    assert (diff["verdict"], diff["program"]["old_ns"], diff["program"]["change_ns"]) == (
        "slower", 2000, 2000)


def test_a_trace_against_itself_is_a_warning(tmp_path):
    record(tmp_path)
    assert "the same recording" in ftr(tmp_path, "diff", "old", "./old").err
    assert ftr(tmp_path, *BOTH).err == ""


def test_a_limit_on_a_new_function(tmp_path):
    in_a_row(Trace(), [("main", 10)]).write(tmp_path, "old")
    in_a_row(Trace(), [("main", 10), ("audit", 10)]).write(tmp_path, "new")
    result = ftr(tmp_path, *BOTH, "--fail-over", "calls:10%", "-F", "audit")
    assert result.status == 1 and "the calls of audit went up from nothing" in result.err
