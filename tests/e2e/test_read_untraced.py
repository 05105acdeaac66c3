"""diff's verdicts are about the untraced programs: traces whose hooks cost a known amount."""
import json
import random
import re

import pytest

from harness import ftr, output
from traces import SCHEDULE, Trace, document, play, refusal

BOTH = ("diff", "old", "new")
GATE = ("--fail-over", "10%")
CALIBRATED_NS = 20
STEPS = 500


def program(split=False, digest=5000):
    """Untraced, `scan` takes 5 us with or without its calls of an empty helper."""
    scan = ("scan", 5000, *[("step", 0)] * (STEPS if split else 0))
    return ("main", 0, scan, ("digest", digest), *((name, 1000) for name in "abcde"))


def hooked(thread, time, hook_ns, function, self_ns, *children):
    """Like play(), with half of a hook on either side of each event. Returns the end."""
    thread.enter(time + hook_ns // 4, function)
    time += hook_ns // 2 + self_ns
    for child in children:
        time = hooked(thread, time, hook_ns, *child)
    thread.leave(time + hook_ns // 4)
    return time + hook_ns // 2


def write(folder, old, new, run_once):
    """Five runs a side, in turn."""
    for side, (name, subject) in enumerate([("old", old), ("new", new)]):
        trace = Trace(date=side, has_switches=True)
        for run in range(5):
            if run:
                trace.end()
                trace.run(date=2 * run + side, has_switches=True)
            trace.symbols["sleep"], trace.symbols["preempt"] = trace.off_cpu()
            run_once(trace, subject, run)
        trace.write(folder, name)


def record(folder, old, new, hook_ns=CALIBRATED_NS, scatter=0.0, waiter=False):
    """The hooks really cost `hook_ns`, whatever the calibration says."""
    chance = random.Random(0)

    def run_once(trace, calls, run):
        cost = CALIBRATED_NS * chance.uniform(1 - scatter, 1 + scatter)
        trace.hook_cost(cost / 2, cost / 2)
        end = hooked(trace.thread(), 0, hook_ns, calls[0], run, *calls[2:])
        if waiter:
            play(trace.thread(tid=101), 0, "join", 1, ("sleep", end))

    write(folder, old, new, run_once)


def gate(folder, *options):
    result = ftr(folder, *BOTH, "--format=json", *options)
    return result.status, json.loads(result.out)


def function_verdicts(diff):
    return {row["name"]: row["verdict"] for row in diff["functions"] if row["verdict"] != "same"}


@pytest.mark.parametrize("hook_ns", [10, 20, 32])
@pytest.mark.parametrize("old, new, truth", [
    (program(), program(split=True), 0), (program(split=True), program(), 0),
    (program(split=True), program(digest=6800), 12)])
def test_a_change_in_calls_does_not_fool_the_gate(tmp_path, hook_ns, old, new, truth):
    record(tmp_path, old, new, hook_ns)
    status, diff = gate(tmp_path, *GATE)
    assert (status, diff["verdict"], diff["gate"]) == (2, "unknown", "unknown")
    assert diff["program"]["low_percent"] < truth < diff["program"]["high_percent"]
    assert "ftr record -H step" in diff["advice"]
    assert function_verdicts(diff) == {
        "scan": "unknown", "step": "unknown", **({"digest": "slower"} if truth else {})}


def test_every_format_says_how_to_get_a_verdict(tmp_path):
    record(tmp_path, program(), program(split=True))
    for options, lead in [([], "Verdict unknown: "), (["--all"], "Verdict unknown: "),
                          (["--format=markdown"], "**Verdict unknown**: ")]:
        text = output(tmp_path, *BOTH, *options)
        assert text.startswith(lead) and "ftr record -H step" in text
    assert re.search("scan: makes a different number of calls\n.*unknown", output(tmp_path, *BOTH))
    assert "-H step" in refusal(tmp_path, *BOTH, *GATE, "-q")


@pytest.mark.parametrize("names", [[f"f{number}" for number in range(10)], ["`rm`;*"]])
def test_many_or_odd_functions_are_muted_instead_of_named(tmp_path, names):
    record(tmp_path, ("main", 0, ("scan", 5000)),
           ("main", 0, ("scan", 5000, *[(name, 0) for name in names] * 50)))
    advice = document(tmp_path, *BOTH)["advice"]
    assert "--mute-from" in advice and "-H" not in advice


def test_a_change_past_the_tracers_error_gets_a_verdict(tmp_path):
    record(tmp_path, program(), program(split=True, digest=25_000))
    status, diff = gate(tmp_path, *GATE)
    assert (status, diff["verdict"]) == (1, "slower")
    assert diff["program"]["change_ns"] == pytest.approx(20_000, rel=0.02)
    status, diff = gate(tmp_path, "--fail-over", "130%")
    assert (status, diff["verdict"]) == (2, "unknown")
    record(tmp_path, program(), program(split=True))
    result = ftr(tmp_path, *BOTH, "--fail-over", "100%")
    assert result.status == 0 and re.match("No change shown: .*The gate passes", result.out)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("digest, status, verdict", [
    (5000, 0, "same"), (5500, 0, "slower"), (9000, 1, "slower"), (4500, 0, "faster")])
def test_unchanged_calls_leave_verdicts_sharp(tmp_path, split, digest, status, verdict):
    """However much the calibrations scatter."""
    record(tmp_path, program(split), program(split, digest), hook_ns=24, scatter=0.3)
    result, diff = gate(tmp_path, *GATE)
    assert (result, diff["verdict"]) == (status, verdict)
    assert diff["program"]["change_ns"] == pytest.approx(digest - 5000, abs=20)
    assert function_verdicts(diff) == ({} if verdict == "same" else {"digest": verdict})
    assert "advice" not in diff


def test_unchanged_hooks_do_not_dilute_a_regression(tmp_path):
    """It is 12% of the untraced time, and 6% of what is measured."""
    record(tmp_path, program(True), program(True, 6800), hook_ns=32)
    assert gate(tmp_path, *GATE)[0] == 2


def test_a_limit_on_a_function_minds_the_calls_below_it(tmp_path):
    steps = [("step", 10)] * STEPS
    record(tmp_path, ("main", 0, ("steady", 0, *steps), ("scan", 5000)),
           ("main", 0, ("steady", 0, *steps), ("scan", 0, *steps)), hook_ns=28)
    assert gate(tmp_path, *GATE, "-F", "steady")[0] == 0
    result = ftr(tmp_path, *BOTH, *GATE, "-F", "scan", "--format=markdown")
    assert result.status == 2 and result.out.startswith("**Verdict unknown**: the time of `scan`")


def test_waiting_for_another_threads_hooks_is_no_slowdown(tmp_path):
    record(tmp_path, program(), program(split=True), waiter=True)
    assert function_verdicts(document(tmp_path, *BOTH))[SCHEDULE] == "unknown"
    assert gate(tmp_path, *GATE, "-F", "join")[0] == 2


def test_hooks_between_outermost_calls_are_no_slowdown(tmp_path):
    def run_once(trace, count, run):
        thread, time = trace.thread(), 0
        trace.hook_cost(0, CALIBRATED_NS)
        for _ in range(count):
            thread.call("memcmp", time, time + 5000 // count)
            time += 5000 // count + CALIBRATED_NS
        thread.call("exit", time, time + run)

    write(tmp_path, 1, 500, run_once)
    assert gate(tmp_path, *GATE)[0] == 2


def test_a_limit_on_cpu_time_sees_through_a_busy_machine(tmp_path):
    def run_once(trace, work, run):
        trace.hook_cost(0.1, 0.1)
        for tid in range(4):
            play(trace.thread(tid=100 + tid), 0, "work", work + run,
                 ("preempt", 1000 + 8000 * (run * work % 7)))

    write(tmp_path, 10_000, 13_000, run_once)
    text = output(tmp_path, *BOTH)
    assert re.match(r"No change shown(.*\n)+CPU time over all threads: \+30.0%.*slower", text)
    result = ftr(tmp_path, *BOTH, "--fail-over", "cpu:10%")
    assert result.status == 1 and re.match(r"Slower: CPU time \+30.0%.*The gate fails", result.out)
    for options, status, verdict in [(["cpu:10%"], 1, "slower"), (["cpu:40%"], 0, "slower"),
                                     (["cpu:10%", "-F", "work"], 1, "slower"),
                                     (["10%"], 2, "unknown")]:
        result, diff = gate(tmp_path, "--fail-over", *options)
        assert (result, diff["verdict"], diff["cpu"]["change_ns"]) == (status, verdict, 12_000)
    assert "--fail-over cpu:10%" in refusal(tmp_path, *BOTH, *GATE)
    assert "time off the CPU" in refusal(tmp_path, *BOTH, "--fail-over", "cpu:10%", "--no-sched")


def test_the_headline_is_what_decided_the_gate(tmp_path):
    record(tmp_path, ("main", 0, ("f", 5000), ("g", 5000)),
           ("main", 0, ("f", 7000), ("g", 1480), ("g", 1480)))
    assert output(tmp_path, *BOTH).startswith("Same, within noise")
    for options, lead in [(["10%", "-F", "g", "-F", "f"], "Slower: the time of f, +40"),
                          (["10%", "--fail-over", "calls:10%"], "More calls: +33.3%, 3 -> 4"),
                          (["10%", "-F", "absent"], "Verdict unknown")]:
        assert ftr(tmp_path, *BOTH, "--fail-over", *options).out.startswith(lead)
