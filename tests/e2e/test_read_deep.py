"""Deep stacks, whose blocks are continuations of one another."""
import collections
import os
import random

import pytest

import trace_anatomy
from harness import ftr, output, report
from traces import Trace, document, functions, has

DEPTH = 400


def wander(cuts, steps=30_000, depth=DEPTH):
    """Two threads go down to a depth and stay near it. Also gives each function's true sums."""
    chance, cutter, trace = random.Random(1), random.Random(2), Trace(has_switches=True)
    trace.hook_cost(3, 4)
    asleep, _ = trace.off_cpu()
    threads = [(trace.thread(tid), []) for tid in (100, 101)]
    calls, sleep_ns, now = collections.Counter(), collections.Counter(), 0
    for _ in range(steps):
        thread, stack = chance.choice(threads)
        now += chance.choice([1, 20, 300])
        if stack and chance.random() < 0.02:
            thread.call(asleep, now, now := now + 500)
            sleep_ns.update(dict.fromkeys(stack, 500))
        elif chance.random() < (0.9 if len(stack) < depth else 0.4) or not stack:
            stack.append(f"f{len(stack) // 10}_{chance.randrange(2)}")
            calls[stack[-1]] += 1
            thread.arguments(now, n=len(stack)).enter(now, stack[-1])
        else:
            stack.pop()
            thread.leave(now)
        if cutter.random() < cuts:
            thread.flush()
    return trace, calls, sleep_ns


def block_types(path):
    return collections.Counter(kind for kind, _ in trace_anatomy.blocks(path.read_bytes()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    assert block_types(wander(0)[0].write(folder, "whole"))[trace_anatomy.CALLS] == 2
    types = block_types(wander(0.02)[0].write(folder, "cut"))
    assert types[trace_anatomy.CONTINUATION] > 10 * types[trace_anatomy.CALLS] > 60
    return folder


@pytest.fixture(scope="module", params=[12, DEPTH])
def large(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("large")
    assert wander(0.02, 60_000, request.param)[0].write(folder).stat().st_size > 256 << 10
    return folder


def test_counts_and_sleeps_are_the_true_ones(folder):
    _, calls, sleep_ns = wander(0)
    rows = functions(folder, "cut")
    for name, count in calls.items():
        has(rows[name], calls=count, sleep_ns=sleep_ns[name])


@pytest.mark.parametrize("options", ["", "--no-sched", "-r 3ms~ --tid 101", "-H f3_0 -t 1us",
                                     "-r 700us~2500us --tid 100"])
def test_the_cuts_change_no_result(folder, options):
    for command in "report --format=json", "graph --format=json", "replay --flat", "explain f40_0":
        as_measured = ["--no-compensate"] * ("replay" not in command)
        words = [*command.split(), *options.split(), *as_measured]
        whole, cut = (output(folder, *words, name) for name in ("whole", "cut"))
        assert whole and whole.replace("whole", "cut") == cut, command


def test_a_cut_changes_compensation_very_little(folder):
    whole, cut = (sum(row["self_ns"] for row in functions(folder, name).values())
                  for name in ("whole", "cut"))
    assert whole > 0 and abs(whole - cut) <= whole / 10_000


@pytest.mark.parametrize("timing", [[], ["--no-sched"], ["--on-cpu", "--no-compensate"]])
@pytest.mark.parametrize("command", [["report"], ["report", "--task"], ["graph", "--all"]])
def test_blocks_that_are_read_side_by_side_give_the_same(large, command, timing):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("There is only one core.")
    words = [*command, *timing, "--format=json"]
    alone = ftr(large, *words,
                preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert alone.status == 0 and output(large, *words) == alone.out


def test_reading_goes_on_after_a_lost_continuation(folder, tmp_path):
    data, start, places = (folder / "cut").read_bytes(), 0, []
    while start < len(data):
        header = trace_anatomy.HEADER.unpack_from(data, start)
        end = start + trace_anatomy.HEADER.size + header[-3]
        places += [(start, end)] * (header[2] == trace_anatomy.CONTINUATION)
        start = end
    start, end = places[len(places) // 4]
    whole, last = (functions(folder, "cut", *options) for options in ([], ["-r", "3200us~"]))
    for damaged in data[:start] + data[end:], data[:end - 1] + b"\xff" + data[end:]:
        (tmp_path / "ftr.data").write_bytes(damaged)
        assert "damaged" in ftr(tmp_path, "report").err and not report(tmp_path)["complete"]
        found = sum(row["calls"] for row in functions(tmp_path).values())
        assert 0.7 < found / sum(row["calls"] for row in whole.values()) < 1
        assert {name: row["calls"] for name, row in functions(tmp_path, "-r", "3200us~").items()
                } == {name: row["calls"] for name, row in last.items()}


@pytest.mark.parametrize("filters", [[], ["-N", "other"]])
def test_size_grows_with_the_calls_alone(tmp_path, filters):
    """Each trace has 20,000 calls, and is written out 500 times."""
    def size(depth):
        chance, trace, now = random.Random(1), Trace(), 0
        thread = trace.thread()
        for number in range(20_000):
            thread.enter(now := now + chance.randrange(200), "down" if number < depth else "leaf")
            if number >= depth:
                thread.leave(now := now + chance.randrange(200))
            if number % 40 == 0:
                thread.flush()
        path = trace.write(tmp_path, filters=filters)
        assert document(tmp_path, "info")["calls"] == 20_000
        return path.stat().st_size

    assert size(10_000) < 1.3 * size(1)
