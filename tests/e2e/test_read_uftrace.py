"""Recordings of uftrace's, made by hand: both layouts, losses, damage, and what is not read."""
import json
import os
import struct

import pytest

import call_tree
import harness
import uftrace_folder as uf
from uftrace_folder import ENTRY, EVENT, EXIT, LOST, call, record

PLAIN = call(10, 1000, 0, "main",
             call(100, 400, 1, "outer", call(150, 250, 2, "inner")), call(500, 600, 1, "puts"))
PLAIN_TIMES = {"main": (1, 990, 590), "outer": (1, 300, 200), "inner": (1, 100, 100),
               "puts": (1, 100, 100)}


def times(folder, *arguments):
    return {row["name"]: (row["calls"], row["total_ns"], row["self_ns"])
            for row in harness.report(folder, *arguments)["functions"]}


def replay(folder):
    result = harness.ftr(folder, "replay", "-f", "none", "old")
    assert result.status == 0, result.err
    return [line.strip() for line in result.out.splitlines()], result.err


@pytest.mark.parametrize("features", [uf.OLD_FEATURES, uf.NEW_FEATURES])
def test_both_symbol_layouts(tmp_path, features):
    beyond = uf.BASE + uf.FUNCTIONS["inner"] + 0x20
    uf.save(tmp_path, uf.files(PLAIN + call(2000, 2005, 0, beyond), features))
    found = times(tmp_path, "old")
    assert {name: found.pop(name) for name in PLAIN_TIMES} == PLAIN_TIMES
    assert [("1320" in name, row) for name, row in found.items()] == [(True, (1, 5, 5))]


def test_import_keeps_what_reading_the_folder_gives(tmp_path):
    uf.save(tmp_path, uf.files(PLAIN, lines="utc_offset:1700000000\nosinfo:hostname=bench\n"))
    result = harness.ftr(tmp_path, "import", "-d", "new.data", "old/")
    assert (result.status, result.out) == (0, "") and "4 calls in 1 thread" in result.err
    assert times(tmp_path, "new.data") == PLAIN_TIMES
    run = json.loads(harness.output(tmp_path, "info", "--format=json", "new.data"))["runs"][0]
    assert (run["recorder"], run["host"], run["date"], run["exit_status"]) == (
        "uftrace v0.19", "bench", "2023-11-14T22:15:00Z", 0)
    assert harness.ftr(tmp_path, "import", "-q", "old") == (0, "", "")
    assert times(tmp_path) == PLAIN_TIMES


@pytest.mark.parametrize("command", [["replay"], ["report"], ["graph"], ["info"], ["dump"],
                                     ["explain", "outer"], ["diff", "old"]])
def test_reading_commands_take_the_folder_and_leave_nothing(tmp_path, command):
    uf.save(tmp_path, uf.files(PLAIN))
    result = harness.ftr(tmp_path, *command, "old", env={**os.environ, "TMPDIR": str(tmp_path)})
    assert result.status == 0 and ("outer" in result.out or "/bin/app" in result.out), result.err
    assert os.listdir(tmp_path) == ["old"]


def test_a_range_and_time_off_the_cpu(tmp_path):
    uf.save(tmp_path, {**uf.files(PLAIN), "perf-cpu0.dat": uf.switch(160, 0x2000),
                       "perf-cpu1.dat": uf.switch(200, 0) + uf.switch(700, 0x6000)
                       + uf.switch(710, 0)})
    rows = {row["name"]: row for row in harness.report(tmp_path, "old")["functions"]}
    assert [rows["main"][key] for key in ("sleep_ns", "preempted_ns", "self_ns")] == [40, 10, 580]
    assert rows["inner"]["self_ns"] == 60
    assert times(tmp_path, "old", "--no-sched") == PLAIN_TIMES
    assert times(tmp_path, "old", "-r", "450ns~650ns")["puts"] == (1, 100, 100)
    thread, = json.loads(harness.output(tmp_path, "system", "--by=thread", "--format=json",
                                        "old"))["threads"]
    assert [thread[key] for key in ("tid", "sleep_ns", "preempted_ns", "switches", "migrations")
            ] == [uf.PID, 40, 10, 2, 1]


def test_lost_records_make_a_gap(tmp_path):
    uf.save(tmp_path, uf.files(b"".join([
        record(10, ENTRY, 0, "main"), record(20, ENTRY, 1, "inner"), record(0, LOST, 0, 1234),
        call(500, 510, 2, "inner"), record(600, EXIT, 1, "outer"), record(700, EXIT, 0, "main")])))
    profile = harness.report(tmp_path, "old")
    assert (profile["complete"], profile["lost"]) == (False, 1234)
    assert times(tmp_path, "old") == {"main": (1, 210, 110), "outer": (0, 100, 90),
                                      "inner": (2, 10, 10)}
    lines, warnings = replay(tmp_path)
    assert any("1,234" in line for line in lines) and "1,234 records were lost" in warnings


@pytest.mark.parametrize("spoil, place, shape", [
    (lambda data: data[:-5], 112, "main:unfinished(outer(inner) puts)"),
    (lambda data: data[:32] + b"\xff" * 32 + data[64:], 32, None),
    (lambda data: data[:32] + b"odd" + data[64:], 32, None),
])
def test_damage_is_named_and_the_rest_is_read(tmp_path, spoil, place, shape):
    uf.save(tmp_path, uf.files(spoil(PLAIN)))
    result = harness.ftr(tmp_path, "replay", "old")
    assert f"old/70.dat is damaged or cut short at byte {place}" in result.err
    assert not harness.report(tmp_path, "old")["complete"]
    assert times(tmp_path, "old")["puts"] == (1, 100, 100)
    if shape:
        calls = "\n".join(line for line in result.out.splitlines() if "lost" not in line)
        assert call_tree.shape(call_tree.parse(calls)[0]) == shape


def test_values_in_each_format(tmp_path):
    spec = "outer@arg1/o,arg2/i8,arg3/u16,arg4/e:mode,arg5/e:mode,arg6/S,fparg1/80,arg7"
    data = struct.pack("<QiIQQH4s2xQH2xQ", 0o755, -2, 65535, 3, 8, 3, b"a\xffb", 3 << 62, 0xc000,
                       1 << 40)
    uf.save(tmp_path, uf.files(
        record(1, ENTRY, 0, "outer", data) + record(2, EXIT, 0, "outer", struct.pack("<f", 0.1)),
        lines=f"argspec:lines=3\nargspec:{spec}\nretspec:^out@retval/f32\n"
              "enumauto:enum mode { NONE, READ = 0x1, WRITE, };\n"))
    assert replay(tmp_path) == (["outer(arg1=0755, arg2=-2, arg3=65535, arg4=READ|WRITE, arg5=8, "
                                 'arg6="a\\xffb", fparg1=-3, arg7=0x10000000000) = 0.1;'], "")


@pytest.mark.parametrize("spec", ["", "outer@arg1", "outer@arg1,arg2,arg3,arg4"])
def test_values_that_fit_no_spec_are_left_out(tmp_path, spec):
    data = struct.pack("<3Q", 1, 2, 3)
    uf.save(tmp_path, uf.files(PLAIN.replace(record(100, ENTRY, 1, "outer"),
                                             record(100, ENTRY, 1, "outer", data)),
                               lines=f"argspec:{spec}\n"))
    lines, warnings = replay(tmp_path)
    assert "outer() {" in lines and "values of outer" in warnings
    assert times(tmp_path, "old") == PLAIN_TIMES


def test_libraries_with_one_name(tmp_path):
    contents = uf.files(call(1, 2, 0, 0x7000_1000) + call(3, 5, 0, 0x7100_1000)
                        + call(6, 9, 0, 0x7200_1000))
    for number, name in enumerate(["lib.so.sym", "lib.so-bbbb.sym", None]):
        path, build_id = f"/{number}/lib.so", "abc"[number] * 40
        contents["sid-00000000000000ab.map"] += uf.mapping(path, 0x7000_0000 + (number << 24),
                                                           build_id)
        if name:
            contents[name] = uf.symbols(path, {f"in_{number}": 0x1000}, build_id=build_id)
    uf.save(tmp_path, contents)
    lines, warnings = replay(tmp_path)
    assert lines[:2] == ["in_0();", "in_1();"] and "1000" in lines[2]
    assert "no symbols for /2/lib.so" in warnings


@pytest.mark.parametrize("changes, warning", [
    ({"info": uf.info(uf.NEW_FEATURES | 4), "kernel-cpu0.dat": b"x"}, "has kernel functions"),
    ({"info": uf.info(uf.NEW_FEATURES | 1 << 11)}, "uftrace's guesses"),
    ({"info": uf.info(uf.NEW_FEATURES | 1 << 20)}, "does not know (0x100000)"),
    ({"extern.dat": b"1.0 hello\n"}, "does not read old/extern.dat"),
    ({"perf-cpu0.dat": uf.switch(1, 0)[:-3]}, "perf-cpu0.dat is damaged"),
    ({"70.dat": record(5, EVENT, 0, 1000001, b"\x09\0" + bytes(9)) + PLAIN}, "the id 1000001"),
])
def test_what_is_not_read_is_named(tmp_path, changes, warning):
    uf.save(tmp_path, {**uf.files(PLAIN), **changes})
    result = harness.ftr(tmp_path, "import", "-q", "old")
    assert result.status == 0 and warning in result.err
    assert times(tmp_path) == PLAIN_TIMES
    assert warning in harness.output(tmp_path, "info")


@pytest.mark.parametrize("changes, message", [
    ({"info": None}, "still recording, or was killed"),
    ({"info": b"Ftrace"}, "old/info is damaged"),
    ({"info": uf.info(version=5)}, "version 5"),
    ({"info": uf.info(order=2)}, "big-endian"),
    ({"info": uf.info(elf_class=1)}, "32-bit"),
    ({"info": uf.info(3)}, "too old"),
    ({"task.txt": None}, "cannot open old/task.txt"),
    ({"task.txt": b""}, "recorded nothing"),
])
def test_refusals_leave_the_earlier_trace(tmp_path, changes, message):
    uf.save(tmp_path, uf.files(PLAIN))
    harness.output(tmp_path, "import", "old")
    (tmp_path / "old").rename(tmp_path / "good")
    uf.save(tmp_path, {**uf.files(PLAIN), **changes})
    for command in ("import", "report"):
        result = harness.ftr(tmp_path, command, "old")
        assert (result.status, result.out) == (2, "") and message in result.err
    assert sorted(os.listdir(tmp_path)) == ["ftr.data", "good", "old"]
    assert times(tmp_path) == PLAIN_TIMES


@pytest.mark.parametrize("arguments, message", [
    ([], "name what to import"),
    (["missing"], "cannot open missing"),
    (["."], "neither uftrace's nor perf's"),
    (["old", "new.data"], "-d names the trace"),
    (["-d", "old", "old"], "exists and is not a trace"),
    (["--packets", "old"], "do not apply"),
    (["old/info"], "no uftrace recording"),
])
def test_bad_usage(tmp_path, arguments, message):
    uf.save(tmp_path, uf.files(PLAIN))
    result = harness.ftr(tmp_path, "import", *arguments)
    assert result.status == 2 and message in result.err
    assert os.listdir(tmp_path) == ["old"]
