"""The program's own events: SDT probes, and the variables of -W."""
import re
import signal

import pytest

import harness
import machine
import recording
from recording import record

PROBES = ["sdt:app:first arg1=-1",
          "sdt:app:sizes arg1=1234567890123 arg2=-2 arg3=-3 arg4=4000000001 arg5=-5 arg6=7",
          "sdt:app:plain", 'sdt:app:query__start arg1="select 1"',
          "sdt:app:branch arg1=0", "sdt:app:branch arg1=1", "sdt:app:branch arg1=1",
          *(f"sdt:app:step arg1={step}" for step in range(3))]
AS_TEXT = ["-A", "sdt:app:query__start@arg1/s"]


def lines(folder, *options):
    """Those of replay, without times and time off the CPU."""
    return [line.split("| ", 1)[1].strip()
            for line in harness.output(folder, "replay", *options).splitlines()
            if "| " in line and "linux:schedule" not in line and "/* stall" not in line]


def marks(folder, *options):
    return [re.sub(r"^/\* | \*/$", "", line) for line in lines(folder, *options)
            if "sdt:" in line or "watch:" in line]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags, options", [
    ("-O0", []), ("-O2", []), ("-O2 -no-pie -fno-pie -fcf-protection", []), ("-O2", ["-P", "."]),
    ("-O2 -pg", []), ("-O2 -finstrument-functions", ["-H", "."]), ("-O2", ["--ring", "1M"])])
def test_probes_have_their_arguments(tmp_path, cc, flags, options):
    recording.build(tmp_path, "probes.c", cc, flags)
    result = record(tmp_path, "-E", "sdt:app:*", *AS_TEXT, *options, "./app", library_calls=True)
    assert result.out == harness.run(["./app"], tmp_path).out
    assert "not instrumented" not in result.err and "system call" not in result.err
    # Between two cases of a switch, clang and gcc 16 leave too little room for one of them.
    lacks_one = "could not record sdt:app:branch at" in result.err and (
        cc == "clang" or machine.compiler_version(cc) >= 16)
    assert marks(tmp_path) == [probe for probe in PROBES if not lacks_one or probe != PROBES[5]]


def test_a_probe_without_room_is_a_loss(tmp_path):
    recording.build(tmp_path, "probes.c", flags="-Os")
    result = record(tmp_path, "-E", "sdt:app:first,sdt:app:step", "./app")
    assert result.out == harness.run(["./app"], tmp_path).out
    assert "could not record sdt:app:first at app+0x" in result.err and "some lost" in result.err
    assert marks(tmp_path) == PROBES[-3:]


def test_a_probe_is_inside_its_call(tmp_path):
    recording.build(tmp_path, "probes.c")
    record(tmp_path, "-E", "sdt:app:query-start", "-F", "query", *AS_TEXT, "./app")
    assert [line[:9] for line in lines(tmp_path)] == ["query() {", "/* sdt:ap", "} /* quer"]


def test_a_probe_of_a_library(tmp_path):
    recording.build(tmp_path, "exceptions.cpp")
    notes = harness.run(["sh", "-c", "readelf -n $(ldd app | grep -o '/.*stdc++[^ ]*')"], tmp_path)
    if "libstdcxx" not in notes.out:
        pytest.skip("This libstdc++ has no probes.")
    record(tmp_path, "-E", "sdt:libstdcxx:*", "./app", "catch_rethrown")
    assert [mark.split()[0].split(":")[2] for mark in marks(tmp_path)] == [
        "throw", "catch", "rethrow", "catch"]


def test_attaching_raises_the_semaphore_and_lowers_it(tmp_path):
    recording.build(tmp_path, "probes.c", flags="-O2")
    with recording.running(["./app", "wait"], tmp_path) as app:
        def semaphore():
            app.stdin.write(b".")
            return recording.read_line(app.stdout)

        assert semaphore() == "0"
        with recording.running([harness.FTR, "record", "-p", app.pid, "-E", "sdt:app:*", *AS_TEXT],
                               tmp_path) as recorder:
            while "Ctrl-C" not in (line := recording.read_line(recorder.stderr)):
                assert line
            assert [semaphore(), semaphore()] == ["1", "1"]
            recorder.send_signal(signal.SIGINT)
            assert harness.finish(recorder).status == 0
        assert semaphore() == "0"
        assert harness.finish(app).status == 0
    assert marks(tmp_path) == ['sdt:app:query__start arg1="again"'] * 2


@pytest.mark.parametrize("option, typed, status, message", [
    ("-E", "sdt:app:frist", 0, "the nearest: sdt:app:first"),
    ("-E", "sdt:app", 125, "as sdt:PROVIDER:NAME"),
    ("-E", "sdt:app:first@arg1/s", 125, "-A 'sdt:PROVIDER:NAME@arg1/s'"),
    ("-W", "totl", 0, "the nearest: total"),
    ("-W", "cpu", 125, "only variables")])
def test_mistakes(tmp_path, option, typed, status, message):
    recording.build(tmp_path, "probes.c")
    assert message in record(tmp_path, option, typed, "./app", status=status).err


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O2 -g -pg"), ("clang", "-O1 -g -finstrument-functions"), ("gcc", "-O2 -pg -no-pie")])
def test_a_change_is_inside_the_call_that_made_it(tmp_path, cc, flags):
    recording.build(tmp_path, "globals.c", cc, flags)
    record(tmp_path, "-W", "var:counter", "./app")
    assert [line.removeprefix("/* watch:counter ") for line in lines(tmp_path)] == [
        "value=-1 */", "main() {", "count() {", "value=1 */", "} /* count */", "count();",
        "start();", "value=9 */", "count();", "} /* main */"]


def test_values_are_shown_by_their_types(tmp_path):
    recording.build(tmp_path, "globals.c")
    record(tmp_path, "-W", "^(phase|title|point)$", "-W", "calls", "-W", "optind", "./app")
    assert sorted(mark.replace("calls.0", "calls") for mark in marks(tmp_path)) == sorted([
        "watch:phase value=STARTING", "watch:phase value=RUNNING", 'watch:title value="none"',
        'watch:title value="first"', "watch:point value={x=0, y=0}",
        "watch:point value={x=0, y=0.5}", "watch:optind value=1", "watch:optind value=5",
        *(f"watch:calls value={calls}" for calls in range(4))])


def test_a_variable_of_a_library(tmp_path):
    recording.build(tmp_path, "globals.c", flags="-O2 -pg -fPIC")
    record(tmp_path, "-W", "optind@libc", "./app")
    assert marks(tmp_path) == ["watch:optind value=1", "watch:optind value=5"]
