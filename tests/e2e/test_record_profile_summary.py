"""What `record --profile` and `info` say was timed, counted and sampled."""
import re

import pytest

import harness
import machine
import recording
from traces import document, has

SHORT = ["--auto-mute=1000,1s", "-T", "handle@trace"]


def record(folder, *options):
    """Returns the summary, and the run as `info` has it."""
    machine.need_events("user")
    recording.build(folder, "rare_hash.c", "gcc", harness.MODES["O2-pg"])
    result = harness.ftr(folder, "record", *options, *SHORT, "./app", "serve")
    assert result.status == 0
    [run] = document(folder, "info")["runs"]
    assert run["samples"] > 0
    return result.err, run


def test_the_calls_are_those_of_the_report(tmp_path):
    summary, run = record(tmp_path, "--profile")
    calls = sum(row["calls"] for row in document(tmp_path, "report", "--task")["threads"])
    timed = len(re.findall(r"\benter\b", harness.output(tmp_path, "dump", "--no-sched",
                                                        "--format=csv")))
    assert calls > timed > 3000
    has(run, calls=calls, timed_calls=timed, counted_calls=calls - timed)
    assert (f"{calls:,} calls ({timed:,} timed, {calls - timed:,} counted), "
            f"{run['samples']:,} samples, ") in summary


@pytest.mark.parametrize("options", [
    ["--profile=time"], ["--profile", "--ring", "8M"],
    ["--profile", "--ring", "512K", "--snapshots", "1", "--snapshot-over", "handle=1us"]])
def test_calls_that_were_not_counted_are_not_claimed(tmp_path, options):
    summary, run = record(tmp_path, *options)
    assert "calls" not in run and "counted_calls" not in run
    assert re.search(f" {run['timed_calls']:,} timed calls?, {run['samples']:,} samples?, ",
                     summary)


def test_a_profile_without_calls_says_why(tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    assert harness.run(["gcc", "-static", "empty.c", "-o", "app"], tmp_path).status == 0
    result = harness.ftr(tmp_path, "record", "--profile", "./app")
    assert "no calls were recorded: ./app is statically linked" in result.err
