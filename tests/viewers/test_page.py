"""The page and the SVG picture, in a browser."""
import collections
import random
import re

import pytest
from browser import chromium_only
from export_subjects import SCRIPT_TAG, deep, expected, export, two_builds, varied
from harness import output
from page import (FIRST_CALL_ROW, NAMES, NOTE, ROW, about, click_at, halves, in_view, links, ns,
                  open_view, selected, show)
from traces import Trace, play

# Reads the page's data again, and gives it to a function.
WITH_DATA = "unpack(byId('data').textContent).then({})"


@chromium_only
def test_the_table_and_the_timeline_add_up_to_the_report(browser, subject):
    browser.open(export(subject.folder, "html", *subject.options))
    browser.press("2")
    rows = browser.evaluate("""[...document.querySelectorAll(".functions tbody tr")].map(
        row => [row.querySelector(".name"), ...row.cells].map(cell => cell.textContent))""")
    assert {name: (int(calls.replace(",", "")), ns(total), ns(own))
            for name, _, total, own, _, calls, *_ in rows} == {
        name: (calls, about(total), about(own))
        for name, (calls, total, own) in subject.report.items()}

    for table, report in (("timeline.spans", subject.measured), ("top_down", subject.report)):
        assert browser.evaluate(WITH_DATA.format(f"""data => {{
            const sums = {{}}, table = data.{table};
            table.self.forEach((ns, at) => {{
                const name = data.functions[table.function[at]].label;
                sums[name] = (sums[name] ?? 0) + ns;
            }});
            return sums;
        }}""")) == {name: own for name, (_, _, own) in report.items()}


def test_names_are_text_everywhere(browser, tmp_path):
    show(browser, tmp_path, varied())
    scripts = browser.evaluate("document.scripts.length")
    assert browser.text("h1") == f"./app {SCRIPT_TAG}"
    browser.press("2")
    for name in (SCRIPT_TAG, "<img src=x onerror=alert(2)>"):
        browser.search(name)
        browser.click(NAMES)
        assert selected(browser) == name
        browser.click("section[aria-label='Callers'] button")
        assert selected(browser) == "main"
    browser.search("read")
    browser.click(f"{NAMES} >> text='read'")
    browser.click("section[aria-label='Slowest calls'] button")
    assert browser.text("aside .values") == f"(fd=3, path={SCRIPT_TAG}) = -1"
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [scripts, 0]


def test_flame_graph_by_mouse(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.mouse("move", *browser.point(0.7, 3.5 * ROW))
    assert browser.text("#tooltip").split("\n")[:2] == [SCRIPT_TAG, "Total: 20.000 µs (20.00%)"]
    click_at(browser, 0.59, 2.5 * ROW)
    assert selected(browser) == "parse"
    assert browser.pixel(0.4, 3.2 * ROW)[3] == 0

    browser.double_click(*browser.point(0.61, 2.5 * ROW))
    assert selected(browser) == "render" and browser.pixel(0.4, 3.2 * ROW)[3] == 255
    click_at(browser, 0.6, 3.5 * ROW)
    assert browser.facts("aside .facts") == {
        "Total": "10.000 µs (10.00%)", "Self": "10.000 µs", "Calls": "1"}
    browser.click("button:visible >> text=Reset zoom")
    assert browser.pixel(0.4, 3.2 * ROW)[3] == 0

    browser.click("text=Bottom-up")
    click_at(browser, 0.39, 1.5 * ROW)
    assert selected(browser) == "copy" and ns(browser.facts("aside .facts")["Self"]) == 40_000
    click_at(browser, 0.35, 2.5 * ROW)
    assert selected(browser) == "render"


@chromium_only
def test_flame_graph_without_the_time_off_the_cpu(browser, tmp_path):
    trace = Trace(has_switches=True)
    asleep, preempted = trace.off_cpu()
    play(trace.thread(), 0, "main", 0, ("wait", 1000, (asleep, 900_000)),
         ("work", 3000, (preempted, 5000)))
    show(browser, tmp_path, trace)
    browser.click("button >> text=On the CPU")
    click_at(browser, 0.3, 2.5 * ROW)
    assert selected(browser) == "work"
    assert browser.facts("aside .facts")["On the CPU"] == "3.000 µs (75.00%)"
    show(browser, tmp_path, halves())
    assert "On the CPU" not in browser.texts(".choice button")


def test_search(browser, tmp_path):
    show(browser, tmp_path, halves())
    assert browser.search(" COPY ") == "1 function, 40.00% of the time"
    assert browser.pixel(0.25, 3.2 * ROW)[3] == 255 and browser.pixel(0.25, 2.2 * ROW)[3] < 100
    assert browser.search("/^(parse|copy)$/") == "2 functions, 70.00% of the time"
    assert browser.search("alert(1") == "1 function, 20.00% of the time"
    assert browser.search("") == "" and browser.pixel(0.25, 2.2 * ROW)[3] == 255


@chromium_only
def test_table_and_details(browser, tmp_path):
    show(browser, tmp_path, varied())
    browser.click("role=tab[name='Functions']")
    assert browser.texts(NAMES)[0] == "serve"
    browser.click("th >> text=Calls")
    assert browser.texts(NAMES)[0] == "leaf"
    browser.click("th >> text=Function")
    browser.click("th >> text=Function")
    assert browser.on(NAMES, "allTextContents") == sorted(expected(tmp_path), reverse=True)
    browser.search("no such")
    assert browser.texts(NAMES) == [] and browser.on(".empty", "isVisible")

    browser.search("odd")
    browser.click(NAMES)
    assert links(browser, "Callers") == [["even", "2×", "49 ns"]]
    assert links(browser, "Callees") == [["even", "1×", "36 ns"]]
    assert [link[-1] for link in links(browser, "Slowest calls")] == ["49 ns", "19 ns"]
    assert browser.on(".histogram div[title^='1 call ']", "count") == 2
    browser.search("main")
    browser.click(NAMES)
    assert "/src/app.c:7" in browser.text("aside")
    browser.search("tiny")
    browser.click(NAMES)
    assert "muted" in browser.text(".functions tbody") and "was muted" in browser.text("aside")


def test_timeline_by_mouse(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.click("role=tab[name='Timeline']")
    assert in_view(browser) == (100_000, 0) and browser.text(NOTE) == "Every call is drawn."
    click_at(browser, 0.75, FIRST_CALL_ROW + 2 * ROW)
    assert selected(browser) == "copy"
    assert browser.facts("aside .facts") == {
        "Thread": "app 100", "Start": "70.000 µs", "Duration": "10.000 µs", "Self": "10.000 µs"}
    assert "copy();" in output(tmp_path, *browser.text("aside code").split()[1:])

    browser.drag(browser.point(0.5, 10), browser.point(0.7, 10))
    assert in_view(browser) == pytest.approx((20_000, 50_000), abs=200)
    browser.drag(browser.point(0.8, 300), browser.point(0.3, 300))
    assert in_view(browser) == pytest.approx((20_000, 60_000), abs=200)
    browser.chain(["keyboard"], ["down", "Control"])
    browser.mouse("wheel", 0, -100)
    browser.chain(["keyboard"], ["up", "Control"])
    browser.chain(["waitForSelector", "output:has-text('12.')"])

    click_at(browser, 0.5, 30)
    assert browser.pixel(0.5, FIRST_CALL_ROW)[3] < 255
    browser.click("button:visible >> text=Reset zoom")
    assert in_view(browser) == (100_000, 0)


@chromium_only
def test_timeline_has_the_kernel_marks_and_gaps(browser, tmp_path):
    show(browser, tmp_path, varied())
    browser.press("3")
    assert browser.texts(".view:visible .legend span") == [
        "function", "library", "kernel", "asleep", "pre-empted", "mark", "stall", "gap"]
    click_at(browser, 0.55, FIRST_CALL_ROW + 3 * ROW)
    assert selected(browser).startswith("linux:schedule")
    assert browser.facts("aside .facts")["Duration"] == "20.000 µs"
    red, _, blue, _ = browser.pixel(0.55, FIRST_CALL_ROW - ROW)
    assert blue > red
    seen = []
    for _ in range(3):
        browser.press("m")
        seen.append(browser.texts("aside .card p")[0])
    assert seen == ["checkpoint step=4", "Waited 3.000 µs for the recorder, charged to no function",
                    "12 records lost"]


def test_keyboard_alone(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.press("1", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert selected(browser) == "render" and browser.pixel(0.4, 3.2 * ROW)[3] == 255
    assert browser.on("#spoken", "textContent").startswith("render. Total: 40.000 µs")
    browser.press("Escape")
    assert browser.pixel(0.4, 3.2 * ROW)[3] == 0

    browser.press("2", "/", "t", "Backspace", "r", "Enter", "Home", "ArrowDown")
    assert browser.texts(NAMES) == ["parse", SCRIPT_TAG, "render"]
    assert selected(browser) == SCRIPT_TAG
    browser.press("Tab", "Tab", "Enter")
    assert in_view(browser) == (30_000, 70_000)
    browser.press("ArrowLeft", "ArrowUp", "ArrowLeft")
    assert selected(browser) == "parse"
    browser.press("Escape", "w", "d")
    assert in_view(browser) == pytest.approx((62_500, 23_750), abs=300)
    browser.press("?")
    assert browser.on("#help", "isVisible")
    browser.press("Escape")
    assert not browser.on("#help", "isVisible")


@chromium_only
def test_a_long_trace_is_merged_but_not_around_the_slowest_call(browser, tmp_path):
    trace = Trace()
    thread, time = trace.thread().enter(0, "main"), 0
    for request in range(55_000):
        steps = [("step", 20)] * (90 if request == 31_000 else 3)
        time = play(thread, time, "request", 100 + request % 500, *steps)
    thread.leave(time)
    show(browser, tmp_path, trace)
    drawn, merged, steps = browser.evaluate(WITH_DATA.format("""({timeline, functions}) => {
        const {merged, function: places} = timeline.spans;
        const drawn = [...places].filter((_, at) => !merged[at]);
        return [drawn.length, merged.reduce((sum, count) => sum + count),
                drawn.filter(place => functions[place].label === "step").length];
    }"""))
    assert drawn + merged == sum(row[0] for row in expected(tmp_path).values())

    browser.press("2")
    browser.click(f"{NAMES} >> text=request")
    browser.click("section[aria-label='Slowest calls'] button >> nth=0")
    assert open_view(browser) == "Timeline"
    assert f"{merged:,} calls are merged" in browser.text(NOTE) and merged > 0 and steps >= 90
    assert browser.facts("aside .facts")["Duration"] == "1.900 µs" and in_view(browser)[0] == 2850
    click_at(browser, 0.5, FIRST_CALL_ROW + 2 * ROW)
    assert selected(browser) == "step"


@chromium_only
def test_a_page_that_would_be_too_large_says_what_it_leaves_out(browser, tmp_path):
    trace, noise = Trace(), random.Random(1)
    for number in range(12_000):
        if number % 10 == 0:
            thread = trace.thread(tid=1000 + number)
        name = f"f{number}_{noise.randbytes(490).hex()}"
        thread.call(trace.function(name, file=noise.randbytes(400).hex()), 10**6 * number,
                    10**6 * number + number + 1)
    show(browser, tmp_path, trace)
    assert (tmp_path / "out.html").stat().st_size < 10**7
    browser.press("2")
    assert "Left out: the 7,000 with the least" in browser.text(NOTE)
    assert browser.text(f"{NAMES} >> nth=0").startswith("f11999_")
    browser.press("3")
    assert "Left out: the 700 threads" in browser.text(NOTE)


@chromium_only
def test_a_long_qualified_name_keeps_its_end(browser, tmp_path):
    show(browser, tmp_path, halves())
    assert browser.evaluate("[30, 14, 6].map(room => fitted('alpha::beta::run(a::b)', room))") == [
        "alpha::beta::run(a::b)", "…ta::run(a::b)", "…run(…"]


@chromium_only
def test_a_deep_an_empty_and_an_incomplete_trace(browser, tmp_path):
    show(browser, tmp_path, deep(2000))
    assert "Below 512 calls deep" in browser.text(NOTE)
    browser.press("2")
    browser.click(f"{NAMES} >> text=middle")
    browser.click("section[aria-label='Slowest calls'] button")
    assert "1,744 calls are merged" in browser.text(NOTE) and "256 deep" in browser.text(NOTE)
    assert ns(browser.facts("aside .facts")["Duration"]) == expected(tmp_path)["middle"][1]

    Trace().write(tmp_path, end=False)
    browser.open(export(tmp_path, "html"))
    browser.press("1", "ArrowDown", "2", "ArrowDown", "3", "ArrowDown", "w", "m", "]", "Enter")
    assert "cut short" in browser.text("#banners") and browser.facts("#figures")["Calls"] == "0"


def test_diff(browser, tmp_path):
    two_builds(tmp_path)
    output(tmp_path, "diff", "-o", "diff.html", "old.data", "new.data")
    browser.open(tmp_path / "diff.html")
    verdict = output(tmp_path, "diff", "old.data", "new.data").split("\n")[0]
    assert verdict.startswith("Slower")
    assert browser.text(".verdict h2") == verdict.replace("->", "→").replace(" us", " µs")
    assert browser.texts(".functions tbody tr:first-child td") == [
        "parse", "slower", "100.001 µs", "200.001 µs", "+100.000 µs", "+100.000 µs", "1", "0"]
    browser.click(f"{NAMES} >> text=legacy")
    assert "VERDICT: GONE" in browser.text("aside")

    browser.press("2")
    red, _, blue, _ = browser.pixel(0.3, 3.2 * ROW)
    assert red > blue + 100
    click_at(browser, 0.3, 3.5 * ROW)
    assert browser.facts("aside .facts")["Self"] == "100 µs → 200 µs (+100 µs)"
    browser.click("button >> text=Old widths")
    click_at(browser, 0.76, 2.5 * ROW)
    red, _, blue, _ = browser.pixel(0.79, 2.2 * ROW)
    assert selected(browser) == "legacy" and blue > red


@chromium_only
def test_svg(browser, subject):
    browser.open(export(subject.folder, "svg", *subject.options))
    boxes = browser.evaluate("""[...document.querySelectorAll("g")].map(group => [
        group.querySelector("title").textContent, group.querySelector("rect").getBBox().width])""")
    everything = sum(own for _, _, own in subject.report.values())
    sums = collections.defaultdict(lambda: [0, 0])
    for title, width in boxes:
        name, total, own, calls = re.fullmatch(
            r"(.*?)(?: \(muted\))?\n(.*) \(.*self (.*), (\S+) calls?", title).groups()
        assert width == pytest.approx(1176 * ns(total) / everything, abs=1.2)
        sums[name][0] += int(calls.replace(",", ""))
        sums[name][1] += ns(own)

    is_whole = "Left out" not in browser.evaluate("document.documentElement.textContent")
    assert browser.on("script, parsererror", "count") == 0 and len(sums) > 5
    # Only paths that are too narrow to see may be left out, and these traces have few paths.
    assert sum(own for _, own in sums.values()) > 0.99 * everything
    for name, (calls, _, own) in subject.report.items():
        assert sums[name] == [calls, about(own)] or (not is_whole and sums[name][0] < calls)
