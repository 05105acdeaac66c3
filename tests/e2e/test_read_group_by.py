"""--group-by in report, explain and diff, on planted groups with exact times."""
import random

import pytest

from harness import ftr, output
from traces import (ARGUMENTS, UNFINISHED, Trace, column, document, functions, has, pick, refusal,
                    table)

BY_KIND = ("--group-by", "handle@kind")


def serve(trace, requests):
    """Each request is its kind, its time, and perhaps that of a callee."""
    thread, time = trace.thread().enter(0, "main"), 0
    for kind, length, *inner in requests:
        if kind is not None:
            thread.arguments(time, size=length, kind=kind)
        thread.enter(time, "handle")
        for name, inner_ns in inner:
            thread.call(name, time, time + inner_ns)
        time += length
        thread.result(time, -(length > 50)).leave(time)
    thread.leave(time)
    return trace


def groups(folder, *arguments, keys=("calls", "total_ns")):
    rows = document(folder, "report", *arguments)["groups"]
    return [pick(row, "value", *keys) for row in rows]


@pytest.fixture
def served(tmp_path):
    serve(Trace(), [('"get"', 10)] * 98 + [('"get"', 20), ('"get"', 60), ('"sort"', 2000),
                                           ('"a,\\"b"', 7), (-3, 5), ('""', 4), (None, 3),
                                           ("?", 2)]).write(tmp_path)
    return tmp_path


def test_each_value_has_exact_figures(served):
    rows = document(served, "report", *BY_KIND)["groups"]
    assert [pick(row, "value", "text", "calls", "total_ns") for row in rows] == [
        ("sort", '"sort"', 1, 2000), ("get", '"get"', 100, 1060), ('a,"b', '"a,\\"b"', 1, 7),
        (-3, "-3", 1, 5), ("", '""', 1, 4), (None, None, 1, 3), ("?", "?", 1, 2)]
    has(rows[1], p50_ns=10, p99_ns=20, total_max_ns=60, total_min_ns=10, total_avg_ns=11)
    assert groups(served, "--group-by", " handle @ arg2 ") == groups(served, *BY_KIND)
    assert groups(served, "--group-by", "handle@retval") == [(-1, 2, 2060), (0, 104, 1021)]
    assert groups(served, *BY_KIND, "ftr.data", "ftr.data", "-n", 1) == [("sort", 2, 4000)]


def test_a_negative_number_is_no_formula(tmp_path):
    serve(Trace(), [("-0.25", 20), ('"-1+2"', 10)]).write(tmp_path)
    assert column(tmp_path, "value", "report", *BY_KIND) == ["-0.25", "'-1+2"]


def test_formats_order_and_columns(served):
    assert column(served, "value", "report", *BY_KIND)[:4] == ["sort", "get", 'a,"b', "-3"]
    assert table(served, "report", *BY_KIND, "-s", "calls", "-f", "calls,p90", "-n", 1) == [
        {"calls": "100", "p90_ns": "10", "value": "get"}]
    assert column(served, "value", "report", "--group-by", "handle@size", "-s", "value")[4:8] == [
        "10", "20", "60", "2000"]
    lines = output(served, "report", *BY_KIND).splitlines()
    assert lines[0].split()[:2] == ["Total", "Calls"] and lines[0].endswith("kind")
    assert lines[2].split() == ["1.060", "us", "100", "0.011", "us", "0.010", "us", "0.020", "us",
                                "0.060", "us", '"get"']
    assert lines[6].endswith("(not recorded)")
    assert '| 100 |' in output(served, "report", *BY_KIND, "--format=markdown")


@pytest.mark.parametrize("command", [["report"], ["explain"], ["diff", "ftr.data", "ftr.data"]])
@pytest.mark.parametrize("by, message", [
    ("handle@c->cmd", "-A 'handle@c->cmd'"), ("handle@retval->x", "-R 'handle@retval->x'"),
    ("handel@kind", "did you mean 'handle'"), ("handle", "not FUNC@ARG"),
    ("handle@c->", "member's name"), ("handle@arg0", "counts from 1")])
def test_refusals_name_the_cause(served, command, by, message):
    assert message in refusal(served, *command, "--group-by", by)


def test_a_member_is_found_in_a_struct_or_by_its_path(tmp_path):
    trace = Trace()
    thread = trace.thread()
    for time, (name, value) in enumerate([
            ("r", '0x10 {name="x, kind=1}", at={kind=2}, kind=GET}'), ("r", "{kind=GET, ...}"),
            ("r->kind", "GET"), ("r->kind", "? (r=NULL)"), ("r->kinds", "PUT")]):
        thread.note(time, ARGUMENTS, (name, value)).call("handle", time, time + 1)
    trace.write(tmp_path)
    for name in ("r->kind", "r.kind", "arg1->kind"):
        assert groups(tmp_path, "--group-by", f"handle@{name}") == [
            ("GET", 3, 3), (None, 1, 1), ("? (r=NULL)", 1, 1)]
    assert groups(tmp_path, "--group-by", "handle@r->at.kind")[1] == (2, 1, 1)


def test_recursion_counts_once_in_each_group(tmp_path):
    trace = Trace(has_switches=True)
    asleep, _ = trace.off_cpu()
    thread = trace.thread()
    for time, kind in enumerate("aba"):
        thread.arguments(10 * time, kind=kind).enter(10 * time, "handle")
    thread.call(asleep, 21, 25).leave(30).leave(50).leave(100)
    trace.write(tmp_path)
    assert groups(tmp_path, *BY_KIND, keys=("calls", "total_ns", "self_ns", "sleep_ns")) == [
        ("a", 2, 100, 66, 4), ("b", 1, 40, 30, 4)]


def test_pieces_are_one_call_and_inherited_calls_are_none(tmp_path):
    trace = Trace()
    first, second = trace.thread(), trace.thread(101)
    second.resume(30, "handle", 1, 1).result(50, 8).leave(50).flush()
    first.inherit(0, "handle").leave(5).arguments(10, kind=7).enter(10, "handle").suspend(20, 1)
    first.arguments(60, kind=9).enter(60, "handle").leave(61, UNFINISHED)
    trace.write(tmp_path)
    assert groups(tmp_path, *BY_KIND) == [(7, 1, 30), (9, 1, 1)]
    assert groups(tmp_path, "--group-by", "handle@retval") == [(8, 1, 30), (None, 1, 1)]


def test_more_values_than_memory_holds_stay_exact(tmp_path):
    """The heaviest value first comes when the table is long full, and no call of it stands out."""
    values = 25_000
    serve(Trace(), [(f'"{number:0300}"', 1 + number % 50) for number in range(values)] +
          [("late", 9)] * 100 + [(f'"{0:0300}"', 500)]).write(tmp_path)
    assert groups(tmp_path, *BY_KIND, "-n", 2) == [("late", 100, 900), ("0" * 300, 2, 501)]
    rows = table(tmp_path, "report", *BY_KIND)
    assert len(rows) == 10_001 and rows[-1]["merged"] == str(values + 1 - 10_000)
    whole = functions(tmp_path)["handle"]
    for key in ("calls", "total_ns"):
        assert sum(int(row[key]) for row in rows) == whole[key]
    result = ftr(tmp_path, "report", *BY_KIND, env={"TMPDIR": str(tmp_path / "none")})
    assert (result.status, result.out) == (2, "") and "set TMPDIR" in result.err


def test_explain_compares_within_the_group(tmp_path):
    get, sort = ("get", 10), ("sort", 40_000, ("order", 39_000))
    serve(Trace(), [get] * 100 + [sort] * 9 + [("sort", 90_000, ("order", 39_000), ),
                                               ("get", 50_000, ("expire", 49_990))]).write(tmp_path)
    has(document(tmp_path, "explain", "handle"), calls=111, median_ns=10)
    answer = document(tmp_path, "explain", "handle", *BY_KIND)
    has(answer, calls=10, median_ns=pytest.approx(40_000, 0.016),
        group={"value": "sort", "text": "sort"})
    has(answer["cause"], kind="own-code", name="handle", excess_ns=50_000)
    assert "the slowest of 10 calls with kind=sort took 90.0 us" in answer["answer"]

    second = document(tmp_path, "explain", *BY_KIND, "--call", 2, "ftr.data")
    has(second["cause"], kind="extra-callee", name="expire", excess_ns=49_990)
    assert "the slowest of 101 calls with kind=get" in second["answer"]
    assert "number 2 by time of 10 calls" in output(tmp_path, "explain", *BY_KIND, "--call", 3)
    has(document(tmp_path, "explain", "--group-by", "handle@retval"), calls=11)
    assert "must name the function" in refusal(tmp_path, "explain", "order", *BY_KIND)


def record_sides(folder, old, new, runs=5):
    """A side gives each kind its number of calls and their time, which has 1% of noise."""
    chance = random.Random(1)
    for side, (name, kinds) in enumerate([("old", old), ("new", new)]):
        trace = Trace(date=side)
        for run in range(runs):
            if run:
                trace.end()
                trace.run(date=2 * run + side)
            serve(trace, [(kind, int(time * chance.gauss(1, 0.01)))
                          for kind, (calls, time) in kinds.items() for _ in range(calls)])
        trace.write(folder, name)


DIFF = ("diff", "old", "new", *BY_KIND)
MIX = {"get": (100, 10_000), "set": (5, 10_000), "ping": (1, 1000)}


def test_diff_finds_the_kind_that_is_slower(tmp_path):
    record_sides(tmp_path, MIX, {"get": (50, 10_000), "set": (5, 15_000), "del": (2, 100)})
    diff = document(tmp_path, *DIFF)
    rows = {row["value"]: row for row in diff["groups"]}
    assert (diff["verdict"], diff["groups"][0]["value"]) == ("slower", "set")
    assert {kind: row["verdict"] for kind, row in rows.items()} == {
        "set": "slower", "get": "same", "ping": "unknown", "del": "unknown"}
    assert rows["set"]["per_call"]["change_ns"] == pytest.approx(5000, 0.03)
    assert (rows["get"]["old"]["calls"], rows["get"]["new"]["calls"]) == (100, 50)
    assert rows["del"]["old"] is None and rows["ping"]["new"] is None
    assert output(tmp_path, *DIFF).startswith("Slower: the time of handle(kind=set), +49.9%")
    assert table(tmp_path, *DIFF, "-s", "calls")[0]["calls_change"] == "-50"
    assert "| gone |" in output(tmp_path, "report", "old", "--diff", "new", *BY_KIND,
                                "--format=markdown")


@pytest.mark.parametrize("new, options, status, message", [
    ({}, [], 0, "passed: the time of handle(kind=get)"),
    ({"set": (5, 12_000)}, [], 1, "failed: the time of handle(kind=set)"),
    ({"set": (5, 12_000)}, ["-F", "handle@if:arg2==get"], 0, "passed"),
    ({"ping": (1, 2000)}, [], 1, "failed: the time of handle(kind=ping)"),
    ({"get": (200, 10_000), "ping": (0, 0), "del": (50, 10_000)}, [], 0, "passed"),
    ({"set": (6, 10_000)}, ["--fail-over", "calls:10%"], 1, "the calls of handle(kind=set)"),
    ({"set": (0, 0)}, [], 2, "fewer than 3 runs of a side have such a call")])
def test_the_gate_is_on_each_group(tmp_path, new, options, status, message):
    record_sides(tmp_path, MIX, MIX | new)
    result = ftr(tmp_path, *DIFF, "--fail-over", "10%", *options)
    assert result.status == status and message in result.err
