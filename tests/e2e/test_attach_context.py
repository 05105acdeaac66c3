"""Calls that were open at the attach, and what else a recording does among them."""
import collections
import contextlib
import os
from pathlib import Path

import pytest

import call_tree
import harness
import kernel
import machine
import obedient
import recording

SERVING = "main run first serve"
BUILDS = [obedient.PLAIN, "-O0 -g", obedient.PLAIN + " -fno-pie -no-pie -fstack-protector-all"]


@contextlib.contextmanager
def serving(folder, flags=obedient.PLAIN, **others):
    recording.build(folder, "open_calls.c", flags=flags)
    with recording.running([*others.get("through", ()), "./app"], folder) as process:
        yield obedient.Obedient(process, is_child=bool(others))


def record(folder, target, orders, *options):
    """The process is asleep in await_order at both ends."""
    recording.wait_until(lambda: recording.process_status(target.pid, "State") == "S")
    with obedient.attached(folder, target.pid, *options) as ftr:
        for order in orders.split():
            target.do(order)
        recording.wait_until(lambda: recording.process_status(target.pid, "State") == "S")
        said = ftr.leave().err
    assert "warning" not in said and recording.info(folder)["complete"], said


def paths(folder, name="leaf", *options):
    """How many calls of a function each line of callers has."""
    found = collections.Counter()

    def visit(calls, callers):
        for call in calls:
            if call.name == name and "inherited" not in call.notes:
                found[" ".join(callers)] += 1
            visit(call.children, [*callers, call.name])

    for thread in call_tree.threads(folder, *options):
        visit(thread, [])
    return found


@pytest.mark.parametrize("flags", BUILDS)
def test_callers_are_shown_and_count_as_no_calls(tmp_path, flags):
    with serving(tmp_path, flags) as target:
        record(tmp_path, target, "direct deep direct", "-P", "leaf")
    assert paths(tmp_path) == {SERVING: 30}
    assert recording.counts(tmp_path) == {"leaf": 30, **dict.fromkeys(SERVING.split(), 0)}
    assert call_tree.threads(tmp_path)[0][0].notes == ["inherited", "unfinished"]


@pytest.mark.parametrize("flags", BUILDS)
def test_a_call_that_another_has_replaced_is_no_caller(tmp_path, flags):
    with serving(tmp_path, flags) as target:
        record(tmp_path, target, "return direct deep", "-P", "leaf")
    assert paths(tmp_path) == {"main run": 20}


@pytest.mark.parametrize("order", ["return return", "jump"])
def test_calls_that_are_over(tmp_path, order):
    with serving(tmp_path) as target:
        record(tmp_path, target, f"{order} again", "-P", "leaf")
    assert paths(tmp_path) == {"main": 2}


def test_the_end_of_the_process(tmp_path):
    with serving(tmp_path) as target, obedient.attached(tmp_path, target.pid, "-P", "leaf") as ftr:
        target.do("direct")
        target.process.stdin.close()
        assert ftr.finish().status == 0
    assert paths(tmp_path) == {SERVING: 10}


@pytest.mark.parametrize("flags, options", [
    *((flags, []) for flags in harness.MODES.values()), (obedient.PLAIN, ["-P", "."])])
def test_all_functions(tmp_path, flags, options):
    with serving(tmp_path, flags) as target:
        record(tmp_path, target, "direct deep return direct return", *options)
    assert paths(tmp_path) == {SERVING: 10, f"{SERVING} large_frame helper": 10,
                               "main run second serve": 10, "main": 1}
    counts = recording.counts(tmp_path)
    assert [counts[name] for name in ("main", "first", "second", "serve", "await_order")] == \
        [0, 0, 1, 1, 5]


@pytest.mark.parametrize("flags, options", [(recording.PG, []), (obedient.PLAIN, ["-P", "."])])
def test_a_sleeping_thread_is_off_the_cpu_in_its_calls(tmp_path, flags, options):
    machine.need_events("user")
    with serving(tmp_path, flags) as target:
        target.do("thread")
        tasks = f"/proc/{target.pid}/task"
        recording.wait_until(lambda: all(recording.process_status(tid, "State") == "S"
                                         for tid in os.listdir(tasks)))
        record(tmp_path, target, "spin", *options)
    rows = kernel.by_name(harness.report(tmp_path)["functions"])
    assert rows["held"]["calls"] == 0 and rows["held"]["total_ns"] > rows["spin"]["total_ns"] / 2
    inside = harness.report(tmp_path, "-F", "held")["functions"]
    assert kernel.by_name(inside)["linux:schedule"]["total_ns"] > 0.9 * rows["held"]["total_ns"]
    # The call of await_order that was open ended before spin began.
    assert paths(tmp_path, "spin") == {SERVING: 1}


def test_other_threads_and_children(tmp_path):
    with serving(tmp_path) as target:
        target.do("thread")
        recording.wait_until(lambda: all(recording.process_status(tid, "State") == "S"
                                         for tid in os.listdir(f"/proc/{target.pid}/task")))
        record(tmp_path, target, "direct fork release", "-P", "leaf")
    assert paths(tmp_path) == {SERVING: 11, "worker": 1}


@pytest.mark.parametrize("flags, options", [(recording.PG, []), (obedient.PLAIN, ["-P", "."]),
                                            (harness.MODES["instrument"], [])])
def test_calls_that_an_earlier_attach_saw_start(tmp_path, flags, options):
    with serving(tmp_path, flags) as target:
        record(tmp_path, target, "return", *options)
        record(tmp_path, target, "deep return", *options)
    assert paths(tmp_path) == {"main run second serve large_frame helper": 10, "main": 1}
    assert recording.counts(tmp_path)["serve"] == 0


@pytest.mark.parametrize("options, expected", [
    (["-F", "helper"], {"helper": 10}),
    (["-F", "serve"], {"serve": 10, "serve large_frame helper": 10}),
    (["-N", "large_frame"], {SERVING: 10}),
    (["-N", "first"], {}),
    (["-D", "2"], {"": 10}),
    (["-t", "10s"], {})])
def test_filters(tmp_path, options, expected):
    with serving(tmp_path, recording.PG) as target:
        with obedient.attached(tmp_path, target.pid, *options) as ftr:
            target.do("direct")
            target.do("deep")
            ftr.leave()
    found = paths(tmp_path) if recording.info(tmp_path)["runs"][0]["calls"] else {}
    assert found == expected


@pytest.mark.parametrize("first, later, expected", [
    (["-F", "helper"], ["-F", "serve"], {"serve": 10, "serve large_frame helper": 10}),
    ([], ["-D", "2"], {"": 10})])
def test_filters_that_come_later(tmp_path, first, later, expected):
    with serving(tmp_path, recording.PG) as target:
        with obedient.attached(tmp_path, target.pid, *first) as ftr:
            harness.output(tmp_path, "control", target.pid, "filter", *later)
            target.do("direct")
            target.do("deep")
            ftr.leave()
    assert paths(tmp_path) == expected


def test_the_ring(tmp_path):
    with serving(tmp_path) as target:
        record(tmp_path, target, "direct deep", "-P", "leaf", "--ring=1M")
    assert paths(tmp_path) == {SERVING: 20}


def test_values_and_counters(tmp_path):
    obedient.build(tmp_path)
    with obedient.running(tmp_path) as target:
        with obedient.attached(tmp_path, target.pid, "-P", "handle", "-P", "parse", "-a",
                               "--counter=page-faults") as ftr:
            target.do("work 3")
            ftr.leave()
    replay = harness.output(tmp_path, "replay")
    assert "main() { /* inherited */" in replay and "|   handle(value=0) {" in replay, replay
    for value in range(3):
        assert f"|     parse(value={value}) = {value + 1};" in replay, replay
    assert kernel.by_name(recording.rows(tmp_path))["handle"]["calls"] == 3


def test_many_outermost_calls_with_values(tmp_path):
    obedient.build(tmp_path)
    with obedient.running(tmp_path) as target:
        with obedient.attached(tmp_path, target.pid, "-P", "parse", "-a") as ftr:
            target.do("work 50000")
            ftr.leave()
    calls = [line.split("|")[1] for line in
             recording.lines_with(harness.output(tmp_path, "replay", "--no-sched"), "parse(")]
    assert [call.split(")")[0] for call in calls] == [f"   parse(value={n}" for n in range(50000)]


def test_a_profile(tmp_path):
    machine.need_events("user")
    with serving(tmp_path) as target:
        record(tmp_path, target, "spin " + "deep " * 3000)
    rows = kernel.by_name(harness.report(tmp_path)["functions"])
    assert [rows[name]["calls"] for name in ("leaf", "helper", "await_order", "serve")] == \
        [30000, 30000, 3001, 0]
    assert rows["main"]["total_ns"] >= rows["serve"]["total_ns"] > rows["spin"]["total_ns"]


def test_a_profile_of_a_call_that_never_returns(tmp_path):
    machine.need_events("user")
    obedient.build(tmp_path)
    with obedient.running(tmp_path) as target:
        target.do("spin")
        [tid] = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        user_time = Path(f"/proc/{tid}/task/{tid}/stat")
        recording.wait_until(lambda: int(user_time.read_text().split()[13]))
        result = harness.ftr(tmp_path, "record", "-p", target.pid, "--duration=300ms")
    assert result.status == 0 and "warning" not in result.err, result.err
    rows = sorted(recording.rows(tmp_path), key=lambda row: row["self_ns"])
    assert rows[-1]["name"] == "spin"


def test_samples_in_hooks_lead_to_their_callers(tmp_path):
    machine.need_events("user")
    obedient.build(tmp_path, recording.PG)
    with obedient.running(tmp_path) as target:
        with obedient.attached(tmp_path, target.pid, "--sample=4999", "-P", "handle") as ftr:
            child = target.do("worker")
            target.do("work 500000")
            target.do("share 500000")
            ftr.leave()
    threads = kernel.system(tmp_path, "--by=sample", "--per=thread")["threads"]
    assert {row["tid"] for row in threads} == {target.pid, child}
    for thread in threads:
        modules = {os.path.basename(row["module"]) for row in thread["functions"]}
        assert "libmcount.so" in modules and "[unknown]" not in modules
    assert {row["tid"] for row in kernel.system(tmp_path, "--by=thread")["threads"]} == \
        {target.pid, child}


@obedient.needs_root
def test_another_pid_namespace(tmp_path):
    machine.need_events("user")
    inside = ["unshare", "--pid", "--fork"]
    machine.need_namespaces(*inside, "true")
    with serving(tmp_path, through=inside) as target:
        record(tmp_path, target, "thread spin release fork")
    assert paths(tmp_path) == {"worker": 1, SERVING: 1}
    traced = harness.report(tmp_path, "--task")["threads"]
    seen = kernel.system(tmp_path, "--by=thread")["threads"]
    assert len(seen) == 3 and target.pid in {row["tid"] for row in seen}
    assert {(row["pid"], row["tid"]) for row in traced} == \
        {(row["pid"], row["tid"]) for row in seen}
    assert "linux:schedule" in harness.output(tmp_path, "replay", "-F", "held")
