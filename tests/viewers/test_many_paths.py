"""A call tree that is too large to hold at once."""
import os

from browser import chromium_only
from consumers import drawn_profile
from export_subjects import expected, export
from harness import FTR, PROGRAMS, build, ftr, run


def record(folder, depth):
    build(folder, [PROGRAMS / "real" / "branching.c"], ["$CC $CFLAGS branching.c -o branching"],
          flags="-O0 -pg")
    assert ftr(folder, "record", "--no-libcall", "./branching", depth).status == 0
    return expected(folder)


@chromium_only
def test_the_parts_add_up(browser, tmp_path):
    report = record(tmp_path, 18)
    assert drawn_profile(tmp_path) == report
    selves = dict.fromkeys(report, 0)
    for line in export(tmp_path, "folded").open():
        name, ns = line.rpartition(";")[2].split()
        selves[name] += int(ns)
    assert selves == {name: own for name, (_, _, own) in report.items()}

    browser.open(export(tmp_path, "html"))
    assert "too many paths to count them all" in browser.text(".view:visible .note")
    assert report["main"][1] == browser.evaluate(
        "unpack(byId('data').textContent).then(data => data.top_down.total[1])")


def test_memory_does_not_grow_with_the_paths(tmp_path):
    """Four million paths take 160 MB as one tree. Each core has a few blocks of its own."""
    record(tmp_path, 21)
    result = run(["/usr/bin/time", "-f", "%M", FTR, "export", "-q", "-o", "out.svg"], tmp_path,
                 preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2]))
    assert result.status == 0 and int(result.err) < 145_000
