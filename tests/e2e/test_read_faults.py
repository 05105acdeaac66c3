"""Bad usage, files that are no traces, and traces that are damaged."""
import json
import os
import random
import re
import struct
import zlib

import pytest

from harness import ftr, report
from traces import Trace, has, in_a_row, pick

COMMANDS = [["report"], ["replay"], ["info"], ["dump"], ["diff", "good", "--diff-policy=full"]]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    trace = Trace()
    threads = [trace.thread(tid).enter(0, "main") for tid in (1, 2)]
    for turn in range(6):
        threads[turn % 2].call(f"f{turn % 3}", 10 * turn, 10 * turn + 7).flush()
    return trace.write(tmp_path_factory.mktemp("faults")).read_bytes()


@pytest.fixture
def folder(tmp_path, good):
    (tmp_path / "good").write_bytes(good)
    return tmp_path


def assert_refused(result, cause):
    assert (result.status, result.out) == (2, "") and cause in result.err, result.err


@pytest.mark.parametrize("command, cause", [
    ("report", "cannot open ftr.data"),
    ("report good missing", "cannot open missing"),
    ("report good --nonsense", "--nonsense"),
    ("report good -s totl", "did you mean 'total'"),
    ("report good -f zzzzzz", "choose from total, self"),
    ("report good -n -1", "not a whole number"),
    ("report good -n 99999999999999999999", "too large"),
    ("report good --format=xml", "--format"),
    ("report good --avg-self --avg-total", "choose one"),
    ("report good --task --avg-self", "--task does not go"),
    ("report good --task -s size", "'size' is unknown"),
    ("report good --diff-policy=full", "need --diff"),
    ("report good good --diff good", "2 traces"),
    ("diff good", "two traces"),
    ("diff good good --diff-policy=ful", "did you mean 'full'"),
    ("diff good good --sort-column=3", "--sort-column"),
    ("replay good good", "2 traces"),
    ("replay good --tid=7", "no thread 7"),
    ("replay good --tid=,", "needs a thread id"),
    ("replay good -f elapsd", "did you mean 'elapsed'"),
    ("replay good --color=pink", "--color"),
    ("dump good --demangle=half", "--demangle")])
def test_bad_usage(folder, command, cause):
    assert_refused(ftr(folder, *command.split()), cause)


def block(payload, number=0, version=1, size=None):
    header = b"\x89FTR" + struct.pack("<HHIIIIQQII", version, 1, 7, number, 0, 0, 0, 0,
                                      len(payload) if size is None else size, zlib.crc32(payload))
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def entries(*typed_bodies):
    data = b"".join(varint(kind) + varint(len(body)) + body for kind, body in typed_bodies)
    return varint(len(data)) + struct.pack("<I", len(data)) + data


@pytest.mark.parametrize("contents, cause", [
    (b"", "is empty"),
    (b"\x7fELF" + bytes(100), "not an ftr trace"),
    (b"\x89FTR\x01", "cut short"),
    (block(b"", version=3), "newer ftr"),
    (b"\x89FTR\x03\x00 another layout", "newer ftr"),
    (block(b"", size=2**32 - 1), "past the limit")], ids=range(6))
def test_unusable_file(folder, contents, cause):
    (folder / "bad").write_bytes(contents)
    for command in COMMANDS:
        assert_refused(ftr(folder, *command, "bad"), cause)


def test_not_a_file(folder):
    os.mkfifo(folder / "pipe")
    assert_refused(ftr(folder, "report", "pipe"), "not a regular file")
    assert_refused(ftr(folder, "report", "."), "is a folder")


@pytest.mark.parametrize("payload, complete", [
    pytest.param(entries((99, b"from a later release")), True, id="unknown entry"),
    pytest.param(entries((3, b"\0" + varint(65536) + b"x" * 65536)), True, id="longest text"),
    pytest.param(entries((3, b"\0" + varint(65537) + b"x" * 65537)), False, id="longer text"),
    pytest.param(varint(2**40) + struct.pack("<I", 1) + b"x", False, id="huge section"),
    pytest.param(entries((4, varint(2**40))), False, id="huge id")])
def test_limits_inside_a_block(folder, payload, complete):
    (folder / "ftr.data").write_bytes(
        block(entries((1, b""))) + block(payload, 1) + block(entries((2, b"")), 2))
    result = ftr(folder, "report", "--format=json")
    has(json.loads(result.out), complete=complete)
    assert ("damaged" in result.err) != complete


def test_run_without_an_end(folder):
    in_a_row(Trace(), [("f", 5)]).write(folder, end=False)
    has(report(folder), complete=False, lost=0)
    has(report(folder)["functions"][0], name="f", total_ns=5)
    for command in COMMANDS:
        result = ftr(folder, *command, "ftr.data")
        assert result.status == 0 and "cut short" in result.err


def test_run_appended_to_a_cut_one_is_read(folder, good):
    after = in_a_row(Trace(), [("after", 500)]).write(folder).read_bytes()
    (folder / "ftr.data").write_bytes(good[:-3] + after)
    has(report(folder), complete=False)
    has(report(folder)["functions"][0], name="after", calls=1, total_ns=500)


def rows_without_block(folder, trace, number):
    data = bytearray(trace.write(folder).read_bytes())
    data[[found.start() for found in re.finditer(b"\x89FTR", data)][number] + 53] ^= 1
    (folder / "ftr.data").write_bytes(data)
    has(report(folder), complete=False)
    return {row["name"]: pick(row, "calls", "total_ns", "self_ns")
            for row in report(folder)["functions"]}


def test_call_open_across_a_lost_block_counts_once(folder):
    trace = Trace()
    thread = trace.thread().enter(0, "main").call("f", 10, 20).enter(30, "g").flush()
    thread.stall(50, 5).call("f", 60, 100).flush()
    thread.call("f", 110, 120).stall(130, 3).leave(140).flush()
    thread.call("f", 150, 160).flush().leave(200)
    # The blocks: the start, the entries, then the calls. 30 to 100 ns is lost.
    assert rows_without_block(folder, trace, 3) == {
        "main": (1, 30 + 97, 20 + 50), "g": (1, 37, 27), "f": (3, 30, 30)}


def test_calls_outlive_the_loss_of_the_last_names(folder):
    trace = Trace()
    thread = trace.thread().enter(0, "main").flush()
    thread.call("f", 10, 20).flush().enter(30, "f").flush().leave(40).leave(100)
    assert rows_without_block(folder, trace, 3) == {
        "main": (1, 100, 80), "[name lost 1]": (2, 20, 20)}


@pytest.mark.parametrize("seed", range(16))
def test_damage_is_never_silent(folder, good, seed):
    chance = random.Random(seed)
    at = chance.randrange(len(good))
    changed = bytes([good[at] ^ chance.randrange(1, 256)]) + good[at + 1:]
    (folder / "bad").write_bytes(good[:at] + (changed if seed % 2 else b""))
    for command in COMMANDS:
        result = ftr(folder, *command, "bad")
        assert result.status in (0, 2), result.err
        assert ("bad is incomplete" if result.status == 0 else "ftr: bad is ") in result.err
