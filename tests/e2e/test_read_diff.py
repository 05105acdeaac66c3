"""diff: its policies and orders, and which functions of two builds are the same one."""
import json

import pytest

from harness import output
from traces import Trace, column, has, in_a_row, pick, table

DIFF = ("diff", "old", "new")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    in_a_row(Trace(), [("slower", 100), ("slower", 300), ("faster", 1000), ("same", 700),
                       ("gone", 50)]).write(folder, "old")
    trace = in_a_row(Trace(), [("added", 20), ("same", 700), ("faster", 100), ("faster", 150)])
    trace.thread(101).call("slower", 0, 900, ("same", 0, 0))
    trace.write(folder, "new")
    return folder


def test_changes(pair):
    assert [pick(row, "name", "total_change_ns", "self_change_ns", "calls_change", "only_in")
            for row in table(pair, *DIFF)] == [
        ("faster", "-750", "-750", "1", ""), ("slower", "500", "500", "-1", ""),
        ("gone", "-50", "-50", "-1", "old"), ("added", "20", "20", "1", "new"),
        ("same", "0", "0", "1", "")]


def test_json(pair):
    document = json.loads(output(pair, *DIFF, "--format=json"))
    has(document, verdict="unknown", complete=True)
    rows = {row["name"]: row for row in document["functions"]}
    has(rows["slower"]["old"], calls=2, total_ns=400, self_max_ns=300)
    has(rows["slower"]["new"], calls=1, total_ns=900)
    assert rows["gone"]["new"] is None and rows["added"]["old"] is None


def test_full_and_percent(pair):
    rows = table(pair, *DIFF, "--diff-policy", "Full, percent")
    assert [pick(row, "name", "total_old_ns", "total_new_ns", "total_change_percent")
            for row in rows] == [
        ("added", "", "20", ""), ("slower", "400", "900", "125.00"), ("gone", "50", "", "-100.00"),
        ("faster", "1000", "250", "-75.00"), ("same", "700", "700", "0.00")]


def test_later_policy_wins(pair):
    assert table(pair, *DIFF, "--diff-policy=full,percent,no-abs",
                 "--diff-policy=compact,no_percent,abs") == table(pair, *DIFF)


@pytest.mark.parametrize("policy, lines", [
    ("compact", ["-0.750 us faster", "+0.500 us slower", "-0.050 us old gone"]),
    ("percent", ["new new added", "+125.00% slower", "0.00% same"]),
    ("full", ["1.000 us 0.250 us -0.750 us faster", "- 0.020 us +0.020 us new added"])])
def test_text(pair, policy, lines):
    text = output(pair, *DIFF, "-f", "total", "--diff-policy", policy)
    assert set(lines) <= {" ".join(line.split()) for line in text.splitlines()}


def test_slower_is_red(pair):
    text = output(pair, *DIFF, "--diff-policy=compact", "--color=always")
    assert "\033[31m+0.500 us" in text and "\033[32m-0.750 us" in text


@pytest.mark.parametrize("options, order", [
    ("--diff-policy=abs", "faster slower gone added same"),
    ("--diff-policy=no-abs", "slower added same gone faster"),
    ("--diff-policy=no-abs,percent", "added slower same faster gone"),
    ("--sort-column=old", "faster same slower gone added"),
    ("--sort-column=0", "faster same slower gone added"),
    ("--sort-column=new", "slower same faster added gone"),
    ("--sort-column=1", "slower same faster added gone"),
    ("--sort-column=change -n 2", "faster slower"),
    ("-s func", "added faster gone same slower"),
    ("-s call,self --diff-policy=no-abs", "added same faster slower gone"),
    ("--avg-total", "faster slower same gone added"),
    ("--avg-self -s max", "faster slower gone added same"),
    ("--avg-self -s min --sort-column=new", "slower faster added gone same")])
def test_order(pair, options, order):
    assert column(pair, "name", *DIFF, *options.split()) == order.split()


@pytest.mark.parametrize("kind, expected", [("total", ["100", "100", "100", "0.00"]),
                                            ("self", ["40", "20", "60", "14.29"])])
def test_averages(tmp_path, kind, expected):
    in_a_row(Trace(), [("f", 100)]).write(tmp_path, "old")
    trace = Trace()
    trace.thread().call("f", 0, 200, ("g", 0, 80)).call("f", 200, 400, ("g", 200, 240))
    trace.write(tmp_path, "new")
    row, = [row for row in table(tmp_path, *DIFF, f"--avg-{kind}") if row["name"] == "f"]
    keys = [f"{kind}_{key}_change_ns" for key in ("avg", "min", "max")]
    assert list(pick(row, *keys, f"{kind}_stdv_change_percent")) == expected


def test_report_diff_is_diff(pair):
    options = ("--diff-policy=full", "-s", "self")
    assert output(pair, "report", "-d", "old", "--diff", "new", *options) == \
        output(pair, *DIFF, *options)


def static(file, symbol="init"):
    return dict(symbol=symbol, local=True, file=file, line=1)


def build(folder, name, functions, first_ns, **run):
    """The functions take first_ns, first_ns + 1 and so on, which tells them apart."""
    trace = Trace(**run)
    numbers = []
    for function in functions:
        module = trace.module(function["module"]) if "module" in function else 0
        numbers.append(trace.function(**{**function, "module": module}))
    in_a_row(trace, [(number, first_ns + number) for number in numbers]).write(folder, name)


def matches(folder):
    rows = json.loads(output(folder, *DIFF, "--format=json"))["functions"]
    return {tuple(row[side] and row[side]["total_ns"] for side in ("old", "new")) for row in rows}


@pytest.mark.parametrize("old, new, expected", [
    pytest.param([static("/v1/a.c"), static("/v1/b.c")], [static("/v2/b.c"), static("/v2/a.c")],
                 {(10, 21), (11, 20)}, id="build folders"),
    pytest.param([static("/v1/x/a.c"), static("/v1/y/a.c")],
                 [static("/v2/y/a.c"), static("/v2/x/a.c")], {(10, 21), (11, 20)},
                 id="same file name"),
    pytest.param([static("/s/a.c"), static("/s/b.c", "f")],
                 [static("/s/b.c"), static("/s/b.c", "f"), static("/s/a.c", "g")],
                 {(10, None), (None, 20), (11, 21), (None, 22)}, id="another static"),
    pytest.param([static("/s/a.c", "f.isra.0")], [static("/s/a.c", "f.constprop.1")], {(10, 20)},
                 id="clones"),
    pytest.param([static("/s/a.c", "f"), static("/s/a.c", "f.part.0")], [static("/s/a.c", "f")],
                 {(21, 20)}, id="clones are summed"),
    pytest.param([dict(symbol="f", file="/s/a.c", line=1)],
                 [dict(symbol="f", file="/s/b.c", line=9)], {(10, 20)}, id="moved global"),
    pytest.param([static("/s/a.c")], [dict(symbol="init", local=True)], {(10, 20)},
                 id="no debug information"),
    pytest.param([dict(symbol="f", module="liba.so.1"), dict(symbol="f", module="libb.so.1")],
                 [dict(symbol="f", module="libb.so.2.1"), dict(symbol="f", module="liba.so.3")],
                 {(10, 21), (11, 20)}, id="library versions"),
    pytest.param([dict(symbol="_Z1fi"), dict(symbol="_Z1fd")],
                 [dict(symbol="_Z1fd"), dict(symbol="_Z1fi")], {(10, 21), (11, 20)},
                 id="overloads"),
    pytest.param([dict(symbol="_ZN3app3run17h0123456789abcdefE")],
                 [dict(symbol="_ZN3app3run17hfedcba9876543210E")], {(10, 20)}, id="Rust hashes")])
@pytest.mark.parametrize("program", ["/bin/app", "/opt/app-new"])
def test_matching(tmp_path, old, new, expected, program):
    build(tmp_path, "old", old, 10)
    build(tmp_path, "new", new, 20, program=program)
    assert matches(tmp_path) == expected


@pytest.mark.parametrize("build_id, expected", [("aa", {(10, 20)}),
                                                ("bb", {(10, None), (None, 20)})])
def test_stripped_code_matches_only_in_the_same_build(tmp_path, build_id, expected):
    build(tmp_path, "old", [dict(symbol="")], 10, build_id="aa")
    build(tmp_path, "new", [dict(symbol="")], 20, build_id=build_id)
    assert matches(tmp_path) == expected


@pytest.mark.parametrize("threads, elapsed_ns", [(8, 2000), (2, 1000)])
def test_a_stall_of_one_thread_does_not_shorten_the_work_of_the_others(tmp_path, threads,
                                                                       elapsed_ns):
    """The trace is of four CPUs. Its threads each work for 1,000 ns."""
    trace = Trace(has_switches=True)
    trace.thread(100).enter(0, "work").stall(1500, 1500).leave(2500)
    for tid in range(101, 100 + threads):
        trace.thread(tid).call("work", 0, 1000)
    trace.write(tmp_path)
    document = json.loads(output(tmp_path, "diff", "ftr.data", "ftr.data", "--format=json"))
    assert document["program"]["old_ns"] == elapsed_ns


def test_a_changed_function_among_disturbed_ones_is_not_taken_for_drift(tmp_path):
    """Five equal functions. In each run, one of the four that do not change is disturbed."""
    for side, changed_ns in ("old", 1000), ("new", 2500):
        trace = Trace(date=side == "new")
        for run in range(8):
            if run:
                trace.run(date=2 * run + (side == "new"))
            speed = 1 + run % 3
            others = [(f"f{i}", speed * (1600 if i == run % 4 else 1000)) for i in range(4)]
            in_a_row(trace, [("changed", speed * changed_ns), *others]).end()
        trace.write(tmp_path, side)
    program = json.loads(output(tmp_path, *DIFF, "--format=json"))["program"]
    assert program["change_ns"] / program["old_ns"] == pytest.approx(1500 / 5600, abs=0.01)
