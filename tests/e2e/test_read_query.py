"""ftr query: its tables, its output and its errors, and the queries of the manual."""
import json
import re
import statistics

import pytest

import export_subjects
import kernel_traces
from harness import ROOT, ftr, output, report
from traces import ARGUMENTS, LIBRARY, Trace, document, has, play, refusal, table

MANUAL = (ROOT / "doc" / "query.md").read_text()
TABLES = ("calls", "arguments", "functions", "threads", "marks", "events")


def rows(folder, sql, *options):
    return [tuple(row.values()) for row in document(folder, "query", sql, *options)["rows"]]


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    folder, trace = tmp_path_factory.mktemp("varied"), export_subjects.varied()
    trace.hook_cost(3, 4)
    trace.write(folder)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """100 requests in a second. The last takes 5 ms, as it sleeps, and it asks for 60 rows."""
    folder, trace = tmp_path_factory.mktemp("server"), Trace(has_switches=True)
    trace.hook_cost(2, 3)
    asleep, _ = trace.off_cpu()
    for name, file in (("main", "/src/main.c"), ("handle", "/src/web.c"), ("fetch", "/src/db.c")):
        trace.function(name, file=file, line=10)
    trace.function("malloc", trace.module("/lib/libc.so.6"), kind=LIBRARY)
    thread = trace.thread(name="web").enter(0, "main")
    for number in range(100):
        time, is_slow = number * 10**7, number == 99
        thread.arguments(time, path='"/slow"' if is_slow else '"/fast"').enter(time, "handle")
        thread.arguments(time + 10, size=number).call("malloc", time + 10, time + 30)
        if is_slow:
            for row in range(60):
                thread.call("fetch", time + 100 * (row + 1), time + 100 * (row + 1) + 50)
            thread.mark(time + 9000, "retry", tries=2).call(asleep, time + 10**4, time + 4 * 10**6)
        end = time + (5 * 10**6 if is_slow else 1000)
        thread.result(end, -5 if is_slow else 0).leave(end)
    thread.leave(10**9)
    trace.write(folder)
    return folder


EXPORTED = """SELECT id, parent, tid AS thread, name AS function, start_ns, total_ns AS duration_ns,
    self_ns, depth, nested, pid, run, kind, origin, ending, arguments, result FROM calls"""


@pytest.mark.parametrize("options", [
    "", "-F work", "-H even", "-D 2", "-t 1us", "--tid 101", "-r 2us~20us", "--no-sched",
    "--on-cpu", "--demangle=no"])
def test_calls_are_the_export(varied, options):
    exported = output(varied, "export", "--format=csv", *options.split())
    assert len(exported.splitlines()) > 2
    assert output(varied, "query", "--format=csv", EXPORTED, *options.split()) == exported


SUMS = """SELECT name, sum(origin = 'entered'), sum(outer_ns), sum(self_ns) FROM calls
          GROUP BY name"""


def test_sums_are_the_report(varied, server):
    for folder, ours, theirs in ((varied, [], ["--no-compensate"]), (server, ["--compensate"], [])):
        assert ({name: tuple(sums) for name, *sums in rows(folder, SUMS, *ours)}
                == export_subjects.expected(folder, *theirs))
    assert rows(server, SUMS) != rows(server, SUMS, "--compensate")


def test_events_are_the_dump(varied, tmp_path):
    sql = """SELECT time_ns, cpu, tid, kind, iif(address, printf('0x%x', address), NULL) AS address,
             name AS symbol, fields FROM events"""
    for folder in (varied, kernel_traces.make(tmp_path)):
        dumped = table(folder, "dump")
        assert len(dumped) > 20 and table(folder, "query", sql) == dumped


def test_arguments(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "main")
    thread.arguments(1, key='"a\\"b"', cut='"long"...', ratio="-0.25", at="{x=1}", n=-2**63)
    thread.enter(1, "f").note(2, ARGUMENTS, ("", 7), ("", '""')).call("g", 2, 3)
    thread.result(4, 0).leave(4).leave(5)
    trace.write(tmp_path)
    assert rows(tmp_path, "SELECT * FROM arguments") == [
        (2, "key", None, 'a\\"b', "f"), (2, "cut", None, "long...", "f"),
        (2, "ratio", -0.25, "-0.25", "f"), (2, "at", None, "{x=1}", "f"),
        (2, "n", -2**63, str(-2**63), "f"), (3, "arg1", 7, "7", "g"), (3, "arg2", None, "", "g"),
        (2, "retval", 0, "0", "f")]


def test_functions_threads_and_marks(varied, server):
    assert rows(varied, "SELECT * FROM functions WHERE name IN ('main', 'init [b.c]', 'tiny') "
                "ORDER BY name") == [
        ("init [b.c]", "init", "app", "b.c", 1, 16, 0, 0),
        ("main", "main", "app", "/src/app.c", 7, 16, 0, 0),
        ("tiny", "tiny", "app", None, None, 16, 1, 0)]
    assert rows(varied, "SELECT * FROM threads") == [
        (100, 100, "app", None, 1), (101, 100, "worker", None, 1), (200, 200, "child", 100, 1),
        (100, 100, "app", None, 2)]
    assert rows(varied, "SELECT name FROM threads", "--tid=101") == [("worker",)]
    assert rows(server, "SELECT * FROM marks") == [(990_009_000, 100, "retry", "tries=2", 200, 1)]


def test_muted_calls_are_not_silently_missing(tmp_path):
    trace = Trace()
    trace.thread().call("main", 0, 10).count("tiny", 500)
    trace.mute("tiny")
    trace.write(tmp_path)
    assert "lacks calls of 1 muted function" in ftr(tmp_path, "query", "SELECT 1").err
    assert ftr(tmp_path, "query", "-q", "SELECT 1").err == ""
    assert rows(tmp_path, "SELECT name, counted_calls FROM functions WHERE muted") == [
        ("tiny", 500)]


def test_help_and_manual_have_every_column(server):
    listed = output(server, "query", "--help").split("Tables:\n")[1].split("\n\n")[0]
    expected = []
    for name in TABLES:
        columns = list(table(server, "query", f"SELECT * FROM {name} LIMIT 1")[0])
        expected += [name, *columns]
        cells = re.findall(r"^\| (.*?) \|", MANUAL.split(f"### {name}\n")[1].split("\n#")[0], re.M)
        assert sorted(re.findall(r"`(\w+)`", "".join(cells))) == sorted(columns)
    assert re.findall(r"\w+", listed) == expected


def test_queries_of_the_manual(server):
    answers = [rows(server, sql) for sql in re.findall(r"```sql\n(.*?)```", MANUAL, re.S)]
    assert answers == [
        [("main", 1, 10**9, 994_901_000), ("linux:schedule", 1, 3_990_000, 3_990_000),
         ("handle", 100, 5_099_000, 1_104_000), ("fetch", 60, 3000, 3000),
         ("malloc", 100, 2000, 2000)],
        [(990_000_000, 100, 5_000_000, 'path="/slow"', "-5"),
         *((number * 10**7, 100, 1000, 'path="/fast"', "0") for number in range(9))],
        [("handle", 1000, pytest.approx(50_990)), ("malloc", 20, 20)],
        [(tenth / 10, 10, 5_000_000 if tenth == 9 else 1000) for tenth in range(10)],
        [("/slow", 1, 5_000_000), ("/fast", 99, 99_000)],
        [("handle", 100, 4950)],
        [("handle", "-5", 1)],
        [("main", 0, "handle", 100), ("handle", 990_000_000, "fetch", 60)],
        [("web", 100, "handle", 3_990_000)],
        [("/src/main.c", 994_901_000), ("/src/web.c", 1_104_000), ("/src/db.c", 3000)]]


def test_percentiles(server):
    values = [7, 1.5, 300, -4, 12, 12, 90]
    listed = f"FROM json_each('{json.dumps([None, *values])}')"
    cuts = [min(values), *statistics.quantiles(values, n=10, method="inclusive"), max(values)]
    sql = ", ".join(f"percentile(value, {10 * tenth})" for tenth in range(11))
    assert rows(server, f"SELECT median(value), {sql} {listed}") == [pytest.approx((12, *cuts))]
    assert rows(server, "SELECT median(total_ns) FROM calls WHERE depth = 9") == [(None,)]


def test_each_kind_of_value_in_each_format(server):
    sql = """SELECT 1 AS a, -9223372036854775808 AS a, 0.1 + 0.25 AS "b-c", NULL AS d, '' AS e,
             x'00ff' AS f, 1e999 AS g, '-1' AS h"""
    assert document(server, "query", sql) == {"complete": True, "lost": 0, "rows": [
        {"a": 1, "a:1": -2**63, "b-c": 0.35, "d": None, "e": "", "f": "00ff", "g": "Inf",
         "h": "-1"}]}
    assert output(server, "query", "--format=csv", sql) == (
        "a,a:1,b-c,d,e,f,g,h\n1,-9223372036854775808,0.35,,,00ff,Inf,-1\n")
    assert output(server, "query", sql) == (
        "  a                   a:1   b-c  d  e  f       g  h\n"
        "  1  -9223372036854775808  0.35  -     00ff  Inf  -1\n")


@pytest.mark.parametrize("count", [0, 4096, 9000])
def test_long_and_empty_results(server, count):
    sql = f"""WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n)
              SELECT i FROM n LIMIT {count}"""
    assert rows(server, sql) == [(i,) for i in range(count)]
    for form in ("csv", "text"):
        assert output(server, "query", f"--format={form}", sql).split() == [
            "i", *map(str, range(count))]


def test_text_stays_text(varied):
    sql = """SELECT symbol AS "=A1\x1b[2J" FROM functions"""
    for form in ("text", "csv", "json"):
        printed = output(varied, "query", f"--format={form}", sql)
        assert "bad\\" in printed and not re.search("[\x00-\x09\x1b\udc80-\udcff]", printed)
    lines = output(varied, "query", "--format=csv", sql).splitlines()
    assert lines[0] == "'=A1\\x1b[2J" and "'=1+2" in lines
    assert {("tab\there\x1b[31m",), ("bad\\xff",)} <= set(rows(varied, sql))


def test_query_as_people_type_it(server):
    for words in (['select count(*) n from CALLS where Name = "fetch";'],
                  ["--", "-- a note\r\nSELECT count(*) n\r\nFROM calls WHERE name='fetch'; -- end"],
                  ["\ufeffSELECT count(*) n FROM calls WHERE name = 'fetch';;", "ftr.data"]):
        assert output(server, "query", *words).split() == ["n", "60"]


@pytest.mark.parametrize("words, cause", [
    ([], "give a query"),
    (["ftr.data", "SELECT 1"], "the query comes first"),
    (["SELECT", "name", "FROM", "calls"], "put quotes around"),
    ([" ; "], "the query is empty"),
    (["SELECT 1", "missing"], "cannot open missing"),
    (["SELECT name FORM calls"], 'near "calls": syntax error'),
    (["SELECT name FROM calls WHERE"], "incomplete input"),
    (["SELECT * FROM call"], "the tables are calls, arguments, functions, threads, marks, events"),
    (["SELECT c.totl_ns FROM calls c"], "no column c.totl_ns; did you mean total_ns?"),
    (["SELECT * FROM calls WHERE name = handle"], "A text needs quotes"),
    (["SELECT name FROM calls, threads"], "ambiguous column name: name"),
    (["SELECT 1; SELECT 2"], "one at a time"),
    (["SELECT * FROM calls WHERE tid = $tid"], "the parameter $tid"),
    (["SELECT percentile(total_ns, 101) FROM calls"], "one P from 0 to 100"),
    (["SELECT percentile(total_ns, depth) FROM calls"], "one P from 0 to 100"),
    (["SELECT median(name) FROM calls"], "is of numbers"),
    (["SELECT \x1b[2J"], "\\x1b")])
def test_bad_query(server, words, cause):
    result = ftr(server, "query", *words)
    assert (result.status, result.out) == (2, "") and cause in result.err, result


def test_failure_after_the_first_row(server):
    result = ftr(server, "query", "--format=json",
                 "SELECT abs(-9223372036854775806 - value) AS a FROM json_each('[1, 2]')")
    assert result.status == 2 and "integer overflow" in result.err
    has(json.loads(result.out), rows=[{"a": 2**63 - 1}], complete=False)


@pytest.mark.parametrize("sql", [
    "ATTACH 'new.db' AS other", "VACUUM INTO 'new.db'", "VACUUM", "PRAGMA temp_store = FILE",
    "SELECT * FROM pragma_database_list", "CREATE TABLE t(a)", "CREATE TEMP VIEW v AS SELECT 1",
    "CREATE VIRTUAL TABLE t USING fts5(a)", "DELETE FROM calls", "UPDATE calls SET depth = 0",
    "INSERT INTO calls(id) VALUES (1)", "DROP TABLE calls", "BEGIN", "ANALYZE", "REINDEX",
    "WITH t AS (SELECT 1) DELETE FROM calls RETURNING id", "SELECT load_extension('./new')",
    "SELECT fts3_tokenizer('simple')", "SELECT 1; ATTACH 'new.db' AS other"])
def test_it_only_reads(server, sql):
    before = {path: path.read_bytes() for path in server.iterdir()}
    assert re.search("can only read|one at a time", refusal(server, "query", sql))
    assert {path: path.read_bytes() for path in server.iterdir()} == before


def test_a_large_sort_writes_no_temporary_file(server, tmp_path):
    """SQLite removes such a file at once, but that changes its folder's time."""
    sql = """SELECT count(*) FROM (SELECT a.id || printf('%300d', b.id) AS wide
             FROM calls a, calls b GROUP BY wide)"""
    before = tmp_path.stat().st_mtime_ns
    result = ftr(server, "query", sql, env={"SQLITE_TMPDIR": tmp_path, "TMPDIR": tmp_path})
    assert result.out.split()[1:] == [str(262**2)] and tmp_path.stat().st_mtime_ns == before


def test_every_damaged_block(tmp_path):
    trace = Trace()
    threads = [trace.thread(tid).enter(0, "main") for tid in (1, 2)]
    for turn in range(6):
        threads[turn % 2].arguments(100 * turn, n=turn).mark(100 * turn, "turn")
        play(threads[turn % 2], 100 * turn, f"f{turn % 3}", 7, ("leaf", 5))
        threads[turn % 2].flush()
    good = trace.write(tmp_path).read_bytes()
    places = [found.start() + 53 for found in re.finditer(b"\x89FTR", good)][1:]
    assert len(places) > 8
    for data in (*(good[:at] + bytes([good[at] ^ 1]) + good[at + 1:] for at in places),
                 good[:places[6]]):
        (tmp_path / "ftr.data").write_bytes(data)
        result = ftr(tmp_path, "query", "--format=csv", EXPORTED)
        assert result.status == 0 and "is incomplete" in result.err
        assert result.out == output(tmp_path, "export", "--format=csv")
        counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in TABLES)
        has(document(tmp_path, "query", f"SELECT {counts}"), complete=False)


def test_lost_records_are_told(tmp_path):
    trace = Trace()
    trace.thread().call("f", 0, 5)
    trace.loss(12, "the pool was full")
    trace.write(tmp_path)
    has(report(tmp_path), lost=12)
    has(document(tmp_path, "query", "SELECT name FROM calls"), complete=False, lost=12)
