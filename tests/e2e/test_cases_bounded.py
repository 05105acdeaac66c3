"""The cases of test_cases.py keep their output and status while hooks come out or a ring turns."""
import json
import os

import pytest

import cases
import harness

# Each gives the build's mode, and the options. The first mutes whatever is called a few times.
WAYS = {
    "muted": ("O2-pg", ["--auto-mute=20,1s"]),
    "muted-paired": ("instrument", ["--auto-mute=20,1s"]),
    "ring": ("O2-pg", ["--ring", "512K", "--snapshot-over", ".=1ms", "--snapshots", "3"]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", cases.NAMES)
def test_case(tmp_path, name, way):
    case = json.loads((cases.CASES / name / "case.json").read_text())
    flags, options = harness.MODES[WAYS[way][0]], WAYS[way][1]
    cases.skip_if_unsupported(case, "gcc", flags)
    command, environment = case.get("run", ["./app"]), {**os.environ, **case.get("env", {})}
    for folder in ("untraced", "traced"):
        harness.build(tmp_path / folder, cases.sources_of(name, case), case["build"], "gcc",
                      flags)
    untraced = harness.run(command, tmp_path / "untraced", env=environment)
    folder = tmp_path / "traced"
    traced = harness.ftr(folder, "record", *options, *command, env=environment)
    assert (traced.status, traced.out) == (case["exit"], untraced.out), traced.err

    profile = harness.report(folder)
    seen, expected = harness.call_counts(profile), cases.expected_calls(case, folder)
    muted = {row["name"] for row in profile["functions"] if row["muted"]}
    assert profile["complete"]
    for function, calls in expected.items():
        is_partial = way == "ring" or function in muted
        assert seen[function] <= calls if is_partial else seen[function] == calls, function
