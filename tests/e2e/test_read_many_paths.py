"""`graph` and `tui` on more call paths than they hold."""
import collections
import csv
import io

import pytest

from harness import PROGRAMS, build, ftr
from terminal import Terminal
from traces import table

DEPTH = 19


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each of its million calls has a path of its own."""
    folder = tmp_path_factory.mktemp("paths")
    build(folder, [PROGRAMS / "real" / "branching.c"], ["$CC $CFLAGS branching.c -o branching"],
          flags="-O0 -pg")
    assert ftr(folder, "record", "--no-libcall", "./branching", DEPTH).status == 0
    return folder


def rows_of(folder, *words):
    return table(folder, "graph", "-f", "all", *words)


@pytest.mark.parametrize("timing", ["--compensate", "--no-compensate"])
def test_every_row_has_its_true_total_and_all_or_none_of_its_callees(folder, timing):
    result = ftr(folder, "graph", "--no-sched", "--fold", "0.000001%", "--format=csv", timing)
    rows = list(csv.DictReader(io.StringIO(result.out)))
    inside = collections.defaultdict(list)
    for row in rows:
        inside[row["parent"]].append(int(row["total_ns"]))
    assert "lack their callees" in result.err and 100_000 < len(rows) < 2**DEPTH
    for row in rows:
        assert row["calls"] == "1" or row["name"].endswith("more)")
        if row["id"] in inside:
            assert int(row["total_ns"]) == int(row["self_ns"]) + sum(inside[row["id"]])
    report = table(folder, "report", "--no-sched", timing)
    assert int(rows[0]["total_ns"]) == sum(int(row["self_ns"]) for row in report)


def test_it_says_nothing_where_no_row_lacks_anything(folder):
    assert "call paths" not in ftr(folder, "graph", "--no-sched", "--fold", "10%").err


def test_callers_count_the_calls_inside_folded_paths(folder):
    left = next(row for row in table(folder, "report") if row["name"] == "left")
    rows = rows_of(folder, "--callers", "left")
    assert (rows[0]["calls"], rows[0]["total_ns"]) == (str(2**DEPTH), left["total_ns"])
    assert rows[0]["self_ns"] == left["self_ns"]
    callers = {row["name"]: int(row["calls"]) for row in rows if row["depth"] == "1"}
    assert callers["left"] + callers["right"] == 2**DEPTH - 1


def test_several_traces_are_not_folded(folder):
    result = ftr(folder, "graph", "--no-sched", "--fold", "0.01%", "ftr.data", "ftr.data")
    assert result.status == 0 and "call paths" not in result.err
    once, twice = rows_of(folder), rows_of(folder, "ftr.data", "ftr.data")
    assert [2 * int(row["total_ns"]) for row in once] == [int(row["total_ns"]) for row in twice]


def test_the_browser_says_so_and_has_all_of_a_functions_calls(folder):
    with Terminal(folder, "tui", size=(140, 24)) as screen:
        screen.shows("Call tree", r"Too many paths: a \[folded\] one")
        screen.search("right").press("c").shows("Callers of right", f"{2**DEPTH - 1:,} - right$")
        screen.press("d").shows("Callees of right", rf"{DEPTH} - right$")
        screen.quit()
