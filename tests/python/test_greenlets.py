"""A greenlet is a coroutine, although it shares its thread's stack with the others."""
import pytest

import call_tree
import harness
import recording

OWN = ("-H", "greenlet.*", "--no-libcall")
STARTED = "resume(task:suspended(leaf pause:suspended))"
FINISHED = "resume(task:resumed(pause:resumed leaf))"
TURNS = f"turns({STARTED} {STARTED} {FINISHED} {FINISHED})"


def totals(python):
    return {row["name"]: row["total_ns"] for row in recording.rows(python.folder)}


@pytest.mark.parametrize("scenario, shape", [
    ("turns", TURNS),
    ("killed", f"killed({STARTED} task:resumed:unwound(pause:resumed:unwound) leaf)")])
def test_shapes(python, scenario, shape):
    python.record("-X", "dev", "greenlets.py", scenario)
    assert python.shapes("-F", f"{scenario}@__main__", *OWN) == [shape]


def paths_to(name, calls, path=()):
    for call in calls:
        here = (*path, ":".join([call.name.split(".")[-1], *call.notes]))
        if call.name == name:
            yield " ".join(here)
        yield from paths_to(name, call.children, here)


def test_native_calls_are_suspended_too(python):
    python.record("greenlets.py", "native")
    [calls] = call_tree.threads(python.folder, "-F", "resume")
    assert list(paths_to("pause", calls)) == [
        "resume switch " + " ".join(f"{name}:{note}"
                                    for name in ("query", "execute", "sqlite3_step", "pause"))
        for note in ("suspended", "suspended", "resumed", "resumed")]


def test_a_child_goes_on_in_its_greenlet(python):
    python.record("greenlets.py", "forked")
    _, child = call_tree.threads(python.folder, "-F", "forking")
    assert list(paths_to("leaf", child)) == ["forking:inherited:unfinished leaf"]


def test_a_suspended_call_stands_still(python):
    python.record("greenlets.py", "waiting")
    times = totals(python)
    assert times["brief"] + times["slow"] < times["waiting"] and times["slow"] > 0.29e9


def test_an_event_loop_has_its_own_waiting(python):
    assert len(python.record("greenlets.py", "event_loop").err.splitlines()) == 1
    times, counts = totals(python), python.counts()
    assert times["gevent.hub.Hub.run"] > times["sleeper"]
    assert (counts["sleeper"], counts["leaf"]) == (3, 1)
    assert "run, unwound" not in harness.output(python.folder, "replay", "-F", "event_loop")


def test_the_programs_trace_function_sees_every_switch(python):
    result = python.record("greenlets.py", "own_tracer")
    assert result.out == python.run("greenlets.py", "own_tracer").out
    assert python.shapes("-F", "turns", *OWN) == [f"{TURNS} {TURNS}"]


@pytest.mark.parametrize("options", [(), ("--ring", "512K")], ids=["whole", "ring"])
def test_many_in_threads(debian, options):
    debian.record("greenlets.py", "threads", options=options)
    paths = {" ".join(word.split(":")[0] for word in path.split())
             for calls in call_tree.threads(debian.folder, "-F", "crowd", *OWN)
             for path in paths_to("leaf", calls)}
    if options:
        # A ring lacks the entries that a greenlet made before it starts.
        assert paths and paths <= {"crowd resume leaf", "crowd resume task leaf"}
    else:
        assert paths == {"crowd resume looping task leaf"}
        assert [debian.counts()[name] for name in ("looping", "leaf")] == [600, 120000]


def test_a_snapshot_times_each_greenlets_own_call(debian):
    """The first call to end is the one that has waited."""
    result = debian.record("-c", """if True:
        import greenlet, time
        def handle(): greenlet.getcurrent().parent.switch()
        first, second = greenlet.greenlet(handle), greenlet.greenlet(handle)
        first.switch()
        time.sleep(0.3)
        second.switch()
        first.switch()
        import os; os._exit(0)""", options=("--ring", "1M", "--snapshot-over", "handle=200ms"))
    assert "2 snapshots" in result.err
