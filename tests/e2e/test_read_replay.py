"""replay: its lines and fields, and how it treats a terminal and a pipe."""
import os
import pty
import re
import tty

import pytest

from harness import FTR, finish, ftr, output, start
from traces import KILLED, UNFINISHED, UNWOUND, Trace, in_a_row

START = 5_000_000_000


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    trace = Trace(start=START)
    trace.function("main", file="/src/main.c", line=3)
    trace.function("leaf", trace.module("/lib/libx.so"), address=0xabc)
    trace.thread().call("main", START + 100, START + 2_000_100, ("leaf", START + 300, START + 350))
    trace.thread(101, name="helper").call("work", START + 200, START + 900,
                                          ("leaf", START + 400, START + 800))
    trace.write(folder)
    return folder


def bare(folder, *options):
    return output(folder, "replay", "-f", "none", *options).splitlines()


def test_default(sample):
    assert output(sample, "replay") == """\
#  DURATION     TID     FUNCTION
            [    100] | main() {
            [    101] | work() {
   0.050 us [    100] |   leaf();
   0.400 us [    101] |   leaf();
   0.700 us [    101] | } /* work */
   2.000 ms [    100] | } /* main */
"""


@pytest.mark.parametrize("fields, values", [
    ("duration", ["", "0.050 us", "2.000 ms"]),
    ("tid", ["[ 100]"] * 3),
    ("time", ["5.000000100", "5.000000300", "5.002000100"]),
    ("delta", ["0.000 us", "0.200 us", "2.000 ms"]),
    ("elapsed", ["0.100 us", "0.300 us", "2.000 ms"]),
    ("addr", ["1000", "abc", "1000"]),
    ("task", ["app"] * 3),
    ("module", ["app", "libx.so", "app"]),
    (" Addr, task,addr", ["1000 app", "abc app", "1000 app"]),
    ("+addr", ["[ 100] 1000", "0.050 us [ 100] abc", "2.000 ms [ 100] 1000"])])
def test_fields(sample, fields, values):
    heading, *lines = output(sample, "replay", "--tid=100", "-f", fields).splitlines()
    assert [" ".join(line.split("|")[0].split()) for line in lines] == values
    assert {line.index("|") + 2 for line in lines} == {heading.index("FUNCTION")}


MAIN = ["main() {", "  leaf();", "} /* main */"]
WORK = ["work() {", "  leaf();", "} /* work */"]


@pytest.mark.parametrize("options, lines", [
    (["--tid", "101"], WORK),
    (["--by-thread"], MAIN + WORK),
    (["--by-thread", "--tid", "101, 100"], MAIN + WORK),
    (["--tid=100", "--srcline"], ["main() { /* /src/main.c:3 */"] + MAIN[1:]),
    (["--tid=100", "--flat"],
     ["[0] enter main", "[1] enter leaf", "[1] exit leaf", "[0] exit main"])])
def test_layouts(sample, options, lines):
    assert bare(sample, *options) == lines


def test_notes(tmp_path):
    trace = Trace()
    thread = trace.thread().inherit(0, "main").enter(1, "f").enter(2, "g")
    thread.leave(3, UNWOUND).leave(3, UNWOUND).enter(4, "task").suspend(5, 1).stall(9, 3)
    thread.resume(10, "task", 1, 1).suspend(11, 1).abandon(11, 1, 2).leave(12, UNFINISHED)
    thread.gap(20, 1500).gap(21, 0).enter(30, "crash")
    trace.end(40, KILLED, 11)
    trace.write(tmp_path)
    *lines, death = bare(tmp_path)
    assert lines == [
        "main() { /* inherited */", "  f() {", "    g(); /* unwound */", "  } /* f, unwound */",
        "  task(); /* suspended */", "  /* stall: waited for the recorder */",
        "  task(); /* resumed, suspended */", "} /* main, unfinished */",
        "/* gap: 1,500 records lost */", "/* gap: some records lost */",
        "crash(); /* unfinished */"]
    assert "killed by SIGSEGV" in death


def test_death_is_shown_only_with_its_own_run(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "crash")
    trace.end(1, KILLED, 9)
    trace.run()
    trace.thread(200).call("fine", 0, 1)
    trace.write(tmp_path)
    lines = bare(tmp_path)
    assert "SIGKILL" in lines[1] and lines[2:] == ["# Run 2", "fine();"]
    assert bare(tmp_path, "--tid=200") == ["# Run 2", "fine();"]


def test_leaf_across_blocks(tmp_path):
    trace = Trace()
    trace.thread().enter(0, "f").flush().leave(1)
    trace.write(tmp_path)
    assert bare(tmp_path) == ["f();"]


def test_indentation_is_bounded(tmp_path):
    trace = Trace()
    thread = trace.thread()
    for time in range(1027):
        thread.enter(time, "f")
    trace.write(tmp_path)
    assert bare(tmp_path)[1023:1026] == [" " * 2046 + "f() {", "[1024] f() {", "[1025]   f() {"]


def on_terminal(folder, *options, warning="", **variables):
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    environment.update({"TERM": "xterm", "PAGER": "sed s/^/paged:/", **variables})
    reader, terminal = pty.openpty()
    tty.setraw(terminal)
    result = ftr(folder, "replay", *options, stdout=terminal, env=environment)
    assert result.status == 0 and warning in result.err, result.err
    os.write(terminal, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(reader, 4096)
    os.close(terminal)
    os.close(reader)
    return text.decode()


@pytest.mark.parametrize("options, variables, coloured, paged", [
    ([], {}, True, True),
    (["--no-pager"], {}, True, False),
    ([], {"PAGER": ""}, True, False),
    ([], {"PAGER": " "}, True, False),
    ([], {"NO_COLOR": "1"}, False, True),
    ([], {"NO_COLOR": ""}, True, True),
    ([], {"TERM": "dumb"}, False, True),
    (["--color=never"], {}, False, True),
    (["--color=always"], {"NO_COLOR": "1"}, True, True)])
def test_terminal(sample, options, variables, coloured, paged):
    text = on_terminal(sample, *options, **variables)
    assert "leaf();" in text
    assert ("\033[33m  2.000 ms\033[0m" in text, "\033" in text) == (coloured, coloured)
    assert text.startswith("paged:") == paged


@pytest.mark.parametrize("pager, warning, is_shown", [
    ("no-such-pager", "cannot run $PAGER", True), ("/dev/null", "cannot run $PAGER", True),
    ("exit 3", "the pager exited with 3", False)])
def test_a_pager_that_fails(sample, pager, warning, is_shown):
    assert ("leaf();" in on_terminal(sample, warning=warning, PAGER=pager)) == is_shown


def test_the_usual_lines_are_like_any_others(tmp_path):
    """They have a loop of their own, which colour turns off."""
    trace = Trace()
    threads = trace.thread(), trace.thread(101)
    for time in range(0, 3_000_000, 1000):
        thread = threads[time % 7000 == 0].enter(time, "outer").enter(time + 1, "x" * 100)
        thread.call("leaf", time + 2, time + 3).enter(time + 4, "last")
        thread.leave(time + 5, UNWOUND if time % 3000 else 0).leave(time + 6).leave(time + 999)
    trace.write(tmp_path)
    coloured = output(tmp_path, "replay", "--color=always")
    assert output(tmp_path, "replay") == re.sub("\033.*?m", "", coloured)


@pytest.mark.parametrize("command", ["replay", "dump", "report"])
def test_reader_that_leaves_is_no_failure(tmp_path, command):
    in_a_row(Trace(), [(f"function_{number}", 1) for number in range(4000)]).write(tmp_path)
    process = start([FTR, command, "-q"], tmp_path)
    assert process.stdout.readline()
    process.stdout.close()
    result = finish(process)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("command", ["replay", "dump", "report", "info"])
def test_output_that_cannot_be_written(sample, command):
    with open("/dev/full", "wb") as full:
        result = ftr(sample, command, stdout=full)
    assert result.status == 2 and "No space left" in result.err
