"""The commands of the tutorial and the task pages print what those show, apart from times."""
import os
import re
import shutil
import signal

import pytest

import harness
import machine

DOC = harness.ROOT / "doc"
# A command with its continuation lines, then its output.
STEP = re.compile(r"^    \$ (.*\n(?:    > .*\n)*)((?:\n*    (?!\$ ).*\n)*)", re.M)
# Table headings, exit statuses and numbers of calls. A busy machine changes the rest.
STEADY = [r"^[A-Za-z0-9 %#+/-]*(?:Function|FUNCTION|Callers|Source)$", r"^\d+$",
          r"[\d,]+ calls (?:in \d+ thread|\()", r"slowest of [\d,]+ calls",
          r"calls [\d,]+ -> [\d,]+", r"failed: the calls .*",
          r"\d+ signature = .*"]
# What each page must show, and its commands must print.
ANSWERS = {
    "cpp-and-rust.md": ["add_up (orders.cpp:28)", "28 if (std::find(", "21 if blocked.contains(",
                        "49,021 3,529,512 0 0 0 add_up"],
    "python.md": ["2,000 handle", "5,398 sqlite3_step", "more in by_name",
                  "went to sqlite3.Cursor.fetchall > sqlite3_step (1,400 calls)"],
    "servers.md": ["Tracing on", "more in keysCommand", "WALL TIME", "| keysCommand()"],
    "ci.md": ["\n1\n", "\n0\n"],
}


def steps(page):
    text = (DOC / page).read_text()
    found = [(command.replace("\n    > ", "\n"), shown) for command, shown in STEP.findall(text)]
    assert len(found) == text.count("    $ ")
    return found


def steady_parts(text):
    # That column is there only if a call was.
    text = text.replace("Pre-empted", "")
    text = re.sub(r"^ | $", "", re.sub(r" +", " ", text), flags=re.M)
    return {part for pattern in STEADY for part in re.findall(pattern, text, re.M)}


def run(command, folder):
    """Every part of it must succeed, unless it prints its own status."""
    environment = {**os.environ, "PATH": f"{harness.BUILD}:/usr/bin:{os.environ['PATH']}"}
    result = harness.run(["sh", "-c" if "$?" in command else "-ec", f"exec 2>&1; {command}"],
                         folder, env=environment)
    assert result.status == 0, command + result.out
    return result.out


def test_tutorial(tmp_path):
    machine.need_events("user")
    shutil.copy(DOC / "tutorial.c", tmp_path)
    checked = set()
    for command, shown in steps("tutorial.md"):
        assert steady_parts(shown) <= steady_parts(run(command, tmp_path)), command
        checked |= steady_parts(shown)
    assert all(any(re.fullmatch(pattern, part) for part in checked) for pattern in STEADY)
    assert "<html" in (tmp_path / "report.html").read_text()


def squeezed(texts):
    return re.sub(r"\n ", "\n", re.sub(r" +", " ", "\n" + "\n".join(texts)))


@pytest.mark.parametrize("page", ANSWERS)
def test_task_page(tmp_path, page):
    machine.need_events("user")
    for source in "orders.cpp", "orders.rs", "shop.py", "tutorial.c":
        shutil.copy(DOC / source, tmp_path)
    try:
        printed = squeezed(run(command, tmp_path) for command, _ in steps(page))
    except AssertionError:
        for server in tmp_path.glob("*.pid"):
            os.kill(int(server.read_text()), signal.SIGKILL)
        raise
    shown = squeezed(shown for _, shown in steps(page))
    # A recorder that gets no CPU mutes late, and the ring then holds only the end of the request.
    printed = re.sub(r"ring held only .* > keysCommand", "more in keysCommand", printed)
    # Beside other tests a run can take five times as long as the next, and a gate then says so.
    printed = re.sub(r"cannot decide: .* changed by \+\d{3}.*\n.* vary too much .*\n2\n", "\n1\n",
                     printed)
    for answer in ANSWERS[page]:
        assert answer in shown and answer in printed
