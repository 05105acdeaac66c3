"""Lines and counts of a profile, in go tool pprof, callgrind_annotate and Graphviz."""
import collections
import re

import pytest

import traces
from consumers import drawn, first_line, quietly
from export_subjects import export


@pytest.fixture
def folder(tmp_path):
    """handle's line 4 has 100 ns and an inlined step of 200; parse is counted, and save timed."""
    source, trace = str(tmp_path / "app.c"), traces.Trace()
    trace.fact("profile", "counts", "", 100)
    for name, line in ("handle", 2), ("parse", 30), ("save", 40):
        trace.function(name, file=source, line=line)
    early = trace.call_site("parse", "handle", (source, 5))
    saves = trace.call_site("save", "handle", (source, 6))
    trace.mute("parse")
    thread = trace.thread().enter(0, "handle").enter(0, "parse").called_from(early).leave(0)
    thread.enter(1000, "save").called_from(saves).leave(1050).leave(1050).count("parse", 499)
    trace.sample_at(100, ("handle", (source, 4)))
    trace.sample_at(300, ("handle", (source, 4), ("/step.h", 21, "step", "/step.h", 20)))
    trace.sample_at(600, ("handle", (source, 5)), ("parse", (source, 31)))
    trace.sample_at(900, ("handle", (source, 7)), ("parse", (source, 32)))
    trace.write(tmp_path)
    (tmp_path / "app.c").write_text("".join(f"line{number};\n" for number in range(1, 50)))
    return tmp_path


def top(path, *options):
    text = quietly(path.parent, "go", "tool", "pprof", "-symbolize=none", "-top", "-unit=ns",
                   "-nodefraction=0", *options, path)
    return {re.sub(r"/\S*/|/", "", name): (int(flat), int(total)) for flat, total, name in
            re.findall(r"^ *(\d+)n?s? +\S+% +\S+% +(\d+)n?s? +\S+%  (.*)$", text, re.M)}


def test_pprof(folder):
    path = export(folder, "pprof")
    assert top(path, "-lines") == {
        "handle app.c:4": (100, 300), "step step.h:21 (inline)": (200, 200),
        "handle app.c:5": (0, 300), "parse app.c:31": (300, 300), "handle app.c:7": (0, 400),
        "parse app.c:32": (400, 400), "handle app.c:6": (0, 50), "save app.c": (50, 50)}
    assert top(path, "-noinlines")["handle"] == (300, 1050)
    calls = top(path, "-sample_index=calls")
    assert (calls["parse"], calls["handle"]) == ((500, 500), (1, 2))


@pytest.mark.parametrize("options, expected", [
    ("-H parse", {"handle app.c:5": (300, 300), "handle app.c:7": (400, 400)}),
    ("-D 2", {"parse app.c:31": (300, 300), "handle app.c:6": (0, 50)}),
    ("--inline", {"step (inlined) step.h:21": (200, 200), "handle app.c:4": (100, 300)})])
def test_lines_under_options(folder, options, expected):
    assert expected.items() <= top(export(folder, "pprof", *options.split()), "-lines").items()


def test_callgrind(folder):
    text = quietly(folder, "callgrind_annotate", "--threshold=100", "--show-percs=no",
                   "--tree=calling", export(folder, "callgrind"))
    assert re.findall(r"^ *(\d+) +line(\d+);", text, re.M) == [
        ("300", "4"), ("300", "31"), ("400", "32")]
    assert re.findall(r"line(\d+);\n *(\d+) +=> .*:(\w+) ", text) == [
        ("5", "300", "parse"), ("6", "50", "save"), ("7", "400", "parse")]
    calls = collections.Counter()
    for name, count in re.findall(r"^ *\S+ +> +.*?:(.*) \((\d+)x\)", text, re.M):
        calls[name] += int(count)
    assert calls == {"handle": 1, "parse": 500, "save": 1}


def test_dot(folder):
    nodes = {first_line(node): node for node in drawn(folder, "--all")["objects"]}
    assert nodes["parse"]["calls"] == "500"
