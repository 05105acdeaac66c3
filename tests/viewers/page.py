"""Finds and reads the parts of the HTML page, in a browser."""
import json

import pytest
from export_subjects import SCRIPT_TAG, export
from traces import Trace, play

ROW = 18
FIRST_CALL_ROW = 24 + 38 + ROW // 2
NS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
NAMES = ".functions tbody .name"
NOTE = ".view:visible .note"


def ns(text):
    number, unit = text.split()[:2]
    return round(float(number) * NS[unit])


def about(exact_ns):
    """Times are shown with three decimals of their unit."""
    return pytest.approx(exact_ns, rel=5e-4)


def show(browser, folder, trace):
    trace.write(folder)
    browser.open(export(folder, "html"))


def halves():
    """parse has 60% of the time and render 40%. Both call copy."""
    trace = Trace()
    play(trace.thread(), 0, "main", 0, ("parse", 30_000, ("copy", 30_000)),
         ("render", 10_000, ("copy", 10_000), (SCRIPT_TAG, 20_000)))
    return trace


def in_view(browser):
    """The length and the start of what the timeline shows."""
    return tuple(ns(part) for part in browser.text("output").split(" from "))


def selected(browser):
    return browser.text("aside h2")


def click_at(browser, share, y):
    browser.mouse("click", *browser.point(share, y))


def open_view(browser):
    return browser.text("[role=tab][aria-selected=true]")


def outlines(browser):
    """Has the view drawn again. Gives the heights of the selected box, and of the marked ones."""
    return browser.evaluate("""(() => {
        const {outline, mark} = Surface.prototype, heights = [[], []];
        Surface.prototype.outline = (left, right, y) => heights[0].push(y);
        Surface.prototype.mark = (left, right, y) => heights[1].push(y);
        document.querySelector(".view:not([hidden]) .surface").dispatchEvent(new Event("scroll"));
        return new Promise(done => requestAnimationFrame(() => {
            Object.assign(Surface.prototype, {outline, mark});
            done(heights);
        }));
    })()""")


def is_on_screen(browser, selector):
    """Whether nothing covers or cuts off the element's two ends."""
    return browser.evaluate(f"""(() => {{
        const element = document.querySelector({json.dumps(selector)});
        const {{left, right, top, bottom}} = element.getBoundingClientRect();
        return [left + 2, right - 20].every(
            x => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
    }})()""")


def links(browser, title):
    return [text.split("\n") for text in browser.texts(f"section[aria-label='{title}'] button")]
