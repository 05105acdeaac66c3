"""The progress line. A command is held up by its input or its output, not by a large trace."""
import os
import pty
import re
import select
import subprocess

import pytest

from harness import FTR, TIMEOUT_S, finish, start
from traces import Trace, in_a_row

LINE = rb"\rftr: [^\r\n]*\[\d+ s\] *"
ERASED = rb"\r +\r"


class Screen:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.text = b""

    def wait_for(self, pattern):
        while not re.search(pattern, self.text):
            assert select.select([self.ours], [], [], TIMEOUT_S)[0], self.text
            self.text += os.read(self.ours, 4096)

    def all_text(self):
        os.write(self.theirs, b"END")
        self.wait_for(b"END$")
        return self.text.removesuffix(b"END")


@pytest.fixture
def screen():
    screen = Screen()
    yield screen
    os.close(screen.ours)
    os.close(screen.theirs)


@pytest.fixture
def data(tmp_path):
    return in_a_row(Trace(), [("work", 5)] * 20_000).write(tmp_path).read_bytes()[1:]


def held_by_input(folder, *words, **options):
    """It gets only the first byte of the trace."""
    process = start([FTR, *words, "-"], folder, stdin=subprocess.PIPE, **options)
    os.write(process.stdin.fileno(), (folder / "ftr.data").read_bytes()[:1])
    return process


def let_go(process, data):
    process.stdin.write(data)
    return finish(process)


@pytest.mark.parametrize("words, then", [
    (["report", "--no-pager"], rb" +Total"), (["report"], rb"paged"),
    (["replay", "--no-pager", "-r", "~20ns"], rb"#"), (["explain", "nothing"], rb"ftr: ")])
def test_it_is_erased_before_anything_else_is_shown(tmp_path, screen, data, words, then):
    process = held_by_input(tmp_path, *words, stdout=screen.theirs, stderr=screen.theirs,
                            env={**os.environ, "NO_COLOR": "1", "PAGER": "echo paged; cat"})
    screen.wait_for(rb"\rftr: copying standard input, 1 \w+ \[1 s\]")
    let_go(process, data)
    assert re.match(rb"(%s)+%s%s" % (LINE, ERASED, then), screen.all_text())


def test_it_moves_where_nothing_is_reported(tmp_path, screen, data):
    """The export waits for a reader of its file."""
    os.mkfifo(tmp_path / "out.csv")
    process = held_by_input(tmp_path, "export", "-o", "out.csv", stderr=screen.theirs)
    process.stdin.write(data)
    process.stdin.close()
    process.stdin = None
    screen.wait_for(rb"\rftr: working \[\d+ s\]")
    assert (tmp_path / "out.csv").read_text().count("work") == 20_000
    assert finish(process).status == 0
    assert re.fullmatch(rb"(%s)+%s" % (LINE, ERASED), screen.all_text())


def test_it_says_how_far_a_pass_is(tmp_path, screen, data):
    """The export waits in its pass, since its file is a pipe that is not read yet."""
    os.mkfifo(tmp_path / "out.csv")
    process = start([FTR, "export", "-o", "out.csv"], tmp_path, stderr=screen.theirs)
    with open(tmp_path / "out.csv") as rows:
        screen.wait_for(rb"\rftr: reading, \d+% \[\d+ s\]")
        assert rows.read().count("work") == 20_000
    assert finish(process).status == 0


def test_it_is_only_for_a_terminal_and_not_under_quiet(tmp_path, screen, data):
    quiet_screen = Screen()
    quiet = held_by_input(tmp_path, "report", "-q", stderr=quiet_screen.theirs)
    piped = held_by_input(tmp_path, "report")
    # Whatever feeds it may be asking for a password.
    unfed = start([FTR, "report", "-"], tmp_path, stdin=subprocess.PIPE, stderr=quiet_screen.theirs)
    # It started last, and has drawn for a second by now.
    shown = held_by_input(tmp_path, "report", stderr=screen.theirs)
    screen.wait_for(rb"\[2 s\]")
    results = [let_go(process, data) for process in (quiet, piped, shown)]
    assert all("work" in result.out and "\r" not in result.out + result.err for result in results)
    assert quiet_screen.all_text() == b""
    assert finish(unfed).status == 2
    os.close(quiet_screen.ours)
    os.close(quiet_screen.theirs)
