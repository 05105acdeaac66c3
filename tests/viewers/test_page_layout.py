"""The page in windows of other sizes, and from a file that is not whole."""
import pytest
from export_subjects import export, two_builds
from harness import output
from page import NAMES, halves, is_on_screen, selected, show

FIRST_ROW = ".functions tbody tr:first-child"


@pytest.fixture
def resized(browser):
    size = browser.chain(["viewportSize"])
    yield browser
    browser.resize(**size)


def test_a_diff_on_a_phone(resized, tmp_path):
    two_builds(tmp_path)
    output(tmp_path, "diff", "-o", "diff.html", "old.data", "new.data")
    resized.resize(375, 667)
    resized.open(tmp_path / "diff.html")
    assert resized.texts(f"{FIRST_ROW} td:visible") == ["parse", "slower", "+100.000 µs"]
    assert is_on_screen(resized, ".verdict h2") and is_on_screen(resized, FIRST_ROW)
    # Nothing has to be scrolled sideways, and the verdict is whole.
    assert resized.evaluate("""["html", "#banners", ".scroller"].map(selector => {
        const element = document.querySelector(selector);
        return element.scrollWidth - element.clientWidth;
    }).concat(byId("banners").scrollHeight - byId("banners").clientHeight)""") == [0] * 4

    resized.click(f"{NAMES} >> text=legacy")
    assert selected(resized) == "legacy"
    for part in "#search", "tr[aria-selected=true]", "aside .card h3":
        assert is_on_screen(resized, part)
    resized.click("role=tab[name='Flame graph']")
    assert resized.on("canvas:visible", "boundingBox")["height"] > 200


def test_the_median_and_p99_on_a_laptop(resized, tmp_path):
    resized.resize(1280, 720)
    show(resized, tmp_path, halves())
    resized.press("2")
    assert resized.texts("th:visible")[-3:] == ["Median", "p99", "Max"]
    assert is_on_screen(resized, FIRST_ROW)
    assert resized.on(f"{FIRST_ROW} td >> nth=0", "boundingBox")["width"] > 280


def test_a_damaged_file_says_so(browser, tmp_path):
    halves().write(tmp_path)
    whole = export(tmp_path, "html").read_bytes()
    data = whole.index(b'octet-stream">') + 100
    ends = [whole.index(b"<style>") + 100, whole.index(b"<nav>"), data, whole.index(b"class Shell"),
            whole.rindex(b"</script>")]
    files = [whole[:end] for end in ends]
    # Firefox also logs data that it cannot inflate, and anything on the console is a failure here.
    if browser.name == "chromium":
        files.append(whole[:data] + whole[data + 40:])
    for damaged in files:
        (tmp_path / "cut.html").write_bytes(damaged)
        browser.open(tmp_path / "cut.html")
        assert "The file is damaged" in browser.text("[role=alert]")
