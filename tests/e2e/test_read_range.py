"""-r, against a model that clips each call to the range."""
import collections
import random

import pytest

from harness import output
from traces import SCHEDULE, Trace, document, functions, has, pick, refusal

START = 5_000_000_000
Call = collections.namedtuple("Call", "path start end")


def random_calls(chance, trace):
    """Events fall on even times, and a block may end after any of them."""
    calls, off_cpu = [], trace.off_cpu()

    def grow(thread, path, start):
        time = start + 2 * chance.randint(1, 200)
        thread.enter(START + start, chance.choice(off_cpu) if path[-1] == SCHEDULE else path[-1])
        if chance.random() < 0.2:
            thread.flush()
        for _ in range(0 if path[-1] == SCHEDULE or len(path) > 4 else chance.randint(1, 3)):
            time = grow(thread, (*path, chance.choice(["a", "b", "c", SCHEDULE])), time) + 2
        thread.leave(START + time)
        calls.append(Call(path, start, time))
        return time

    for tid in range(1, 4):
        grow(trace.thread(tid), ("main",), 2 * chance.randint(0, 100))
    return calls


def clip(calls, low, high):
    """Calls, total and self time, by path."""
    paths = collections.defaultdict(lambda: [0, 0, 0])
    for path, start, end in calls:
        if start <= high and end >= low:
            time = min(end, high) - max(start, low)
            paths[path] = [a + b for a, b in zip(paths[path], (start >= low, time, time))]
            paths[path[:-1]][2] -= time
    del paths[()]
    return paths


@pytest.mark.parametrize("seed", range(12))
def test_random_ranges(tmp_path, seed):
    chance, trace = random.Random(seed), Trace(start=START, has_switches=True)
    calls = random_calls(chance, trace)
    trace.write(tmp_path)
    low, high = sorted(chance.sample(range(1, max(call.end for call in calls), 2), 2))
    options = ["-r", f"{low}ns~{high}ns"]
    if seed % 2:
        calls = [call for call in calls if call.path[-1] != SCHEDULE]
        options.append("--no-sched")
    paths, found, path = clip(calls, low, high), {}, ()
    for node in document(tmp_path, "graph", "--all", *options)["nodes"]:
        path = (*path[:node["depth"]], node["name"])
        found[path] = list(pick(node, "calls", "total_ns", "self_ns"))
    assert found == paths

    rows = collections.defaultdict(lambda: (0, 0, 0))
    for (*callers, name), (count, total, own) in paths.items():
        rows[name] = tuple(map(sum, zip(rows[name], (count, total * (name not in callers), own))))
    diff = document(tmp_path, "diff", "ftr.data", "ftr.data", *options)["functions"]
    for view in (functions(tmp_path, *options).values(), [row["new"] for row in diff]):
        assert {row["name"]: pick(row, "calls", "total_ns", "self_ns") for row in view} == rows

    lines = output(tmp_path, "replay", "-f", "none", *options)
    assert lines.count("a()") == sum(
        call.path[-1] == "a" and call.start <= high and call.end >= low for call in calls)
    whole = [min(call.end, high) - call.start for call in calls if call.path[-1] == "a"
             and low <= call.start <= high and "a" not in call.path[:-1]]
    if whole:
        listed = document(tmp_path, "explain", "a", "-n", "999", *options)["slowest"]
        assert sorted(call["total_ns"] for call in listed if "a" not in call["callers"]
                      ) == sorted(whole)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder, trace = tmp_path_factory.mktemp("range"), Trace(start=START)
    trace.thread().call("main", START, START + 3_000_000, ("early", START + 1, START + 2),
                        ("inside", START + 1_600_000, START + 1_700_000),
                        ("late", START + 2_500_000, START + 2_600_000))
    trace.write(folder)
    return folder


@pytest.mark.parametrize("typed", ["1.5ms~2ms", " 1.5 ms ~ 2 MS ", "1500\u00b5s~.002s",
                                   "1500usec~2000000ns", "5.0015~5.002"])
def test_times_as_typed(sample, typed):
    rows = functions(sample, "-r", typed)
    assert set(rows) == {"main", "inside"}
    has(rows["main"], calls=0, total_ns=500_000, self_ns=400_000)


@pytest.mark.parametrize("typed, cause", [
    ("1ms", "START~END"), ("2ms~1ms", "ends before"), ("1~2ms", "ambiguous"), ("1,5ms~", "comma"),
    ("1m~", "ambiguous"), ("1s~", "past the end"), ("1~2", "give units"),
    ("9" * 40 + "s~", "too large")])
def test_bad_ranges_name_the_cause(sample, typed, cause):
    assert cause in refusal(sample, "report", "-r", typed)


def test_open_calls_are_context(sample):
    lines = output(sample, "replay", "-f", "none", "-r", "1.5ms~2ms").splitlines()
    assert lines[0].startswith("main() {") and lines[1] == "  inside();" and len(lines) == 3
    assert "no call of main" in refusal(sample, "report", "--histogram", "main", "-r", "1ms~2ms")


@pytest.mark.parametrize("command", [["explain", "late"], ["graph", "--callers", "late"],
                                     ["report", "--histogram", "late"]])
def test_a_function_outside_the_range_is_refused(sample, command):
    assert "late" in refusal(sample, *command, "-r", "1.5ms~2ms")
