"""`ftr heap` on traces with exact contents."""
import collections
import random
from xml.etree import ElementTree

import pytest

from harness import ftr, output
from heap_traces import (ALLOCATE, EXECUTED, GAP, RESIZE, RESTORE, THREAD_END, WEIGHTS, HeapTrace,
                         heap_rows, server_trace)
from lock_traces import ACQUIRE, MUTEX
from traces import KILLED, Trace, column, document, has, pick, refusal, table

PARSE, LOAD, RENAME = (4, 1060, 1000, 0, 3), (2, 350, 350, 50, 0), (1, 7, 0, 7, 0)


def test_by_function_line_and_path(tmp_path):
    server_trace().write(tmp_path)
    has(document(tmp_path, "heap"), allocations=7, bytes=1417, peak_bytes=1350, peak_ns=90,
        leaked_bytes=57, leaked_blocks=2, short_lived=3, library_bytes=0, ended_early=False)
    assert heap_rows(tmp_path) == {"parse": PARSE, "load": LOAD, "rename": RENAME}
    assert heap_rows(tmp_path, "--by=line") == {
        "parse:20": PARSE, "load:10": (1, 50, 50, 50, 0), "load:11": (1, 300, 300, 0, 0),
        "rename:40": RENAME}
    assert heap_rows(tmp_path, "--by=path") == {
        "serve > reply > parse": (1, 1000, 1000, 0, 0), "serve > parse": (3, 60, 0, 0, 3),
        "main > load": LOAD, "main > rename": RENAME}


def test_text_csv_and_order(tmp_path):
    server_trace().write(tmp_path)
    lines = [" ".join(line.split()) for line in output(tmp_path, "heap", "--lines").splitlines()]
    assert lines[:3] == ["Allocated 1,417 bytes in 7 allocations, 3 of them short-lived",
                         "Peak 1,350 bytes at 0.090 us", "Leaked 57 bytes in 2 blocks"]
    assert "4 1,060 1,000 0 3 parse (app.c:20)" in lines
    assert column(tmp_path, "name", "heap") == ["parse", "load", "rename"]
    assert column(tmp_path, "name", "heap", "-s", "leaked") == ["load", "rename", "parse"]
    (row,) = table(tmp_path, "heap", "--by=path", "-s", "allocations", "-n", "1")
    has(row, path="serve > parse", allocations="3", bytes="60")


@pytest.mark.parametrize("options, rows", [
    (["-F", "reply"], {"parse": (1, 1000, 1000, 0, 0)}),
    (["-F", "strdup"], {"rename": (1, 7, 7, 7, 0)}),
    (["-N", "serve"], {"load": LOAD, "rename": RENAME}),
    (["--thread", "worker"], {"parse": PARSE}),
    (["-F", "serve", "-H", "parse"], {"reply": (1, 1000, 1000, 0, 0), "serve": (3, 60, 0, 0, 3)}),
    (["-D", "1"], {"serve": PARSE, "main": (3, 357, 350, 57, 0)}),
    (["-r", "45ns~85ns"], {"parse": (2, 40, 20, 0, 2), "load": (0, 0, 350, 0, 0)}),
])
def test_filters(tmp_path, options, rows):
    server_trace().write(tmp_path)
    assert heap_rows(tmp_path, *options) == rows


def test_refusals(tmp_path):
    Trace().thread().call("main", 0, 10).trace.write(tmp_path)
    assert "ftr record --heap" in refusal(tmp_path, "heap")
    server_trace().write(tmp_path)
    assert "parse" in refusal(tmp_path, "heap", "-F", "parze")
    assert "leaked" in refusal(tmp_path, "heap", "-s", "leakd")


def test_the_libraries_own_blocks_are_no_leaks(tmp_path):
    trace = HeapTrace()
    thread = trace.heap_thread()
    thread.allocate(1, 4096, "main > printf > _IO_file_doallocate").allocate(2, 472, "main > fopen")
    thread.allocate(3, 15, "main > localtime > strdup").allocate(4, 3, "main > printf > format")
    trace.write(tmp_path)
    has(document(tmp_path, "heap"), bytes=4586, leaked_bytes=475, library_bytes=4111)


def test_resizing_and_missed_events(tmp_path):
    trace = HeapTrace()
    thread = trace.heap_thread()
    thread.allocate(1, 10, "grow").event(RESIZE, 1).allocate(2, 100, "grow")
    thread.allocate(3, 5, "fail").event(RESIZE, 3).event(RESTORE, 3)
    thread.free(77).allocate(4, 1, "missed").allocate(4, 2, "").free(4).free(4)
    trace.write(tmp_path)
    assert heap_rows(tmp_path) == {"grow": (2, 110, 100, 100, 1), "fail": (1, 5, 5, 5, 0),
                                   "missed": (1, 1, 0, 0, 0), "[unknown]": (1, 2, 2, 0, 1)}


def test_a_fork_an_exec_and_a_gap(tmp_path):
    trace = HeapTrace()
    parent, child, shell, lossy = (trace.heap_thread(image=image) for image in (1, 2, 3, 4))
    parent.allocate(1, 1, "parent")
    child.free(1).allocate(1, 20, "child")
    shell.allocate(1, 300, "shell").event(THREAD_END, value=EXECUTED)
    lossy.allocate(1, 4000, "before").event(GAP).allocate(2, 50_000, "after")
    trace.write(tmp_path)
    assert {name: row[3] for name, row in heap_rows(tmp_path).items()} == {
        "parent": 1, "child": 20, "shell": 0, "before": 0, "after": 50_000}
    assert "4,000 bytes may have been freed unseen" in ftr(tmp_path, "heap").err


@pytest.mark.parametrize("order", ["parent child", "child parent", "child parent child"])
def test_the_exec_of_a_vfork_child_hides_no_leak(tmp_path, order):
    trace = HeapTrace()
    parent = trace.heap_thread()
    for index, who in enumerate(order.split()):
        if who == "parent":
            parent.allocate(1, 100, "main")
        else:
            trace.heap_thread(pid=200 + index, parent_pid=100).event(THREAD_END, value=EXECUTED)
    trace.write(tmp_path)
    has(document(tmp_path, "heap"), leaked_bytes=100)


def test_libraries_of_the_system(tmp_path):
    trace = HeapTrace()
    trace.function("inflate", trace.module("/usr/lib/libz.so.1"))
    thread = trace.heap_thread().allocate(1, 100, "main > inflate > strdup")
    thread.allocate(2, 5, "main > inflate > callback")
    trace.write(tmp_path)
    assert list(heap_rows(tmp_path, "--by=path")) == ["main", "main > inflate > callback"]
    assert list(heap_rows(tmp_path, "--libraries")) == ["inflate", "callback"]
    assert "main;inflate 100\n" in output(tmp_path, "export", "--format=folded", "--libraries")
    changes = document(tmp_path, "diff", "--libraries", "ftr.data", "ftr.data")["heap"]
    assert {row["name"] for row in changes["functions"]} == {"inflate", "callback"}


def test_what_a_killed_program_holds_is_not_called_leaked(tmp_path):
    trace = server_trace()
    trace.end(outcome=KILLED, code=9)
    trace.write(tmp_path)
    result = ftr(tmp_path, "heap")
    assert "Not freed" in result.out and "Leaked" not in result.out and "signal" in result.err
    has(document(tmp_path, "heap"), leaked_bytes=57, ended_early=True)


def test_runs_add_up_but_for_their_peaks(tmp_path):
    server_trace().write(tmp_path, "first.data")
    trace = HeapTrace()
    trace.heap_thread().allocate(1, 2000, "load")
    trace.run()
    trace.heap_thread().allocate(1, 30, "parse").free(1)
    trace.write(tmp_path)
    for order in ["first.data", "ftr.data"], ["ftr.data", "first.data"]:
        assert heap_rows(tmp_path, *order) == {
            "load": (3, 2350, 2000, 2050, 0), "parse": (5, 1090, 0, 0, 4), "rename": RENAME}


@pytest.mark.parametrize("seed", range(3))
def test_random_events_against_a_model(tmp_path, seed):
    chance, trace = random.Random(seed), HeapTrace()
    threads = [trace.heap_thread() for _ in range(3)]
    sums = collections.defaultdict(collections.Counter)
    live, newest, at_peak = {}, {}, []
    for turn in range(3000):
        thread = chance.choice(threads)
        address = chance.choice([newest.get(thread, 16), 16 * chance.randrange(1, 600)])
        if address in live:
            thread.free(address)
            sums[live.pop(address)[0]]["short_lived"] += newest.get(thread) == address
            newest = {other: last for other, last in newest.items() if last != address}
        else:
            name, size = live[address] = f"f{chance.randrange(20)}", chance.randrange(1000)
            thread.allocate(address, size, name)
            newest[thread] = address
            sums[name].update(allocations=1, bytes=size)
            at_peak = max(at_peak, list(live.values()), key=lambda held: sum(n for _, n in held))
        if turn % 400 == 0:
            thread.calls.flush()
    for key, blocks in ("peak_bytes", at_peak), ("leaked_bytes", live.values()):
        for name, size in blocks:
            sums[name][key] += size
    trace.write(tmp_path)
    assert heap_rows(tmp_path) == {name: tuple(row[key] for key in WEIGHTS)
                                   for name, row in sums.items()}


def mixed_trace():
    trace = server_trace()
    trace.fact("resources", "locks")
    thread = trace.heap_thread("locker").calls.call("work", 15, 25)
    thread.event("lock", 22, ACQUIRE, MUTEX, 0x50, trace.stack_of("work > take"), 0)
    trace.run()
    trace.heap_thread().allocate(0x40, 9, "again", allocator=2)
    return trace


def test_info(tmp_path):
    mixed_trace().write(tmp_path)
    first, second = document(tmp_path, "info")["runs"]
    has(first, allocations=7, acquisitions=1, calls=1, threads=3, processes=1)
    assert second["allocations"] == 1 and "acquisitions" not in second
    assert document(tmp_path, "info", "-r", "15ns~35ns")["runs"][0]["allocations"] == 2
    (run, _) = document(tmp_path, "info", "--thread", "locker")["runs"]
    assert run["threads"] == 1 and "allocations" not in run


def test_dump(tmp_path):
    mixed_trace().write(tmp_path)
    rows = [pick(row, "time_ns", "kind", "address", "symbol", "fields")
            for row in table(tmp_path, "dump")]
    assert [row[:2] for row in rows[:7]] == [
        ("10", "heap-allocate"), ("15", "enter"), ("20", "heap-allocate"), ("22", "lock-acquire"),
        ("25", "exit"), ("30", "heap-allocate"), ("40", "heap-free")]
    assert rows[3][2:4] == ("0x50", "take") and rows[3][4].startswith("lock=mutex stack=")
    assert len(rows) == 16
    assert rows[-1] == ("10", "heap-allocate", "0x40", "malloc", "size=9 allocator=2 stack=2")
    text = output(tmp_path, "dump")
    assert "stack 2 run=1 parent=1 malloc\n" in text and text.count("\nheap-block ") == 3
    assert text.endswith(" heap-allocate address=0x40 malloc size=9 allocator=2 stack=2\n")
    assert column(tmp_path, "kind", "dump", "-r", "21ns~23ns").count("lock-acquire") == 1
    assert column(tmp_path, "kind", "dump", "-F", "work") == ["enter", "exit"]


@pytest.mark.parametrize("command", ["report", "replay", "graph", "explain parse",
                                     "export --format=dot", "export --format=csv"])
def test_commands_for_calls_point_to_heap(tmp_path, command):
    server_trace().write(tmp_path)
    assert "has no calls; 'ftr heap' shows" in ftr(tmp_path, *command.split()).err


@pytest.mark.parametrize("options, lines", [
    ([], {"main;load 350", "main;rename 7", "serve;parse 60", "serve;reply;parse 1000"}),
    (["--weight=allocations", "-F", "serve"], {"serve;parse 3", "serve;reply;parse 1"}),
    (["--weight=peak"], {"main;load 350", "serve;reply;parse 1000"}),
    (["--weight=leaked"], {"main;load 50", "main;rename 7"}),
    (["--weight=short-lived"], {"serve;parse 3"})])
def test_weights_of_the_flame_graph(tmp_path, options, lines):
    server_trace().write(tmp_path)
    assert set(output(tmp_path, "export", "--format=folded", *options).splitlines()) == lines


def test_the_picture_has_bytes_and_no_times(tmp_path):
    server_trace().write(tmp_path)
    picture = ElementTree.fromstring(output(tmp_path, "export", "--format=svg", "--weight=leaked"))
    (title,) = (each.text for each in picture.findall(".//{*}title") if "load" in each.text)
    assert "50 (87.72%)" in title and "bytes leaked" in "".join(picture.itertext())


@pytest.mark.parametrize("known", [{"file": "/src/lib.c", "line": 5}, {},
                                   {"file": "lib.c", "local": True}])
def test_a_function_is_one_row_with_its_inlined_copies(tmp_path, known):
    trace = HeapTrace()
    trace.function("grow", **known)
    thread = trace.heap_thread().allocate(1, 10, "main > grow")
    site = trace.call_site("malloc", "main", ("app.c", 3),
                           ("/src/lib.c", 6, "grow", "/src/lib.c", 5))
    trace.add("stack", 4, trace.stack_of("main"), trace.number_of("malloc"), site)
    thread.calls.event("heap", 20, ALLOCATE, 0, 2, 4, 200)
    trace.write(tmp_path)
    assert heap_rows(tmp_path) == {"grow": (2, 210, 210, 210, 0)}
