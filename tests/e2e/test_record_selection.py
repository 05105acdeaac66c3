"""A function is selected by each name that ftr prints, by its aliases and by its source's name."""
import json

import pytest

import harness
import recording
import traces

SOURCES = harness.PROGRAMS / "names"
FLAGS = "-O0 -g -pg"


def selected(folder, name):
    return [row["label"] for row in recording.rows(folder, "-D", "1", "-F", name)]


def explained_calls(folder, name):
    return json.loads(harness.output(folder, "explain", "--format=json", name))["calls"]


def check_round_trip(folder, *options, part=""):
    rows = [row for row in recording.rows(folder, *options) if part in row["name"]]
    assert rows
    for row in rows:
        found = recording.rows(folder, "-D", "1", "-F", row["label"])
        assert [other["symbol"] for other in found] == [row["symbol"]], row["label"]
        assert explained_calls(folder, row["label"]) == row["calls"]
        harness.output(folder, "graph", "--callers", row["label"])
    return rows


def check_recording_by_label(folder, rows, option, *more):
    assert rows
    for row in rows:
        result = recording.record(folder, "-d", "one.data", *more, option, row["label"], "./app")
        assert "matches no" not in result.err
        assert row["symbol"] in {other["symbol"] for other in recording.rows(folder, "one.data")}


@pytest.mark.parametrize("cc", harness.CXX)
def test_lambdas_operators_and_overloads(tmp_path, cc):
    harness.build(tmp_path, [SOURCES / "operators.cpp"], ["$CXX $CFLAGS operators.cpp -o app"], cc,
                  FLAGS)
    recording.record(tmp_path, "./app")
    rows = check_round_trip(tmp_path)
    assert len(rows) == 17
    check_round_trip(tmp_path, "--demangle=full")
    check_recording_by_label(tmp_path, rows, "-F")
    assert selected(tmp_path, "duplicate") == ["copy"]
    assert explained_calls(tmp_path, "duplicate") == 1
    recording.record(tmp_path, "-F", "duplicate", "-A", "duplicate", "./app")
    assert "copy(number=1)" in harness.output(tmp_path, "replay")


@pytest.mark.parametrize("strip", ["true", "strip app"])
def test_labels_with_a_file_or_an_address(tmp_path, strip):
    recording.build(tmp_path, "twin.c", flags="-O0 -g", commands=[
        "cp twin.c left.c", "$CC $CFLAGS -DENTRY=left -DCALLS=2 -c left.c",
        "$CC $CFLAGS twin.c left.o -o app", strip])
    recording.record(tmp_path, "-P", ".", "./app")
    rows = recording.rows(tmp_path)
    assert len(rows) >= 3
    for row in rows:
        assert selected(tmp_path, row["label"]) == [row["label"]]
        recording.record(tmp_path, "-d", "one.data", "-P", row["label"], "./app")
        assert [one["calls"] for one in recording.rows(tmp_path, "one.data")] == [row["calls"]]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_fortran(tmp_path, debug):
    harness.build(tmp_path, [SOURCES / "grid.f90"], [f"gfortran {debug} grid.f90 -o app"])
    recording.record(tmp_path, "-P", ".", "./app")
    check_round_trip(tmp_path)
    names = {"Relax": "__grid_MOD_relax", "grid::relax": "__grid_MOD_relax", "smooth": "smooth.0",
             "SOLVE": "solve_", "solve": "solve_", **({"demo": "MAIN__"} if debug == "-g" else {})}
    for name, label in names.items():
        assert selected(tmp_path, name) == [label]
        assert explained_calls(tmp_path, name) == (2 if name == "smooth" else 1)
        recording.record(tmp_path, "-d", "one.data", "-P", name, "./app")
        assert list(recording.counts(tmp_path, "one.data")) == [label]


def test_an_underscore_is_part_of_a_name_in_c(tmp_path):
    trace = traces.Trace()
    trace.thread().call("solve", 10, 20).call("solve_", 30, 40).call("SOLVE", 50, 60)
    trace.write(tmp_path)
    assert selected(tmp_path, "solve") == ["solve"]


@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
def test_rust(tmp_path, mangling):
    harness.build(tmp_path, [SOURCES / "shapes.rs"],
                  [f"/usr/bin/rustc -g -D warnings {mangling} shapes.rs -o app"])
    recording.record(tmp_path, "-P", "shapes::.", "./app")
    rows = check_round_trip(tmp_path, part="shapes::")
    assert len(rows) == 7
    check_recording_by_label(tmp_path, [row for row in rows if "u8; 2" in row["name"]], "-A",
                             "-P", "shapes::.")
    for name, count in {"Disc::area": 1, "shapes::Disc::area": 1, "<Disc as Shape>::area": 1,
                        "Disc::new": 1, "Square::area": 2, "Shape::area": 4}.items():
        assert len(selected(tmp_path, name)) == count, name
    assert explained_calls(tmp_path, "Disc::area") == 1


def solver(arguments):
    return f"_ZN3app6solverI{arguments}E7iterateEv"


def doubling(levels):
    """Each argument is a pair of the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "1PIiiE" + "".join(f"S1_IS{digit}_S{digit}_E" for digit in digits[2:2 + levels])


@pytest.mark.parametrize("arguments", [
    pytest.param("6optionILi1EE" * 100, id="over 1,024 characters"),
    pytest.param("6optionILi1EE" * 3000, id="too many to print"),
    pytest.param("6optionILi1EE" * 6000, id="too long for a trace"),
    pytest.param("1AI" * 400 + "i" + "E" * 400, id="deep"),
    pytest.param("P" * 60_000 + "i", id="deeper than a stack"),
    pytest.param(doubling(33), id="exponential")])
def test_no_symbol_stays_mangled_for_its_length(tmp_path, arguments):
    trace = traces.Trace()
    trace.thread().call(solver(arguments + "i"), 10, 20).call(solver(arguments + "l"), 30, 40)
    trace.write(tmp_path)
    assert [row["name"] for row in check_round_trip(tmp_path)] == ["app::solver::iterate"] * 2
    assert len(selected(tmp_path, "iterate")) == 2
