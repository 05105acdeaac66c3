"""Planted holders, chains and deadlocks in real programs, from `record --locks` to the answer."""
from pathlib import Path

import pytest

import harness
from lock_traces import MS, lock_rows
from traces import document, has

SOURCES = harness.PROGRAMS / "locks"
LEAST_NS = 150 * MS
BUILDS = {"contention.c": "$CC $CFLAGS contention.c -pthread -o app",
          "contention.cpp": "$CXX -std=c++17 -O2 -g contention.cpp -pthread -o app",
          "contention.rs": "/usr/bin/rustc -O -g -D warnings contention.rs -o app"}


def record(folder, source, *arguments, status=0):
    harness.build(folder, [SOURCES / source, harness.PROGRAMS / "cases" / "case.h"],
                  [BUILDS[source]])
    result = harness.ftr(folder, "record", "--locks", *arguments)
    assert result.status == status, result.err
    return result


def only_paths(row):
    assert row["contentions"] == 1 and row["wait_ns"] >= LEAST_NS, row
    (waiter,), (holder,) = row["waiters"], row["holders"]
    return waiter.split(" > ")[-1], holder.split(" > ")[-1]


def test_a_holder(tmp_path):
    assert "deadlock" not in record(tmp_path, "contention.c", "./app", "holder").err
    row = lock_rows(tmp_path)["table_lock"]
    assert only_paths(row) == ("handle", "compact") and row["acquisitions"] == 22
    assert ("waiting for table_lock, held by thread janitor in compact > rewrite_table"
            in document(tmp_path, "explain", "handle")["answer"])


@pytest.mark.parametrize("options", [[], ["--profile"], ["--ring", "1M"], ["--no-sched"]])
def test_a_chain(tmp_path, options):
    record(tmp_path, "contention.c", *options, "./app", "chain")
    links = document(tmp_path, "explain", "handle")["waiting"]
    assert [(link["lock"]["name"], link["holder"]["thread"], link["holder"]["path"][-1])
            for link in links] == [("table_lock", "janitor", "compact"),
                                   ("log_lock", "logger", "flush_log")]
    assert links[1]["holder"]["activity"]["path"][:2] == ["run_logger", "flush_log"]


def test_a_signal_under_the_mutex(tmp_path):
    record(tmp_path, "contention.c", "./app", "signal_early")
    rows = lock_rows(tmp_path)
    assert only_paths(rows["table_lock"]) == ("run_worker", "signal_early")
    assert rows["ready"]["wait_ns"] == 0 and rows["ready"]["idle_ns"] >= LEAST_NS


@pytest.mark.parametrize("options", [[], ["--ring", "1M"]])
def test_a_deadlock(tmp_path, options):
    result = record(tmp_path, "contention.c", *options, "./app", "deadlock", status=137)
    assert "ends in a deadlock" in result.err
    (deadlock,) = document(tmp_path, "locks")["deadlocks"]
    assert sorted((thread["lock"]["name"], thread["path"], thread["holder"]["path"][-1])
                  for thread in deadlock["threads"]) == [
        ("log_lock", ["run_janitor", "compact", "log_line"], "deadlock"),
        ("table_lock", ["main", "deadlock", "handle"], "compact")]


def contended(folder):
    return {name.partition(":3")[0]: only_paths(row) for name, row in lock_rows(folder).items()
            if row["wait_ns"] >= LEAST_NS}


def test_cxx(tmp_path):
    record(tmp_path, "contention.cpp", "./app")
    assert contended(tmp_path) == {
        "store::audit (contention.cpp": ("store::deposit", "store::audit"),
        "store::index_lock": ("store::reindex", "store::audit")}


@pytest.mark.skipif(not Path("/usr/bin/rustc").exists(), reason="Needs Debian's rustc.")
def test_rust(tmp_path):
    record(tmp_path, "contention.rs", "./app")
    assert contended(tmp_path) == {
        "contention::TABLE": ("contention::lookup", "contention::compact")}
    has(lock_rows(tmp_path)["contention::TABLE"], kind="futex")
    assert harness.run(["strip", "app"], tmp_path).status == 0
    assert harness.ftr(tmp_path, "record", "--locks", "./app").status == 0
    assert sum(wait_ns >= LEAST_NS for row in lock_rows(tmp_path).values()
               for wait_ns in row["waiters"].values()) == 1
