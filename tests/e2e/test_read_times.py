"""Percentiles, histograms, the tracer's own cost, and time off the CPU."""
import random
import re
import shutil

import pytest

from harness import ftr, output
from traces import (PAIRED, PYTHON, SCHEDULE, Trace, column, document, functions, has, in_a_row,
                    pick, play, refusal)


@pytest.mark.parametrize("scale", [10, 1e4, 1e10])
def test_percentiles_and_histogram_follow_the_calls(tmp_path, scale):
    chance = random.Random(1)
    times = [int(scale * chance.lognormvariate(0, 1.5)) for _ in range(1000)]
    in_a_row(Trace(), [("f", time) for time in times]).write(tmp_path)
    row = functions(tmp_path)["f"]
    for percent in (50, 90, 99):
        assert row[f"p{percent}_ns"] == pytest.approx(sorted(times)[10 * percent - 1], rel=0.03)
    bars = document(tmp_path, "report", "--histogram", "f")["buckets"]
    assert len(bars) <= 24 and sum(bar["calls"] for bar in bars) == 1000
    for bar in bars:
        assert bar["calls"] == sum(bar["from_ns"] <= time < bar["to_ns"] for time in times)


def test_percentiles_as_sort_keys(tmp_path):
    in_a_row(Trace(), [("even", 500)] * 100 + [("tail", 10)] * 80 + [("tail", 900)] * 20
             + [("spike", 20)] * 98 + [("spike", 5000)] * 2).write(tmp_path)
    for key, order in [("p50", "even spike tail"), ("p90", "tail even spike"),
                       ("p99", "spike tail even")]:
        assert column(tmp_path, "name", "report", "-s", key) == order.split()
    assert "did you mean 'spike'" in refusal(tmp_path, "report", "--histogram", "spiek")


def hooked(folder, inside=20, outside=40, name="ftr.data", threads=1):
    """With the usual costs, tiny works for 10 ns a call. A step as long as big's pays half."""
    trace = Trace()
    trace.hook_cost(inside, outside)
    for tid in range(100, 100 + threads):
        thread = trace.thread(tid).enter(0, "main")
        for start in range(100, 10_100, 100):
            thread.call("tiny", start, start + 30)
        thread.call("big", 10_100, 15_120).leave(15_220)
    trace.write(folder, name)


def test_a_few_microseconds_are_subtracted_without_a_note(tmp_path):
    hooked(tmp_path)
    assert ftr(tmp_path, "report").err == ""


def test_a_large_tracer_share_is_told(tmp_path):
    hooked(tmp_path, threads=20)
    shutil.copy(tmp_path / "ftr.data", tmp_path / "old.data")
    result = ftr(tmp_path, "report", "--no-compensate")
    assert [line.strip(" *").split()[-1] for line in result.out.splitlines()
            if "*" in line] == ["main", "tiny"]
    for command in (["report"], ["graph"], ["diff", "old.data", "ftr.data"],
                    ["report", "--histogram", "tiny"], ["explain", "main"]):
        assert re.search("about 40% of .* time is the tracer's",
                         ftr(tmp_path, *command, "--no-compensate").err)
        assert re.search("about 40% of .* time is the tracer's", ftr(tmp_path, *command).err)
        assert ftr(tmp_path, *command, "-q").err == ""
        assert ftr(tmp_path, *command, "--compensate").err == ""
    hooked(tmp_path, 1, 1)
    result = ftr(tmp_path, "report")
    assert result.err == "" and "*" not in result.out


@pytest.mark.parametrize("costs, tiny, big, main", [((20, 40), 1000, 5010, 3170),
                                                    ((10_000, 10_000), 0, 0, 0)])
def test_every_command_compensates_alike(tmp_path, costs, tiny, big, main):
    hooked(tmp_path, *costs)
    views = [functions(tmp_path, "--compensate").values(),
             document(tmp_path, "graph", "--all", "--compensate")["nodes"],
             [row["new"] for row in document(tmp_path, "diff", "--compensate", "ftr.data",
                                             "ftr.data")["functions"]],
             document(tmp_path, "explain", "main", "--compensate")["nodes"]]
    for rows in views:
        assert {row["name"]: pick(row, "self_ns", "total_ns") for row in rows} == {
            "tiny": (tiny, tiny), "big": (big, big), "main": (main, main + tiny + big)}


def test_graph_marks_what_is_mostly_the_tracer(tmp_path):
    hooked(tmp_path)
    assert [line.split()[-1] for line in output(tmp_path, "graph", "--no-compensate").splitlines()
            if "*" in line] == ["main", "tiny"]
    assert "*" not in output(tmp_path, "graph")


def test_sums_are_compensated_by_default_and_single_calls_are_not(tmp_path):
    hooked(tmp_path)
    for *command, is_sum in (
            ("report", True), ("graph", True), ("report", "--task", True),
            *(("export", f"--format={name}", True)
              for name in ("folded", "callgrind", "dot", "svg")),
            ("export", "--format=csv", False), ("explain", "main", "--format=csv", False)):
        usual, compensated, measured = (output(tmp_path, *command, *options) for options in (
            [], ["--compensate"], ["--no-compensate"]))
        assert compensated != measured and usual == (compensated if is_sum else measured), command


def test_the_tracer_column_reads_times_as_measured(tmp_path):
    hooked(tmp_path)
    for keys in ("-f", "+tracer"), ("-s", "tracer"):
        usual, compensated, measured = (output(tmp_path, "report", *keys, *options) for options in (
            [], ["--compensate"], ["--no-compensate"]))
        assert usual == measured != compensated


def test_a_trace_without_the_hooks_cost_reads_as_measured(tmp_path):
    in_a_row(Trace(), [("f", 50)]).write(tmp_path)
    assert functions(tmp_path)["f"]["self_ns"] == 50


def idle_pool(folder):
    trace = Trace(has_switches=True)
    trace.hook_cost(20, 0)
    asleep, _ = trace.off_cpu()
    play(trace.thread(), 0, "main", 10, ("hot", 610), *[("tiny", 20)] * 30)
    for tid in range(101, 109):
        play(trace.thread(tid), 0, "idle", 0, (asleep, 100_000))
    trace.write(folder)


def test_percentages_are_of_the_time_on_the_cpu(tmp_path):
    idle_pool(tmp_path)
    rows = functions(tmp_path, "--no-compensate")
    assert (rows["hot"]["self_percent"], rows[SCHEDULE]["self_percent"]) == (50, 0)
    assert functions(tmp_path)["hot"]["self_percent"] > 95
    assert "about 52% of this CPU time" in ftr(tmp_path, "report", "--no-compensate").err
    nodes = {node["name"]: node for node in document(tmp_path, "graph", "--no-compensate")["nodes"]}
    assert (nodes["hot"]["percent"], nodes["idle"]["percent"]) == (50, 0)


def test_on_cpu_leaves_the_time_off_the_cpu_out(tmp_path):
    idle_pool(tmp_path)
    usual, rows = functions(tmp_path), functions(tmp_path, "--on-cpu")
    assert SCHEDULE not in rows
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        name: usual[name]["on_cpu_ns"] for name in rows}
    assert functions(tmp_path, "--on-cpu", "-r", "100ns~5us")["hot"]["total_ns"] > 0
    assert "idle" not in functions(tmp_path, "--on-cpu", "-r", "100ns~5us")
    for command in ["graph"], ["export", "--format=folded"]:
        assert SCHEDULE not in output(tmp_path, *command, "--on-cpu")
    assert "real times" in refusal(tmp_path, "export", "--format=chrome", "--on-cpu")
    in_a_row(Trace(), [("f", 1)]).write(tmp_path)
    assert "without context switches" in refusal(tmp_path, "report", "--on-cpu")


def test_a_longer_step_hides_up_to_half_of_a_hook(tmp_path):
    trace = Trace()
    trace.hook_cost(20, 0)
    in_a_row(trace, [("short", 40), ("between", 50), ("long", 500)]).write(tmp_path)
    assert {name: row["self_ns"] for name, row in functions(tmp_path, "--compensate").items()} == {
        "short": 20, "between": 35, "long": 490}


def test_each_kind_of_hook_has_its_cost(tmp_path):
    trace = Trace()
    trace.hook_cost(10, 0)
    trace.hook_cost(30, 0, PAIRED)
    trace.function("paired", kind=PAIRED)
    in_a_row(trace, [("pg", 20), ("paired", 50)]).write(tmp_path)
    rows = functions(tmp_path, "--compensate")
    assert (rows["pg"]["self_ns"], rows["paired"]["self_ns"]) == (10, 20)
    in_a_row(Trace(), [("f", 1)]).write(tmp_path)
    assert "what its hooks cost" in refusal(tmp_path, "report", "--compensate")


def test_a_long_step_pays_all_of_an_interpreters_cost(tmp_path):
    trace = Trace()
    for name, kind in ("native", PAIRED), ("python", PYTHON):
        trace.hook_cost(40, 0, kind)
        trace.function(name, kind=kind)
    in_a_row(trace, [("native", 200), ("python", 200), ("python", 9000)]).write(tmp_path)
    rows = functions(tmp_path, "--compensate")
    assert (rows["native"]["self_ns"], rows["python"]["self_ns"]) == (180, 9120)


def test_time_off_the_cpu(tmp_path):
    trace = Trace(has_switches=True)
    asleep, preempted = trace.off_cpu()
    play(trace.thread(), 0, "main", 1, (preempted, 20),
         ("wait", 300, (asleep, 4000), ("wait", 0, (preempted, 50_000))))
    trace.write(tmp_path)
    rows = functions(tmp_path)
    has(rows["main"], self_ns=1, on_cpu_ns=301, preempted_ns=50_020, sleep_ns=4000)
    has(rows["wait"], self_ns=300, on_cpu_ns=300, preempted_ns=50_000, sleep_ns=4000)
    has(rows[SCHEDULE], calls=3, total_ns=54_020)
    assert {name: row["self_ns"] for name, row in functions(tmp_path, "--no-sched").items()} == {
        "main": 21, "wait": 54_300}
    for command in (["replay"], ["graph"], ["explain", "main"]):
        assert SCHEDULE in output(tmp_path, *command)
        assert SCHEDULE not in output(tmp_path, *command, "--no-sched")
    in_a_row(Trace(), [("f", 1)]).write(tmp_path)
    assert "sleep_ns" not in functions(tmp_path)["f"]


def test_a_pause_is_charged_to_no_call_and_not_shown(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "f").event("pause", 900, 800).leave(1000)
    trace.write(tmp_path)
    assert functions(tmp_path)["f"]["total_ns"] == 200
    assert output(tmp_path, "replay", "-f", "duration").splitlines()[1:] == ["   0.200 us | f();"]
