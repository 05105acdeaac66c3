"""The columns for the kernel's time and for counters, muted functions, and hosts."""
import os
import pty

import pytest

from harness import ftr, output
from traces import (COUNTERS, FAULT, HIDDEN_COST, IRQ, KERNEL, SOFTIRQ, SYSCALL, Trace, column,
                    document, functions, has, pick, play, refusal, table)

PARTS = "total_ns", "on_cpu_ns", "preempted_ns", "sleep_ns", "syscall_ns", "fault_ns", "irq_ns", \
    "softirq_ns"


def kernel_trace(categories=("syscall", "fault", "irq", "softirq")):
    trace = Trace(has_switches=True)
    for category in categories:
        trace.fact("events", category)
    kernel = trace.module("[kernel]")
    for name, kind in [("read", SYSCALL), ("fault", FAULT), ("timer", IRQ), ("rcu", SOFTIRQ),
                       ("vfs_read", KERNEL), ("copy", KERNEL)]:
        trace.function(name, kernel, kind=kind)
    return trace


def busy_trace(**options):
    trace = kernel_trace(**options)
    asleep, preempted = trace.off_cpu()
    play(trace.thread(), 0, "main", 10,
         ("load", 20,
          ("read", 100,
           ("vfs_read", 200, (asleep, 5000), ("fault", 40, ("copy", 3), ("timer", 7))),
           ("rcu", 9, ("timer", 1))),
          ("load", 30, ("fault", 60))),
         ("spin", 9000, (preempted, 400), ("timer", 2)))
    return trace


MAIN = 14882, 9482, 400, 5000, 300, 103, 10, 9
LOAD = 5470, 470, 0, 5000, 300, 103, 8, 9


def test_nested_time_is_charged_once(tmp_path):
    busy_trace().write(tmp_path)
    rows = functions(tmp_path)
    assert pick(rows["main"], *PARTS) == MAIN
    assert pick(rows["load"], *PARTS) == LOAD
    assert pick(rows["read"], *PARTS) == (5360, 360, 0, 5000, 300, 43, 8, 9)
    assert pick(rows["vfs_read"], *PARTS) == (5250, 250, 0, 5000, 200, 43, 7, 0)
    assert pick(rows["spin"], *PARTS) == (9402, 9002, 400, 0, 0, 0, 2, 0)
    assert column(tmp_path, "name", "report", "-s", "fault,name")[:3] == ["fault", "load", "main"]
    assert document(tmp_path, "report", "--task")["threads"][0]["calls"] == 4
    assert document(tmp_path, "info")["calls"] == 4
    has(functions(tmp_path, "--no-sched")["main"], syscall_ns=5300)


def test_kernel_time_across_blocks_and_in_a_range(tmp_path):
    trace = kernel_trace()
    thread = trace.thread().enter(0, "main").enter(10, "f").enter(20, "read").flush()
    thread.call("timer", 30, 40).flush().leave(100).flush().leave(110)
    thread.call("read", 200, 205).leave(300)
    trace.write(tmp_path)
    assert [pick(functions(tmp_path)[name], "syscall_ns", "irq_ns") for name in ("main", "f")] == [
        (75, 10), (70, 10)]
    has(functions(tmp_path, "-r", "35ns~50ns")["main"], syscall_ns=10, irq_ns=5)


def test_graph_has_the_same_parts(tmp_path):
    busy_trace().write(tmp_path)
    nodes = document(tmp_path, "graph", "--all")["nodes"]
    assert pick(nodes[0], *PARTS) == MAIN
    assert pick(next(node for node in nodes if node["name"] == "load"), *PARTS) == LOAD
    assert pick(document(tmp_path, "graph", "--callers", "load")["nodes"][0], *PARTS) == LOAD
    assert column(tmp_path, "name", "graph")[:2] == ["main", "spin"]
    assert [pick(row, "name", "fault_ns") for row in table(
        tmp_path, "graph", "-s", "fault", "--fold", "50%")] == [
            ("main", "103"), ("load", "103"), ("load", "60"), ("fault", "60"), ("(1 more)", "43"),
            ("(1 more)", "0")]
    assert list(table(tmp_path, "graph", "-f", "sleep")[0]) == [
        "id", "parent", "depth", "sleep_ns", "name"]
    assert "did you mean 'sleep'" in refusal(tmp_path, "graph", "-s", "slep")


@pytest.mark.parametrize("command, rows", [("report", "functions"), ("graph", "nodes")])
def test_what_was_not_recorded_is_not_zero(tmp_path, command, rows):
    busy_trace(categories=["syscall"]).write(tmp_path)
    busy_trace(categories=[]).write(tmp_path, "plain.data")
    row = document(tmp_path, command)[rows][0]
    assert row["syscall_ns"] == 300 and not {"fault_ns", "irq_ns", "softirq_ns"} & set(row)
    assert output(tmp_path, command, "-f", "fault").splitlines()[1].split() == ["-", "main"]
    assert "record -E fault,irq'" in ftr(tmp_path, command, "-s", "irq", "-f", "syscall,fault").err
    assert set(column(tmp_path, "irq_ns", command, "-f", "irq")) == {""}
    assert "syscall_ns" not in document(tmp_path, command, "ftr.data", "plain.data")[rows][0]


def counted_trace(lost=False):
    trace = Trace()
    trace.fact("counter", "page-faults:u")
    trace.fact("counter", "task-clock", "ns")
    thread = trace.thread().numbers(0, COUNTERS, 99, 99).enter(0, "main")
    thread.numbers(10, COUNTERS, 1, 100).enter(10, "walk")
    thread.numbers(20, COUNTERS, 2, 200).enter(20, "walk").flush()
    thread.numbers(30, COUNTERS, 4, 400).leave(30).leave(35).enter(40, "other")
    thread.numbers(50, COUNTERS, 0, 800, *((0, 1) if lost else ())).leave(50)
    thread.numbers(60, COUNTERS, 16, 1600).leave(60)
    return trace


def test_counters(tmp_path):
    counted_trace().write(tmp_path)
    keys = "total_page_faults_u", "self_page_faults_u", "total_task_clock_ns", "self_task_clock_ns"
    assert {name: pick(row, *keys) for name, row in functions(tmp_path).items()} == {
        "main": (23, 17, 3100, 1700), "walk": (6, 6, 600, 600), "other": (0, 0, 800, 800)}
    assert pick(table(tmp_path, "report")[0], *keys) == ("23", "17", "3100", "1700")
    assert column(tmp_path, "name", "report", "-s", "self-task-clock") == ["main", "other", "walk"]
    assert list(table(tmp_path, "report", "-f", "page-faults:u")[0]) == [keys[0], "name"]
    assert "Self page-faults:u" in output(tmp_path, "report")
    has(functions(tmp_path, "ftr.data", "ftr.data")["walk"], total_page_faults_u=12)
    assert "did you mean 'self-task-clock'" in refusal(tmp_path, "report", "-s", "self-taskclock")
    assert "did you mean 'none'" in refusal(tmp_path, "report", "-f", "noen")


def test_counters_in_a_diff(tmp_path):
    counted_trace().write(tmp_path)
    trace = Trace()
    trace.fact("counter", "page-faults:u")
    trace.thread().enter(0, "main").numbers(5, COUNTERS, 30).leave(5)
    trace.write(tmp_path, "new")
    both = "diff", "ftr.data", "new"
    assert "Self page-faults:u change" in output(tmp_path, *both, "--all")
    has(table(tmp_path, *both, "-s", "self-page-faults:u")[0], name="main",
        self_page_faults_u_change="13")
    assert "self_page_faults_u_change" not in table(tmp_path, *both)[0]


@pytest.mark.parametrize("options, other", [([], []), (["-N", "walk"], []), (["-D", "1"], None)])
def test_a_failed_reading_is_no_number(tmp_path, options, other):
    counted_trace(lost=True).write(tmp_path)
    rows = functions(tmp_path, *options)
    clocks = {name: [key for key in row if "task_clock" in key] for name, row in rows.items()}
    assert clocks.get("other") == other
    assert clocks["main"] == (["self_task_clock_ns"] if "other" in rows else [])
    assert rows["main"]["total_page_faults_u"] == 23
    assert "some readings of task-clock failed" in ftr(tmp_path, "report", *options).err


def test_runs_with_other_counters(tmp_path):
    trace = counted_trace()
    trace.end()
    trace.run()
    trace.fact("counter", "task-clock", "ns")
    trace.thread().enter(0, "main").numbers(5, COUNTERS, 7).leave(5)
    trace.write(tmp_path)
    row = functions(tmp_path)["main"]
    assert row["total_task_clock_ns"] == 3107 and "total_page_faults_u" not in row
    assert "only some of the runs counted page-faults:u" in ftr(tmp_path, "report").err


def test_hidden_cost_is_the_tracers(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "main").enter(10, "f").numbers(90, HIDDEN_COST, 60)
    thread.leave(100).leave(110)
    trace.write(tmp_path)
    assert [functions(tmp_path)[name]["tracer_ns"] for name in ("main", "f")] == [0, 60]


@pytest.mark.parametrize("command, rows", [("report", "functions"), ("graph", "nodes")])
def test_muted(tmp_path, command, rows):
    trace = Trace()
    play(trace.thread(), 0, "main", 50, ("hot", 50))
    trace.mute("hot")
    trace.write(tmp_path)
    result = ftr(tmp_path, command)
    assert "hot (muted)" in result.out and "main (muted)" not in result.out
    assert "later time is in its callers" in result.err
    assert ftr(tmp_path, command, "-q").err == ""
    assert [pick(row, "label", "muted") for row in document(tmp_path, command)[rows]] == [
        ("main", False), ("hot", True)]
    assert [pick(row, "name", "muted") for row in table(tmp_path, command)] == [
        ("main", "false"), ("hot", "true")]


def test_counts_stay_with_the_calls_that_a_filter_leaves(tmp_path):
    counted_trace().write(tmp_path)
    for options in ["-N", "walk"], ["-D", "1"], ["-t", "30ns"]:
        has(functions(tmp_path, *options)["main"], total_page_faults_u=23, self_page_faults_u=23)
    has(functions(tmp_path, "-F", "walk")["walk"], total_page_faults_u=6)


def test_a_thread_that_is_filtered_out_has_no_row(tmp_path):
    trace = Trace()
    for tid in 100, 101:
        trace.thread(tid).call("main", 0, 10)
    trace.write(tmp_path)
    assert column(tmp_path, "tid", "report", "--task", "--tid", "101") == ["101"]


def test_hosts(tmp_path):
    for host in "ab":
        trace = Trace(host=host)
        trace.thread().call("main", 0, 10)
        trace.write(tmp_path, host)
    assert "host" not in table(tmp_path, "report", "--task", "a", "a")[0]
    assert column(tmp_path, "host", "report", "--task", "b", "a", "-s", "host") == ["a", "b"]
    assert column(tmp_path, "host", "report", "--task", "b", "a") == ["b", "a"]
    assert document(tmp_path, "report", "--task", "a")["threads"][0]["host"] == "a"


@pytest.mark.parametrize("depth", [128, 129])
def test_callers_say_where_they_stop(tmp_path, depth):
    trace = Trace()
    thread = trace.thread()
    for level in range(depth):
        thread.enter(level, f"f{level}")
    thread.leave(1000)
    trace.write(tmp_path)
    result = ftr(tmp_path, "graph", "--callers", f"f{depth - 1}")
    assert ("limit of 128 levels" in result.err) == (depth > 128)


def test_a_terminal_is_told_of_much_preemption(tmp_path):
    ours, terminal = pty.openpty()
    for waited_ns, is_told in ((50, False), (1000, True)):
        trace = Trace()
        play(trace.thread(), 0, "main", 1000, (trace.off_cpu()[1], waited_ns))
        trace.write(tmp_path)
        note = ftr(tmp_path, "report", "--no-pager", stdout=terminal).err
        assert ("for 50% of its time awake the program waited for a CPU" in note) == is_told
        assert ftr(tmp_path, "report").err == ""
    os.close(terminal)
    os.close(ours)


def test_a_terminal_is_told_how_to_see_past_sleep(tmp_path):
    ours, terminal = pty.openpty()
    trace = Trace(has_switches=True)
    play(trace.thread(), 0, "main", 1000, (trace.off_cpu()[0], 9000))
    trace.write(tmp_path)
    for words, is_told in (("report", True), ("graph", True), ("graph -s on-cpu", False),
                           ("report --task", False)):
        note = ftr(tmp_path, *words.split(), "--no-pager", stdout=terminal).err
        assert ("for 90% of this time threads were asleep" in note) == is_told
    os.close(terminal)
    os.close(ours)
