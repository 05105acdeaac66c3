"""graph: the merged tree, its callers and its processes."""
from harness import ftr, output
from traces import Trace, document, has, pick, play, refusal, table


def nodes(folder, *options):
    return [pick(node, "depth", "name", "total_ns", "calls")
            for node in document(folder, "graph", *options)["nodes"]]


def test_merging_order_and_folding(tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 95, ("x", 2), ("y", 3), ("a", 100, ("c", 100)), ("b", 400))
    play(trace.thread(101), 0, "main", 0, ("a", 100, ("c", 200)))
    trace.write(tmp_path)
    large = [(0, "main", 1000, 2), (1, "a", 500, 2), (2, "c", 300, 2), (1, "b", 400, 1)]
    assert nodes(tmp_path) == large + [(1, None, 5, 2)]
    assert nodes(tmp_path, "--all") == large + [(1, "y", 3, 1), (1, "x", 2, 1)]
    assert nodes(tmp_path, "--fold", "60%") == [large[0], (1, None, 905, 5)]
    assert nodes(tmp_path, "ftr.data", "ftr.data")[0] == (0, "main", 2000, 4)
    assert "(2 more)" in output(tmp_path, "graph")
    assert "(1 more: x)" in output(tmp_path, "graph", "--fold", "0.25%")
    has(table(tmp_path, "graph")[2], id="3", parent="2", name="c", self_ns="300")
    assert "percent sign" in refusal(tmp_path, "graph", "--fold", "5")


def test_callers_count_recursion_once(tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 5, ("a", 5, ("f", 100, ("f", 30))), ("f", 60))
    trace.write(tmp_path)
    assert nodes(tmp_path, "--callers", "f") == [
        (0, "f", 190, 3), (1, "a", 100, 1), (2, "main", 100, 1), (1, "main", 60, 1),
        (1, "f", 30, 1), (2, "a", 30, 1), (3, "main", 30, 1)]
    assert "did you mean 'main'" in refusal(tmp_path, "graph", "--callers", "mian")


def test_processes_and_threads(tmp_path):
    trace = Trace()
    for start, (tid, pid, parent) in enumerate([(1, 1, 0), (2, 2, 1), (3, 1, 0), (4, 4, 2)]):
        trace.thread(tid, pid, parent_pid=parent).call("main", start, 10)
    trace.write(tmp_path)
    assert [pick(row, "tid", "depth") for row in document(tmp_path, "graph", "--task")["threads"]
            ] == [(1, 0), (2, 1), (4, 2), (3, 1)]


def test_deep_recursion(tmp_path):
    trace, depth = Trace(), 100_000
    trace.function("f")
    trace.thread()
    trace.lines += [f"enter\t0\t{time}\t0" for time in range(depth)]
    trace.lines += [f"leave\t0\t{depth + time}\t0" for time in range(depth)]
    trace.write(tmp_path)
    last = output(tmp_path, "graph", "--all", "--format=csv").splitlines()[-1]
    assert last.startswith("100000,99999,99999,1,1,")
    assert nodes(tmp_path, "--callers", "f")[0] == (0, "f", 2 * depth - 1, depth)


def test_callers_are_not_marked_and_depth_is_explained(tmp_path):
    trace = Trace()
    trace.hook_cost(20, 20)
    play(trace.thread(), 0, "main", 1000, ("wrapper", 45, ("work", 5000)))
    trace.write(tmp_path)
    assert "*" in output(tmp_path, "graph", "--no-compensate")
    assert "*" not in output(tmp_path, "graph", "--no-compensate", "--callers", "work")
    assert "deeper calls of work are left out" in ftr(
        tmp_path, "graph", "--callers", "work", "-D", "3").err


def test_collapsed_recursion(tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 1, ("a", 2, ("a", 4, ("b", 8, ("a", 16, ("c", 32))))),
         ("b", 64))
    trace.write(tmp_path)
    options = ["--all", "--collapse-recursion"]
    main, b, *a = [(0, "main", 127, 1), (1, "b", 64, 1), (1, "a", 62, 3), (2, "c", 32, 1),
                   (2, "b", 8, 1)]
    assert nodes(tmp_path, *options) == [main, b, *a]
    assert nodes(tmp_path, *options, "--call-order") == [main, a[0], a[2], a[1], b]
    assert nodes(tmp_path, *options, "ftr.data", "ftr.data")[2] == (1, "a", 124, 6)
    assert nodes(tmp_path, *options, "--callers", "c") == [
        (0, "c", 32, 1), (1, "a", 32, 1), (2, "main", 32, 1)]


def test_collapsed_recursion_across_blocks(tmp_path):
    trace = Trace()
    thread = trace.thread()
    for depth in range(6):
        thread.enter(10 * depth, "ab"[depth % 2]).flush()
    for depth in range(6):
        thread.leave(60 + 10 * depth).flush()
    trace.write(tmp_path)
    assert nodes(tmp_path, "--collapse-recursion") == [(0, "a", 110, 3), (1, "b", 50, 3)]


def test_call_order_is_by_time_across_threads(tmp_path):
    trace = Trace()
    trace.thread().call("main", 0, 900, ("late", 300, 800)).flush()
    trace.thread(101).call("main", 0, 900, ("first", 10, 50), ("second", 100, 200),
                           ("first", 400, 410))
    trace.write(tmp_path)
    other = Trace()
    other.thread().call("main", 0, 900, ("other", 1, 800))
    other.write(tmp_path, "other.data")
    assert [node[1] for node in nodes(tmp_path, "--call-order", "ftr.data", "other.data")] == [
        "main", "first", "second", "late", "other"]
    assert "choose one" in refusal(tmp_path, "graph", "--call-order", "-s", "self")
