"""Random call trees, read back and compared with a simple model."""
import collections
import random
import statistics

import pytest

from harness import output, report
from traces import RETURNED, UNWOUND, Trace, column, document, functions, has

# The size from which utils/trace/read/walk.c shares a trace out.
BYTES_WORTH_A_WORKER = 128 << 10


class Model:
    def __init__(self, seed, longest_step):
        self.chance = random.Random(seed)
        self.longest_step = longest_step
        self.totals = collections.defaultdict(list)
        self.selves = collections.defaultdict(list)
        self.outermost = collections.Counter()
        self.events = []  # ((run, tid), time, text of replay --flat)

    def step(self):
        self.now += self.chance.randrange(self.chance.choice([3, 300, self.longest_step]))
        return self.now

    def call(self, thread, place, callers):
        """Write a call and all inside it. Returns its total."""
        chance, name = self.chance, f"f{self.chance.randrange(12)}"
        start, stalled, children = self.step(), self.stalled, 0
        thread.enter(start, name)
        self.events.append((place, start, f"[{len(callers)}] enter {name}"))
        self.left -= 1
        while self.left > 0 and len(callers) < 30 and chance.random() < 0.5:
            children += self.call(thread, place, callers + [name])
        if chance.random() < 0.02:
            self.now += 77
            self.stalled += 77
            thread.stall(self.step(), 77)
        if chance.random() < 0.02:
            thread.flush()
        unwound = chance.random() < 0.1
        thread.leave(self.step(), UNWOUND if unwound else RETURNED)
        self.events.append(
            (place, self.now, f"[{len(callers)}] exit {name}" + " /* unwound */" * unwound))
        total = self.now - start - (self.stalled - stalled)
        self.totals[name].append(total)
        self.selves[name].append(total - children)
        self.outermost[name] += total * (name not in callers)
        return total

    def write(self, folder, runs, threads, calls):
        trace = Trace()
        for run in range(runs):
            if run:
                trace.end()
                trace.run()
            for tid in range(1, threads + 1):
                thread, self.now, self.stalled, self.left = trace.thread(tid), 0, 0, calls
                while self.left > 0:
                    self.call(thread, (run, tid), [])
        return trace.write(folder)


def check_report(folder, model):
    rows = {row["name"]: row for row in report(folder)["functions"]}
    assert rows.keys() == model.totals.keys()
    for name, row in rows.items():
        has(row, calls=len(model.totals[name]), total_ns=model.outermost[name],
            self_ns=sum(model.selves[name]))
        for kind, times in ("total", model.totals[name]), ("self", model.selves[name]):
            assert (row[f"{kind}_min_ns"], row[f"{kind}_max_ns"]) == (min(times), max(times))
            assert row[f"{kind}_avg_ns"] == (2 * sum(times) + len(times)) // (2 * len(times))
            deviation = 100 * statistics.pstdev(times) * len(times) / max(sum(times), 1)
            assert row[f"{kind}_stdv_percent"] == pytest.approx(deviation, abs=0.0051)


def check_replay(folder, model):
    events, run = [], 0
    for line in output(folder, "replay", "--flat", "-f", "time,tid").splitlines()[1:]:
        if line.startswith("# Run"):
            run += 1
        elif "stall" not in line:
            fields, text = line.split(" | ")
            time, tid = fields.rstrip("]").split("[")
            events.append(((run, int(tid)), int(time.replace(".", "")), text))
    times = [(run, time) for (run, _), time, _ in events]
    assert times == sorted(times)
    assert sorted(events, key=lambda event: event[0]) == model.events


@pytest.mark.parametrize("seed", range(12))
def test_random_trees(tmp_path, seed):
    model = Model(seed, longest_step=10 ** (seed + 1))
    model.write(tmp_path, runs=1 + seed % 3, threads=1 + seed % 4, calls=100)
    check_report(tmp_path, model)
    check_replay(tmp_path, model)


def test_trace_for_several_workers(tmp_path):
    model = Model(0, longest_step=2**40)
    size = model.write(tmp_path, runs=2, threads=3, calls=3000).stat().st_size
    assert size > BYTES_WORTH_A_WORKER
    check_report(tmp_path, model)
    check_replay(tmp_path, model)


def test_a_column_is_the_same_alone_as_among_all(tmp_path):
    Model(0, longest_step=1000).write(tmp_path, runs=1, threads=1, calls=300)
    among_all = output(tmp_path, "report", "--format=csv", "-f", "all", "-s", "name").splitlines()
    titles, *rows = (line.split(",") for line in among_all)
    assert rows
    for key in (f"{kind}-{measure}" for kind in ("total", "self")
                for measure in ("avg", "min", "max", "stdv")):
        place = next(place for place, title in enumerate(titles)
                     if title.startswith(key.replace("-", "_")))
        alone = output(tmp_path, "report", "--format=csv", "-f", key, "-s", "name").splitlines()
        assert [line.split(",")[0] for line in alone[1:]] == [row[place] for row in rows]
        assert column(tmp_path, "name", "report", "-s", key) == column(
            tmp_path, "name", "report", "-s", key, "-f", "all")


@pytest.mark.parametrize("timing", [[], ["--compensate"], ["--no-sched"],
                                    ["--compensate", "--no-sched"]], ids=" ".join)
def test_hot_loops_agree_with_the_general_decoder(tmp_path, timing):
    """A block that a range cuts, even where it has no calls, is decoded without the hot loops."""
    chance, trace = random.Random(1), Trace()
    trace.hook_cost(9, 14)
    asleep, _ = trace.off_cpu()
    thread, now, depth = trace.thread(), 1000, 0
    thread.mark(1, "before the range")
    for left in range(9000, 0, -1):
        now += chance.choice([0, 7, 20, 40, 254, 255, 3000])
        if chance.random() < 0.002:
            thread.call(asleep, now, now := now + 500)
        # Down past the depth that the report's loop keeps to itself, and up again.
        elif not depth or chance.random() < (0.6 if left > 4500 else 0.4):
            thread.enter(now, f"f{chance.randrange(9)}")
            depth += 1
        else:
            thread.leave(now)
            depth -= 1
    trace.write(tmp_path)
    assert functions(tmp_path, *timing) == functions(tmp_path, *timing, "-r", "1us~")
    nodes = [document(tmp_path, "graph", "--all", *timing, *cut)["nodes"]
             for cut in ([], ["-r", "1us~"])]
    assert nodes[0] == nodes[1] and max(node["depth"] for node in nodes[0]) > 512
