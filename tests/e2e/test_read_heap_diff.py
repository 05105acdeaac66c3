"""`ftr diff` and its gate, on traces of --heap with exact contents."""
import pytest

from harness import ftr, output
from heap_traces import HeapTrace
from traces import KILLED, Trace, document, has, refusal

SIDES = "old.data", "new.data"


def write(folder, name, blocks, runs=1, call_ns=0, **ending):
    """Each block is a path and a size. All but the last are freed at once."""
    trace = HeapTrace()
    for run in range(runs):
        if run:
            trace.run()
        thread = trace.heap_thread()
        for path, size in blocks[:-1]:
            thread.allocate(1, size, path).free(1)
        thread.allocate(1, blocks[-1][1], blocks[-1][0])
        if call_ns:
            thread.calls.call("main", 0, call_ns)
        trace.end(call_ns, **ending)
    trace.write(folder, name)


def write_sides(folder, **options):
    """10% more allocations, 20% more bytes, twice the peak, and the same leak."""
    parses, leak = 9 * [("main > parse", 100)], [("main > load", 100)]
    write(folder, "old.data", parses + leak, **options)
    write(folder, "new.data", parses + [("main > copy", 200)] + leak, **options)


def test_changes(tmp_path):
    write_sides(tmp_path)
    heap = document(tmp_path, "diff", *SIDES)["heap"]
    has(heap["old"], allocations=10, bytes=1000, peak_bytes=100, leaked_bytes=100, runs=1)
    has(heap["new"], allocations=11, bytes=1200, peak_bytes=200, short_lived=10)
    has(heap["functions"][0], name="copy", old=None)
    lines = [" ".join(line.split()) for line in output(tmp_path, "diff", *SIDES).splitlines()]
    assert "Bytes 1,000 1,200 +200 +20.00%" in lines and "+1 +200 +200 0 +1 new copy" in lines
    assert "load" not in str(lines) and "load" in output(tmp_path, "diff", "--all", *SIDES)


@pytest.mark.parametrize("options, status", [
    ("allocations:10%", 0), ("allocations:9.9%", 1), ("bytes:20%", 0), ("bytes:10%", 1),
    ("peak:99%", 1), ("leaked:0%", 0), ("short-lived:11%", 1),
    ("bytes:10% --fail-over allocations:50%", 1), ("bytes:0% -F parse", 0),
    ("bytes:500% -F copy", 1)])
def test_the_gate_needs_one_run_a_side(tmp_path, options, status):
    write_sides(tmp_path)
    result = ftr(tmp_path, "diff", "--fail-over", *options.split(), "--format=json", *SIDES)
    assert result.status == status, result
    assert f'"gate": "{"failed" if status else "passed"}"' in result.out


def test_less_passes_and_runs_are_averaged(tmp_path):
    write(tmp_path, "old.data", [("main", 100)])
    write(tmp_path, "new.data", [("main", 99)], runs=3)
    heap = document(tmp_path, "diff", "--fail-over", "bytes:0%", *SIDES)["heap"]
    has(heap["new"], allocations=1, bytes=99, peak_bytes=99, runs=3)


def test_the_gate_refuses_what_would_pass_for_nothing(tmp_path):
    write_sides(tmp_path)
    gate = "diff", "--fail-over", "bytes:10%"
    assert "renamed" in refusal(tmp_path, *gate, "-F", "copy", *reversed(SIDES))
    write(tmp_path, "new.data", [("main", 1)], outcome=KILLED, code=11)
    assert "did not all end alike" in refusal(tmp_path, *gate, *SIDES)
    (tmp_path / "new.data").write_bytes((tmp_path / "old.data").read_bytes()[:-1])
    assert "incomplete" in refusal(tmp_path, *gate, *SIDES)
    Trace().thread().call("main", 0, 10).trace.write(tmp_path, "new.data")
    assert "ftr record --heap" in refusal(tmp_path, *gate, *SIDES)


def test_traces_with_calls_compare_both(tmp_path):
    write_sides(tmp_path, call_ns=10**6)
    both = document(tmp_path, "diff", *SIDES)
    assert both["functions"][0]["name"] == "main" and both["heap"]["new"]["bytes"] == 1200
    assert "functions" not in document(tmp_path, "diff", "--heap", *SIDES)
    for limit, status in ("bytes:10%", 1), ("bytes:20%", 0):
        result = ftr(tmp_path, "diff", "--fail-over", "calls:0%", "--fail-over", limit, *SIDES)
        assert result.status == status, result
