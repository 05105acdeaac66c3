"""Filters and triggers on traces with exact times, as the recorder and the readers apply them."""
import collections
import random

import pytest

import call_tree
import filter_model
import harness
import traces
from harness import ftr, output
from traces import Trace, document, functions, has, refusal

PLACES = {name: (16 * (number + 1), f"file{number % 2}.c")
          for number, name in enumerate(filter_model.NAMES)}


def shape(folder, *options):
    return " | ".join(map(call_tree.shape,
                          call_tree.parse(output(folder, "replay", "--by-thread", *options))))


def build(calls, chance):
    """With pauses and sleeps in the calls' own time, and blocks that end anywhere."""
    trace = Trace(has_switches=True)
    for name, (size, file) in PLACES.items():
        trace.function(name, size=size, file=f"/src/{file}", line=1)
    asleep = trace.off_cpu()[0]
    thread, delay, sleeps = trace.thread(), 0, []

    def write(call):
        nonlocal delay
        thread.enter(call.start + delay, call.name)
        if chance.random() < 0.3:
            thread.call(asleep, call.start + delay, call.start + delay + 1)
            sleeps.append(call.start)
        for child in call.children:
            write(child)
        if chance.random() < 0.3:
            delay += 1000
            thread.event("pause", call.end + delay, 1000)
        thread.leave(call.end + delay)
        if chance.random() < 0.1:
            thread.flush()

    for call in calls:
        write(call)
    return trace, sleeps


def sums(kept, sleeps):
    """Calls, self time with its sleep, and the sleep of all the kept calls."""
    calls, own = collections.Counter(), collections.Counter()
    for call in filter_model.every(kept):
        calls[call.name] += 1
        own[call.name] += call.end - call.start - sum(c.end - c.start for c in call.children)
    return calls, own, sum(call.start <= time < call.end for call in kept for time in sleeps)


def measured(folder, *options):
    """Without the threads' own rows, which the model does not have."""
    rows = functions(folder, "--no-sched", *options)
    with_sleep = functions(folder, *options)
    sleep = with_sleep.get(traces.SCHEDULE, {"total_ns": 0})["total_ns"]
    for name in [name for name in rows if name.startswith("[thread ")]:
        sleep -= rows.pop(name)["self_ns"] - with_sleep[name]["self_ns"]
    return ({name: row["calls"] for name, row in rows.items()},
            {name: row["self_ns"] for name, row in rows.items()}, sleep)


@pytest.mark.parametrize("batch", range(10))
def test_recording_and_reading_agree_with_the_model(tmp_path, batch):
    kept_some = 0
    for seed in range(15 * batch, 15 * batch + 15):
        chance = random.Random(seed)
        calls = filter_model.random_calls(chance, [0])
        filters = filter_model.Filters(chance, filter_model.NAMES, PLACES, timed=True)
        kept, options = filters.apply(calls), filters.options()
        trace, sleeps = build(calls, chance)
        trace.write(tmp_path)
        assert shape(tmp_path, *options) == filter_model.shape(kept), (seed, options)
        assert measured(tmp_path, *options) == sums(kept, sleeps), (seed, options)
        # Switching is the runtime's part, which test_record_filters.py covers.
        if not filters.switches:
            trace.write(tmp_path, "sifted", filters=options)
            assert shape(tmp_path, "sifted") == filter_model.shape(kept), (seed, options)
            assert measured(tmp_path, "sifted") == sums(kept, sleeps), (seed, options)
        kept_some += 0 < len(list(filter_model.every(kept))) < len(list(filter_model.every(calls)))
    assert kept_some >= 3


@pytest.fixture
def simple(tmp_path):
    trace = Trace()
    trace.thread().call("main", 0, 10_000_000,
                        ("parse", 1000, 2_001_000, ("next_token", 2000, 102_000)),
                        ("print", 3_000_000, 3_000_050))
    trace.write(tmp_path)
    return tmp_path


def test_every_reading_command_takes_filters(simple):
    assert "parse" not in output(simple, "graph", "--all", "-N", "parse")
    assert "next_token" not in output(simple, "explain", "main", "-H", "next_token")
    assert "enter      depth=0 parse" in output(simple, "dump", "-F", "parse")
    assert document(simple, "info", "-D", "1")["calls"] == 1
    compared = document(simple, "diff", "ftr.data", "ftr.data", "-F", "parse")["functions"]
    assert {row["name"] for row in compared} == {"parse", "next_token"}


def test_filters_go_with_a_range(simple):
    rows = functions(simple, "-t", "1ms", "-r", "1ms~1.5ms")
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        "main": 500_000, "parse": 500_000}


@pytest.mark.parametrize("time", ["100us", "100 us", "100µs", "0.1ms", " 100000 NS "])
def test_times_as_people_type_them(simple, time):
    assert shape(simple, "-t", time) == "main(parse(next_token))"


@pytest.mark.parametrize("options, words", [
    (["-t", "5"], "ambiguous"), (["-t", "5m"], "ambiguous"), (["-t", "1,5ms"], "comma"),
    (["-Z", "1Mb"], "ambiguous"), (["-Z", "1.5"], "whole number"), (["-D", "0"], "at least 1"),
    (["-F", ""], "names no function"), (["-F", "*parse"], "--match glob"),
    (["-F", "parse@"], "no module"), (["-T", "parse"], "no action"),
    (["-T", "parse@finsh"], "finish"), (["-T", "parse@depth"], "needs a value"),
    (["-T", "parse@snapshot"], "--ring"), (["--trace=off"], "trace_on"),
    (["-F", "parse@if:x"], "not a condition"), (["-F", "x" * 5000], "at most"),
    (["-F", "prase"], "the nearest: parse"), (["-F", "int parse(char)"], "the nearest: parse"),
    (["-C", "token"], "the nearest: next_token"),
    (["-F", "parse@libz"], "matches in app"), (["-L", "nowhere.c"], "-g"),
    (["--thread", "nobody"], "no thread is named"), (["-F", "parse@if:arg1==1"], "-a or -A")])
def test_bad_and_unmatched_filters_are_explained(simple, options, words):
    assert words in refusal(simple, "report", *options)


@pytest.mark.parametrize("options", [["-N", "prnit"], ["-F", "main", "-F", "prnit"]])
def test_a_pattern_that_only_fails_to_narrow_is_a_warning(simple, options):
    result = ftr(simple, "report", *options)
    assert result.status == 0 and "warning" in result.err and "the nearest: print" in result.err


def test_a_name_need_be_in_only_one_of_several_traces(simple):
    traces.in_a_row(Trace(), [("other", 5)]).write(simple, "second")
    result = ftr(simple, "report", "-F", "other", "ftr.data", "second")
    assert (result.status, result.err) == (0, "") and "other" in result.out


SYMBOLS = {"foo": "foo", "clone": "foo.isra.0", "foobar": "foobar", "area_d": "_Z4aread",
           "area_s": "_Z4areaPKc", "method": "_ZNK2ns6Parser5parseEv", "plus": "_ZN3VecplERKS_",
           "minus": "_ZN3VecmiERKS_", "call": "_ZN3VecclEv", "max_i": "_Z3maxIiET_S0_S0_",
           "max_d": "_Z3maxIdET_S0_S0_", "library": "foo",
           "area_t": "_Z4areaRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEj"}


@pytest.mark.parametrize("options, expected", [
    (["foo"], "foo clone library"), (["foo()"], "foo clone library"), (["foo.isra.0"], "clone"),
    (["foo@libfoo"], "library"), (["foo@libfoo.so.1"], "library"), (["foo@app"], "foo clone"),
    (["^foo.+r$"], "foobar"), (["bar$|^area"], "foobar area_d area_s area_t"),
    (["area"], "area_d area_s area_t"), (["area(double)"], "area_d"),
    (["area(char const *)"], "area_s"),
    (["area(const char*)"], "area_s"), (["::area(const std::string &, unsigned)"], "area_t"),
    (["^Vec::operator[+-]"], "plus minus"), (["foo([a-z])"], "foobar"),
    (["parse"], "method"), (["Parser::parse"], "method"), (["ns::Parser::parse() const"], "method"),
    (["^ns::"], "method"), (["Vec::operator+"], "plus"), (["operator()"], "call"),
    (["max<int>"], "max_i"), (["max"], "max_i max_d"), (["_Z4aread"], "area_d"),
    (["foo?*", "--match", "glob"], "foobar clone"),
    (["Vec::*", "--match=glob"], "plus minus call")])
def test_patterns(tmp_path, options, expected):
    trace = Trace()
    library = trace.module("/lib/libfoo.so.1.2")
    numbers = [trace.function(symbol, module=library * (key == "library"), size=size)
               for size, (key, symbol) in enumerate(SYMBOLS.items(), 1)]
    traces.in_a_row(trace, [(number, 1) for number in numbers]).write(tmp_path)
    rows = document(tmp_path, "report", "-F", *options)["functions"]
    assert {list(SYMBOLS)[row["size"] - 1] for row in rows} == set(expected.split())


@pytest.mark.parametrize("location, expected", [
    ("net.c", "a"), ("./src/net.c", "a"), ("src/", "a b"), ("/home/u/src/util", "b"), ("*.h", "c")])
def test_locations(tmp_path, location, expected):
    trace = Trace()
    for name, file in zip("abcd", ["src/net.c", "src/util/telnet.c", "lib/x.h", "srcs/y.c"]):
        trace.function(name, file=f"/home/u/{file}", line=1)
    traces.in_a_row(trace, [(name, 1) for name in "abcd"]).write(tmp_path)
    assert shape(tmp_path, "-L", location) == expected


def test_threads_by_id_and_name(tmp_path):
    trace = Trace()
    for tid, name in enumerate(["app", "worker-1", "a-very-long-nam"], 100):
        trace.thread(tid=tid, name=name).call(f"in{tid}", 0, 5)
    trace.write(tmp_path)
    assert shape(tmp_path, "--thread", "worker-*", "--tid", "100") == "in100 | in101"
    chosen = document(tmp_path, "report", "--task", "--thread", "a-very-long-name-indeed")
    assert [thread["tid"] for thread in chosen["threads"]] == [102]


def test_a_switch_is_for_every_thread_of_one_process(tmp_path):
    trace = Trace()
    trace.thread().call("stop", 10, 11).call("start", 30, 31)
    trace.thread(tid=101).call("long", 0, 50, ("unseen", 20, 21), ("seen", 40, 41))
    trace.thread(tid=200, pid=200).call("elsewhere", 20, 21)
    trace.write(tmp_path)
    rows = functions(tmp_path, "-T", "stop@trace_off", "-T", "start@trace_on")
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        "long": 10, "seen": 1, "start": 1, "elsewhere": 1}
    assert set(functions(tmp_path, "-T", "stop@finish")) == {"long"}


def test_values_filter_calls_and_stay_with_them(tmp_path):
    trace = Trace()
    thread = trace.thread()
    for time, (number, text) in enumerate([(-1, '"GET"'), (2, '"PUT"'), (16, "?")]):
        thread.arguments(10 * time, n=number, method=text).enter(10 * time, "f")
        thread.result(10 * time + time, number).leave(10 * time + time)
    trace.write(tmp_path)

    def lines(*options):
        return output(tmp_path, "replay", "-f", "none", *options).splitlines()

    assert lines("-F", "f@if:arg1==2") == ['f(n=2, method="PUT") = 2;']
    assert lines("-F", "f@if:arg1 < 0") == lines("-F", "f@if:arg2==GET") == [
        'f(n=-1, method="GET") = -1;']
    assert lines("-F", 'f@app@if:arg2!="GET"') == ['f(n=2, method="PUT") = 2;']
    assert lines("-N", "f@if:arg1<0x10") == lines("-t", "2ns") == ["f(n=16, method=?) = 16;"]


def test_backtrace_and_color(simple):
    assert output(simple, "replay", "-f", "none", "-F", "next_token", "-T",
                  "next_token@backtrace").splitlines() == [
        "/* backtrace: main > parse > next_token */", "next_token();"]
    assert "\033[34mparse\033[0m() {" in output(simple, "replay", "--color=always", "-T",
                                                "parse@color=blue")


def test_hidden_hooks_and_counters_stay_in_the_caller(tmp_path):
    trace = Trace()
    trace.hook_cost(10, 10)
    trace.fact("counter", "page-faults")
    thread = trace.thread().enter(0, "main")
    for time in range(10, 2000, 20):
        thread.enter(time, "tiny").numbers(time + 10, traces.COUNTERS, 3).leave(time + 10)
    thread.leave(2010)
    trace.write(tmp_path)
    as_measured = functions(tmp_path, "-H", "tiny", "--no-compensate")["main"]
    has(as_measured, self_ns=2010, self_page_faults=300)
    assert as_measured["tracer_ns"] >= 2000
    assert functions(tmp_path, "-H", "tiny")["main"]["self_ns"] <= 10


@pytest.mark.parametrize("options, own_ns", [
    (["-H", "start"], 700), (["-H", "start|work"], 900), (["-N", "start"], 900),
    (["-H", "start", "-D", "1"], 700), (["-H", "start", "-t", "300ns"], 900),
    (["-F", "start", "-H", "start"], 700), (["-H", "start", "-r", "100ns~"], 600)])
def test_time_that_has_no_caller_left_goes_to_its_thread(tmp_path, options, own_ns):
    trace = Trace(has_switches=True)
    asleep, _ = trace.off_cpu()
    trace.thread(100).call("main", 0, 50)
    for tid in 101, 102:
        trace.thread(tid, name="pool").call("start", 0, 1000, ("work", 200, 400),
                                            (asleep, 500, 600))
    trace.write(tmp_path)
    rows = functions(tmp_path, *options)
    has(rows["[thread pool]"], calls=0, self_ns=2 * own_ns, sleep_ns=200)
    assert "[thread app]" not in rows and "start" not in rows
    for command in ["graph"], ["export", "--format=folded"]:
        assert "[thread pool]" in output(tmp_path, *command, *options)
    assert "[thread" not in harness.ftr(tmp_path, "replay", *options).out


def test_a_return_after_another_costs_more(tmp_path):
    """Each step is 2 ns longer than its hooks."""
    trace = Trace()
    trace.hook_cost(10, 10, nested_ns=6)
    thread = trace.thread().enter(0, "main")
    for time in range(12, 12 + 100 * 54, 54):
        thread.call("outer", time, time + 42, ("leaf", time + 12, time + 24))
    thread.leave(100 * 54 + 18)
    trace.write(tmp_path)
    rows = functions(tmp_path, "--compensate")
    assert (rows["leaf"]["self_ns"], rows["outer"]["self_ns"]) == (200, 400)
    hidden = functions(tmp_path, "--compensate", "-N", "outer")["main"]["self_ns"]
    assert abs(hidden - rows["main"]["total_ns"]) <= 20


def test_a_coroutine_is_one_call_under_a_time_filter(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "task").suspend(6, 1).resume(10, "task", 1, 1).leave(16)
    trace.write(tmp_path)
    has(functions(tmp_path, "-t", "10ns")["task"], calls=1, total_ns=12)


def test_kernel_and_library_calls_can_be_chosen(tmp_path):
    trace = Trace()
    kernel = trace.module("[kernel]")
    inside, outside = (trace.function(name, kernel, kind=traces.KERNEL) for name in ("ki", "ko"))
    library = trace.function("write", kind=traces.LIBRARY)
    trace.thread().call(outside, 0, 1).call("main", 2, 9, (library, 3, 8, (inside, 4, 5)))
    trace.write(tmp_path)
    assert shape(tmp_path) == "main(write(ki))"
    assert shape(tmp_path, "--kernel-full") == "ko main(write(ki))"
    assert shape(tmp_path, "--kernel-only") == "ki"
    assert shape(tmp_path, "--no-libcall") == "main(ki)"


def test_diff_does_not_take_muting_for_a_change(tmp_path):
    for name, seen in (("old", 10), ("new", 2)):
        trace = Trace()
        trace.thread().call("main", 0, 1000, *[("tiny", 50 * i, 50 * i + 40) for i in range(seen)])
        if name == "new":
            trace.mute("tiny")
        trace.write(tmp_path, name)
    row, = document(tmp_path, "diff", "old", "new")["functions"]
    assert (row["name"], row["old"]["self_ns"], row["new"]["self_ns"]) == ("main", 1000, 1000)
    result = ftr(tmp_path, "diff", "--fail-over", "calls:0%", "new", "old")
    assert result.status == 0 and "--mute-from" in result.err


@pytest.mark.parametrize("text", [
    "-F parse\n-t 100us\n",
    "\ufeff# saved on Windows\r\n\r\n  --filter=parse   # why\r\n--time-filter 100 us",
    "-Fparse -t\t'100 µs'\r", "-F \u201cparse\u201d \\\n  -t 100\u00a0us\n",
    "--filter = ^\\w*rse$\n--opt-file inner\n"])
def test_option_files_as_people_save_them(simple, text):
    (simple / "options").write_bytes(text.encode())
    (simple / "inner").write_text("-t 100us")
    assert shape(simple, "ftr.data", "--opt-file", "options", "-H", "main") == "parse(next_token)"


@pytest.mark.parametrize("content, words", [
    (b"\n-F\n-N print", "line 2: -F needs a value"), (b"--fitler x", "did you mean --filter?"),
    (b"parse", "not an option"), (b"-F 'parse", "quote"), (b"-y", "no option -y"),
    ("-F parse".encode("utf-16"), "UTF-8"), (b"--opt-file options", "itself"),
    (b"#" * (2 << 20), "limit")], ids=range(8))
def test_bad_option_files(simple, content, words):
    (simple / "options").write_bytes(content)
    assert words in refusal(simple, "replay", "--opt-file", "options")


def test_a_damaged_trace_is_filtered_and_still_incomplete(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "main")
    for time in (10, 20, 30):
        thread.call("step", time, time + 5, ("inner", time + 1, time + 2)).flush()
    thread.leave(40)
    path = trace.write(tmp_path)
    blocks = [int(line.split()[1].split("=")[1]) for line in output(tmp_path, "dump").splitlines()
              if line.startswith("block")]
    data = bytearray(path.read_bytes())
    data[blocks[1] + 54] ^= 0xff
    path.write_bytes(data)
    filtered = document(tmp_path, "report", "-H", "inner")
    assert not filtered["complete"]
    assert {row["name"]: (row["calls"], row["total_ns"]) for row in filtered["functions"]} == {
        name: (row["calls"], row["total_ns"]) for name, row in functions(tmp_path).items()
        if name != "inner"}


@pytest.mark.parametrize("options", [["-F", "tiny"], ["-N", "tiny"], ["-D", "2"]])
def test_a_filter_that_muting_makes_inexact_says_so(tmp_path, options):
    trace = Trace()
    trace.thread().call("main", 0, 9, ("tiny", 1, 4, ("rare", 2, 3)), ("rare", 5, 6))
    trace.mute("tiny")
    trace.write(tmp_path)
    assert "warning" in ftr(tmp_path, "report", *options).err
    assert "warning" not in ftr(tmp_path, "report", "-F", "rare").err


def test_a_call_that_spans_rotated_files_passes_a_time_filter(tmp_path):
    first, second = Trace(), Trace()
    first.thread().call("short", 0, 1).enter(2, "request").leave(8, traces.UNFINISHED)
    second.thread().inherit(8, "request").leave(14)
    for name, trace in (("1", first), ("2", second)):
        trace.fact("series")
        trace.write(tmp_path, name)
    rows = functions(tmp_path, "-t", "10ns", "1", "2")
    assert {name: (row["calls"], row["total_ns"]) for name, row in rows.items()} == {
        "request": (1, 12)}
    assert "filtered alone" in ftr(tmp_path, "report", "-T", "short@finish", "1", "2").err


def test_filters_that_leave_nothing_say_so(tmp_path):
    traces.in_a_row(Trace(), [("f", 10)]).write(tmp_path)
    result = ftr(tmp_path, "report", "-t", "1s")
    assert result.status == 0 and "no call passes the filters" in result.err
    assert ftr(tmp_path, "report", "-t", "5ns").err == ""


def test_a_mistyped_thread_or_file_gets_a_suggestion(tmp_path):
    trace = Trace()
    trace.function("f", file="/src/parser.c", line=1)
    for tid, name in enumerate(("workers", "worker", "main"), 100):
        trace.thread(tid, name=name).call("f", 0, 10)
    trace.write(tmp_path)
    assert "did you mean 'worker'?" in refusal(tmp_path, "report", "--thread", "wroker")
    assert "did you mean 'parser.c'?" in refusal(tmp_path, "report", "-L", "parsre.c")


def test_a_glob_that_is_read_as_a_regular_expression(tmp_path):
    traces.in_a_row(Trace(), [("parse_a", 5), ("yyparse", 5), ("_ZN1A6send_aEv", 5)]
                    ).write(tmp_path)
    assert "also matches yyparse; for a glob" in ftr(tmp_path, "report", "-F", "parse_*").err
    for options in (["send_*"], ["parse_*", "--match=glob"], ["parse.*"]):
        assert ftr(tmp_path, "report", "-F", *options).err == ""
