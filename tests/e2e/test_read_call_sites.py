"""graph --callers --sites, on traces whose times are known."""
import harness
import traces
from traces import document, refusal, table

SITES = "graph", "--callers", "leaf", "--sites"


def rows(folder, *options):
    return [(node["depth"], node["label"], node.get("calls"), node["total_ns"])
            for node in document(folder, *SITES, *options)["nodes"]]


def write(folder, name="ftr.data"):
    trace = traces.Trace()
    trace.function("main")
    first, same_line = (trace.call_site("leaf", "main", ("/a.c", 4), offset=at) for at in (5, 9))
    inlined = trace.call_site("leaf", "main", ("/a.c", 5), ("/a.h", 21, "step", "/a.h", 20))
    nested = trace.call_site("leaf", "leaf", offset=0x1c)
    jump = trace.call_site("leaf", "main", tail=True)
    thread = trace.thread().enter(0, "main")
    thread.enter(100, "leaf").called_from(first).flush()
    thread.enter(200, "leaf").called_from(nested).leave(260).leave(500)
    for start, length, site in (600, 100, same_line), (1000, 80, inlined), (2000, 40, jump), (
            3000, 1, 99):
        thread.enter(start, "leaf").called_from(site).leave(start + length)
    thread.leave(4000)
    trace.write(folder, name)


def test_rows_add_up_to_the_function(tmp_path):
    write(tmp_path)
    assert rows(tmp_path) == [
        (0, "leaf", 6, 621), (1, "main (a.c:4)", 2, 440), (1, "step (a.h:21, inlined)", 1, 80),
        (2, "main (a.c:5)", 1, 80), (1, "leaf+0x1c", 1, 60), (1, "main (tail call)", 1, 40),
        (1, "[unknown]", 1, 1)]
    assert [(row["file"], row["line"], row["offset"], row["tail_call"])
            for row in table(tmp_path, *SITES)[1:6]] == [
        ("/a.c", "4", "", "false"), ("/a.h", "21", "", "false"), ("/a.c", "5", "", "false"),
        ("", "", "28", "false"), ("", "", "", "true")]
    assert "(3 more)" in harness.output(tmp_path, *SITES, "--fold=10%")


def test_inlined_standard_code_can_be_hidden(tmp_path):
    vector, trace = "/usr/include/c++/12/bits/stl_vector.h", traces.Trace()
    site = trace.call_site("leaf", "main", ("/a.c", 5), (vector, 990, "push_back", vector, 988))
    trace.thread().enter(0, "leaf").called_from(site).leave(10)
    trace.write(tmp_path)
    assert rows(tmp_path)[1][1] == "push_back (stl_vector.h:990, inlined)"
    assert rows(tmp_path, "--hide-std")[1:] == [(1, "main (a.c:5)", 1, 10)]


def test_a_range_keeps_the_site_of_an_open_call(tmp_path):
    write(tmp_path)
    assert rows(tmp_path, "-r", "300ns~550ns") == [(0, "leaf", 0, 200), (1, "main (a.c:4)", 0, 200)]


def test_several_traces_are_summed(tmp_path):
    write(tmp_path)
    write(tmp_path, "other.data")
    assert rows(tmp_path, "ftr.data", "other.data") == [
        (depth, label, 2 * calls, 2 * ns) for depth, label, calls, ns in rows(tmp_path)]


def test_samples_give_a_counted_function_its_time_by_site(tmp_path):
    trace = traces.Trace()
    trace.fact("profile", "counts", "", 100)
    trace.function("main")
    trace.call_site("leaf", "main", ("/a.c", 4))
    trace.mute("leaf")
    trace.thread().call("main", 0, 1000).count("leaf", 500)
    trace.sample_at(300, ("main", ("/a.c", 4)), ("leaf", ("/a.c", 31)))
    trace.sample_at(900, ("main", ("/a.c", 5)), ("leaf", ("/a.c", 31)))
    trace.write(tmp_path)
    expected = [(0, "leaf", None, 1000), (1, "main (a.c:5)", None, 700),
                (1, "main (a.c:4)", None, 300)]
    assert rows(tmp_path) == rows(tmp_path, "-D", "2") == expected
    assert [node["self_ns"] for node in document(tmp_path, *SITES)["nodes"]] == [1000, 700, 300]


def test_what_has_no_sites_is_refused(tmp_path):
    traces.in_a_row(traces.Trace(), [("leaf", 10)]).write(tmp_path)
    assert "has no call sites" in refusal(tmp_path, *SITES)
    assert "did you mean 'leaf'" in refusal(tmp_path, "graph", "--callers", "laef", "--sites")
    assert "--callers FUNC" in refusal(tmp_path, "graph", "--sites")
