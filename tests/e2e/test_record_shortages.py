"""Each request of the recorder for a resource fails in turn, once or from then on.

The program must run to its end or not start, and the trace must be right or known not to be.
"""
import collections
import json
import os
import re
import shutil

import pytest

import harness
import recording
from shortages import BUILD, FAILED, FOREVER, RUN_SHORT, STATUS

# Past this many requests, a sweep takes them in steps. SWEEP_POINTS=100000 tries every one.
MOST_POINTS = int(os.environ.get("SWEEP_POINTS", 120))
CAUSES = {"descriptors": "Too many open files", "threads": "Resource temporarily unavailable",
          "memory": "out of memory|Cannot allocate memory|failed to map|cannot map|cannot start a "
                    "thread|memory protection", "disk": "No space left"}
# So that malloc goes to the kernel for nearly every page.
ENVIRONMENT = {**os.environ, "MALLOC_TOP_PAD_": "0"}
RECORDINGS = {
    "default": ("gcc", recording.PG, []),
    "patched": ("clang", "-O2 -g", ["--append", "-P", ".", "-P", ".@plugin.so", "-a"]),
}


def contents(folder):
    """Whether the trace claims to be complete, and its rows; None if it cannot be read."""
    result = harness.ftr(folder, "report", "--format=json")
    if result.status:
        return False, None
    profile = json.loads(result.out)
    return profile["complete"], {
        (row["name"], row["module"], row["file"], row["line"], row["calls"])
        for row in profile["functions"] if not row["name"].startswith("linux:")}


class Sweep:
    def __init__(self, folder, name, resource):
        cc, flags, self.options = RECORDINGS[name]
        recording.build(folder, "demanding.c", cc, flags, BUILD)
        self.folder, self.resource = folder, resource
        recording.record(folder, *self.options, "./twin", "child")
        shutil.move(folder / "ftr.data", folder / "earlier")
        self.earlier = (folder / "earlier").read_bytes()
        result = self.record(FOREVER, FOREVER)
        self.requests = int((folder / "requests").read_text())
        complete, self.right = contents(folder)
        assert result.status == STATUS and complete, result.err
        assert {("plugin_step", 3), ("thread_step", 40000), ("pthread_join", 2)} <= {
            (row[0], row[-1]) for row in self.right}

    def record(self, first, last):
        for path in [*self.folder.glob("ftr.data*"), *self.folder.glob("ended")]:
            path.unlink()
        (self.folder / "ftr.data").write_bytes(self.earlier)
        return harness.run([RUN_SHORT, self.resource, first, last, harness.FTR, "record",
                            *self.options, "./app"], self.folder, env=ENVIRONMENT)

    def outcome(self, first, last):
        result = self.record(first, last)
        has_ended = (self.folder / "ended").exists()
        traces = {path.name: path.read_bytes() for path in self.folder.glob("ftr.data*")}
        said = f"failing {first} to {last}: status {result.status}, {set(traces)}: {result.err}"
        names_cause = re.search(CAUSES[self.resource], result.err)

        assert result.status in (STATUS, FAILED), said
        assert has_ended == (result.out == "began\n"), said
        assert any(trace.startswith(self.earlier) for trace in traces.values()), said
        assert all(name in ("ftr.data", "ftr.data.old") or name in result.err
                   for name in traces), said
        if result.status == FAILED:
            assert names_cause, said
        if traces["ftr.data"] == self.earlier:
            assert result.status == FAILED, said
            return "untraced" if has_ended else "refused"
        complete, rows = contents(self.folder)
        if complete and has_ended:
            assert rows == self.right, said
            return "right"
        assert names_cause and "none lost" not in result.err, said
        return "loss"


@pytest.mark.parametrize("lasts", ["once", "forever"])
@pytest.mark.parametrize("resource", CAUSES)
@pytest.mark.parametrize("name", RECORDINGS)
def test_sweep(tmp_path, name, resource, lasts):
    sweep = Sweep(tmp_path, name, resource)
    points = range(1, sweep.requests + 1, 1 + sweep.requests // MOST_POINTS)
    outcomes = collections.Counter(sweep.outcome(first, first if lasts == "once" else FOREVER)
                                   for first in points)
    print(f"{sweep.requests} requests: {outcomes}")
    assert outcomes["right"] < len(points), "no failure had any effect"
