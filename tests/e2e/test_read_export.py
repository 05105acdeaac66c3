"""ftr export as a command. tests/viewers/ loads what it writes into the real consumers."""
import collections
import csv
import fcntl
import gzip
import json
import os
import pty
import re
import resource
import signal
import stat

import pytest
from export_subjects import SCRIPT_TAG, START, deep, expected, export, page_data, two_builds, varied
from harness import ftr, output
from traces import Trace, document, has, in_a_row, refusal

FORMATS = ["html", "perfetto", "chrome", "pprof", "callgrind", "folded", "svg", "dot", "csv"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def rows(folder, *options):
    return list(csv.DictReader(export(folder, "csv", *options).open()))


@pytest.mark.parametrize("form", FORMATS)
def test_any_trace_exports_and_a_broken_one_is_said_to_be(tmp_path, form):
    whole = varied().write(tmp_path).read_bytes()
    Trace().write(tmp_path, "empty.data")
    (tmp_path / "cut.data").write_bytes(whole[:len(whole) // 2])
    places = [match.start() for match in re.finditer(b"\x89FTR", whole)]
    for number, place in enumerate(places[1:4]):
        damaged = whole[:place + 60] + b"\xaa" * 4 + whole[place + 64:]
        (tmp_path / f"{number}.data").write_bytes(damaged)

    assert ftr(tmp_path, "export", f"--format={form}", "empty.data").status == 0
    for name in ("cut.data", "0.data", "1.data", "2.data"):
        result = ftr(tmp_path, "export", f"--format={form}", name)
        assert result.status == 0 and f"{name} is incomplete" in result.err


@pytest.mark.parametrize("form", FORMATS)
def test_no_control_character_is_exported(tmp_path, form):
    varied().write(tmp_path)
    path = export(tmp_path, form)
    content = (json.dumps(page_data(path)).encode() if form == "html" else
               gzip.decompress(path.read_bytes()) if form == "pprof" else path.read_bytes())
    assert b"x1b[31m" in content and b"\x1b[31m" not in content and b"bad\xff" not in content


def test_the_extension_picks_the_format(tmp_path):
    in_a_row(Trace(), [("f", 5)]).write(tmp_path)
    assert "wrote a b.FOLDED" in ftr(tmp_path, "export", "-o", "a b.FOLDED").err
    assert (tmp_path / "a b.FOLDED").read_text() == "f 5\n"
    assert ftr(tmp_path, "export", "-q", "--format", " Folded", "-o", "x.csv").err == ""
    assert (tmp_path / "x.csv").read_text() == output(tmp_path, "export", "--format=folded", "-o-")


@pytest.mark.parametrize("arguments, message", [
    ([], "choose a --format: html, perfetto"),
    (["-o", "out.txt"], "choose a --format"),
    (["--format=perfeto"], "perfetto"),
    (["--format=csv", "missing.data", "-o", "out"], "missing.data"),
    (["--format=csv", "ftr.data", "ftr.data"], "reads 1"),
    (["--format=csv", "-o", "ftr.data"], "ftr.data is a trace"),
    (["--format=csv", "-o", "no/out"], "cannot create no/out: No such file"),
    (["--format=csv", "-o", "."], "Is a directory"),
    (["--format=csv", "-o", ""], "needs the name"),
    (["--format=csv", "-o", "/dev/full"], "No space left"),
    (["--format=svg", "--all"], "are for --format=dot"),
    (["--format=chrome", "--compensate"], "real times"),
])
def test_refusals_leave_nothing_behind(tmp_path, arguments, message):
    before = in_a_row(Trace(), [("f", 5)]).write(tmp_path).read_bytes()
    assert message in refusal(tmp_path, "export", *arguments)
    assert names_in(tmp_path) == ["ftr.data"] and (tmp_path / "ftr.data").read_bytes() == before


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_write_keeps_the_old_file(tmp_path, form):
    varied().write(tmp_path)
    (tmp_path / "out").write_text("old")
    result = ftr(tmp_path, "export", f"--format={form}", "-o", "out",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert result.status == 2 and "cannot write out: File too large" in result.err
    assert names_in(tmp_path) == ["ftr.data", "out"] and (tmp_path / "out").read_text() == "old"


def test_a_link_and_the_mode_are_kept(tmp_path):
    in_a_row(Trace(), [("f", 5)]).write(tmp_path)
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    export(tmp_path, "folded", name="link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "f 5\n"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_an_interrupt_cleans_up(tmp_path):
    def interrupt_at_a_new_file():
        folder = os.open(tmp_path, os.O_RDONLY)
        os.set_inheritable(folder, True)
        fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGINT)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_CREATE)

    varied().write(tmp_path)
    result = ftr(tmp_path, "export", "-o", "out.csv", preexec_fn=interrupt_at_a_new_file,
                 close_fds=False)
    assert result.status == 128 + signal.SIGINT and names_in(tmp_path) == ["ftr.data"]


def test_a_binary_format_is_not_for_a_terminal(tmp_path):
    varied().write(tmp_path)
    ours, theirs = pty.openpty()
    assert "name a file" in ftr(tmp_path, "export", "--format=perfetto", stdout=theirs).err
    os.close(ours)
    os.close(theirs)


def test_a_row_has_what_is_known_of_its_call(tmp_path):
    varied().write(tmp_path)
    calls = rows(tmp_path)
    by_id = {row["id"]: row for row in calls}
    named = collections.defaultdict(list)
    for row in calls:
        named[row["function"]].append(row)

    assert len(by_id) == len(calls)
    has(named["read"][0], arguments=f"fd=3, path={SCRIPT_TAG}", result="-1", kind="library",
        duration_ns="20600", self_ns="200", depth="1", thread="100", pid="100", run="1")
    has(named["sys_read"][0], result="'-EAGAIN", kind="syscall", parent=named["read"][0]["id"])
    has(named["serve"][0], parent="0", start_ns=str(START + 500), ending="unfinished")
    assert [row["nested"] for row in named["even"]] == ["1", "0"]
    assert sorted((row["origin"], row["ending"]) for row in named["coroutine"]) == [
        ("entered", "suspended"), ("resumed", "returned")]
    assert "'=1+2" in named


@pytest.mark.parametrize("options", [[], ["--no-sched"], ["-r", "3us~30us"], ["--compensate"]])
def test_folded_stacks_add_up_to_the_report(tmp_path, options):
    trace = varied() if options != ["--compensate"] else deep(50)
    trace.hook_cost(2, 3)
    trace.write(tmp_path)
    totals, selves = collections.Counter(), collections.Counter()
    for line in export(tmp_path, "folded", *options).read_text().splitlines():
        stack, ns = line.rsplit(" ", 1)
        path = [name.replace("\\x3b", ";") for name in stack.split(";")]
        selves[path[-1]] += int(ns)
        totals.update(dict.fromkeys(path, int(ns)))
    assert {name: (totals[name], selves[name]) for name in totals} == {
        name: row[1:] for name, row in expected(tmp_path, *options).items() if row[1]}


def test_a_deep_recursion_takes_no_square_space(tmp_path):
    deep(20_000).write(tmp_path)
    result = ftr(tmp_path, "export", "--format=folded")
    lines = [line.split(" ") for line in result.out.splitlines()]
    assert len(lines) < 520 and "below 512 calls deep" in result.err
    for name, (_, total, own) in expected(tmp_path).items():
        assert sum(int(ns) for stack, ns in lines if name in stack) == total
        assert sum(int(ns) for stack, ns in lines if stack.endswith(name)) == own


def test_a_page_has_the_numbers_of_the_report(tmp_path):
    varied().write(tmp_path)
    page = export(tmp_path, "html")
    functions = page_data(page)["functions"]
    assert {row["label"]: tuple(row["numbers"][key] for key in ("calls", "total_ns", "self_ns"))
            for row in functions} == expected(tmp_path)
    for row in functions:
        assert sum(row["counts"]) == row["numbers"]["calls"]
        assert row["slowest"][0]["total"] == row["numbers"]["total_max_ns"]
    assert "alert(" not in page.read_text()


def test_a_page_of_a_diff(tmp_path):
    two_builds(tmp_path)
    sides = ("old.data", "new.data")
    result = ftr(tmp_path, "diff", "--format=html", "-o", "d.html", "--fail-over=10%", *sides)
    data = page_data(tmp_path / "d.html")
    assert result.status == 1 and data["verdict"] == "slower"
    has(data["functions"][0], label="parse", what="slower per call", change_ns=100_000,
        path="100% of it under main > load")
    assert "is a trace" in refusal(tmp_path, "diff", "--format=html", "-o", "new.data", *sides)
    assert "-o is for" in refusal(tmp_path, "diff", "-o", "x", *sides)
    assert "rows or columns" in refusal(tmp_path, "diff", "--format=html", "-s", "self", *sides)
    assert "--format" in refusal(tmp_path, "report", "--format=html", "old.data")


def test_diff_takes_a_filter(tmp_path):
    two_builds(tmp_path)
    changes = document(tmp_path, "diff", "-F", "load", "old.data", "new.data")["functions"]
    assert [row["name"] for row in changes] == ["parse", "load"]


def test_a_compensated_page_finds_its_slowest_calls_in_every_pass(tmp_path):
    trace = Trace()
    trace.hook_cost(20, 40)
    thread = trace.thread().enter(0, "main").arguments(100, size=1).call("f", 100, 1100)
    thread.call("f", 1200, 1201).leave(2000)
    trace.write(tmp_path, "my trace")
    data = page_data(export(tmp_path, "html", "--compensate", "my trace"))
    row, = (row for row in data["functions"] if row["label"] == "f")
    assert row["slowest"][0]["values"] == "(size=1)"
    assert row["slowest"][0]["total"] == 1000 > row["numbers"]["total_max_ns"]
    assert data["timeline"]["replay"] == "ftr replay -d 'my trace'"
