"""The page of a recording of --profile: its estimates, lines and source."""
from browser import chromium_only
from export_subjects import SCRIPT_TAG, export
from harness import ftr
from lined_profile import write
from page import FIRST_CALL_ROW, NOTE, ROW, click_at, halves, links, selected
from traces import Trace, refusal


def cells(browser, selector):
    return browser.evaluate(f"""
        [...document.querySelectorAll(".view:not([hidden]) {selector} tbody tr")]
        .map(row => [...row.cells].map(cell => cell.textContent))""")


@chromium_only
def test_estimates_are_marked_and_samples_are_no_calls(browser, tmp_path):
    write(tmp_path)
    browser.open(export(tmp_path, "html"))
    browser.press("2")
    assert cells(browser, ".functions")[:2] == [
        ["handle", "1.000 µs", "~600 ns", "60.00%", "480 ns", "1", "1.00 µs", "1.000 µs"],
        ["parse", "~400 ns", "~400 ns", "40.00%", "392 ns", "5", "~80 ns", "–"]]
    browser.press("3")
    assert "Every timed call is drawn" in browser.text(NOTE)
    click_at(browser, 0.8, FIRST_CALL_ROW + ROW)
    assert selected(browser) == "parse"
    facts = browser.facts("aside .facts")
    assert facts["Its share"] == "~400 ns" and facts["Note"].startswith("from samples")


def test_lines_are_there_without_their_text(browser, tmp_path):
    write(tmp_path)
    browser.open(export(tmp_path, "html"))
    browser.press("4")
    assert [row[:3] for row in cells(browser, ".functions")] == [
        ["parse (app.c:31)", "~400 ns", "~400 ns"],
        ["size (stl_vector.h:990)", "~300 ns", "~300 ns"],
        ["step (app.c:21)", "~500 ns", "~200 ns"], ["handle (app.c:4)", "~600 ns", "~100 ns"],
        ["handle (app.c:5)", "~400 ns", "~0 ns"]]
    assert browser.search("handle").endswith("2 lines")
    browser.click(".view:visible .functions tbody tr >> nth=1")
    assert selected(browser) == "handle"
    assert cells(browser, ".source") == [["~600 ns", "~100 ns", "4", ""], ["~400 ns", "", "5", ""]]
    assert browser.text(".source .chosen .soft") == "5"
    assert "--source" in browser.text(NOTE)


@chromium_only
def test_source_is_there_on_request_and_stays_text(browser, tmp_path):
    write(tmp_path)
    (tmp_path / "app.c").write_bytes(f"\n{SCRIPT_TAG}\n{{\n\tstep();\x1b\r\n".encode())
    browser.open(export(tmp_path, "html", "--source"))
    browser.click("aside .links button >> nth=0")
    assert links(browser, "Hottest lines") == [["app.c:4", "~600 ns"], ["app.c:5", "~400 ns"]]
    browser.click("section[aria-label='Hottest lines'] button >> nth=0")
    assert [row[2:] for row in cells(browser, ".source")] == [
        ["2", SCRIPT_TAG], ["3", "{"], ["4", "        step();\\x1b"], ["5", ""]]
    assert "has changed since the recording" in browser.text(".source .banner")


@chromium_only
def test_a_piped_profile_has_its_lines(browser, tmp_path):
    write(tmp_path)
    with open(tmp_path / "ftr.data") as piped:
        assert ftr(tmp_path, "export", "-o", "piped.html", "-", stdin=piped).status == 0
    browser.open(tmp_path / "piped.html")
    assert browser.texts("[role=tab]")[-1] == "Lines"


def test_source_needs_a_page_and_lines(tmp_path):
    halves().write(tmp_path)
    assert "--profile" in refusal(tmp_path, "export", "--source", "-o", "a.html")
    assert "--format=html" in refusal(tmp_path, "export", "--source", "-o", "a.svg")
    assert not list(tmp_path.glob("a.*"))


@chromium_only
def test_a_diff_claims_no_calls_that_were_not_counted(browser, tmp_path):
    for name, end in ("old.data", 1000), ("new.data", 1500):
        trace = Trace()
        trace.fact("profile", "time", "", 100)
        for function in "main", "parse":
            trace.function(function)
        trace.mute("parse")
        trace.thread().call("main", 0, end, ("parse", 0, 100))
        trace.sample(end - 100, "main", "parse")
        trace.write(tmp_path, name)
    assert ftr(tmp_path, "diff", "-o", "diff.html", "old.data", "new.data").status == 0
    browser.open(tmp_path / "diff.html")
    [row] = [row for row in cells(browser, ".functions") if row[0] == "parse"]
    assert row[2:4] + row[-2:] == ["~1.000 µs", "~1.500 µs", "–", "–"]
    assert "calls" not in browser.text("#figures")
