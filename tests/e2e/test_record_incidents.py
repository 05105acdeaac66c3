"""Neither muting, nor the size of a ring, nor the limit on snapshots hides a rare slow call."""
import json
import subprocess

import pytest

import harness
import recording
from recording import counts, record

KEYS, NAP, SPIN, LATEST, SNAPSHOTS = range(1, 6)
MS = 1_000_000
# However busy the machine is, the fast calls stay short by this measure.
MUTING = "--auto-mute=2000,100us"


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "incidents.c")
    return tmp_path


def explain(folder, *arguments):
    return json.loads(harness.output(folder, "explain", "handle", "--format=json", *arguments))


def muted(folder):
    return {row["name"] for row in recording.rows(folder) if row["muted"]}


@pytest.mark.parametrize("cc, mode, request_kind", [
    ("gcc", "O2-pg", NAP), ("clang", "O2-pg", SPIN), ("gcc", "instrument", SPIN)])
def test_muting_spares_the_handler(tmp_path, cc, mode, request_kind):
    recording.build(tmp_path, "incidents.c", cc, harness.MODES[mode])
    record(tmp_path, MUTING, "./app", "one_incident", 2_000_000, request_kind, 100)
    assert muted(tmp_path) == {"get", "match"}
    answer = explain(tmp_path)
    assert answer["calls"] == 2_001_001 and answer["slowest"][0]["total_ns"] >= 100 * MS


def test_muting_does_not_spare_every_step_of_an_interpreter(app):
    record(app, MUTING, "./app", "interpreter", 3_000_000)
    assert muted(app) >= {"add", "load", "store", "jump", "match"}


def test_a_handler_that_costs_too_much_for_too_long_is_muted_and_the_answer_says_so(app):
    record(app, "--auto-mute=10,100us", "./app", "one_incident", 3_000_000, NAP, 1)
    assert explain(app)["answer"].startswith("handle: it was muted")


@pytest.mark.parametrize("cc, mode", [("gcc", "O2-pg"), ("clang", "instrument")])
def test_a_call_longer_than_its_ring_has_its_whole_duration(tmp_path, cc, mode):
    recording.build(tmp_path, "incidents.c", cc, harness.MODES[mode])
    outside_ns = int(record(tmp_path, "--ring=1M", "--snapshot-over", "handle=50ms", "./app",
                            "one_incident", 0, KEYS, 100).out)
    answer = explain(tmp_path)
    call, = [call for call in answer["slowest"] if "before_window_ns" in call]
    assert 99 * MS < call["before_window_ns"] < call["total_ns"] < 1.01 * outside_ns
    text = explain(tmp_path, "--call", call["rank"])["answer"]
    assert "--ring held only" in text and "keys" in text


class Server:
    """Each request is answered with the snapshot, or with the warning that one was dropped."""

    def __init__(self, process, folder):
        self.process, self.folder, self.requests = process, folder, 0

    def send(self, kind, ms):
        self.process.stdin.write(f"{kind} {ms}\n".encode())

    def kept(self):
        return [int(name.split()[0]) for name in recording.facts(self.folder, "snapshot")]

    def fill(self, kind, ms):
        self.send(kind, ms)
        self.requests += 1
        recording.wait_until(lambda: (self.folder / "ftr.data").exists()
                             and self.requests in self.kept())

    def overflow(self, kind, ms):
        self.send(kind, ms)
        assert "dropped the snapshot" in recording.read_line(self.process.stderr)


def serving(folder, *options, depth=0, **pipes):
    return recording.running([harness.FTR, "record", "--no-libcall", "--ring=1M", "-q", *options,
                              "./app", "on_request", depth], folder, **pipes)


def wait_for_trace(folder):
    recording.wait_until(lambda: harness.ftr(folder, "info").status == 0)


@pytest.mark.parametrize("options, depth", [([], 0), (["-H", "get"], 0), ([], 5000)])
def test_the_worst_and_the_latest_snapshots_are_kept(app, options, depth):
    with serving(app, "--snapshots=2", "--snapshot-over", "nap=1ms", *options,
                 depth=depth) as process:
        server = Server(process, app)
        wait_for_trace(app)
        server.fill(NAP, 2)
        server.fill(NAP, 2)
        for kind, ms in [(NAP, 300), (NAP, 2), (NAP, 2), (LATEST, 2)]:
            server.overflow(kind, ms)
            assert len(server.kept()) == 2 and harness.report(app)["complete"]
            assert explain(app)["slowest"][0]["total_ns"] >= 300 * MS
        assert "4 snapshots were dropped" in harness.finish(process).err
    assert server.kept()[1:] == [6, 7] and counts(app)["latest"] == 1
    assert depth or counts(app)["nap"] == 2
    assert "4 snapshots were dropped" in harness.output(app, "info")
    answer = explain(app)
    assert "4 snapshots were dropped" in answer["answer"] and answer["dropped_snapshots"] == 4
    assert [path.name for path in app.glob("ftr.data*")] == ["ftr.data"]
    for command in ("replay", "graph", "export --format=chrome", "report -t 1us"):
        assert "damage" not in harness.ftr(app, *command.split()).err


def test_dropping_a_snapshot_leaves_earlier_runs_and_a_true_count(app):
    record(app, "./app", "one_incident", 0, NAP, 0)
    before = (app / "ftr.data").read_bytes()
    command = [harness.FTR, "record", "--no-libcall", "--append", "--ring=1M", "--snapshots=1",
               "-T", "nap@snapshot", "./app", "on_request", 0]
    earlier_calls = sum(counts(app).values())
    with recording.running(command, app) as process:
        server = Server(process, app)
        server.send(NAP, 0)
        recording.wait_until(lambda: "nap was called" in harness.ftr(app, "info").out)
        server.overflow(NAP, 0)
        summary = harness.finish(process).err
    assert (app / "ftr.data").read_bytes().startswith(before) and harness.report(app)["complete"]
    assert f"ftr: {sum(counts(app).values()) - earlier_calls:,} calls" in summary


@pytest.mark.parametrize("options", [[], ["-t", "50ms"]])
def test_a_dropped_snapshot_leaves_the_start_of_a_slow_call(app, options):
    with serving(app, "--snapshots=1", "--snapshot-over", "handle=100ms", *options) as process:
        server = Server(process, app)
        wait_for_trace(app)
        server.send(SNAPSHOTS, 100)
        for asked in range(1, 5):
            assert recording.read_line(process.stdout) == "asked"
            recording.wait_until(lambda: max(server.kept(), default=0) == asked)
            process.stdin.write(b"\n")
        assert harness.finish(process).status == 0
    assert counts(app)["nap"] == 1 and explain(app)["slowest"][0]["total_ns"] >= 100 * MS


def test_a_stream_gets_the_worst_snapshot_past_the_limit(app):
    with open(app / "ftr.data", "wb") as trace, serving(
            app, "-d", "-", "--snapshots=1", "--snapshot-over", "nap=1ms", stdout=trace,
            stderr=subprocess.PIPE) as process:
        server = Server(process, app)
        wait_for_trace(app)
        server.fill(NAP, 2)
        server.send(NAP, 300)
        recording.wait_until(lambda: len(server.kept()) == 2 or recording.facts(app, "dropped"))
        assert explain(app)["slowest"][0]["total_ns"] >= 270 * MS
        assert harness.finish(process).status == 0
