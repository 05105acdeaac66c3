"""explain: which call was slow, and why."""
import shlex

import pytest

from harness import ftr, output
from traces import UNFINISHED, Trace, column, document, has, in_a_row, play, refusal

USUAL = (100, ("parse", 200, ("alloc", 100)), ("send", 100), ("log", 100))


def serve(folder, slow_calls, name="ftr.data"):
    """Fifty calls of handle; `slow_calls` gives the odd ones by their place."""
    trace = Trace(start=7_000_000_000, has_switches=True)
    trace.symbols["sleep"], trace.symbols["preempt"] = trace.off_cpu()
    thread, time = trace.thread().enter(7_000_000_000, "main"), 7_000_000_000
    for place in range(50):
        time = play(thread, time + 10, "handle", *slow_calls.get(place, USUAL))
    thread.leave(time + 10)
    trace.thread(101).call("other", 7_000_000_000, time)
    trace.write(folder, name)


@pytest.mark.parametrize("parse, rest, kind, name, words", [
    ((200, ("alloc", 100, ("gc", 9000))), 100, "extra-callee", "gc", "in gc, under alloc"),
    ((200, *[("alloc", 100)] * 91), 100, "more-calls", "alloc", "91 times against 1"),
    ((9200, ("alloc", 100)), 100, "own-code", "parse", "code of parse itself"),
    ((200, ("alloc", 100, ("sleep", 9000))), 100, "asleep", "alloc", "asleep in alloc"),
    ((200, ("alloc", 100), ("preempt", 9000)), 100, "preempted", "parse", "pre-empted in parse"),
    ((3200, ("alloc", 100), ("preempt", 6000)), 100, "own-code", "parse",
     "code of parse itself; 6.00 us of that pre-empted"),
    ((3200, ("alloc", 100)), 3100, "spread", "handle", "spread over"),
])
def test_causes(tmp_path, parse, rest, kind, name, words):
    serve(tmp_path, {20: (100, ("parse", *parse), ("send", rest), ("log", rest))})
    answer = document(tmp_path, "explain", "handle")
    has(answer["cause"], kind=kind, name=name, excess_ns=9000)
    has(answer["slowest"][0], total_ns=9600, elapsed_ns=20 * 610 + 10, tid=100, callers=["main"])
    assert words in answer["answer"]
    assert output(tmp_path, "explain", "handle").startswith(answer["answer"])


def test_a_chosen_call_and_its_replay_command(tmp_path):
    serve(tmp_path, {5: (9000,), 9: (100, ("gc", 5000))}, "it's mine")
    answer = document(tmp_path, "explain", "handle()", "--call", "2", "it's mine")
    has(answer["cause"], name="gc", excess_ns=5000)
    lines = output(tmp_path, *shlex.split(answer["replay"])[1:])
    assert [lines.count(f"{name}()") for name in ("handle", "gc", "parse", "other")] == [1, 1, 0, 0]
    assert column(tmp_path, "total_ns", "explain", "handle", "-n", "3", "it's mine") == [
        "9000", "5100", "600"]
    assert "not unusual" in output(tmp_path, "explain", "handle", "--call", "3", "it's mine")
    assert "no call 51" in refusal(tmp_path, "explain", "handle", "--call", "51", "it's mine")


def test_one_call_with_recursion(tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "f", 10, ("f", 20, ("f", 30)))
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "f")
    has(answer, calls=1, cause=None)
    assert "its only outermost call took 60 ns" in answer["answer"]


def test_a_call_in_pieces_is_one_call(tmp_path):
    trace = in_a_row(Trace(), [("task", 100)] * 9)
    trace.thread(101).enter(1000, "task").call("gc", 1050, 1450).suspend(1450, 1)
    trace.thread(102).resume(9000, "task", 1, 1).call("gc", 9000, 9500).leave(9550)
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "task")
    has(answer["slowest"][0], total_ns=1000, start_ns=1000, end_ns=9550)
    has(answer["cause"], name="gc", excess_ns=900)
    assert answer["calls"] == 10 and "--tid" not in answer["replay"]


def test_names(tmp_path):
    in_a_row(Trace(), [("_ZN1A3runEv", 5), ("_ZN1B3runEv", 7), ("work", 1), ("work.part.0", 2)]
             ).write(tmp_path)
    assert document(tmp_path, "explain", " B::run() ")["median_ns"] == 7
    assert document(tmp_path, "explain", "work")["calls"] == 2
    message = refusal(tmp_path, "explain", "run")
    assert "A::run" in message and "B::run" in message
    for typed in ("wrok", "  wrok() "):
        assert "did you mean 'work'" in refusal(tmp_path, "explain", typed)


def test_a_recursive_cause_is_not_split_over_its_depths(tmp_path):
    def walk(each):
        return ("walk", each, ("walk", each, ("walk", each, ("walk", each))))
    trace = Trace(has_switches=True)
    thread, time = trace.thread(), 0
    for place in range(10):
        time = play(thread, time, "handle", 10, walk(1100 if place == 7 else 100))
    trace.write(tmp_path)
    explained = document(tmp_path, "explain", "handle")
    has(explained["cause"], kind="own-code", name="walk", excess_ns=4000)
    has(explained["nodes"][1], name="walk", calls=4, total_ns=4400, self_ns=4400)


def test_a_callee_that_was_only_preempted_is_not_the_cause(tmp_path):
    serve(tmp_path, {7: (*USUAL, ("grow", 50, ("preempt", 9000))), 9: (*USUAL, ("gc", 5000))})
    answer = document(tmp_path, "explain", "handle")
    has(answer["cause"], kind="preempted", name="grow", excess_ns=9000)
    assert [call["preempted_ns"] for call in answer["slowest"][:2]] == [9000, 0]
    assert "--call 2 explains it" in output(tmp_path, "explain", "handle")
    assert "quieter machine" in output(tmp_path, "explain", "handle", "-n", "1")
    assert "--call" not in output(tmp_path, "explain", "handle", "--call", "2")


def test_calls_are_found_in_any_block(tmp_path):
    trace = Trace()
    thread = trace.thread()
    for place, length in enumerate((10, 10, 500, 10)):
        start = 1000 * place
        thread.call("other", start, start + 5).flush()
        thread.enter(start + 10, "handle").flush()
        thread.call("work", start + 20, start + 20 + length).flush()
        thread.leave(start + 30 + length).flush()
    trace.write(tmp_path)
    has(document(tmp_path, "explain", "handle")["cause"], name="work", excess_ns=490)


def test_the_tracers_share_is_that_of_the_call(tmp_path):
    trace = Trace()
    trace.hook_cost(20, 40)
    play(trace.thread(), 0, "main", 1_000_000, ("busy", 500, *[("tiny", 50)] * 10))
    trace.write(tmp_path)
    assert "about 62% of that call's time" in ftr(tmp_path, "explain", "busy").err
    assert "of that call's time" in ftr(tmp_path, "explain", "busy", "-N", "tiny").err
    assert ftr(tmp_path, "explain", "main").err == ""


def test_a_part_of_a_name_gets_a_suggestion(tmp_path):
    in_a_row(Trace(), [("str_gsub_helper", 5), ("str_gsub", 5)]).write(tmp_path)
    assert "did you mean 'str_gsub'" in refusal(tmp_path, "explain", "gsub")


def test_preemption_does_not_hide_that_there_were_more_calls(tmp_path):
    allocs = [("alloc", 100)] * 45 + [("alloc", 100, ("preempt", 300))] * 46
    serve(tmp_path, {20: (100, ("parse", 200, *allocs), *USUAL[2:])})
    has(document(tmp_path, "explain", "handle")["cause"], kind="more-calls", name="alloc")


def test_what_is_left_apart_from_preemption_is_explained_too(tmp_path):
    serve(tmp_path, {20: (*USUAL, ("gc", 5000), ("preempt", 9000))})
    text = output(tmp_path, "explain", "handle")
    assert "pre-empted in handle. Apart from pre-emption, 5.00 us more in gc" in text
    assert "quieter machine" not in text


def test_more_calls_that_are_each_slower(tmp_path):
    serve(tmp_path, {20: (100, ("parse", 200, *[("alloc", 500)] * 20), *USUAL[2:])})
    assert "code of alloc itself, under parse: called 20 times against 1" in output(
        tmp_path, "explain", "handle")


def test_more_calls_of_itself(tmp_path):
    serve(tmp_path, {20: (*USUAL, *[("handle", *USUAL)] * 9)})
    answer = document(tmp_path, "explain", "handle")
    has(answer["cause"], kind="more-calls", name="handle", excess_ns=5400)
    assert "10 times against 1" in answer["answer"]


def test_a_call_that_some_typical_calls_make(tmp_path):
    trace = Trace()
    thread, time = trace.thread(), 0
    for call in [(90, ("gc", 10)), (100,), (100,), (100,), (100, ("gc", 5000))]:
        time = play(thread, time, "handle", *call)
    trace.write(tmp_path)
    assert ["1", "0.25", "gc"] in [
        line.split()[-3:] for line in output(tmp_path, "explain", "handle").splitlines()]


def test_a_longer_call_that_started_earlier_is_named(tmp_path):
    trace = Trace()
    trace.thread().inherit(0, "handle").leave(7000).call("handle", 8000, 8100)
    trace.thread(101).inherit(0, "lone").leave(3000).call("early", 4000, 9000).call(
        "early", 9000, 9010)
    trace.write(tmp_path)
    text = output(tmp_path, "explain", "handle")
    assert "A longer call, of at least 7.00 us, is left out" in text and "--ring" in text
    assert "--ring" in refusal(tmp_path, "explain", "lone")
    assert "4.00 us, is left out: it started before the range" in output(
        tmp_path, "explain", "early", "-r", "5us~")
    assert "left out" not in output(tmp_path, "explain", "early")


def test_a_call_that_is_longer_than_its_ring(tmp_path):
    trace = Trace()
    thread = trace.thread().inherit(50_000, "handle", 20_000).inherit(50_000, "keys", 19_000)
    thread.call("match", 50_000, 52_000).call("match", 52_000, 54_000).leave(55_000).leave(55_000)
    for start in range(60_000, 61_000, 100):
        thread.call("handle", start, start + 100)
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "handle")
    has(answer["slowest"][0], total_ns=25_000, before_window_ns=20_000, start_ns=30_000,
        elapsed_ns=30_000)
    has(answer["cause"], name="keys", excess_ns=5000)
    assert answer["calls"] == 11 and "held only 5.00 us of it" in answer["answer"]
    assert "only call took 24.0 us" in output(tmp_path, "explain", "keys")
    assert "4.00 us went to match (2 calls)" in output(tmp_path, "explain", "keys")


def test_a_call_in_two_windows_is_one_call(tmp_path):
    trace = Trace()
    thread = trace.thread().call("handle", 0, 10).enter(1000, "handle").leave(2000, UNFINISHED)
    thread.inherit(8000, "handle", 7000).leave(9000)
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "handle")
    assert answer["calls"] == 2 and [call["total_ns"] for call in answer["slowest"]] == [8000, 10]
    has(answer["nodes"][0], total_ns=2000, calls=1)


def select(*plan):
    return (*USUAL, ("select", 10, ("portal", 10, ("executor", 10, *plan))))


LOOKUP = ("index_scan", 100, ("fetch", 100))
SCAN = ("seq_scan", 1000, *[("next_row", 100)] * 90)


@pytest.mark.parametrize("plan, kind, name, words", [
    (SCAN, "extra-callee", "seq_scan", "9.00 us went to next_row (90 calls)"),
    (("index_scan", 100, *[("fetch", 100)] * 90), "more-calls", "fetch", "90 times against 1"),
    (("index_scan", 9000, ("fetch", 100)), "own-code", "index_scan", "9 faster calls"),
])
def test_a_dispatcher_that_other_calls_pass_through_is_not_the_cause(tmp_path, plan, kind, name,
                                                                     words):
    serve(tmp_path, {**{place: select(LOOKUP) for place in range(0, 50, 5)}, 20: select(plan)})
    answer = document(tmp_path, "explain", "handle")
    has(answer["cause"], kind=kind, name=name)
    has(answer["cause"]["peers"], name="select", calls=9)
    assert words in answer["answer"] and answer["nodes"][4]["name"] == plan[0]


def test_a_callee_that_hardly_any_call_reaches_is_the_cause(tmp_path):
    trace = Trace()
    thread, time = trace.thread(), 0
    for size in [*[0] * 5000, 10, 20, 40, 80, 160]:
        growth = [("grow", 10, *[("move", 100)] * size)] if size else []
        time = play(thread, time, "handle", 100, *growth)
    trace.write(tmp_path)
    has(document(tmp_path, "explain", "handle")["cause"], kind="extra-callee", name="grow")


def test_calls_that_are_slow_too_are_no_peers(tmp_path):
    serve(tmp_path, {place: select(SCAN if place % 2 else LOOKUP) for place in range(0, 50, 5)})
    has(document(tmp_path, "explain", "handle")["cause"], name="seq_scan")


def test_a_muted_callee_is_not_taken_for_a_rare_one(tmp_path):
    trace = Trace()
    thread, time = trace.thread(), 0
    for call in [(10, ("get", 9000)), *[(100,)] * 9]:
        time = play(thread, time, "handle", *call)
    trace.mute("get")
    trace.write(tmp_path)
    answer = document(tmp_path, "explain", "handle")
    has(answer["cause"], kind="own-code", name="handle", excess_ns=8910)
    assert "handle or of muted functions that it calls" in answer["answer"]
    assert output(tmp_path, "explain", "-q", "get").startswith(
        "get: it was muted, so only its first calls were timed, and a later slow one is part of a "
        "caller such as handle.")


def test_time_off_the_cpu_has_no_code(tmp_path):
    serve(tmp_path, {place: (100, ("sleep", 10 * place)) for place in (1, 2, 3, 40)})
    has(document(tmp_path, "explain", "linux:schedule (asleep)"), calls=4, cause=None)


def test_muting_is_noted(tmp_path):
    trace = in_a_row(Trace(), [("tiny", 5), ("tiny", 6), ("other", 7)])
    trace.mute("tiny")
    trace.mute("unseen")
    trace.write(tmp_path)
    for words in ("explain", "graph --callers", "report --histogram"):
        assert "record without muting" in refusal(tmp_path, *words.split(), "unseen")
    assert "tiny was muted" in ftr(tmp_path, "explain", "tiny").err
    assert "2 functions were muted" in ftr(tmp_path, "explain", "other").err


def test_the_replay_command_of_a_piped_trace(tmp_path):
    serve(tmp_path, {})
    with open(tmp_path / "ftr.data", "rb") as trace:
        assert "ftr replay -d - --tid" in ftr(tmp_path, "explain", "handle", "-", stdin=trace).out
