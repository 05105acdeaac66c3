"""Where the page's focus is, and what the keys do there."""
from page import NAMES, halves, in_view, is_on_screen, ns, selected, show
from traces import Trace, play

CHOSEN = "tr[aria-selected=true]"


def focused(browser):
    return browser.evaluate("document.activeElement.innerText").split()[0]


def test_the_keyboard_copies_the_replay_command(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.press("3", "ArrowDown", "Tab", "Tab")
    assert focused(browser) == "Copy"
    browser.press("Enter")
    assert focused(browser) == "Copied"
    browser.press("/", "Control+v")
    assert browser.on("#search", "inputValue") == browser.text("aside code")
    assert browser.text("aside code").endswith("--tid 100 -r 0ns~100000ns")


def test_the_table_keeps_its_row_and_focus(browser, tmp_path):
    def assert_at(name):
        assert (focused(browser), selected(browser)) == (name, name)
        assert is_on_screen(browser, CHOSEN)

    trace = Trace()
    play(trace.thread(), 0, "main", 9000, *[(f"f{n}", 1000 - n) for n in range(1, 600)])
    show(browser, tmp_path, trace)
    browser.press("2", "End", "PageUp")
    top = browser.on(CHOSEN, "boundingBox")["y"]
    for keys in "tt", "12":
        browser.press(*keys)
        assert_at("f579")
        assert browser.on(CHOSEN, "boundingBox")["y"] == top
    browser.click("role=tab[name='Timeline']")
    browser.click("role=tab[name='Functions']")
    browser.press("ArrowUp")
    assert_at("f578")

    browser.search("f5")
    browser.press("Enter")
    assert_at("f578")
    browser.search("")
    browser.click("th >> text=Function")
    assert browser.text(f"{CHOSEN} .name") == "f578" and is_on_screen(browser, CHOSEN)

    # The rows above come as it is scrolled, each once.
    for _ in range(3):
        browser.evaluate("document.querySelector('.functions').parentNode.scrollTop = 0")
        browser.settle()
    assert browser.on(NAMES, "allTextContents") == sorted(["main"] + [
        f"f{n}" for n in range(1, 600)])


def test_timeline_keys_work_after_a_click_on_its_tab_or_buttons(browser, tmp_path):
    show(browser, tmp_path, halves())
    browser.click("role=tab[name='Timeline']")
    browser.press("w", "ArrowDown", "ArrowDown", "ArrowRight")
    assert in_view(browser)[0] == 62_500 and selected(browser) == "render"
    browser.click("[aria-label='Zoom in']")
    browser.press("Enter")
    assert in_view(browser)[0] == 60_000
    browser.click("button:visible >> text=Reset zoom")
    browser.press("ArrowLeft", "Enter")
    assert in_view(browser)[0] == 90_000 and selected(browser) == "parse"
    browser.click(".command button")
    browser.press("Escape")
    assert in_view(browser)[0] == 100_000

    # A button that the keyboard presses can be pressed again.
    browser.on("[aria-label='Zoom in']", "focus")
    browser.press("Enter", "Enter")
    assert in_view(browser)[0] == 39_100


def test_the_next_mark_is_the_next_in_time(browser, tmp_path):
    def time_after(*keys):
        browser.press(*keys)
        return ns(browser.texts("aside .card p")[1].removeprefix("At "))

    trace = Trace()
    trace.thread().mark(100, "a").mark(300, "c").call("late", 350, 360).mark(500, "e")
    trace.thread(tid=101).enter(0, "serve").mark(200, "b").mark(400, "d").leave(600)
    show(browser, tmp_path, trace)
    browser.press("3")
    assert [time_after("m") for _ in range(6)] == [100, 200, 300, 400, 500, 100]
    assert time_after("Shift+M") == 500
    assert time_after("ArrowDown", "m") == 400
