"""What Debian's uftrace records reads as in its own report."""
import collections
import json
import os
import re

import pytest

import call_tree
import harness
import subjects

PG = "-O2 -g -pg"
FIBONACCI_5 = "f(f(f(f(f f) f) f(f f)) f(f(f f) f))".replace("f", "fibonacci")
ROW = re.compile(r" *([\d.]+) +(us|ms|s) +([\d.]+) +(us|ms|s) +(\d+) +(.+)")


def uftrace(folder, *arguments):
    # A program built for gcov leaves its counts there, too.
    result = harness.run(["uftrace", *arguments], folder,
                         env={**os.environ, "GCOV_PREFIX": str(folder)})
    assert result.status == 0, result.err
    return result.out


def cut(ns):
    """As uftrace shows a time."""
    unit = 1 if ns < 10**6 else 10**3 if ns < 10**9 else 10**6
    return ns // unit * unit


def their_rows(folder, *options):
    def ns(number, unit):
        return round(float(number) * call_tree.NS_PER_UNIT[unit])

    lines = uftrace(folder, "report", "--no-pager", "--demangle=no", *options).splitlines()[2:]
    return {row[6]: (int(row[5]), ns(row[1], row[2]), ns(row[3], row[4]))
            for row in map(ROW.fullmatch, lines)}


def our_rows(folder, *options):
    """uftrace has one row for a name, whichever functions have it."""
    result = harness.ftr(folder, "report", "--format=json", "--demangle=no", *options,
                         "uftrace.data")
    assert (result.status, result.err) == (0, "")
    sums = collections.defaultdict(lambda: [0, 0, 0])
    for row in json.loads(result.out)["functions"]:
        for index, key in enumerate(("calls", "total_ns", "self_ns")):
            sums[row["name"]][index] += row[key]
    return {name: (calls, cut(total), cut(own)) for name, (calls, total, own) in sums.items()}


def differences(folder, *needed):
    """The counts, ours and theirs, of the rows that differ in any way."""
    ours, theirs = our_rows(folder), their_rows(folder)
    assert needed and set(needed) <= set(ours)
    return {name: (ours.get(name, [0])[0], theirs.get(name, [0])[0])
            for name in {*ours, *theirs}
            if ours.get(name) != theirs.get(name) and not name.startswith("linux:schedule")}


def shapes(folder, *options):
    return [call_tree.shape(calls) for calls in subjects.threads(folder, *options, "uftrace.data")]


def replay(folder):
    result = harness.ftr(folder, "replay", "--no-sched", "-f", "none", "uftrace.data")
    assert (result.status, result.err) == (0, "")
    return [line.strip() for line in result.out.splitlines()]


@pytest.mark.parametrize("flags", [PG, f"{PG} -no-pie", "-O2 -finstrument-functions"])
@pytest.mark.parametrize("scenario", ["calls", "threads", "signalled"])
def test_counts_and_times(tmp_path, flags, scenario):
    subjects.build(tmp_path, "subject.c", flags)
    uftrace(tmp_path, "record", "./app", scenario)
    assert differences(tmp_path, scenario, "leaf", "dlsym") == {}


def test_duktape(tmp_path):
    program = harness.ROOT / "build" / "real" / "duktape-gcov"
    uftrace(tmp_path, "record", program, 1)
    assert differences(tmp_path, "duk_js_execute_bytecode", "malloc") == {}


def test_fork_and_exec(tmp_path):
    subjects.build(tmp_path, "subject.c", PG, ["-o app", "-no-pie -o other"])
    uftrace(tmp_path, "record", "--no-libcall", "./app", "family", "./other")
    # uftrace counts a call again in each child that returns from it.
    assert differences(tmp_path, "middle", "after_exec") == {"main": (2, 3), "family": (1, 2)}
    assert shapes(tmp_path) == ["main(family(landed))",
                                "main:inherited(family:inherited(middle(leaf)))",
                                f"main(after_exec({FIBONACCI_5}))"]


def test_libraries_that_share_an_address(tmp_path):
    subjects.build(tmp_path, "subject.c", PG)
    subjects.build(tmp_path, "plugin.c", f"{PG} -shared -fPIC",
                   [f"-DINNER={name} -o {name}.so" for name in ("first", "second")])
    uftrace(tmp_path, "record", "./app", "plugins", "./first.so", "./second.so", "./first.so")
    assert differences(tmp_path, "run") == {}
    # Later versions of uftrace do not record that a library is loaded again.
    has_reload = (tmp_path / "uftrace.data" / "task.txt").read_text().count("first.so") == 2
    assert [our_rows(tmp_path)[name][0] for name in ("first", "second")] == (
        [4, 2] if has_reload else [2, 4])


@pytest.mark.parametrize("options", [[], ["-a"]])
def test_cxx(tmp_path, options):
    subjects.build(tmp_path, "classes.cpp", "-O0 -g -pg")
    uftrace(tmp_path, "record", *options, "./app")
    assert differences(tmp_path, "_ZNK6shapes3Box4areaEi", "_Z7throweri") == {}
    assert ('measure(arg1="metre") {' in replay(tmp_path)) == bool(options)


def test_calls_that_longjmp_skips_are_counted(tmp_path):
    subjects.build(tmp_path, "subject.c", PG)
    uftrace(tmp_path, "record", "./app", "jumps")
    assert differences(tmp_path, "landed") == {"jump_from": (3, 0), "longjmp": (1, 0),
                                               "_setjmp": (1, 2)}
    assert ("jumps(_setjmp jump_from:unwound(jump_from:unwound(jump_from:unwound("
            "longjmp:unwound))) landed)") in shapes(tmp_path)[0]


def test_time_off_the_cpu(tmp_path):
    subjects.build(tmp_path, "subject.c", PG)
    uftrace(tmp_path, "record", "./app", "sleeper")
    if not list((tmp_path / "uftrace.data").glob("perf-cpu*.dat")):
        pytest.skip("this kernel gives uftrace no scheduler events")
    assert our_rows(tmp_path)["usleep"] == their_rows(tmp_path)["usleep"]
    assert our_rows(tmp_path)["usleep"] != our_rows(tmp_path, "--no-sched")["usleep"]


def test_depths_past_what_a_record_holds(tmp_path):
    subjects.build(tmp_path, "subject.c", "-O2 -finstrument-functions")
    uftrace(tmp_path, "record", "--max-stack=4000", "--no-libcall", "./app", "deep")
    lines = [re.sub(r"^\[\d+\] +", "", line) for line in replay(tmp_path)]
    assert lines[2:-3] == ["descend() {"] * 2501 + ["leaf();"] + ["} /* descend */"] * 2501


@pytest.mark.parametrize("options, expected", [
    (["-a"], ["paint(arg1=GREEN, arg2='x', arg3=-7, "
              "arg4=\"a \\\"b\\\"\\n\\x1b\", arg5=NULL) = BLUE;",
              "measure(fparg1=1.5, fparg2=-2.25, fparg3=1000.125) = 999.375;",
              "weigh(arg1={...}, arg2=40) = 42;",
              'access(arg1="/no/such/file", arg2=W_OK|R_OK) = -1;']),
    (["-A", "^pai@arg2/c,arg1/c", "-A", "paint@arg3/i32,arg1/x8", "-A", "p.int@arg1/s",
      "-R", "gh$"],
     ["paint(arg2='x', arg1=0x5, arg3=-7);", "weigh() = 42;", "measure();"]),
    (["-a", "-A", "paint@app,arg3/i16", "-A", "weigh@libc,arg1/s"],
     ["paint(arg3=-7) = BLUE;", "weigh(arg1={...}, arg2=40) = 42;"]),
    (["--match=glob", "-A", "acc*", "-T", "m?asure@fparg2,read=page-fault"],
     ['access(arg1="/no/such/file", arg2=W_OK|R_OK);']),
])
def test_values(tmp_path, options, expected):
    subjects.build(tmp_path, "subject.c", "-O0 -g -pg")
    uftrace(tmp_path, "record", *options, "./app", "values")
    lines = replay(tmp_path)
    assert [line for line in expected if line not in lines] == [], lines
    assert differences(tmp_path, "paint") == {}


def test_library_calls_can_be_hidden(tmp_path):
    subjects.build(tmp_path, "subject.c", PG)
    uftrace(tmp_path, "record", "./app", "signalled")
    assert "raise(handler(middle(leaf)))" in shapes(tmp_path)[0]
    assert shapes(tmp_path, "--no-libcall") == ["main(signalled(handler(middle(leaf)) landed))"]


def test_a_diff_against_our_own_recording_pairs_every_function(tmp_path):
    subjects.build(tmp_path, "subject.c", PG)
    uftrace(tmp_path, "record", "--no-libcall", "./app", "calls")
    harness.output(tmp_path, "record", "--no-libcall", "./app", "calls")
    rows = json.loads(harness.output(tmp_path, "diff", "--format=json", "--no-sched",
                                     "uftrace.data", "ftr.data"))["functions"]
    assert len(rows) > 10
    assert [row["name"] for row in rows if row["old"]["calls"] != row["new"]["calls"]] == []
