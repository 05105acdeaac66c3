"""What is read on all cores equals what is read on one, and what the calls themselves say."""
import collections
import itertools
import os
import random
import re
import struct
import zlib

import pytest

import trace_anatomy
from export_subjects import page_data
from harness import ftr, output
from traces import LIBRARY, UNWOUND, Trace, document, functions, has, table

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")


class Player:
    """Mostly plain calls, in many blocks, with now and then each thing that ends a group."""

    def __init__(self, trace, tid):
        self.chance, self.thread = random.Random(tid), trace.thread(tid)
        self.now, self.coroutines, self.parked = 0, tid << 20, []
        self.off_cpu = trace.sleep_kinds

    def step(self):
        self.now += self.chance.randrange(self.chance.choice([2, 60, 250, 250, 3000]))
        return self.now

    def rare_event(self):
        kind, thread = self.chance.randrange(8), self.thread
        if kind < 3:
            thread.flush()
        elif kind == 3:
            self.now += 70
            thread.stall(self.step(), 70)
        elif kind == 4:
            thread.mark(self.step(), "mark")
        elif kind == 5:
            thread.enter(self.step(), self.chance.choice(self.off_cpu))
            if self.chance.random() < 0.3:
                thread.flush()
            thread.leave(self.step())
        else:
            self.run_coroutine()

    def run_coroutine(self):
        if self.parked:
            self.thread.resume(self.step(), "task", self.parked.pop(), 1)
            self.call("f3", 8)
            self.thread.leave(self.step())
        else:
            self.coroutines += 1
            self.parked.append(self.coroutines)
            self.thread.enter(self.step(), "task")
            self.call("f4", 8)
            self.thread.suspend(self.step(), self.coroutines)

    def call(self, name, depth):
        chance, thread = self.chance, self.thread
        self.step()
        if name == "handle":
            thread.arguments(self.now, id=chance.randrange(4))
        thread.enter(self.now, name)
        while depth < 12 and chance.random() < (0.9 if name == "handle" else 0.5):
            self.call(f"f{chance.randrange(10)}", depth + 1)
            if chance.random() < 0.01:
                self.rare_event()
        thread.leave(self.step(), UNWOUND if chance.random() < 0.002 else 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, trace = tmp_path_factory.mktemp("cores"), Trace(has_switches=True)
    trace.hook_cost(20.3, 31.7, nested_ns=2.1)
    trace.hook_cost(25, 40, kind=LIBRARY)
    trace.function("f9", kind=LIBRARY)
    trace.sleep_kinds = trace.off_cpu()
    players = [Player(trace, tid) for tid in (100, 101, 102)]
    for player in players:
        player.thread.enter(0, "main")
    for _ in range(700):
        for player in players:
            player.call("handle", 1)
    players[0].thread.leave(players[0].step())
    # Enough for several workers, and for compensating block by block after most filters.
    assert trace.write(folder).stat().st_size > 400_000
    return folder


def on_one_core(folder, *words):
    result = ftr(folder, *words,
                 preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert result.status == 0, result
    return result.out


RANGES = ["-r 3ms~20ms", "-r 7000001ns~", "-r ~9ms --no-sched", "-r 1ms~30ms --on-cpu"]
FILTERS = ["-F f1", "-N f2", "-H f3 -H main", "-D 4", "-t 900ns", "-C f5", "--no-libcall",
           "-F f1 -D 2 -N f6 -t 200ns", "-C f5 -H f5 -t 2us", "-F handle@if:arg1==2",
           "-T f7@depth=1 -T f8@time=1us -T f2@trace", "-T f1@backtrace -F handle",
           "-T task@trace_off -T handle@trace_on -D 5", "-H f3 -r 3ms~20ms"]


@pytest.mark.parametrize("options", RANGES + FILTERS)
def test_a_filter_or_a_range(folder, options):
    for command in ("report -f all", "report --task -f all", "graph --fold 0.01% -f all"):
        words = [*command.split(), *options.split(), "--format=json"]
        assert output(folder, *words) == on_one_core(folder, *words)
    # The very blocks that the filter has made.
    assert output(folder, "dump", *options.split()[:2]) == on_one_core(
        folder, "dump", *options.split()[:2])


@pytest.mark.parametrize("options", ["", "--compensate", "--no-sched", "-r 3ms~20ms", "-H f3"])
@pytest.mark.parametrize("function", ["handle", "f1", "task", "f9"])
def test_explain(folder, function, options):
    words = ["explain", function, "-n", "20", "--call", "2", *options.split(), "--format=json"]
    assert output(folder, *words) == on_one_core(folder, *words)


def test_explain_of_a_call_over_all_blocks(folder):
    for options in ([], ["--compensate"]):
        words = ["explain", "main", *options, "--format=json"]
        assert output(folder, *words) == on_one_core(folder, *words)
    words = ["explain", "main", "-r", "3ms~20ms"]
    assert "One of at least 17" in ftr(folder, *words).err


def test_explain_lists_the_slowest_calls(folder):
    rows = [row for row in table(folder, "export") if row["function"] == "handle"]
    slowest = sorted((int(row["duration_ns"]) for row in rows), reverse=True)[:30]
    explained = document(folder, "explain", "handle", "-n", "30")
    assert [call["total_ns"] for call in explained["slowest"]] == slowest
    has(explained, calls=len(rows))


def test_a_range_has_the_sums_of_its_calls(folder):
    self_ns = collections.Counter()
    for row in table(folder, "export", "-r", "3ms~20ms", "--compensate"):
        self_ns[row["function"]] += int(row["self_ns"])
    rows = functions(folder, "-r", "3ms~20ms")
    assert {name: row["self_ns"] for name, row in rows.items()} == self_ns


@pytest.mark.parametrize("options", ["", "--no-sched -r 1ms~"])
def test_the_page(folder, tmp_path, options):
    words = ["export", "--format=html", *options.split()]
    page = output(folder, *words)
    assert page == on_one_core(folder, *words)
    (tmp_path / "page.html").write_text(page)
    assert "calls are merged" in page_data(tmp_path / "page.html")["timeline"]["note"]


def stored_section(data):
    size, out = len(data), bytearray()
    while size >= 0x80:
        out.append(size & 0x7f | 0x80)
        size >>= 7
    return bytes([*out, size]) + (struct.pack("<I", len(data)) + data if data else b"")


def with_nonsense(trace, chance):
    """One block in five gets a wrong byte, and checksums that are right for it."""
    start, out = 0, []
    for kind, sections in trace_anatomy.blocks(trace):
        *fields, size, _, _ = trace_anatomy.HEADER.unpack_from(trace, start)
        start += trace_anatomy.HEADER.size + size
        sections = [bytearray(section) for section in sections]
        if kind == trace_anatomy.CALLS and chance.random() < 0.2:
            section = chance.choice([section for section in sections if section])
            section[chance.randrange(len(section))] = chance.choice([0, 1, 8, 10, 12, 33, 255])
        payload = b"".join(map(stored_section, sections))
        header = trace_anatomy.HEADER.pack(*fields, len(payload), zlib.crc32(payload), 0)[:-4]
        out += header, struct.pack("<I", zlib.crc32(header)), payload
    return b"".join(out)


def test_blocks_that_make_no_sense(folder, tmp_path):
    damaged = with_nonsense((folder / "ftr.data").read_bytes(), random.Random(1))
    (tmp_path / "ftr.data").write_bytes(damaged)
    for command in ("dump -H f3", "dump -t 900ns", "explain handle", "graph --no-compensate",
                    "export --format=html --no-compensate"):
        result = ftr(tmp_path, *command.split())
        assert result.status == 0 and "damaged" in result.err
        assert result.out == on_one_core(tmp_path, *command.split())


def test_the_parts_of_an_export(tmp_path):
    trace, chance, now = Trace(), random.Random(1), itertools.count(0, 97)
    trace.hook_cost(20.3, 31.7, nested_ns=2.1)
    thread = trace.thread(100)
    thread.enter(0, "main")
    for call in range(25_000):
        for _ in range(16):
            thread.enter(next(now), f"f{chance.randrange(50)}")
        for _ in range(16):
            thread.leave(next(now))
        if call % 500 == 0:
            thread.flush()
    trace.write(tmp_path)
    words = ["export", "--format=folded"]
    folded = output(tmp_path, *words)
    assert folded.count("\nmain ") and folded == on_one_core(tmp_path, *words)


def test_the_blocks_of_a_filter_after_a_deep_stack(tmp_path):
    trace, chance, now = Trace(), random.Random(1), itertools.count(0, 97)
    thread = trace.thread(100)
    for _ in range(30_000):
        thread.enter(next(now), "deep")
    for call in range(330_000):
        if 100_000 <= call < 129_999:
            thread.leave(next(now))
        thread.enter(next(now), f"f{chance.randrange(50)}")
        thread.leave(next(now))
        if call % 30_000 == 0:
            thread.flush()
    trace.write(tmp_path)
    all_cores, one_core = (re.findall(r"events=\d+", run(tmp_path, "dump", "-H", "f3"))
                           for run in (output, on_one_core))
    assert len(all_cores) > 2 and all_cores == one_core
