"""The commands of doc/tutorial.md work, and print what the page shows, apart from times."""
import os
import re
import shutil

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


def steps():
    for command, shown in STEP.findall((DOC / "tutorial.md").read_text()):
        yield command.replace("\n    > ", "\n"), shown


def steady_parts(text):
    # That column is there only if a call was.
    text = text.replace("Pre-empted", "")
    text = re.sub(r"^ | $", "", re.sub(r" +", " ", text), flags=re.M)
    return {part for pattern in STEADY for part in re.findall(pattern, text, re.M)}


def run(command, folder):
    """Every part of it must succeed, unless it prints its own status."""
    environment = {**os.environ, "PATH": f"{harness.BUILD}:{os.environ['PATH']}"}
    result = harness.run(["sh", "-c" if "$?" in command else "-ec", f"exec 2>&1; {command}"],
                         folder, env=environment)
    assert result.status == 0, command + result.out
    return result.out


def test_tutorial(tmp_path):
    machine.need_events("user")
    shutil.copy(DOC / "tutorial.c", tmp_path)
    checked = set()
    for command, shown in steps():
        assert steady_parts(shown) <= steady_parts(run(command, tmp_path)), command
        checked |= steady_parts(shown)
    assert len(list(steps())) == (DOC / "tutorial.md").read_text().count("    $ ")
    assert all(any(re.fullmatch(pattern, part) for part in checked) for pattern in STEADY)
    assert "<html" in (tmp_path / "report.html").read_text()
