"""How the readers show the changes of `ftr control`."""
import json
import re
import shutil
import time

import pytest

import harness
import recording
from controlling import counts, of_requests, server
from export_subjects import page_data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """mixed.data has its filters replaced half-way, and switched.data only before the first on."""
    path = tmp_path_factory.mktemp("changed")
    with server(path, "--no-sched", "--trace=off", shape=(1, 1)) as app:
        app.control("filter", "-t", "1ns", "-T", "leaf@trace")
        for pause in 0.5, 0:
            app.control("on")
            app.do("send 1")
            app.control("off")
            time.sleep(pause)
        app.end()
    shutil.move(path / "ftr.data", path / "switched.data")
    with server(path, "--no-sched", shape=(1, 1)) as app:
        app.do("send 1")
        app.control("off")
        app.control("on")
        app.do("other 1")
        app.control("filter", "-C", "parse")
        app.do("send 2")
        app.end()
    return path


def changes(folder):
    return [fact for fact in recording.info(folder)["runs"][0]["facts"]
            if fact["topic"] == "control"]


@pytest.mark.parametrize("options", [[], ["--flat"], ["--color=always"]])
def test_replay_has_each_change_in_its_place(folder, options):
    text = harness.output(folder, "replay", "-F", "^(request|other)$", "-D", "1", *options)
    pattern = r"(?:enter |\| +(?:\x1b\[\d+m)?)(request|other)|ftr control, at [^:]+: ([\w -]+)"
    assert ["".join(found) for found in re.findall(pattern, text)] == [
        "request", "tracing is off", "tracing is on", "other",
        "the filters are -C parse --no-libcall", "request", "request"]


def test_info_lists_the_changes_and_the_time_off(folder):
    off, on, replaced = changes(folder)
    assert [off["name"], on["name"], replaced["name"]] == ["off", "on", "filter"]
    assert recording.info(folder)["runs"][0]["off_ns"] == on["number"] - off["number"]
    assert re.search(r"Control +at .*: tracing is off\n.*tracing is on\n.*-C parse.*\nTracing off",
                     harness.output(folder, "info"))


def test_a_timeline_has_the_changes(folder):
    events = json.loads(harness.output(folder, "export", "--format=chrome"))["traceEvents"]
    assert [(event["name"], round(event["ts"] * 1000)) for event in events
            if event["ph"] == "i"] == [
        ("ftr:" + change["name"], pytest.approx(change["number"], abs=2))
        for change in changes(folder)]
    harness.output(folder, "export", "-o", "trace.pftrace")
    assert b"ftr:filter" in (folder / "trace.pftrace").read_bytes()
    harness.output(folder, "export", "-o", "page.html")
    assert page_data(folder / "page.html")["timeline"]["instants"][-3]["text"] == (
        "ftr control: tracing is off")


@pytest.mark.parametrize("command", [["report"], ["graph"], ["explain", "request"],
                                     ["export", "--format=folded"]])
def test_sums_across_new_filters_get_a_warning_with_its_remedy(folder, command):
    [later] = re.findall(r"were replaced during the run.* -r (\S+)",
                         harness.ftr(folder, *command).err)
    assert "replaced" not in harness.ftr(folder, *command, "-r", later).err
    assert counts(folder, "-r", later) == {"request": 2, "parse": 2}
    assert "replaced" not in harness.ftr(folder, *command, "switched.data").err


def test_explain_says_what_a_change_has_done(folder):
    assert "still open at a change" in harness.output(folder, "explain", "work")
    assert "filters were replaced" in harness.output(folder, "explain", "request")


def test_diff_gives_no_verdict_across_new_filters(folder):
    pair = ["switched.data", "ftr.data"]
    assert "would pass for a change in the program" in harness.output(folder, "diff", *pair)
    text = harness.output(folder, "diff", "--format=json", *pair)
    assert set(re.findall(r'verdict": "(\w+)"', text)) == {"unknown"}
    gate = harness.ftr(folder, "diff", "--fail-over", "calls:1%", *pair)
    assert gate.status == 2 and "choose one stretch" in gate.err


def test_diff_leaves_the_time_off_out(folder):
    assert counts(folder, "switched.data") == of_requests(2)
    result = harness.ftr(folder, "diff", "--format=json", "switched.data", "switched.data")
    [run] = json.loads(harness.output(folder, "info", "--format=json", "switched.data"))["runs"]
    assert "tracing was switched" in result.err
    assert json.loads(result.out)["program"]["old_ns"] <= run["elapsed_ns"] - run["off_ns"]


def test_top_has_rates_of_the_time_that_tracing_was_on(tmp_path):
    recording.build(tmp_path, "controlled.c")
    command = [harness.FTR, "top", "--format=json", "--interval", "100s", "./app", 1, 1]
    with recording.running(command, tmp_path) as process:
        pid = recording.read_line(process.stderr).split()[0]
        process.stdin.write(b"send 100\n")
        assert recording.read_line(process.stderr) == "done"
        harness.output(tmp_path, "control", pid, "off")
        [interval] = map(json.loads, harness.finish(process).out.splitlines())
    [row] = [row for row in interval["functions"] if row["name"] == "request"]
    assert interval["off_ns"] > 0
    assert row["calls_per_second"] == pytest.approx(
        100e9 / (interval["interval_ns"] - interval["off_ns"]), rel=1e-3)
