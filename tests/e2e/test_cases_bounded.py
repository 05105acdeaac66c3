"""The cases keep their output and status under muting and a ring, and lose only what they must."""
import collections
import csv
import json
import os

import pytest

import cases
import harness
import recording

MUTE_AFTER = 20
# Even a function that looks like a request handler is muted after 8,192 times as many calls.
SURELY_MUTED = 2 * 8192 * MUTE_AFTER
SMALL_RING = ["--ring", "512K"]
SLOW_CALLS = ["--snapshot-over", ".=1ms"]
# That ring always has a whole chunk of 16,384 records, up to half of which repeat the open calls.
# Half of the rest is left for records that are no entry or exit.
EVENTS_KEPT = 4000
# A thread takes 256 KiB of the 64 MiB that are kept for those that have ended.
ENDED_THREADS_KEPT = 256
# These start more threads than that. Each thread runs `worker`, and makes the same calls.
MANY_THREADS = ["threads_churn", "threads_minimal_stacks", "threads_short_lived"]
# A window starts only with the calls that are open on the thread's own stack.
ON_A_GIVEN_STACK = ["clone_shared_memory"]


class Recorded:
    """A recording of a case, which behaved as it does untraced."""

    def __init__(self, folder, name, mode, *options):
        case = json.loads((cases.CASES / name / "case.json").read_text())
        cases.skip_if_unsupported(case, "gcc", harness.MODES[mode])
        command, environment = case.get("run", ["./app"]), {**os.environ, **case.get("env", {})}
        self.name, self.folder = name, folder / "traced"
        for each in (folder / "untraced", self.folder):
            harness.build(each, cases.sources_of(name, case), case["build"], "gcc",
                          harness.MODES[mode])
        untraced = harness.run(command, folder / "untraced", env=environment)
        traced = harness.ftr(self.folder, "record", *options, *command, env=environment)
        assert (traced.status, traced.out) == (case["exit"], untraced.out), traced.err

        profile = harness.report(self.folder)
        assert profile["complete"]
        self.made = cases.expected_calls(case, self.folder)
        counts = harness.call_counts(profile)
        self.seen = {function: counts[function] for function in self.made}
        self.muted = {row["name"] for row in profile["functions"] if row["muted"]}
        for function, calls in self.made.items():
            assert self.seen[function] <= calls, function

    def last_events(self):
        """Each thread's last entries and exits, up to the number that a small ring must keep."""
        threads = collections.defaultdict(lambda: collections.deque(maxlen=EVENTS_KEPT))
        rows = csv.reader(harness.output(self.folder, "dump", "--format=csv").splitlines())
        for _, _, tid, kind, _, function, _ in rows:
            if kind in ("enter", "exit") and not function.startswith("linux:"):
                # A label may have a source file, which is unknown once a library is overwritten.
                threads[tid].append((kind, function.split(" [")[0]))
        return sorted(map(list, threads.values()))

    def check_whole(self):
        """No ring has turned, so only the oldest of very many threads may be missing."""
        if self.name not in MANY_THREADS:
            assert self.seen == self.made
            return
        threads = self.seen["worker"]
        assert threads >= ENDED_THREADS_KEPT
        assert self.seen == {function: calls * threads // self.made["worker"]
                             for function, calls in self.made.items()}

    def check_whole_or_full(self):
        if max(map(len, self.last_events()), default=0) < EVENTS_KEPT:
            self.check_whole()


every_case = pytest.mark.parametrize("name", cases.NAMES)


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
@every_case
def test_muting_takes_only_later_calls_of_busy_functions(tmp_path, name, mode):
    run = Recorded(tmp_path, name, mode, f"--auto-mute={MUTE_AFTER},1s")
    for function, calls in run.made.items():
        if function in run.muted:
            assert run.seen[function] >= MUTE_AFTER, function
        else:
            assert run.seen[function] == calls < SURELY_MUTED, function


@every_case
def test_a_large_ring_has_every_call_once(tmp_path, name):
    """It holds 8 million calls. The longest case makes one million."""
    Recorded(tmp_path, name, "O2-pg", "--ring", "256M", *SLOW_CALLS,
             "--snapshots", 100_000).check_whole()


@pytest.mark.parametrize("name", [
    name for name in cases.NAMES
    if name not in cases.UNREPEATABLE + MANY_THREADS + ON_A_GIVEN_STACK])
def test_a_small_ring_has_the_last_calls(tmp_path, name):
    """Library calls are left out, as their number can vary from run to run."""
    whole = Recorded(tmp_path / "whole", name, "O2-pg", "--no-libcall")
    whole.check_whole()
    ring = Recorded(tmp_path / "ring", name, "O2-pg", "--no-libcall", *SMALL_RING)
    assert ring.last_events() == whole.last_events()


@pytest.mark.parametrize("name", [*cases.UNREPEATABLE, *MANY_THREADS, *ON_A_GIVEN_STACK])
def test_a_small_ring_reaches_the_end(tmp_path, name):
    ring = Recorded(tmp_path, name, "O2-pg", "--no-libcall", *SMALL_RING)
    ring.check_whole_or_full()
    last = ("enter", "run_away") if name == "die_stack_overflow" else ("exit", "main")
    assert last in [events[-1] for events in ring.last_events()]


@every_case
def test_snapshots_are_dropped_from_a_small_ring(tmp_path, name):
    """How many calls are slow depends on the machine, and a dropped snapshot may have any call."""
    run = Recorded(tmp_path, name, "O2-pg", *SMALL_RING, *SLOW_CALLS, "--snapshots", 3)
    if recording.facts(run.folder, "dropped"):
        assert len(recording.facts(run.folder, "snapshot")) == 3 + 1 and run.last_events()
    else:
        run.check_whole_or_full()
