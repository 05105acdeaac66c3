"""Allocations in the page, and in go tool pprof."""
import re

from browser import chromium_only
from consumers import quietly
from export_subjects import SCRIPT_TAG, export
from heap_traces import heap_rows, server_trace
from page import NOTE, ROW, click_at, links, selected, show


def rows(browser):
    return browser.evaluate("""
        [...document.querySelectorAll(".view:not([hidden]) .functions tbody tr")]
        .map(row => [...row.cells].map(cell => cell.textContent))""")


@chromium_only
def test_the_flame_graph_and_the_table(browser, tmp_path):
    show(browser, tmp_path, server_trace())
    assert "Width is bytes allocated" in browser.text(NOTE)
    assert links(browser, "Most bytes leaked") == [["load", "87.72%", "50 B"],
                                                   ["rename", "12.28%", "7 B"]]
    browser.click(".view:visible .choice button >> text='Leaked'")
    assert "Width is bytes leaked" in browser.text(NOTE)
    click_at(browser, 0.5, 2 * ROW + ROW // 2)
    assert selected(browser) == "load"
    assert [line[0] for line in links(browser, "Lines by bytes allocated")] == [
        "app.c:11", "app.c:10"]
    browser.press("3")
    assert rows(browser)[:3] == [["parse", "4", "1.1 kB", "1.0 kB", "0 B", "3"],
                                 ["load", "2", "350 B", "350 B", "50 B", "0"],
                                 ["rename", "1", "7 B", "0 B", "7 B", "0"]]


def test_memory_over_time(browser, tmp_path):
    show(browser, tmp_path, server_trace())
    browser.press("4")
    browser.click("text='Show the peak'")
    title = browser.on("aside section[aria-label*='kB at']", "getAttribute", "aria-label")
    assert [(link[0], link[-1]) for link in links(browser, title)] == [
        ("parse", "1.0 kB"), ("load", "350 B")]
    # The spike lasts from 90 to 100 of 130 ns, and only it reaches the top of the chart.
    assert browser.pixel(0.75, 60) != browser.pixel(0.6, 60) == browser.pixel(0.9, 60)


@chromium_only
def test_a_trace_with_calls_has_both(browser, tmp_path):
    trace = server_trace()
    thread = trace.heap_thread().allocate(9, 5000, SCRIPT_TAG)
    thread.calls.call("work", 0, 100)
    show(browser, tmp_path, trace)
    scripts = browser.evaluate("document.scripts.length")
    for subject, key, name in ("Heap", "3", SCRIPT_TAG), ("Time", "2", "work"):
        browser.click(f"#subjects >> text='{subject}'")
        browser.press(key)
        assert rows(browser)[0][0] == name
    assert browser.evaluate("document.scripts.length") == scripts


def test_pprof_has_every_weight(tmp_path):
    server_trace().write(tmp_path)
    path, lines = export(tmp_path, "pprof", "--weight=peak"), heap_rows(tmp_path, "--by=line")
    for index, options in enumerate([
            "-sample_index=alloc_objects", "-sample_index=alloc_space -unit=B", "-unit=B",
            "-sample_index=inuse_space -unit=B", "-sample_index=short_lived_objects"]):
        text = quietly(tmp_path, "go", "tool", "pprof", "-symbolize=none", "-top", "-lines",
                       "-nodefraction=0", *options.split(), path)
        found = re.findall(r"^ *([1-9]\d*)B? .*%  (\w+) app.c(:\d+)$", text, re.M)
        assert {function + line: int(own) for own, function, line in found} == {
            line: sums[index] for line, sums in lines.items() if sums[index]}, text
