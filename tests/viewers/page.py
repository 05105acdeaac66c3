"""Finds and reads the parts of the HTML page, in a browser."""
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


def show(browser, folder, trace, theme="light"):
    trace.write(folder)
    browser.open(export(folder, "html"), theme)


def halves():
    """parse has 60% of the time and render 40%. Both call copy."""
    trace = Trace()
    play(trace.thread(), 0, "main", 0, ("parse", 30_000, ("copy", 30_000)),
         ("render", 10_000, ("copy", 10_000), (SCRIPT_TAG, 20_000)))
    return trace


def selected(browser):
    return browser.text("aside h2")


def click_at(browser, share, y, how="click"):
    browser.mouse(how, *browser.point(share, y))


def links(browser, title):
    return [text.split("\n") for text in browser.texts(f"section[aria-label='{title}'] button")]
