"""Planted leaks in real programs, among much that their libraries keep for themselves."""
from pathlib import Path

import pytest

import harness
from heap_traces import heap_rows
from traces import document

SOURCES = harness.PROGRAMS / "heap"
IN_C = {"leak_plainly": 1000, "leak_inlined": 100, "leak_texts": 32, "leak_resized": 200,
        "leak_in_thread": 64, "leak_in_child": 41}
IN_CXX = {"leak_vector": 424, "leak_aligned": 64, "leak_array": 41}
IN_RUST = {"leaks::leak_vector": 1000, "leaks::leak_box": 100, "leaks::leak_string": 41}
NEEDS_RUST = pytest.mark.skipif(not Path("/usr/bin/rustc").exists(), reason="Needs Debian's rustc.")


def leaks(folder, *arguments):
    harness.output(folder, "record", *arguments)
    return {name: row[3] for name, row in heap_rows(folder).items() if row[3]}


@pytest.mark.parametrize("source, command, options, planted", [
    ("leaks.c", "gcc -O2 -g -pthread", [], IN_C),
    ("leaks.c", "clang -O2 -g -pg -pthread", ["-H", "leak_plainly"], IN_C),
    ("leaks.cpp", "g++ -std=c++17 -O2 -g -pthread", [], IN_CXX),
    pytest.param("leaks.rs", "/usr/bin/rustc -O -g", [], IN_RUST, marks=NEEDS_RUST)])
def test_only_the_planted_blocks_leak(tmp_path, source, command, options, planted):
    harness.build(tmp_path, [SOURCES / source], [f"{command} {source} -o app"])
    assert leaks(tmp_path, "--heap", *options, "./app") == {}
    assert document(tmp_path, "heap")["library_bytes"] > 0
    assert leaks(tmp_path, "--heap", *options, "./app", "leak") == planted


def test_lines_and_the_gate(tmp_path):
    harness.build(tmp_path, [SOURCES / "leaks.c"], ["gcc -O2 -g -pthread leaks.c -o app"])
    for arguments in [], ["leak"]:
        harness.output(tmp_path, "record", "--heap", "./app", *arguments)
    text = (SOURCES / "leaks.c").read_text()
    line = text[:text.index("the inlined line")].count("\n") + 1
    assert heap_rows(tmp_path, "--by=line")[f"leak_inlined:{line}"][:2] == (1, 100)
    assert heap_rows(tmp_path, "--by=path")["main > leak_plainly > leak_inlined"][3] == 100
    for limit, status in ("allocations:0%", 0), ("bytes:0%", 0), ("leaked:50%", 1):
        result = harness.ftr(tmp_path, "diff", "--fail-over", limit, "ftr.data.old", "ftr.data")
        assert result.status == status, result
