"""Perfetto and the page lead from a wait for a lock to its holder."""
import pytest
from browser import chromium_only
from export_subjects import SCRIPT_TAG, export
from lock_traces import CONDITION, FUTEX, GIVE_UP, MUTEX, RELEASE, RWLOCK, THREAD, WAIT, LockTrace
from page import FIRST_CALL_ROW, NOTE, ROW, click_at, links, selected
from perfetto_sql import query
from traces import play

FLOWS = """
    with named as (select slice.id, slice.name, ts, dur, arg_set_id, thread.name as thread
                   from slice join thread_track on thread_track.id = track_id
                   join thread using (utid))
    select wait.thread, wait.name, wait.ts, wait.dur, cause.thread, cause.name, cause.ts, cause.dur,
           extract_arg(cause.arg_set_id, 'debug.path')
    from flow join named wait on wait.id = slice_in join named cause on cause.id = slice_out
    order by wait.ts, cause.ts"""


def queue(folder, has_calls=True):
    """Two threads wait behind a janitor, and the second also behind the first."""
    trace = LockTrace()
    janitor, first, second = trace.lockers("janitor", "first", "second")
    lock = trace.lock(MUTEX, SCRIPT_TAG)
    janitor.hold(lock, 1000, 8000, "sweep > compact:7").hold(lock, 10_500, 11_000, "sweep")
    first.event(2000, WAIT, lock, "serve > get:3").hold(lock, 8010, 9000, "serve > get:3")
    second.wait(lock, 3000, 9010, "serve > put:5")
    if has_calls:
        play(janitor.calls, 0, "sweep", 0, ("compact", 10_000))
        play(first.calls, 1500, "serve", 0, ("get", 8000))
        play(second.calls, 2500, "serve", 0, ("put", 7000))
    trace.write(folder)


@pytest.mark.parametrize("has_calls", [True, False])
def test_flows_lead_from_the_holds_to_the_wait(tmp_path, has_calls):
    queue(tmp_path, has_calls)
    flows, slices = query(
        export(tmp_path, "perfetto"), FLOWS,
        """select depth, extract_arg(arg_set_id, 'debug.holder'),
                  extract_arg(arg_set_id, 'debug.holder_path')
           from slice where category = 'lock' order by ts""")
    waits, holds = f"waits for {SCRIPT_TAG}", f"holds {SCRIPT_TAG}"
    compact = ["janitor", holds, 1000, 7000, "sweep > compact (app.c:7)"]
    assert flows == [
        ["first", waits, 2000, 6010, *compact], ["second", waits, 3000, 6010, *compact],
        ["second", waits, 3000, 6010, "first", holds, 8010, 990, "serve > get (app.c:3)"]]
    assert slices == [[0, None, None], *[[0, "janitor (tid 100)", compact[-1]]] * 2,
                      [0, None, None]]


def test_a_filter_chooses_waits_and_a_range_cuts_them(tmp_path):
    queue(tmp_path)
    flows, = query(export(tmp_path, "perfetto", "-F", "put", "-r", "4us~7us"), FLOWS)
    assert [(flow[0], *flow[2:5], *flow[6:8]) for flow in flows] == [
        ("second", 4000, 3000, "janitor", 4000, 3000)]


def test_wakes_readers_crossed_holds_and_a_deadlock(tmp_path):
    trace = LockTrace()
    a, b, c = trace.lockers(*"abc")
    left, right = trace.lock(MUTEX, "left"), trace.lock(RWLOCK, "right")
    ready, word = trace.lock(CONDITION, "ready"), trace.lock(FUTEX, "WORD")
    a.sleep(ready, left, 10, 100, "idle").wait(word, 200, 300, "get")
    b.hold(left, 80, 85, "post").wake(ready, 90, "post").wake(word, 290, "put")
    a.wait(trace.lock(THREAD), 400, 450, "stop", c, GIVE_UP).wait(right, 510, 700, "write")
    b.hold(right, 500, 690, "read", shared=True)
    c.hold(right, 520, 600, "read", shared=True)
    a.hold(left, 800, None, "up").hang(right, 900, 1000, "up")
    b.hold(right, 810, None, "down").hang(left, 910, 1000, "down")
    trace.write(tmp_path)
    flows, unfinished = query(
        export(tmp_path, "perfetto"), FLOWS,
        """select ts from slice where extract_arg(arg_set_id, 'debug.ftr:end') = 'unfinished'
           order by ts""")
    assert [flow[:2] + flow[4:8] for flow in flows] == [
        ["a", "waits for ready", "b", "signals ready", 90, 0],
        ["a", "waits for WORD", "b", "holds WORD", 200, 90],
        ["a", "waits for right", "b", "holds right", 500, 190],
        ["a", "waits for right", "c", "holds right", 520, 80],
        ["a", "waits for right", "b", "holds right", 810, 190],
        ["b", "waits for left", "a", "holds left", 800, 200]]
    assert unfinished == [[400], [900], [910]]


def test_holds_that_do_not_nest_keep_their_lengths(tmp_path):
    trace = LockTrace()
    walker, first, second = trace.lockers("walker", "first", "second")
    head, tail = trace.lock(MUTEX, "head"), trace.lock(MUTEX, "tail")
    walker.hold(head, 100, None, "walk").hold(tail, 200, None, "walk")
    walker.event(300, RELEASE, head).event(400, RELEASE, tail)
    first.wait(head, 150, 301, "get")
    second.wait(tail, 250, 401, "get")
    trace.write(tmp_path)
    flows, = query(export(tmp_path, "perfetto"), FLOWS)
    assert [flow[5:8] for flow in flows] == [["holds head", 100, 200], ["holds tail", 200, 200]]


def test_the_page_leads_from_a_call_to_its_wait_and_on_to_the_holder(browser, tmp_path):
    queue(tmp_path)
    browser.open(export(tmp_path, "html"))
    browser.press("3")
    assert "An arrow leads" in browser.text(NOTE)
    click_at(browser, 0.5, FIRST_CALL_ROW)
    assert browser.text(".card .values") == f"holds {SCRIPT_TAG}"
    assert links(browser, "Waiters") == [[SCRIPT_TAG, "first 101", "6.00 µs"],
                                         [SCRIPT_TAG, "second 102", "5.00 µs"]]
    browser.press("]", "]", "ArrowDown")
    assert selected(browser) == "put"
    browser.click("section[aria-label='Its waits'] button")
    assert browser.facts(".card") == {
        "Thread": "second 102", "Start": "3.000 µs", "Duration": "6.010 µs",
        "After a release": "20 ns", "In": "serve > put (app.c:5)",
        "Held by": "janitor 100, in sweep > compact (app.c:7)"}
    assert [link[1:] for link in links(browser, "Caused by")] == [["janitor 100", "5.00 µs"],
                                                                  ["first 101", "990 ns"]]
    browser.click("section[aria-label='Caused by'] button >> nth=0")
    assert browser.facts(".card")["Duration"] == "7.000 µs"
    browser.press("ArrowDown")
    assert selected(browser) == "sweep"


@pytest.mark.parametrize("has_calls, options", [(False, []), (True, ["--thread", "first"])])
@chromium_only
def test_a_holder_without_calls_is_on_the_page(browser, tmp_path, has_calls, options):
    queue(tmp_path, has_calls)
    browser.open(export(tmp_path, "html", *options))
    assert len(browser.texts("[role=tab]")) == (3 if has_calls else 1)
    browser.click("section[aria-label='Longest waits for locks'] button >> nth=0")
    assert browser.facts(".card")["Held by"].startswith("janitor 100")
    # The arrow crosses the empty space under the holder's row.
    drawn = browser.evaluate(f"""document.querySelector(".view:not([hidden]) canvas")
        .getContext("2d").getImageData(0, {FIRST_CALL_ROW + ROW // 2 + 4}, 1000, 1)
        .data.filter(byte => byte && byte < 60).length""")
    assert drawn == 2 * 3
