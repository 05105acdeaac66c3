"""The page says what the terminal says, and its panel agrees with its graphs."""
import pytest
from browser import chromium_only
from export_subjects import export
from harness import ftr
from page import (FIRST_CALL_ROW, NAMES, NOTE, ROW, about, click_at, halves, links, ns, outlines,
                  selected, show)
from traces import Trace, document, functions, play


def table(browser, key):
    browser.press(key)
    return {name: cells for name, _, *cells in browser.evaluate(
        """[...document.querySelectorAll(".functions tbody tr")].map(
            row => [row.querySelector(".name"), ...row.cells].map(cell => cell.textContent))""")}


def plain(text):
    """Without the page's typography."""
    text = text.replace("→", "->").replace("µs", "us").replace("ftr: ", "")
    return " ".join(text.lower().split())


def busy_beside_idle(scale=1):
    trace = Trace(has_switches=True)
    trace.hook_cost(20, 30)
    asleep, _ = trace.off_cpu()
    play(trace.thread(), 0, "main", 1000 * scale,
         ("work", 4000 * scale, *[("tiny", 30)] * 100 * scale), ("rest", 2000 * scale))
    play(trace.thread(tid=101), 0, "idle", 500 * scale, (asleep, 900_000 * scale))
    return trace


@pytest.mark.parametrize("options", [[], ["--no-compensate"], ["--on-cpu"], ["--no-sched"]])
@chromium_only
def test_numbers_and_notes_are_those_of_report_and_graph(browser, tmp_path, options):
    busy_beside_idle(scale=100).write(tmp_path)
    browser.open(export(tmp_path, "html", *options))
    rows = functions(tmp_path, *options)
    assert {name: (ns(total), ns(own), share) for name, (total, own, share, *_)
            in table(browser, "2").items()} == {
        name: (about(row["total_ns"]), about(row["self_ns"]),
               "–" if name == "linux:schedule" else f"{row['self_percent']:.2f}%")
        for name, row in rows.items()}
    assert ("* marks" in browser.text(NOTE)) == (browser.on(".starred", "count") > 0)
    assert ("* marks" in browser.text(NOTE)) == (options == ["--no-compensate"])
    notes = plain(ftr(tmp_path, "report", *options).err).split(";")[0].split(",")[0]
    assert notes in plain(browser.text("#banners")) and (notes or options == ["--no-sched"])

    nodes = {node["name"]: node for node in document(tmp_path, "graph", "--all", *options)["nodes"]}
    browser.press("1", "ArrowDown")
    if selected(browser) == "idle":
        browser.press("ArrowRight")
    browser.press("ArrowDown")
    facts = browser.facts("aside .facts")
    share = f"{nodes['work']['percent']:.2f}%"
    assert selected(browser) == "work" and ns(facts["Total"]) == about(nodes["work"]["total_ns"])
    assert share in facts.get("On the CPU", facts["Total"])
    assert browser.search("work").startswith(f"1 function, {share} of the time")


@chromium_only
def test_single_calls_are_on_the_real_clock(browser, tmp_path):
    show(browser, tmp_path, busy_beside_idle())
    assert ns(table(browser, "2")["work"][0]) == functions(tmp_path)["work"]["total_ns"] < 7000
    browser.click(f"{NAMES} >> text=work")
    assert ns(links(browser, "Slowest calls")[0][-1]) == 7000
    assert "on the real clock" in browser.text("aside")
    browser.click("section[aria-label='Slowest calls'] button")
    assert ns(browser.facts("aside .facts")["Duration"]) == 7000
    assert "on the real clock" in browser.text(NOTE)
    browser.open(export(tmp_path, "html", "--no-compensate"))
    browser.press("3")
    assert "real clock" not in browser.text(NOTE)


@chromium_only
def test_a_search_gives_one_share_in_every_mode(browser, tmp_path):
    """Bottom-up, each leaf is too small for its callers to be followed."""
    trace = Trace()
    leaves = [(f"leaf{number}", 50) for number in range(2000)]
    play(trace.thread(), 0, "main", 900_000, ("parse", 0, *leaves[:1000]),
         ("print", 0, *leaves[1000:]))
    show(browser, tmp_path, trace)
    for mode in ("Top-down", "Bottom-up"):
        browser.click(f"button >> text={mode}")
        assert browser.search("parse") == "1 function, 5.00% of the time"
        assert browser.search("/^p/") == "2 functions, 10.00% of the time"


@chromium_only
def test_the_outline_and_the_card_follow_the_panel(browser, tmp_path):
    show(browser, tmp_path, halves())
    click_at(browser, 0.3, 2.5 * ROW)
    assert selected(browser) == "parse" and outlines(browser) == [[2 * ROW], []]
    browser.click("section[aria-label='Callees'] button")
    assert selected(browser) == "copy" and outlines(browser) == [[], [3 * ROW] * 2]
    browser.click("aside button >> text=✕")
    assert outlines(browser) == [[], []]

    for leave in ("button >> text=Bottom-up", "role=tab[name='Timeline']"):
        click_at(browser, 0.3, 1.5 * ROW)
        name = selected(browser)
        assert "ON THIS PATH" in browser.text("aside")
        browser.click(leave)
        assert "ON THIS PATH" not in browser.text("aside") and selected(browser) == name

    click_at(browser, 0.75, FIRST_CALL_ROW + 2 * ROW)
    assert len(outlines(browser)[0]) == 1
    browser.click("section[aria-label='Callers'] button >> nth=0")
    assert outlines(browser)[0] == []
    click_at(browser, 0.75, FIRST_CALL_ROW + 2 * ROW)
    assert "THIS CALL" in browser.text("aside")
    browser.press("2")
    assert "THIS CALL" not in browser.text("aside") and selected(browser) == "copy"


def write_builds(folder, work):
    """`work` gives main's callees. The new side's runs are on a machine that is slower."""
    for side, name in enumerate(("old.data", "new.data")):
        trace = Trace(date=side)
        for run in range(5):
            if run:
                trace.run(date=2 * run + side)
            trace.hook_cost(20, 30)
            slowness = 1 + 0.02 * side + 0.03 * ((run + side) % 3)
            steady = [(f"steady{number}", int(20_000 * slowness)) for number in range(8)]
            trace.end(play(trace.thread(), 0, "main", 1000, *steady, *work(side, slowness)))
        trace.write(folder, name)


def split_helper(side, slowness):
    return [("sum", 20_000, *[("helper", 25)] * 3000)] if side else [("sum", 10_000)]


def regression(side, slowness):
    return [("parse", int((100_000 + 200_000 * side) * slowness), *[("next", 30)] * 2000),
            ("trivial" if side else "retired", 25), *[("log", 21)] * (1 + side)]


@pytest.mark.parametrize("work", [split_helper, regression])
@pytest.mark.parametrize("gate", [[], ["--fail-over", "10%"]])
@chromium_only
def test_a_diff_has_the_terminals_verdicts_notes_and_advice(browser, tmp_path, work, gate):
    write_builds(tmp_path, work)
    told = ftr(tmp_path, "diff", *gate, "old.data", "new.data")
    written = ftr(tmp_path, "diff", *gate, "-o", "d.html", "old.data", "new.data")
    assert written.status == told.status
    browser.open(tmp_path / "d.html")
    lines = [line for line in (told.out + told.err).splitlines()
             if line and not line.startswith(" ") and "--all shows" not in line]
    assert ("tracer's own" in told.err and "unknown" in told.out) == (work is split_helper)
    assert lines
    for line in lines:
        assert plain(line) in plain(browser.text("#banners"))

    rows = table(browser, "1")
    words = {"retired": "gone", "trivial": "new", "helper": "new", "log": "more calls"}
    compared = document(tmp_path, "diff", "old.data", "new.data")["functions"]
    assert compared
    for row in compared:
        verdict, _, _, change, *_ = rows[row["name"]]
        assert verdict == words.get(row["name"], row["verdict"])
        assert ns(change.replace("−", "-")) == pytest.approx(row["self"]["change_ns"], rel=5e-4,
                                                             abs=1)
    if work is regression:
        browser.click(f"{NAMES} >> text=parse")
        assert f"The verdict is on {rows['parse'][3]}" in browser.text("aside")


@chromium_only
def test_advice_of_two_lines_is_one_note(browser, tmp_path):
    write_builds(tmp_path, lambda side, slowness: [
        ("parse", int((100_000 + 2_000_000 * side) * slowness)), *split_helper(side, slowness)])
    assert ftr(tmp_path, "diff", "-o", "d.html", "old.data", "new.data").status == 0
    browser.open(tmp_path / "d.html")
    assert "verdicts unknown. For a firm verdict" in browser.text("#banners")
