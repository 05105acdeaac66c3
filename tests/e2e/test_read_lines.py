"""Inlined functions and lines, from the sites of samples."""
import os

import pytest

import harness
import traces
from traces import document, functions, has, refusal

VECTOR = "/usr/include/c++/12/bits/stl_vector.h"
TEXT = b"// top\nvoid handle()\n{\n\tstep(); // \x1b[2J \xff\r\n    parse();\n}\n"


def write(folder, kind=traces.PG):
    """Of handle's 1,000 ns, line 4 has 100, step 200 and its std code 300, and parse 400."""
    source, trace = str(folder / "app.c"), traces.Trace(date=10**18)
    trace.fact("profile", "counts", "", 100)
    trace.function("handle", file=source, line=2)
    for name in "parse", "step":
        trace.function(name, kind=kind)
        trace.mute(name)
    trace.thread().call("handle", 0, 1000).count("parse", 5).count("step", 7)
    step = (source, 21, "step", source, 20)
    trace.sample_at(100, ("handle", (source, 4)))
    trace.sample_at(300, ("handle", (source, 4), step))
    trace.sample_at(600, ("handle", (source, 4), step, (VECTOR, 990, "size", VECTOR, 988)))
    trace.sample_at(900, ("handle", (source, 5)), ("parse", (source, 31)))
    trace.write(folder)
    (folder / "app.c").write_bytes(TEXT)
    os.utime(folder / "app.c", (1, 1))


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
