"""Checks what `job` has recorded in the guest, against the kernel's own counters."""
import collections
import functools
import re

import pytest

import harness
from kernel import by_name, callees, events, nested_counts, system
from recording import lines_with

RESULTS = harness.ROOT / "build" / "guest" / "results"
CATEGORIES = "syscall fault wakeup irq softirq tasklet timer workqueue block net".split()


def text(name):
    return (RESULTS / name).read_text()


def result(name):
    return harness.Result(int(text(f"{name}.status")), text(f"{name}.out"), text(f"{name}.err"))


def trace(name):
    """Of a recording that went well."""
    assert result(name).status == 0 and "none lost" in result(name).err, result(name).err
    return f"{name}.data"


def table(name, by, *arguments):
    return system(RESULTS, f"--by={by}", trace(name), *arguments)


def replay(name, *arguments):
    return harness.output(RESULTS, "replay", trace(name), *arguments)


@functools.cache
def all_events():
    return events(RESULTS, trace("all"))


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


@functools.cache
def windows():
    """The counters were read twice, by `cat`. One range leaves both readings out, one has both."""
    starts = [row for row in all_events()
              if row["kind"] == "task-exec" and row["fields"] == "name=cat"]
    ends = [row for row in all_events()
            if row["kind"] == "task-exit" and row["tid"] in [start["tid"] for start in starts]]
    assert len(starts) == len(ends) == 2
    return [(int(first["time_ns"]), int(last["time_ns"]))
            for first, last in [(ends[0], starts[1]), (starts[0], ends[1])]]


@functools.cache
def bounds(by):
    return [table("all", by, "-r", f"{seconds(start)}~{seconds(end)}") for start, end in windows()]


def increase(label, cpu):
    """Of the line in /proc that has this label."""
    def read(name):
        [line] = [line for line in text(name).splitlines() if re.search(label, line)]
        return int(line.split()[1 + cpu])
    return read("all.after") - read("all.before")


def handler_counts(kind, cpu, name=None):
    return [sum(row["count"] for row in window["handlers"]
                if (row["kind"], row["cpu"]) == (kind, cpu) and name in (None, row["name"]))
            for window in bounds("irq")]


def test_the_list_of_events():
    listed = result("list").out
    assert "not available" not in listed and "  sched:sched_switch\n" in listed
    assert all(f"\n  {category} " in listed for category in CATEGORIES)
    assert "tracefs" not in text("mounts")


@pytest.mark.parametrize("label, name, least", [
    ("^ *LOC:", "local_timer", 100), ("^ *RES:", "reschedule", 0),
    ("virtio0-req.0$", "virtio0-req.0", 0), ("virtio0-req.1$", "virtio0-req.1", 0)])
def test_interrupts(label, name, least):
    for cpu in 0, 1:
        low, high = handler_counts("irq", cpu, name)
        assert low <= increase(label, cpu) <= high
    assert increase(label, 0) + increase(label, 1) >= least
    assert sum(increase(f"virtio0-req.{queue}$", cpu) for queue in (0, 1) for cpu in (0, 1)) >= 18


@pytest.mark.parametrize("name", ["TIMER", "NET_RX", "TASKLET", "SCHED", "RCU"])
def test_soft_interrupts(name):
    for cpu in 0, 1:
        low, high = handler_counts("softirq", cpu, name)
        assert low <= increase(f"^ *{name}:", cpu) <= high
    assert increase(f"^ *{name}:", 0) + increase(f"^ *{name}:", 1) > 0


@pytest.mark.parametrize("kind, tracepoint", [
    ("work", "workqueue_execute_start"), ("timer", "timer_expire_entry"),
    ("hrtimer", "hrtimer_expire_entry"), ("tasklet", "tasklet_entry")])
def test_handlers_against_ftrace(kind, tracepoint):
    """From the middle of one reading to the middle of the other."""
    start, end = (sum(edge) / 2e9 for edge in zip(*windows()))
    seen = collections.Counter(
        function for time, function in re.findall(
            rf" ([\d.]+): {tracepoint}: .*?function[= ](\w+)", text("all.ftrace"))
        if start <= float(time) <= end)
    assert seen
    for function, count in seen.items():
        low, high = map(sum, zip(*(handler_counts(kind, cpu, function) for cpu in (0, 1))))
        assert low <= count <= high, function


def test_handlers_have_durations_and_latencies():
    rows = table("all", "irq")["handlers"]
    timed = [row for row in rows if row["count"] > 2]
    assert timed and all(0 < row["min_ns"] <= row["avg_ns"] <= row["max_ns"] for row in timed)
    assert {row["kind"] for row in rows if row["latency_max_ns"]} == {
        "softirq", "tasklet", "timer", "hrtimer", "work"}


def test_one_bottom_half_alone():
    assert {(row["kind"], row["name"]) for row in table("timers", "irq")["handlers"]
            if row["kind"] not in ("timer", "hrtimer")} == {("softirq", "TIMER")}
    assert not {"user_ns", "irq_ns", "softirq_ns"} & set(table("timers", "cpu")["all"])


def test_cpus():
    cpus = table("all", "cpu")
    parts = "user_ns system_ns irq_ns softirq_ns idle_ns".split()
    assert [row["cpu"] for row in cpus["cpus"]] == [0, 1]
    for row in cpus["cpus"]:
        assert sum(row[part] for part in parts) == cpus["elapsed_ns"] and not row["unknown_ns"]
    assert all(cpus["all"][part] == sum(row[part] for row in cpus["cpus"]) > 0 for part in parts)
    assert cpus["all"]["irq_ns"] + cpus["all"]["softirq_ns"] == pytest.approx(
        sum(row["total_ns"] for row in table("all", "irq")["handlers"] if row["kind"] != "work"),
        rel=0.05)


def test_a_range_that_starts_and_ends_inside_switches():
    runs = [int(row["time_ns"]) for row in all_events() if row["kind"] == "run"]
    assert len(runs) > 100
    for start, end in zip(runs[::40], runs[3::40]):
        cpus = table("all", "cpu", "-r", f"{seconds(start - 1)}~{seconds(end - 1)}")
        assert [row["busy_ns"] + row["idle_ns"] for row in cpus["cpus"]] == [end - start] * 2


def test_switches():
    low, high = (sum(row["kind"] == "run" and start <= int(row["time_ns"]) <= end
                     for row in all_events()) for start, end in windows())
    assert 100 < low <= increase("^ctxt", 0) <= high


def test_threads():
    threads = table("all", "thread")["threads"]
    app = by_name(threads)["app"]
    assert app["migrations"] >= 20 and app["wakeups"] > 0 and app["fault_ns"] > 0
    assert 0 < app["wake_avg_ns"] <= app["wake_max_ns"]
    workers = [row for row in threads if row["name"].startswith("kworker")]
    assert workers and not any(row["user_ns"] for row in workers)
    own = {row["name"] for row in table("own", "thread")["threads"]}
    assert {"app"} <= own <= {"sh", "app", "=answerer"}


def test_system_calls():
    calls = by_name(table("all", "syscall", "--thread=app")["syscalls"])
    assert calls["fchdir"]["error_codes"] == {"EBADF": 3}
    assert (calls["pwrite64"]["calls"], calls["sched_setaffinity"]["calls"]) == (12, 21)
    assert {"ftr", "cat", "app"} <= {
        row["thread"] for row in table("all", "syscall", "--per=thread")["syscalls"]}
    assert nested_counts(RESULTS, trace("all"))["touch", "linux:page-fault"] == 300


@pytest.mark.parametrize("name", ["all", "own", "sifted"])
def test_block_requests(name):
    [disk] = table(name, "block")["devices"]
    counts = [disk[key] for key in ("reads", "read_bytes", "writes", "written_bytes")]
    assert (disk["name"], counts) == ("vda", [6, 6 * 4096, 12, 12 * 8192])
    assert 0 < disk["latency_max_ns"] <= disk["busy_ns"]
    before, after = (text(f"{name}.disk.{when}").split() for when in ("before", "after"))
    kernels = [(int(after[i]) - int(before[i])) * unit
               for i, unit in [(0, 1), (2, 512), (4, 1), (6, 512)]]
    assert kernels[0] > counts[0] if name == "sifted" else kernels == counts


def test_samples():
    samples = table("all", "sample")
    assert all(samples[place] > 0 for place in ("user", "kernel", "idle"))
    assert ["main", "spins", "unseen_loop"] in [row["frames"] for row in samples["stacks"]]
    assert [row for row in samples["stacks"] if "do_idle" in row["frames"]]
    taken = sum(row["count"] for row in table("all", "irq")["handlers"]
                if row["name"] == "perf_swevent_hrtimer")
    per_cpu = table("all", "sample", "--per=cpu")["cpus"]
    assert sum(row["samples"] for row in per_cpu) == samples["samples"] <= taken + 2


@pytest.mark.parametrize("name", ["all", "own"])
def test_marks(name):
    lines = replay(name)
    assert lines_with(lines, "/* linux:woken by==answerer tid=")
    assert lines_with(lines, "/* linux:woken by=" + ("hrtimer:hrtimer_wakeup" if name == "all"
                                                     else "interrupt"))
    for tracepoint in "net_dev_queue", "net_dev_xmit":
        assert len(re.findall(rf"/\* net:{tracepoint} .* len=142 .*name=lo ", lines)) == 7
    assert re.search("linux:block-(queue|issue) device=vda operation=write sector=16 bytes=8192",
                     lines)


def test_kernel_functions():
    counts = nested_counts(RESULTS, trace("shallow"))
    assert callees(counts, "asks") == {"getppid": 100, "gettid": 1, "rt_sigprocmask": 1}
    assert counts["getppid", "__x64_sys_getppid"] == 100
    assert counts["gettid", "__x64_sys_gettid"] == 1, "and none of the runtime's"
    # Half of them are in a child, after its exec.
    assert counts["fails", "openat"] == 14
    assert counts["openat", "__x64_sys_openat"] == 14 + counts["maps_disk", "openat"]
    assert counts["touch", "linux:page-fault"] == 300
    assert counts["linux:page-fault", "handle_mm_fault"] >= 300
    assert counts["__x64_sys_nanosleep", "linux:schedule (asleep)"] >= 1
    assert not callees(counts, "__x64_sys_openat")


def test_kernel_functions_in_a_ring():
    assert nested_counts(RESULTS, trace("ring"))["getppid", "__x64_sys_getppid"] == 100


def test_a_major_fault():
    assert len(lines_with(replay("shallow", "-F", "maps_disk"), "= major;")) == 1


def test_deeper_kernel_functions():
    counts = nested_counts(RESULTS, trace("deep"))
    chain = ["fails", "openat", "__x64_sys_openat", "do_sys_openat2", "do_filp_open", "path_openat"]
    assert [counts[pair] for pair in zip(chain, chain[1:])] == [7] * 5
    assert counts["handle_mm_fault", "__handle_mm_fault"] >= 300
    assert counts["hrtimer_nanosleep", "do_nanosleep"] == 5
    assert not [callee for _, callee in counts if "perf_" in callee]
    # An interrupt just as a function returns can hide its end, which is rare.
    assert len(lines_with(replay("deep"), "unfinished")) < 5


def test_reading_kernel_functions():
    only = replay("shallow", "--kernel-only")
    assert "__x64_sys_getppid" in only and "asks" not in only
    after_main = "__x64_sys_exit_group"
    assert after_main in replay("deep", "--kernel-full") and after_main not in replay("deep")


def test_lost_kernel_functions():
    assert result("flooded").status == 0
    seen = sum(row["symbol"].endswith("getpgrp") for row in events(RESULTS, "flooded.data"))
    # Each call is four events: two of perf's, and two of ftrace's.
    assert 0 < seen < 80000 <= seen + harness.report(RESULTS, "flooded.data")["lost"] < 81000


@pytest.mark.parametrize("end", ["shallow", "deep", "missing", "TERM", "KILL"])
def test_ftrace_is_put_back(end):
    assert "function_graph" in text("settings.during")
    assert text(f"settings.{end}") == text("settings.before")


@pytest.mark.parametrize("name, complaint", [
    ("busy", "in use (its current_tracer is 'function')"), ("second", "in use by another ftr"),
    ("stopped", "its buffer holds a trace"), ("refused-sample", "perf_event_paranoid must be 2"),
    ("user-wide", "perf_event_paranoid at 0 or less"), ("user-tracefs", "read access to tracefs"),
    ("user-tracepoint", "syscall: Permission denied: it needs root, CAP_PERFMON"),
    ("perfmon-refused", "perf_event_paranoid at 0 or less, or at 2 with CAP_PERFMON"),
    ("user-functions", "root"), ("container", "pid namespace")])
def test_what_cannot_be_had_is_an_error(name, complaint):
    assert result(name).status == 125 and complaint in result(name).err
    assert not (RESULTS / f"{name}.data").exists()


def test_another_tracer_is_left_alone():
    assert text("settings.busy.after") == text("settings.busy.before")
    assert "worth keeping" in text("stopped.ftrace")


def test_without_privileges():
    assert len(lines_with(result("refused").err, "recording functions only")) == 1
    assert harness.call_counts(harness.report(RESULTS, trace("refused")))["touch"] == 1
    assert "only in user code" in result("user").err
    assert nested_counts(RESULTS, trace("user"))["touch", "linux:page-fault"] == 300
    samples = table("user", "sample")
    assert samples["user"] == samples["samples"] > 0 and "kernel" not in samples


def test_cap_perfmon_passes_level_2():
    assert len(table("perfmon", "cpu")["cpus"]) == 2


def test_only_present_cpus_have_events():
    """Each has a ring and a timer, which every new thread inherits."""
    assert len(lines_with(result("present").out, "[perf_event]")) == 2 * 2
    assert "a CPU was added" in result("added").err
    assert not harness.report(RESULTS, "added.data")["complete"]


def test_attached():
    calls = nested_counts(RESULTS, trace("attached"))
    assert callees(calls, "handle") == {"getppid": 20, "parse": 20}
    assert callees(calls, "getppid") == {"__x64_sys_getppid": 20}
    assert [row["name"] for row in table("attached", "thread")["threads"]] == ["obedient"] * 2


def test_attached_with_the_whole_machine():
    calls = nested_counts(RESULTS, trace("attached-wide"))
    assert callees(calls, "handle") == {"getppid": 20, "parse": 20}
