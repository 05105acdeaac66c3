"""Inlined functions and lines, from the sites of samples."""
import os

import pytest

import harness
import traces
from lined_profile import VECTOR, write
from traces import document, functions, has, refusal


def times(folder, *options):
    return {row["label"]: (row["total_ns"], row["self_ns"])
            for row in document(folder, "report", *options)["functions"] if row["total_ns"]}


def test_inlined_functions_are_frames_only_on_request(tmp_path):
    write(tmp_path)
    assert times(tmp_path) == {"handle": (1000, 600), "parse": (400, 400)}
    assert times(tmp_path, "--inline") == {"handle": (1000, 100), "parse": (400, 400),
                                           "step (inlined)": (500, 200),
                                           "size (inlined)": (300, 300)}
    rows = {row["label"]: row for row in document(tmp_path, "report", "--inline")["functions"]}
    has(rows["step"], inlined=False, calls=7)
    has(rows["step (inlined)"], name="step", inlined=True, estimated=True, line=20)
    assert "calls" not in rows["step (inlined)"]
    assert "size (inlined)" in harness.output(tmp_path, "graph", "--inline")


def test_an_inlined_copy_that_has_hooks_shares_the_row_of_its_function(tmp_path):
    write(tmp_path, traces.PAIRED)
    has(functions(tmp_path, "--inline")["step"], calls=7, total_ns=500, self_ns=200)


def test_lines_are_rows(tmp_path):
    write(tmp_path)
    assert times(tmp_path, "--lines") == {
        "handle (app.c:4)": (600, 100), "handle (app.c:5)": (400, 0), "step (app.c:21)": (500, 200),
        "size (stl_vector.h:990)": (300, 300), "parse (app.c:31)": (400, 400)}
    has(functions(tmp_path, "--lines")["size"], file=VECTOR, line=990)


def test_inlined_standard_code_goes_to_its_user(tmp_path):
    write(tmp_path)
    assert times(tmp_path, "--inline", "--hide-std")["step (inlined)"] == (500, 500)
    assert times(tmp_path, "--lines", "--hide-std")["step (app.c:21)"] == (500, 500)


def annotated(folder, name="handle"):
    return [(row["line"], row["total_ns"], row["self_ns"])
            for row in document(folder, "annotate", name)["lines"]]


def test_source_is_shown_as_text(tmp_path):
    write(tmp_path)
    assert annotated(tmp_path) == [(2, 0, 0), (3, 0, 0), (4, 600, 100), (5, 400, 0), (6, 0, 0)]
    result = harness.ftr(tmp_path, "annotate", "handle")
    assert "4          step(); // \\x1b[2J \\xff\n" in result.out and not result.err


@pytest.mark.parametrize("make, message", [
    (lambda path: None, "cannot read"), (os.mkfifo, "not a regular file"),
    (lambda path: path.write_text(""), "has changed since the recording")])
def test_times_outlast_their_source(tmp_path, make, message):
    write(tmp_path)
    (tmp_path / "app.c").unlink()
    make(tmp_path / "app.c")
    assert annotated(tmp_path) == [(4, 600, 100), (5, 400, 0)]
    assert message in harness.ftr(tmp_path, "annotate", "handle").err


@pytest.mark.parametrize("command", ["report --inline", "report --lines", "annotate main"])
@pytest.mark.parametrize("period, advice", [(0, "with --profile"), (100, "with -g")])
def test_a_trace_without_lines_is_refused(tmp_path, command, period, advice):
    trace = traces.Trace()
    trace.fact("profile", "counts", "", period)
    trace.thread().call("main", 0, 1000)
    trace.write(tmp_path)
    assert advice in refusal(tmp_path, *command.split())


def test_what_cannot_be_shown_is_refused(tmp_path):
    write(tmp_path)
    assert "handle" in refusal(tmp_path, "annotate", "handel")
    assert "no sample has a line" in refusal(tmp_path, "annotate", "-H", "parse", "parse")
    assert "--task" in refusal(tmp_path, "report", "--lines", "--task")
    assert "--inline" in refusal(tmp_path, "export", "--inline", "--format=csv", "-o", "-")


def test_namesakes_in_two_files_each_have_their_own_lines(tmp_path):
    trace = traces.Trace()
    trace.fact("profile", "counts", "", 100)
    trace.function("main")
    trace.thread().call("main", 0, 300)
    for time, file in (100, "/src/a.c"), (200, "/src/b.c"):
        trace.sample_at(time, ("main", ("/src/main.c", 2), (file, 11, "init", file, 10)))
    trace.write(tmp_path)
    assert annotated(tmp_path, "init") == [(11, 100, 100), (11, 200, 200)]
    [label] = [label for label in times(tmp_path, "--inline") if "b.c" in label]
    assert annotated(tmp_path, label) == [(11, 200, 200)]
