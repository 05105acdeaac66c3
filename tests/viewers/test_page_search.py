"""What the page's search finds, and where a selected function is marked."""
import lined_profile
from browser import chromium_only
from export_subjects import deep, export
from heap_traces import server_trace
from page import (FIRST_CALL_ROW, NAMES, ROW, click_at, halves, in_view, is_on_screen, ns, outlines,
                  selected, show)
from traces import Trace, play

MARKED = [0x2b, 0x36, 0xe0, 255]


def test_expressions(browser, tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 0, ("parse", 30), ("Print", 30), ("/api/users", 40))
    show(browser, tmp_path, trace)
    browser.press("2")
    assert browser.search("/^P/i") == browser.search("/^p/") == "2 functions"
    assert browser.texts(NAMES) == ["parse", "Print"]
    assert browser.search("/api/users") == "As text: 1 function"
    for unclosed in "/^p", "/^p/x":
        assert browser.search(unclosed) == "End the regular expression with / or /i"
    assert browser.search("/(/").startswith("Not a valid regular expression: unterminated")
    assert len(browser.texts(NAMES)) == 4


def test_a_runaway_expression_is_stopped(browser, tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 10, ("a" * 60 + "!", 30))
    trace.write(tmp_path)
    browser.open(export(tmp_path, "html"), "#view=functions&search=/(a%2B)%2B$/")
    assert browser.matches() == "Stopped: this regular expression takes too long"
    assert browser.search("/main/") == "1 function"
    # The page goes on while one runs, and the next search takes its place.
    assert browser.evaluate("""["/(a+)+$/", "a!"].map(value => {
        Object.assign(document.querySelector("#search"), {value}).dispatchEvent(new Event("input"));
        return document.querySelector("#matches").textContent;
    })""") == ["Searching…", "1 function"]


def two_threads():
    """The calls of `find` take turns between threads and depths. The last is tiny."""
    trace = Trace()
    trace.thread().call("main", 0, 10**6, ("find", 100_000, 200_000),
                        ("load", 500_000, 800_000, ("find", 600_000, 700_000)))
    trace.thread(tid=101).call("serve", 0, 10**6, ("find", 300_000, 400_000),
                               ("idle", 900_000, 900_010), ("find", 900_020, 900_060))
    return trace


def test_a_timeline_search_steps_through_its_matches(browser, tmp_path):
    def start_after(*keys):
        browser.press(*keys)
        return ns(browser.facts(".card")["Start"])

    show(browser, tmp_path, two_threads())
    browser.press("3")
    assert browser.search("find") == "1 function, 4 on the timeline"
    assert [start_after("Enter") for _ in range(4)] == [100_000, 300_000, 600_000, 900_020]
    assert browser.matches() == "1 function, 4 of 4 on the timeline" and in_view(browser)[0] == 60
    assert [start_after("Enter"), start_after("Shift+Enter")] == [100_000, 900_020]
    browser.click("[aria-label='Previous match']")
    assert start_after() == 600_000 and start_after("Shift+N") == 300_000

    # Enter need not wait for an expression's answer.
    browser.evaluate("""(() => {
        const search = Object.assign(document.querySelector("#search"), {value: "/^lo/"});
        search.dispatchEvent(new Event("input"));
        search.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
    })()""")
    assert browser.matches() == "1 function, 1 of 1 on the timeline"
    assert "function=load" in browser.fragment()


@chromium_only
def test_a_timeline_search_says_what_was_merged(browser, tmp_path):
    show(browser, tmp_path, deep(400))
    browser.press("3")
    assert browser.search("ping") == "1 function, 128 on the timeline; 71 other calls are merged"
    assert browser.search("middle") == "1 function, 0 on the timeline; 1 call is merged"
    browser.press("Enter")
    assert browser.texts("aside h2") == []

    lined_profile.write(tmp_path)
    browser.open(export(tmp_path, "html", name="profile.html"), "#view=timeline&search=parse")
    assert browser.matches().endswith("calls are only counted")


def test_a_function_is_marked_in_every_graph(browser, tmp_path):
    show(browser, tmp_path, halves())
    click_at(browser, 0.1, 3.5 * ROW)
    assert selected(browser) == "copy" and outlines(browser) == [[3 * ROW], [3 * ROW]]
    browser.press("3")
    assert outlines(browser) == [[], [FIRST_CALL_ROW + 1.5 * ROW] * 2]

    # Even where it is a small part of a pixel, behind another function.
    show(browser, tmp_path, two_threads())
    browser.press("3")
    row = FIRST_CALL_ROW + 3 * ROW + 8 + 38 + ROW
    assert browser.pixel(0.9005, row) != MARKED
    click_at(browser, 0.15, FIRST_CALL_ROW + ROW)
    assert browser.pixel(0.9005, row) == MARKED
    browser.press("n")
    assert ns(browser.facts(".card")["Start"]) == 300_000


def test_a_mark_is_scrolled_to(browser, tmp_path):
    trace = deep(100)
    play(trace.thread(tid=101), 0, "other", 0, *[(f"f{n}", 1000 + n) for n in range(600)])
    trace.write(tmp_path)
    browser.open(export(tmp_path, "html"), "#function=middle")
    browser.settle()
    [height] = outlines(browser)[1]
    assert 0 < height < browser.on("canvas:visible", "boundingBox")["height"]
    browser.press("2")
    assert browser.text("tr[aria-selected=true] .name") == "middle"
    assert is_on_screen(browser, "tr[aria-selected=true]")


@chromium_only
def test_a_function_is_marked_among_the_lines_and_in_the_heap(browser, tmp_path):
    lined_profile.write(tmp_path)
    browser.open(export(tmp_path, "html"), "#view=lines&function=parse")
    assert browser.texts(".marked .name") == ["parse (app.c:31)"]

    trace = server_trace()
    trace.heap_thread().calls.call("load", 0, 100)
    show(browser, tmp_path, trace)
    browser.press("ArrowDown")
    browser.click("#subjects >> text=Heap")
    assert selected(browser) == "load" and outlines(browser)[1] == [2 * ROW]
