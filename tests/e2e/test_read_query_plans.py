"""What ftr query skips, sorts and looks up itself, against SQLite on plain tables of the rows."""
import collections
import functools
import random
import re
import sqlite3

import pytest

from harness import output
from traces import Trace, document

TABLES = ("calls", "arguments", "functions", "threads", "marks", "events")
TEXT_COLUMNS = ("name caller kind origin ending arguments result text function symbol module file "
                "fields").split()
NAMES = ["alpha", "Alpha", "beta", "gamma", "größe", "a_b", "10"]


def rows(folder, sql, *options):
    return [tuple(row.values()) for row in document(folder, "query", sql, *options)["rows"]]


def add_random_calls(trace, chance):
    """Three threads take turns, in small blocks. Many events share their time."""
    threads = [trace.thread(tid, pid=tid // 2, name=f"t{tid}") for tid in (1, 2, 3)]
    depths, time = [0] * 3, 0
    for _ in range(900):
        which, time = chance.randrange(3), time + chance.choice([0, 0, 1, 7, 60])
        thread = threads[which]
        if chance.random() < 0.3:
            value = chance.choice([chance.randrange(-3, 9), "2.5", '"beta"', '"3"'])
            if depths[which] and chance.random() < 0.5:
                thread.result(time, value).leave(time)
                depths[which] -= 1
                continue
            thread.arguments(time, n=value).enter(time, chance.choice(NAMES))
            depths[which] += 1
        elif chance.randrange(8) < depths[which]:
            thread.leave(time)
            depths[which] -= 1
        else:
            thread.enter(time, chance.choice(NAMES))
            depths[which] += 1
        if chance.random() < 0.03:
            thread.mark(time, chance.choice(NAMES))
        if chance.random() < 0.05:
            thread.flush()
    trace.end(time)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, trace = tmp_path_factory.mktemp("plans"), Trace()
    for run in range(2):
        if run:
            trace.run()
        trace.hook_cost(2, 3)
        add_random_calls(trace, random.Random(run))
    data = bytearray(trace.write(folder).read_bytes())
    data[[found.start() for found in re.finditer(b"\x89FTR", data)][20] + 53] ^= 1
    (folder / "damaged").write_bytes(data)
    return folder


@functools.cache
def sqlite_version(folder):
    """That of ftr's, which need not be Python's."""
    return tuple(map(int, rows(folder, "SELECT sqlite_version()")[0][0].split(".")))


def plain_tables(folder, options):
    database = sqlite3.connect(":memory:")
    for name in TABLES:
        whole = document(folder, "query", f"SELECT * FROM {name}", *options)["rows"]
        columns = (f"{key} {'TEXT' if key in TEXT_COLUMNS else 'NUMERIC'}" for key in whole[0])
        database.execute(f"CREATE TABLE {name}({', '.join(columns)})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(whole[0]))})",
                             [tuple(row.values()) for row in whole])
    return database


CONDITIONS = [
    "name = 'beta'", "name IN ('alpha', 'gamma', 'none', NULL)", "name = 'ALPHA' COLLATE NOCASE",
    "name LIKE 'AL%'", "name GLOB '[a-b]*'", "name = 10", "name IN (10, 'beta')", "name > 'b'",
    "caller = 'größe'", "caller LIKE '%a'", "caller IS NULL", "tid = 2", "tid = '3'",
    "tid IN (1, 3.0)", "tid < 'x'", "pid = 1 AND run = 2", "start_ns > 6000.5",
    "start_ns BETWEEN 3000 AND 4000", "start_ns < 900 AND tid = 3", "start_ns < 1e30",
    "start_ns = (SELECT max(start_ns) FROM calls WHERE start_ns < 5000)",
    "tid = 1 OR start_ns > 9000", "(tid, depth) IN (VALUES (1, 2), (3, 0))",
    "total_ns >= 60 AND self_ns <= 7", "ending IN ('unfinished', 'continues')", "result = '2.5'"]
SKIPPING = [
    *(f"SELECT tid, name, caller, depth, start_ns, total_ns, self_ns, outer_ns, origin, arguments "
      f"FROM calls WHERE {condition}" for condition in CONDITIONS),
    "SELECT * FROM calls WHERE tid = 2 AND start_ns BETWEEN 3000 AND 4000",
    "SELECT * FROM calls WHERE id = 1", "SELECT * FROM calls WHERE id BETWEEN 100 AND 140"]
JOINS = [
    "SELECT c.id, p.name, p.total_ns FROM calls c LEFT JOIN calls p ON p.id = c.parent",
    "SELECT p.id, (SELECT sum(total_ns) FROM calls WHERE parent = p.id) FROM calls p",
    "SELECT * FROM calls c JOIN arguments a ON a.call = c.id "
    "WHERE a.name = 'n' AND c.tid IN (1, 2)",
    "SELECT * FROM arguments a CROSS JOIN calls c ON a.call = c.id AND c.name LIKE 'a%'",
    "SELECT a.call, b.call, b.text FROM arguments a JOIN arguments b ON a.number = b.number",
    "SELECT a.call, b.call FROM arguments a JOIN arguments b USING (text) WHERE a.call < 99",
    "SELECT a.call, c.id FROM arguments a CROSS JOIN calls c ON c.id = a.text",
    "SELECT a.call, c.id FROM arguments a CROSS JOIN calls c ON c.name = a.text WHERE c.id < 99",
    "SELECT m.time_ns, c.id FROM marks m JOIN calls c ON c.start_ns BETWEEN m.time_ns - 3000 "
    "AND m.time_ns AND c.run = m.run WHERE c.depth = 1",
    "SELECT c.id, p.id FROM calls c JOIN calls p ON p.id IN (c.parent, c.id + 40, c.id + 41)",
    "SELECT c.id, p.id FROM calls c JOIN calls p ON p.id = c.parent OR p.parent = c.id",
    "SELECT m.name, c.name FROM marks m JOIN calls c ON c.start_ns = m.time_ns OR c.total_ns = "
    "m.call",
    "SELECT c.name, count(m.name) FROM marks m RIGHT JOIN calls c ON c.start_ns = m.time_ns "
    "GROUP BY c.name",
    "SELECT c.name, count(*) FROM threads t FULL JOIN calls c ON c.tid = 2 GROUP BY c.name",
    "SELECT f.name, (SELECT count(DISTINCT tid) FROM calls WHERE name = f.name) FROM functions f",
    "SELECT t.tid, (SELECT name FROM calls WHERE tid = t.tid GROUP BY name "
    "ORDER BY sum(self_ns) LIMIT 1) FROM threads t",
    "SELECT t.name, e.kind, count(*) FROM threads t JOIN events e USING (tid, run) GROUP BY 1, 2",
    "WITH RECURSIVE up(id) AS (SELECT 300 UNION SELECT parent FROM calls JOIN up USING (id)) "
    "SELECT * FROM up"]
ORDERED = [
    "SELECT name, count(*), sum(total_ns), min(start_ns), max(id) FROM calls GROUP BY name",
    "SELECT name, sum(self_ns) FROM calls GROUP BY name ORDER BY name DESC",
    "SELECT caller, tid, name, max(arguments) FROM calls GROUP BY 1, 2, 3 ORDER BY 1 DESC, 2, 3",
    "SELECT caller, count(*) FROM calls GROUP BY caller ORDER BY caller NULLS LAST",
    "SELECT name COLLATE NOCASE = 'alpha', count(*) FROM calls GROUP BY name COLLATE NOCASE",
    "SELECT depth, count(*) FROM calls WHERE tid IN (3, 1) AND total_ns > 2 * 4 GROUP BY depth",
    "SELECT DISTINCT kind, origin, ending FROM calls ORDER BY 3, 2, 1",
    "SELECT run, name FROM calls ORDER BY run DESC, name, run",
    "SELECT function, name, sum(number), max(text) FROM arguments GROUP BY 1, 2",
    "SELECT cpu, kind, name, count(*) FROM events GROUP BY 1, 2, 3",
    "SELECT name, id, rank() OVER (PARTITION BY name ORDER BY total_ns) FROM calls ORDER BY id"]


@pytest.mark.parametrize("options, queries", [
    ("", JOINS), ("", ORDERED), ("", SKIPPING), ("damaged", SKIPPING), ("--compensate", SKIPPING),
    ("-r 500ns~10us", SKIPPING), ("-H a_b", SKIPPING)])
def test_same_rows_as_from_plain_tables(folder, options, queries):
    database = plain_tables(folder, options.split())
    compared = list if queries is ORDERED else collections.Counter
    for sql in queries:
        if re.search("(RIGHT|FULL) JOIN", sql) and sqlite_version(folder) < (3, 39):
            continue
        expected = database.execute(sql).fetchall()
        assert expected, sql
        assert compared(rows(folder, sql, *options.split())) == compared(expected), sql


def test_conditions_that_nothing_meets(folder):
    for condition in ("name = 'none'", "tid = NULL", "tid = 'x'", "id IN ()", "id < 0",
                      "start_ns > 1e30", "name IN (SELECT NULL)"):
        assert rows(folder, f"SELECT count(*) FROM calls WHERE {condition}") == [(0,)]


def test_sqlite_does_not_sort_the_groups(folder):
    if sqlite_version(folder) < (3, 38):
        pytest.skip("This SQLite takes an IN one value at a time.")

    def sorts(key):
        return "B-TREE" in output(folder, "query", "EXPLAIN QUERY PLAN SELECT sum(self_ns) "
                                  f"FROM calls WHERE tid IN (1, 2) GROUP BY {key}")
    assert not sorts("name") and not sorts("tid, caller") and sorts("parent")


def test_skipped_blocks_are_not_read(tmp_path):
    """Only reading a block shows that it is malformed, as this one is by its unknown function."""
    trace = Trace()
    one, two = trace.thread(1), trace.thread(2)
    one.call("f", 0, 10).call("f", 20, 30).flush().call(99, 100, 110).flush()
    one.call("f", 200, 210).flush()
    two.call("f", 0, 5)
    trace.write(tmp_path)
    for condition, count, is_skipped in (("1", 4, False), ("tid = 2", 1, True),
                                         ("name = 'g'", 0, True), ("start_ns < 15", 2, True),
                                         ("start_ns > 150", 1, True), ("id = 1", 1, True)):
        answer = document(tmp_path, "query", f"SELECT count(*) AS n FROM calls WHERE {condition}")
        assert (answer["rows"], answer["complete"]) == ([{"n": count}], is_skipped), condition


def test_joins_are_not_quadratic(tmp_path):
    """A scan for each of these 40,001 calls would take minutes."""
    trace, count = Trace(), 20_000
    thread = trace.thread().enter(0, "main")
    for i in range(count):
        thread.arguments(1000 * i, n=i).call("f", 1000 * i, 1000 * i + 9, ("g", 1000 * i + 1,
                                                                           1000 * i + 2))
    thread.leave(1000 * count)
    trace.write(tmp_path)
    joins = ["calls c JOIN arguments a ON a.call = c.id",
             "arguments a CROSS JOIN calls c ON a.call = c.id",
             "calls c JOIN calls p ON p.id = c.parent AND p.tid = c.tid WHERE p.name IN ('f', 'h')",
             "calls p WHERE depth AND EXISTS (SELECT 1 FROM calls WHERE parent = p.id)",
             "arguments a JOIN arguments b USING (text)",
             "calls a JOIN calls b ON b.start_ns > a.start_ns AND b.start_ns < a.start_ns + 9 "
             "WHERE a.name = 'f' AND b.tid = a.tid"]
    assert rows(tmp_path, "SELECT " + ", ".join(f"(SELECT count(*) FROM {join})" for join in joins)
                ) == [(count,) * len(joins)]
