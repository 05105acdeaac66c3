"""report: its columns, its orders, and what its numbers mean."""
import pytest

from harness import ftr, output, report
from traces import UNFINISHED, UNWOUND, Trace, column, has, in_a_row, pick, table


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    trace = Trace()
    trace.function("main", size=30, file="/src/main.c", line=7)
    trace.function("parse", size=10, file="/src/parse.c", line=20)
    trace.function("lex", trace.module("/lib/liblex.so"), size=2000)
    trace.thread().call("main", 0, 10000,
                        ("parse", 1000, 3000, ("lex", 1500, 2000)),
                        ("parse", 3000, 9000, ("lex", 4000, 5000), ("lex", 5000, 6500)))
    trace.write(folder)
    return folder


def sums(folder, *arguments):
    return {row["name"]: pick(row, "calls", "total_ns", "self_ns")
            for row in report(folder, *arguments)["functions"]}


PARSE = dict(total_ns=8000, self_ns=5000, self_percent=50, calls=2, total_avg_ns=4000,
             total_min_ns=2000, total_max_ns=6000, total_stdv_percent=50, self_avg_ns=2500,
             self_min_ns=1500, self_max_ns=3500, self_stdv_percent=40, size=10)


def test_json(sample):
    profile = report(sample)
    has(profile, complete=True, lost=0)
    main, parse, lex = profile["functions"]
    has(main, name="main", calls=1, total_ns=10000, self_ns=2000, total_stdv_percent=0)
    has(parse, name="parse", module="app", file="/src/parse.c", line=20, **PARSE)
    has(lex, name="lex", module="liblex.so", file=None, line=None, self_stdv_percent=40.82)


@pytest.mark.parametrize("word", ["all", "ALL", "+ All"])
def test_every_column(sample, word):
    row = table(sample, "report", "-f", word)[1]
    assert {key: float(row[key]) for key in PARSE} == PARSE
    has(row, name="parse", module="app", source="/src/parse.c:20")


def test_text(sample):
    assert output(sample, "report") == """\
      Total      Self  Self %  Calls  Function
  10.000 us  2.000 us  20.00%      1  main
   8.000 us  5.000 us  50.00%      2  parse
   3.000 us  3.000 us  30.00%      3  lex
"""


@pytest.mark.parametrize("option, title, row", [
    ("--avg-total", "Total", "4.000 us 2.000 us 6.000 us 50.00% 2 parse"),
    ("--avg-self", "Self", "2.500 us 1.500 us 3.500 us 40.00% 2 parse")])
def test_averages(sample, option, title, row):
    lines = [" ".join(line.split()) for line in output(sample, "report", option).splitlines()]
    assert lines[0] == "{0} avg {0} min {0} max {0} stdv Calls Function".format(title)
    assert row in lines


@pytest.mark.parametrize("options, keys", [
    (["-f", "calls,self"], "calls self_ns name"),
    (["-f", " Calls , ,SELF_max,", "-f", "call"], "calls self_max_ns name"),
    (["-f", "func,size"], "size name"),
    (["-f", "none"], "name"),
    (["-f", "None"], "name"),
    (["-f", "+size"], "total_ns self_ns self_percent calls size name"),
    (["-s", "size"], "total_ns self_ns self_percent calls size name"),
    (["-f", "calls", "--srcline"], "calls name source"),
    (["-f", "avg", "--avg-self"], "self_avg_ns name")])
def test_chosen_columns(sample, options, keys):
    assert list(table(sample, "report", *options)[0]) == keys.split()


@pytest.mark.parametrize("rows, names", [("0", []), (" 2 ", ["main", "parse"]),
                                         ("9", ["main", "parse", "lex"])])
def test_row_limit(sample, rows, names):
    assert column(sample, "name", "report", "-n", rows) == names
    assert list(sums(sample, "-n", rows)) == names


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Functions that no two kinds of key put in the same order."""
    folder = tmp_path_factory.mktemp("orders")
    trace = Trace()
    thread, time = trace.thread(), 0
    for name, size, module, file, calls in [
            ("a", 2, "y", "3.c", [(100, 10), (100, 90)]),
            ("b", 4, "z", "1.c", [(30, 30), (300, 40), (30, 25)]),
            ("c", 1, "w", "2.c", [(110, 45)]),
            ("d", 3, "x", "4.c", [(40, 40), (70, 70), (120, 50), (40, 20)])]:
        trace.function(name, trace.module(module), size=size, file=file, line=1)
        for total, own in calls:
            thread.call(name, time, time + total, ("child", time + own, time + total))
            time += total
    trace.write(folder)
    return folder


@pytest.mark.parametrize("options, order", [
    ("", "bdac"), ("-s total", "bdac"), ("-s self", "dabc"), ("-s self-percent", "dabc"),
    ("-s self%", "dabc"), ("-s calls", "dbac"), ("-s call", "dbac"), ("-s func", "abcd"),
    ("-s name", "abcd"), ("-s size", "bdac"), ("-s module", "cdab"), ("-s source", "bcad"),
    ("-s total-avg", "bcad"), ("-s total-min", "cadb"), ("-s total-max", "bdca"),
    ("-s total-stdv", "bdac"), ("-s self-avg", "acdb"), ("-s self-min", "cbda"),
    ("-s self-max", "adcb"), ("-s self-stdv", "adbc"), ("-s avg", "bcad"), ("-s min", "cadb"),
    ("--avg-total", "bcad"), ("--avg-total -s max", "bdca"), ("--avg-total -s stdv", "bdac"),
    ("--avg-self", "acdb"), ("--avg-self -s min", "cbda"), ("--avg-self -s max", "adcb"),
    ("--avg-self -s stdv", "adbc"), ("-s self-avg,calls", "adcb"),
    ("-s self-avg -s size", "adcb"), ("-s total-stdv,total-min", "bdca")])
def test_order(varied, options, order):
    assert "".join(name for name in sums(varied, *options.split()) if name != "child") == order


def test_help_lists_the_keys(tmp_path):
    words = output(tmp_path, "report", "--help").replace(",", " ").replace(".", " ").split()
    assert {"total-stdv", "self-min", "size", "call", "func"} <= set(words)


def test_recursion_counts_once_in_total(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "f").enter(10, "g").flush()
    thread.call("f", 20, 60, ("f", 30, 40)).leave(80).leave(100)
    trace.write(tmp_path)
    assert sums(tmp_path) == {"f": (3, 100, 70), "g": (1, 70, 30)}
    has(report(tmp_path)["functions"][0], total_avg_ns=50, total_min_ns=10, total_max_ns=100)


def test_open_calls_end_at_their_threads_last_record(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "main").enter(5, "thrown").leave(20, UNWOUND).enter(50, "last")
    trace.thread(101).call("other", 0, 900)
    trace.write(tmp_path)
    assert sums(tmp_path) == {"main": (1, 50, 35), "thrown": (1, 15, 15), "last": (1, 0, 0),
                              "other": (1, 900, 900)}


def test_stall_is_charged_to_no_function(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "main").enter(10, "f").stall(1020, 1000).flush().leave(1030).leave(1050)
    trace.write(tmp_path)
    assert sums(tmp_path) == {"main": (1, 50, 30), "f": (1, 20, 20)}
    has(report(tmp_path, "--task")["threads"][0], total_ns=50, stalled_ns=1000)


def test_lost_records(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "f").leave(10, UNFINISHED).gap(500, 1200).call("f", 500, 520)
    trace.loss(1000, "of a test")
    trace.loss(200, "of a test")
    trace.write(tmp_path)
    assert sums(tmp_path) == {"f": (2, 30, 30)}
    has(report(tmp_path), complete=False, lost=1200)
    assert "1,200 records were lost because of a test" in ftr(tmp_path, "report", "-q").err


def test_pieces_of_a_coroutine_are_one_call(tmp_path):
    trace = Trace()
    later, first = trace.thread(101), trace.thread()
    later.resume(500, "task", 1, 2).call("step", 510, 540).leave(550).flush()
    first.enter(0, "main").enter(10, "task").suspend(30, 1).resume(40, "task", 1, 1).suspend(45, 1)
    first.enter(50, "dropped").suspend(57, 2).abandon(60, 2, 1)
    first.enter(70, "parked").suspend(73, 3).leave(100)
    trace.write(tmp_path)
    assert sums(tmp_path) == {"main": (1, 100, 65), "task": (1, 75, 45), "step": (1, 30, 30),
                              "dropped": (1, 7, 7), "parked": (1, 3, 3)}
    has(report(tmp_path)["functions"][1], name="task", total_min_ns=75, total_max_ns=75)


def test_inherited_call_counts_in_the_parent(tmp_path):
    trace = Trace()
    trace.thread().call("main", 0, 100)
    trace.thread(200, 200).inherit(50, "main").inherit(50, "only").leave(60).leave(90)
    trace.write(tmp_path)
    assert sums(tmp_path) == {"main": (1, 140, 130), "only": (0, 10, 10)}
    assert column(tmp_path, "total_avg_ns", "report", "--avg-total") == ["100", ""]


def test_traces_are_summed_whether_named_or_concatenated(tmp_path):
    one = in_a_row(Trace(), [("f", 10), ("g", 5)]).write(tmp_path, "one").read_bytes()
    two = in_a_row(Trace(), [("h", 1), ("f", 30)]).write(tmp_path, "two").read_bytes()
    (tmp_path / "both").write_bytes(one + two)
    (tmp_path / "twice").write_bytes(one + one)
    assert sums(tmp_path, "one", "-d", "two") == {"f": (2, 40, 40), "g": (1, 5, 5), "h": (1, 1, 1)}
    assert report(tmp_path, "both")["functions"] == report(tmp_path, "one", "two")["functions"]
    assert sums(tmp_path, "twice") == {"f": (2, 20, 20), "g": (2, 10, 10)}


@pytest.mark.parametrize("key, tids", [
    ("total", [8, 9, 7]), ("calls", [9, 7, 8]), ("tid", [7, 8, 9]), ("pid", [9, 7, 8]),
    ("name", [8, 7, 9]), ("start", [7, 9, 8]), ("func", [7, 9, 8]), ("stalled", [9, 7, 8])])
def test_threads(tmp_path, key, tids):
    trace = Trace()
    trace.thread(9, 1, "zed").call("init", 0, 5).enter(10, "main").stall(30, 7).leave(57)
    trace.thread(8, 3, "abe").call("worker", 0, 90)
    trace.thread(7, 2, "mid").call("idle", 0, 9)
    trace.write(tmp_path)
    rows = report(tmp_path, "--task", "-s", key)["threads"]
    assert [row["tid"] for row in rows] == tids
    has(rows[tids.index(9)], total_ns=45, calls=2, pid=1, name="zed", start="main", stalled_ns=7)
    has(table(tmp_path, "report", "--task")[0], total_ns="90", tid="8", start="worker")


def test_trace_without_calls(tmp_path):
    Trace().write(tmp_path)
    has(report(tmp_path), complete=True, functions=[])
    assert table(tmp_path, "report", "--task") == []


def test_all_columns_of_a_plain_trace_keep_their_places(tmp_path):
    in_a_row(Trace(), [("f", 1)]).write(tmp_path)
    assert list(table(tmp_path, "report", "-f", "all")[0])[15:] == [
        "on_cpu_ns", "preempted_ns", "sleep_ns", "tracer_ns", "size", "module", "name", "source"]
