"""The perfetto and chrome exports, in Perfetto's trace processor."""
import collections

import pytest
from export_subjects import SCRIPT_TAG, START, deep, expected, export, varied
from harness import ftr
from kernel import system
from kernel_traces import make
from perfetto_sql import query

SLICES = """select id, parent_id, name, dur, extract_arg(arg_set_id, '{0}.ftr:origin') from slice
            where name not in ('checkpoint', 'ftr:gap') order by depth"""
PREFIX = {"perfetto": "debug", "chrome": "args"}

both = pytest.mark.parametrize("form", PREFIX)


def profile(slices):
    """Calls, total and self time by name, from the nesting that Perfetto has found."""
    sums = collections.defaultdict(lambda: [0, 0, 0])
    paths = {None: ()}
    for number, parent, name, duration, origin in slices:
        callers = paths[parent]
        paths[number] = (*callers, name)
        if callers:
            sums[callers[-1]][2] -= duration
        if name == "ftr:stall":
            for caller in set(callers):
                sums[caller][1] -= duration
            continue
        sums[name][0] += origin is None
        sums[name][1] += 0 if name in callers else duration
        sums[name][2] += duration
    return {name: tuple(row) for name, row in sums.items()}


@both
def test_slices_add_up_to_the_report(subject, form):
    slices, = query(export(subject.folder, form, *subject.options), SLICES.format(PREFIX[form]))
    assert profile(slices) == subject.measured


@both
def test_threads_values_instants_and_counters(tmp_path, form):
    varied().write(tmp_path)
    threads, values, kinds, instants, counters, starts = query(
        export(tmp_path, form),
        """select distinct pid, process.name, tid, thread.name from thread_track
           join thread using (utid) join process using (upid) order by tid""",
        """select name, key, coalesce(string_value, int_value)
           from slice join args using (arg_set_id) where key glob '*.*'
           and name in ('read', 'sys_read', 'throws', 'checkpoint', 'ftr:gap')""",
        "select name, category from slice where category is not null order by ts",
        "select name, dur from slice where name in ('checkpoint', 'ftr:gap') order by ts",
        "select name, value from counter join counter_track t on t.id = track_id order by ts",
        "select ts from slice where name = 'serve'")

    assert threads == [[100, "app", 100, "app"], [100, "app", 101, "worker"],
                       [200, "child", 200, "child"]]
    assert {(name, key.split(".")[1]): value for name, key, value in values} == {
        ("read", "fd"): 3, ("read", "path"): SCRIPT_TAG, ("read", "result"): -1,
        ("sys_read", "result"): "-EAGAIN", ("throws", "ftr:end"): "unwound",
        ("checkpoint", "step"): 4, ("ftr:gap", "lost"): 12}
    assert kinds == [["read", "library"], ["sys_read", "syscall"], ["linux:schedule", "asleep"],
                     ["ftr:stall", "tracer"], ["linux:schedule", "preempted"],
                     ["linux:fault", "fault"]]
    assert instants == [["checkpoint", 0], ["ftr:gap", 0]]
    assert [(name.split()[0], value) for name, value in counters] == [
        ("page-faults", 5), ("page-faults", 7)]
    assert starts == [[START + 500]]


@both
def test_calls_that_are_too_deep_do_not_upset_the_others(tmp_path, form):
    deep(300).write(tmp_path)
    assert "left out 50 calls" in ftr(tmp_path, "export", f"--format={form}", "-o", "out").err
    slices, = query(tmp_path / "out", SLICES.format(PREFIX[form]))
    assert len(slices) == 250
    assert {name: total for name, (_, total, _) in profile(slices).items()} == {
        name: total for name, (_, total, _) in expected(tmp_path).items()}


@both
def test_the_kernels_work_in_threads_without_calls(tmp_path, form):
    make(tmp_path)
    calls, others = query(
        export(tmp_path, form),
        f"""select name, count(*),
                   sum(extract_arg(arg_set_id, '{PREFIX[form]}.result') is '-ENOENT')
            from slice where category = 'syscall' and name != 'rt_sigprocmask'
            group by name order by name""",
        "select name, ts, dur, depth from slice where category glob '*irq' order by ts")
    assert calls == sorted([row["name"], row["calls"], row["errors"]]
                           for row in system(tmp_path, "--by=syscall")["syscalls"]
                           if row["name"] in ("openat", "read"))
    assert others == [
        ["work:flush", 310, 50, 0], ["irq:local_timer", 320, 10, 1], ["hrtimer:tick", 321, 4, 2],
        ["irq:disk", 500, 10, 0], ["softirq:TASKLET", 512, 28, 0], ["tasklet:finish", 515, 20, 1]]


def test_scheduling(tmp_path):
    make(tmp_path)
    running, states = query(
        export(tmp_path, "perfetto"),
        "select tid, cpu, ts, dur from sched join thread using (utid) where tid order by ts",
        "select state, dur from thread_state join thread using (utid) where tid = 10 and dur > 0")
    assert running == [[10, 0, 100, 120], [7, 1, 300, 100], [10, 0, 600, 400]]
    thread, = system(tmp_path, "--by=thread", "--tid=10")["threads"]
    assert states[1:3] == [["S", thread["sleep_ns"]], ["R", thread["waiting_ns"]]]
