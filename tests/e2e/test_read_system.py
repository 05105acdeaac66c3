"""system and dump, on kernel events with exact times."""
import collections
import csv
import json
import re

import pytest

from export_subjects import page_data
from harness import ftr, output
from kernel import system
from kernel_traces import EVENTS, FACTS, make


@pytest.fixture
def trace(tmp_path):
    return make(tmp_path)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_cpus(trace):
    table = system(trace)
    keys = "user_ns system_ns irq_ns softirq_ns idle_ns unknown_ns busy_percent".split()
    assert pick(table["cpus"], "cpu", *keys) == [
        (0, 420, 200, 10, 28, 342, 0, 65.8), (1, 0, 90, 10, 0, 900, 0, 10.0)]
    assert pick([table["all"]], *keys) == [(420, 290, 20, 28, 1242, 0, 37.9)]
    assert table["elapsed_ns"] == 1000


def test_threads(trace):
    assert system(trace, "--by=thread", "--tid=10")["threads"] == [{
        "on_cpu_ns": 620, "user_ns": 420, "system_ns": 170, "fault_ns": 30, "irq_ns": 0,
        "softirq_ns": 0, "preempted_ns": 0, "waiting_ns": 70, "sleep_ns": 310, "unknown_ns": 0,
        "switches": 1, "preemptions": 0, "migrations": 0, "wakeups": 1, "wake_avg_ns": 70,
        "wake_max_ns": 70, "pid": 10, "tid": 10, "name": "=app\x1b"}]


def test_system_calls(trace):
    rows = system(trace, "--by=syscall")["syscalls"]
    assert pick(rows, "name", "calls", "errors", "total_ns", "avg_ns", "max_ns", "running_ns",
                "sleep_ns", "error_codes") == [
        ("read", 1, 0, 500, 500, 500, 120, 380, {}),
        ("openat", 2, 1, 40, 20, 30, 40, 0, {"ENOENT": 1})]
    assert pick(system(trace, "--by=syscall", "--per=thread", "-n1")["syscalls"], "tid") == [(10,)]


def test_handlers(trace):
    rows = system(trace, "--by=irq")["handlers"]
    assert pick(rows, "kind", "name", "irq", "cpu", "count", "total_ns", "cpu_percent",
                "latency_max_ns") == [
        ("work", "flush", None, 1, 1, 40, 4.0, 95), ("tasklet", "finish", None, 0, 1, 20, 2.0, 13),
        ("irq", "disk", 24, 0, 1, 10, 1.0, None), ("softirq", "TASKLET", None, 0, 1, 8, 0.8, 10),
        ("irq", "local_timer", None, 1, 1, 6, 0.6, None),
        ("hrtimer", "tick", None, 1, 1, 4, 0.4, 3)]


def test_devices(trace):
    assert system(trace, "--by=block")["devices"] == [{
        "name": "vda", "reads": 2, "read_bytes": 4608, "writes": 1, "written_bytes": 1024,
        "others": 1, "errors": 1, "busy_ns": 325, "busy_percent": 32.5, "latency_avg_ns": 210,
        "latency_max_ns": 310}]


def test_samples(trace):
    table = system(trace, "--by=sample")
    assert pick([table], "samples", "user", "kernel", "idle") == [(5, 3, 1, 1)]
    assert pick(table["functions"][:1], "name", "samples", "samples_percent") == [("big", 2, 40.0)]
    assert table["stacks"][0]["frames"] == ["main", "big"]
    dense = system(trace, "--by=sample", "--weight=size")["functions"][0]
    assert (dense["name"], dense["per_kib"]) == ("small", 16)
    assert pick(system(trace, "--by=sample", "--per=cpu")["cpus"], "cpu", "samples") == [
        (0, 4), (1, 1)]
    assert pick(system(trace, "--by=sample", "--per=thread")["threads"], "tid", "samples") == [
        (10, 4), (0, 1)]


def test_a_column_needs_its_events(tmp_path):
    make(tmp_path, ["timer"])
    assert set(system(tmp_path)["threads"][0]) == {
        "on_cpu_ns", "preempted_ns", "sleep_ns", "unknown_ns", "switches", "preemptions",
        "migrations", "pid", "tid", "name"}
    assert not {"latency_avg_ns", "cpu_percent"} & set(system(tmp_path, "--by=irq")["handlers"][0])
    for table, option in [("cpu", "--system-wide"), ("syscall", "-E syscall"),
                          ("block", "-E block"), ("sample", "--sample")]:
        result = ftr(tmp_path, "system", f"--by={table}")
        assert (result.status, result.out) == (2, "") and option in result.err


def test_range(trace):
    table = system(trace, "-r", "650ns~850ns")
    assert pick(table["cpus"], "user_ns", "system_ns", "idle_ns") == [(120, 80, 0), (0, 0, 200)]
    assert (table["elapsed_ns"], table["all"]["busy_percent"]) == (200, 50)


def test_a_range_without_events_has_what_went_on(trace):
    def rows(by, key, *columns):
        return pick(system(trace, f"--by={by}", "-r", "340ns~350ns")[key], *columns)
    assert rows("cpu", "cpus", "system_ns", "idle_ns", "unknown_ns") == [(0, 10, 0), (10, 0, 0)]
    assert rows("thread", "threads", "tid", "on_cpu_ns", "sleep_ns", "switches") == [
        (7, 10, 0, 0), (10, 0, 10, 0)]
    assert rows("syscall", "syscalls", "name", "calls", "total_ns", "sleep_ns", "max_ns") == [
        ("read", 0, 10, 10, None)]
    assert rows("irq", "handlers", "name", "count", "cpu_percent") == [("flush", 0, 100)]
    assert rows("block", "devices", "reads", "busy_percent") == [(0, 100)]


def test_what_starts_in_a_range_is_timed_whole(trace):
    def rows(by, key, *columns):
        return pick(system(trace, f"--by={by}", "-r", "190ns~312ns")[key], *columns)
    assert rows("syscall", "syscalls", "calls", "total_ns", "max_ns") == [(1, 112, 500)]
    assert rows("irq", "handlers", "count", "total_ns", "max_ns") == [(1, 2, 40)]
    assert rows("block", "devices", "reads", "busy_ns", "latency_max_ns") == [(2, 102, 310)]


def test_a_range_has_only_the_threads_that_were_there(trace):
    assert pick(system(trace, "--by=thread", "-r", "~250ns")["threads"], "tid") == [(10,)]
    assert "has nothing of a thread '7'" in ftr(trace, "system", "--tid=7", "-r", "~250ns").err


@pytest.mark.parametrize("loss", ["", "450 1 0 lost id=560 value=3"])
@pytest.mark.parametrize("by, key, names", [
    ("cpu", "cpus", ["cpu"]), ("thread", "threads", ["tid"]), ("syscall", "syscalls", ["name"]),
    ("irq", "handlers", ["name", "cpu"]), ("block", "devices", ["name"])])
def test_ranges_add_up_to_the_whole(tmp_path, by, key, names, loss):
    make(tmp_path, events=EVENTS.replace("500 0 0 irq-enter", f"{loss}\n500 0 0 irq-enter"))

    def sums(*arguments):
        return collections.Counter({
            (*pick([row], *names), column): value
            for row in system(tmp_path, f"--by={by}", *arguments)[key]
            for column, value in row.items() if isinstance(value, int)
            and not re.search("^(cpu|irq|.id)$|min_|avg_|max_|percent", column)})
    # Between events, since both ends of a range are included.
    cuts = [0, 105, 250, 323, 470, 517, 550, 650, 815, 1000]
    parts = [sums("-r", f"{start}ns~{end}ns") for start, end in zip(cuts, cuts[1:])]
    assert sum(parts, collections.Counter()) == +sums() != {}


@pytest.mark.parametrize("end", ["end 800", ""])
def test_a_range_after_the_programs_end(tmp_path, end):
    make(tmp_path, events=EVENTS.replace("end 1000", end))
    assert system(tmp_path, "-r", "850ns~")["elapsed_ns"] == 60
    assert "past the end of ftr.data, which lasts 0.910 us" in ftr(
        tmp_path, "system", "-r", "911ns~").err


def test_a_run_that_is_cut_short_lasts_until_its_last_event(tmp_path):
    trace = make(tmp_path, events=EVENTS.replace("end 1000", "end 800")) / "ftr.data"

    def elapsed_ns():
        return json.loads(ftr(tmp_path, "info", "--format=json").out)["runs"][0]["elapsed_ns"]
    assert elapsed_ns() == 800
    trace.write_bytes(trace.read_bytes()[:-1])
    assert elapsed_ns() == 910
    output(tmp_path, "export", "-o", "page.html")
    assert ["Elapsed", "0.910 us"] in page_data(tmp_path / "page.html")["facts"]


def test_a_cpu_without_events_is_unknown(tmp_path):
    make(tmp_path, FACTS[:-1] + ["system-wide 5 CPUs"])
    assert system(tmp_path)["all"]["unknown_ns"] == 3000
    assert "no event came from 3 of the 5 CPUs" in ftr(tmp_path, "system").err


def test_runs_add_up(trace):
    once = (trace / "ftr.data").read_bytes()
    (trace / "ftr.data").write_bytes(once + (make(trace) / "ftr.data").read_bytes())
    assert system(trace)["all"]["idle_ns"] == 2 * 1242
    assert pick(system(trace, "--by=syscall")["syscalls"], "calls") == [(2,), (4,)]


def test_a_damaged_block_leaves_a_hole(trace):
    data = bytearray((trace / "ftr.data").read_bytes())
    middle = [at for at in range(len(data)) if data[at:at + 8] == b"\x89FTR\1\0\3\0"][1]
    data[middle + 60] ^= 1
    (trace / "ftr.data").write_bytes(data)
    table = system(trace, "--by=syscall")
    assert not table["complete"] and table["elapsed_ns"] == 820
    assert ("read", 20) in pick(table["syscalls"], "name", "total_ns")


@pytest.mark.parametrize("table", ["cpu", "thread", "syscall --per=thread", "irq", "block",
                                   "sample --per=thread"])
def test_text_and_csv(trace, table):
    arguments = f"--by={table}".split()
    assert "\x1b" not in output(trace, "system", *arguments)
    rows = list(csv.reader(output(trace, "system", "--format=csv", *arguments).splitlines()))
    assert len(rows) > 1 and {len(row) for row in rows} == {len(set(rows[0]))}
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


@pytest.mark.parametrize("arguments, complaint", [
    ("--by=sycall", "syscall"), ("--by=irq --per=cpu", "--by=sample"),
    ("--weight=size", "--by=sample"), ("--by=cpu --tid=10", "--by=thread"), ("--tid=11", "'11'"),
    ("--by=sample -r 950ns~960ns", "no kernel events"), ("-r 1us~", "no kernel events")])
def test_bad_usage(trace, arguments, complaint):
    result = ftr(trace, "system", *arguments.split())
    assert (result.status, result.out) == (2, "") and complaint in result.err


def test_dump(trace):
    rows = output(trace, "dump", "--format=csv").splitlines()
    assert rows[:3] == ["time_ns,cpu,tid,kind,address,symbol,fields",
                        "100,0,10,syscall-enter,,openat,number=257",
                        "110,0,10,syscall-exit,,,number=257 result=-ENOENT"]
    assert len(rows) == 1 + sum(line.strip()[:1].isdigit() for line in EVENTS.splitlines())
    assert "0.000000180 10 sample cpu=0 in=user stack=main;big" in [
        " ".join(line.split()) for line in output(trace, "dump").splitlines()]
