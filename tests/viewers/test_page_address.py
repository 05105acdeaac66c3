"""The address holds what is in view, and the theme is remembered."""
from urllib.parse import quote

import lined_profile
import pytest
from browser import chromium_only
from export_subjects import SCRIPT_TAG, export, two_builds
from harness import output
from heap_traces import server_trace
from page import (FIRST_CALL_ROW, NAMES, ROW, click_at, halves, in_view, open_view, outlines,
                  selected, show)
from traces import Trace, play


def seen(browser):
    """All the text in the window, what is pressed or selected, and the picture on the canvas."""
    browser.matches()
    return browser.evaluate("""[
        document.querySelector("#search").value, document.body.innerText.replace(
            document.querySelector("#spoken").innerText, "").trim(),
        [...document.querySelectorAll("[aria-pressed=true], [aria-selected=true], .chosen")]
            .filter(element => element.checkVisibility()).map(element => element.textContent),
        textHash(document.querySelector(".view:not([hidden]) canvas")?.toDataURL() ?? "") +
            "/" + document.querySelector(".view:not([hidden]) canvas")?.toDataURL().length]""")


def follow_link(browser, path):
    """Checks that someone who is sent the address sees the same."""
    fragment = browser.fragment()
    browser.mouse("move", 0, 0)
    before = seen(browser)
    browser.chain(["goto", "about:blank"])
    browser.open(path, fragment)
    assert seen(browser) == before


def test_reload_back_and_forward(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.press("3")
    click_at(browser, 0.75, FIRST_CALL_ROW + 2 * ROW)
    browser.press("Enter", "/", "c", "o", "p")
    assert browser.fragment() == (
        "#view=timeline&function=copy&search=cop&call=0_2_70000_80000&from=67500&to=82500")
    browser.reload()
    assert (open_view(browser), selected(browser)) == ("Timeline", "copy")
    assert in_view(browser) == (15_000, 67_500) and browser.facts(".card")["Start"] == "70.000 µs"
    assert browser.matches() == "1 function, 2 of 2 on the timeline"

    # The three letters are one step.
    browser.go(-1)
    assert browser.matches() == "" and in_view(browser) == (15_000, 67_500)
    browser.go(-1)
    assert selected(browser) == "copy" and in_view(browser) == (100_000, 0)
    browser.go(-1)
    assert open_view(browser) == "Timeline" and browser.texts("aside h2") == []
    browser.go(-1)
    assert open_view(browser) == "Flame graph"
    browser.go(1)
    assert open_view(browser) == "Timeline"


def test_a_held_key_is_one_step(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.press("3")
    # More changes than a browser lets a page make to its address.
    browser.evaluate("""(async () => {
        for (const key of "ws".repeat(130) + "w") {
            document.activeElement.dispatchEvent(
                new KeyboardEvent("keydown", {key, bubbles: true}));
            await new Promise(done => setTimeout(done));
        }
    })()""")
    assert browser.fragment() == "#view=timeline&from=18750&to=81250"
    browser.go(-1)
    assert browser.fragment() == "#view=timeline" and in_view(browser) == (100_000, 0)


def test_a_link_to_a_flame_graph_holds_after_the_next_export(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.click("text=Bottom-up")
    browser.press("ArrowDown", "Enter", "ArrowDown", "ArrowRight")
    assert selected(browser) == "render"
    browser.search("/^RE/i")
    follow_link(browser, tmp_path / "out.html")

    trace = Trace()
    play(trace.thread(), 0, "main", 0, ("load", 90_000), ("render", 5, ("copy", 700)))
    trace.write(tmp_path)
    export(tmp_path, "html")
    browser.reload()
    assert selected(browser) == "render" and outlines(browser)[0] == [2 * ROW]
    assert browser.facts(".card")["Self time of the top function"].startswith("700 ns")


@chromium_only
def test_links_to_the_other_views(browser, tmp_path):
    two_builds(tmp_path)
    output(tmp_path, "diff", "-o", "diff.html", "old.data", "new.data")
    browser.open(tmp_path / "diff.html")
    browser.click("th >> text=Old self")
    browser.click("th >> text=Old self")
    browser.click(f"{NAMES} >> text=alert")
    follow_link(browser, tmp_path / "diff.html")

    lined_profile.write(tmp_path)
    browser.open(export(tmp_path, "html"))
    browser.press("4", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown")
    follow_link(browser, tmp_path / "out.html")
    browser.click("section[aria-label='Hottest lines'] button >> nth=0")
    follow_link(browser, tmp_path / "out.html")

    trace = server_trace()
    trace.heap_thread().calls.call("work", 0, 100).mark(110, "done")
    show(browser, tmp_path, trace)
    browser.press("3", "m")
    follow_link(browser, tmp_path / "out.html")
    browser.click("#subjects >> text=Heap")
    browser.press("4")
    browser.click("text='Show the peak'")
    follow_link(browser, tmp_path / "out.html")


@chromium_only
def test_a_link_tells_apart_names_that_were_cut(browser, tmp_path):
    trace = Trace()
    play(trace.thread(), 0, "main", 0, ("f" * 1500 + "a", 900), ("f" * 1500 + "b", 700))
    show(browser, tmp_path, trace)
    browser.press("2", "ArrowDown")
    assert browser.facts(".tiles")["Self"] == "700 ns"
    follow_link(browser, tmp_path / "out.html")


def test_an_address_is_only_text(browser, tmp_path):
    show(browser, tmp_path, halves())
    scripts, tag = browser.evaluate("document.scripts.length"), quote(SCRIPT_TAG)
    for fragment, view, ignored in [
            (f"view={tag}&subject=heap&mode=__proto__&zoom=-1&path=%ff%&function=constructor",
             "Flame graph", "subject, view, function, mode, zoom, path"),
            ("view=timeline&call=length_x_1_2&mark=0&from=1e999&to=NaN", "Timeline",
             "mark, call, from, to"),
            (f"view=timeline&call=0_-9_0_0&from={'9' * 20}&to=1", "Timeline", "call"),
            (f"view=functions&sort=toString&search={tag}&function={tag}", "Functions", "sort")]:
        browser.open(tmp_path / "out.html", f"#{fragment}")
        assert open_view(browser) == view
        assert browser.text("#unknown").endswith(f"was ignored: {ignored}.")
        assert "NaN" not in browser.text("main")
    assert browser.texts(NAMES) == [selected(browser)] == [SCRIPT_TAG]
    assert browser.evaluate("document.scripts.length") == scripts
    browser.press("1")
    assert not browser.on("#unknown", "isVisible")


def is_dark(browser):
    return browser.evaluate(
        "getComputedStyle(document.body).backgroundColor.match(/[0-9]+/)[0] < 128")


@pytest.fixture
def themed(browser, tmp_path):
    show(browser, tmp_path, halves())
    yield browser
    browser.evaluate("withStorage(storage => storage.clear())")


def test_the_theme_is_remembered(themed):
    light = themed.pixel(0.5, 1.2 * ROW)
    assert not is_dark(themed)
    themed.click("#theme")
    dark = themed.pixel(0.5, 1.2 * ROW)
    themed.reload()
    assert is_dark(themed) and themed.pixel(0.5, 1.2 * ROW) == dark != light
    themed.press("t")
    themed.reload()
    assert not is_dark(themed)


def test_the_theme_changes_where_storage_is_refused(themed):
    themed.evaluate("""void Object.defineProperty(window, "localStorage", {
        get() { throw new DOMException("Access is denied", "SecurityError"); }})""")
    themed.press("t")
    assert is_dark(themed)


@chromium_only  # Firefox cannot be told the system's theme while it runs.
def test_the_theme_is_the_systems_until_the_other_is_chosen(themed):
    def is_dark_under(theme):
        themed.chain(["emulateMedia", {"colorScheme": theme}])
        themed.settle()
        return is_dark(themed)

    assert is_dark_under("dark")
    themed.press("t")
    assert not is_dark_under("light") and not is_dark_under("dark")
    themed.press("t")
    assert is_dark(themed) and not is_dark_under("light")
