"""`ftr top`, off a terminal and in tmux."""
import collections
import json
import os
import re
import signal
import subprocess

import pytest

from harness import FTR, finish, ftr, output, report, run
from recording import build, counts, info, read_line, running, wait_until
from terminal import Terminal

TOP = [FTR, "top", "-q", "--no-libcall", "--interval=50ms", "--format=json"]


@pytest.fixture
def folder(tmp_path):
    build(tmp_path, "watched.c")
    return tmp_path


def rows_of(interval):
    return {row["name"]: row for row in interval["functions"]}


def serve(process, *requests):
    """Each request gets intervals of its own, and `hold` spans at least one. Gives them all."""
    intervals = []

    def read_until(name):
        intervals.append(json.loads(read_line(process.stdout)))
        while not rows_of(intervals[-1]).get(name, {}).get("total_ns"):
            intervals.append(json.loads(read_line(process.stdout)))

    for calls in requests:
        for _ in range(3):
            read_until("hold")
        process.stdin.write(f"{calls}\n".encode())
        assert read_line(process.stderr) == f"done {calls}"
        read_until("work")
    result = finish(process)
    assert result.status == 0, result.err
    return intervals + [json.loads(line) for line in result.out.splitlines()]


def sums(intervals, key):
    totals = collections.Counter()
    for interval in intervals:
        totals.update({row["name"]: row.get(key, 0) for row in interval["functions"]})
    return totals


@pytest.mark.parametrize("options", [[], ["-P", "tiny"], ["-N", "ask"]],
                         ids=["profile", "timed", "filtered"])
def test_the_intervals_add_up_to_the_report_of_the_run(folder, options):
    with running([*TOP, "-d", "all", "--keep=1000s", *options, "./app", "serves"], folder) as top:
        intervals = serve(top, 3_000_000, 5, 70)
    expected = {"main": 1, "serves": 1, "hold": 4, "work": 3, "tiny": 3_000_075}
    assert +sums(intervals, "calls") == expected
    assert {name: calls for name, calls in counts(folder, "all").items() if calls} == expected
    whole = report(folder, "all")
    assert whole["complete"] and all(interval["complete"] for interval in intervals)
    assert len(report(folder, "--task", "all")["threads"]) == 4
    for name in "main", "hold":
        row = rows_of(whole)[name]
        longest = max(rows_of(each).get(name, {}).get("total_max_ns", 0) for each in intervals)
        assert longest == pytest.approx(row["total_max_ns"], rel=0.01)
        assert sums(intervals, "total_ns")[name] == pytest.approx(row["total_ns"], rel=0.01)
    for before, after in zip(intervals, intervals[1:]):
        assert after["start_ns"] == before["start_ns"] + before["interval_ns"]


def test_a_sleep_has_its_time_in_each_interval_and_takes_no_cpu(folder):
    with running([*TOP, "./app", "serves"], folder) as top:
        intervals = serve(top, 1, 1)
    asleep = [each for each in intervals[1:] if "work" not in rows_of(each) and not each["calls"]
              and rows_of(each).get("hold", {}).get("sleep_ns") == each["interval_ns"]]
    assert asleep
    for interval in asleep:
        assert {name: (row["total_ns"], row["cpu_percent"], row["total_cpu_percent"])
                for name, row in rows_of(interval).items()} == dict.fromkeys(
                    ["main", "serves", "hold"], (interval["interval_ns"], 0, 0))


def test_a_counted_function_has_only_the_columns_that_are_known(folder):
    with running([*TOP, "./app", "serves"], folder) as top:
        intervals = serve(top, 3_000_000, 1000)
    interval = [each for each in intervals if "tiny" in rows_of(each)][-1]
    row = rows_of(interval)["tiny"]
    assert row["estimated"] and not {"p99_ns", "total_max_ns"} & set(row)
    assert row["calls_per_second"] == pytest.approx(
        row["calls"] * 1e9 / interval["interval_ns"], abs=0.01)


def test_only_the_last_seconds_are_saved_and_every_reader_opens_them(folder):
    with running([*TOP, "--keep=500ms", "-d", "ftr.data", "-P", ".", "./app", "idles"], folder,
                 stdin=subprocess.DEVNULL) as top:
        while "nap" not in rows_of(json.loads(read_line(top.stdout))):
            continue
        for _ in range(15):
            read_line(top.stdout)
        # As timeout(1) does.
        os.killpg(top.pid, signal.SIGTERM)
        result = finish(top)
    assert result.status == 128 + signal.SIGTERM and "attention" in result.err
    assert info(folder)["complete"] and len(info(folder)["runs"]) == 1
    replay = output(folder, "replay")
    assert "main() { /* inherited */" in replay and "gap" not in replay and "ask" not in replay
    for command in ("report", "report -F nap", "report -r 1ms~", "graph", "explain round_trip",
                    "dump", "export -o a.html", "export -o a.pftrace", "system"):
        result = ftr(folder, *command.split())
        assert result.status == 0 and "incomplete" not in result.err, (command, result.err)


def test_text_has_a_heading_for_each_table_and_csv_has_one(folder):
    words = "top", "--interval=50ms", "-n", "1", "-f", "calls"
    result = ftr(folder, *words, "--iterations=3", "./app", "idles")
    assert (result.status, result.out.count("Calls  Function\n")) == (0, 3), result.err
    assert "killed" not in result.err
    with running([FTR, *words, "--format=csv", "./app", "serves"], folder) as top:
        lines = [read_line(top.stdout) for _ in range(4)]
        finish(top)
    assert lines[0] == "start_ns,interval_ns,calls,name"
    assert all(re.fullmatch(r"\d+,\d+,\d*,\S+", line) for line in lines[1:])


@pytest.mark.parametrize("words, advice", [("-d /missing/trace", "cannot create /missing/trace"),
                                           (">/dev/full", "cannot write the output")])
def test_a_failure_to_write_is_in_the_status(folder, words, advice):
    command = f'exec "$0" top --interval=50ms --iterations=2 {words} ./app idles'
    result = run(["sh", "-c", command, FTR], folder)
    assert result.status == 125 and advice in result.err, result.err


def test_a_crash_of_a_launched_program_is_told(folder):
    said = ftr(folder, "top", "sh", "-c", "kill -SEGV $$").err
    assert "killed by signal 11" in said and "ftr replay" not in said


def test_a_closed_pipe_ends_a_launched_program(folder):
    with running([*TOP, "./app", "idles"], folder, stdin=subprocess.DEVNULL) as top:
        read_line(top.stdout)
        top.stdout.close()
        top.stdout = None
        assert finish(top).status == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(top.pid, 0)


@pytest.mark.parametrize("options, advice", [
    ("--interval=1ms", "least"), ("--ring=1M", "leave out --ring"), ("-E syscall", "ftr system"),
    ("-s cpus", "did you mean 'cpu'"), ("-d -", "give -d a file")])
def test_refusals(folder, options, advice):
    result = ftr(folder, "top", *options.split(), "./app", "idles")
    assert (result.status, result.out) == (125, "") and advice in result.err, result.err


def screen_of(folder, *options, **settings):
    return Terminal(folder, "top", "--interval=100ms", "-P", ".", *options, "./app", "idles",
                    **settings)


def has_usual_modes(screen):
    device = screen.tmux("display", "-p", "#{pane_tty}").strip()
    modes = subprocess.run(["stty", "-a", "-F", device], capture_output=True, text=True).stdout
    return (" icanon" in modes and " echo " in modes and "susp = ^Z" in modes
            and screen.tmux("display", "-p", "#{alternate_on}").strip() == "0")


def test_the_screen_sorts_searches_shows_callers_and_saves(folder):
    with screen_of(folder, size=(80, 24)) as screen:
        screen.shows("Functions by cpu", r" s: [1-9]\d* calls, \d+\.\d% of a CPU$",
                     r"Calls/s CPU % Total avg p99 Total max Function$",
                     r"% .* burn$", without="attention")
        screen.press("C-z", ">").shows("by total-avg", "round_trip$", "nap$")
        screen.press("Space").shows("Paused at")
        screen.press("Space").shows(r"^ \d+\.\d+ s to", without="Paused")
        screen.search("nap").shows("^ nap watched.c")
        screen.press("c").shows("Callers of nap", "- round_trip$", "idles$")
        screen.press("Escape", "t").shows("Call tree", "- main$")
        screen.press("O").shows(r"asked for \\x1b\[7mattention")
        screen.press("f").resize(50, 12).shows("Calls/s", without="p99")
        screen.press("w").shows("the last .* are in ftr.data")
        assert counts(folder)["round_trip"]
        screen.press("q").shows("asked for attention", "^exit 0$", without="killed")
        assert has_usual_modes(screen)


def test_the_screen_outlasts_the_program(folder):
    with screen_of(folder) as screen:
        screen.shows("burn$")
        (folder / "stop").touch()
        screen.shows("killed by SIGABRT", "burn$")
        screen.press("w").shows("are in ftr.data")
        assert "killed by SIGABRT" in output(folder, "replay")
        screen.press("q").shows("^exit 134$")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_terminal_as_it_was(folder, number):
    with screen_of(folder) as screen:
        screen.shows("burn$")
        assert not has_usual_modes(screen)
        os.kill(screen.pid(), number)
        wait_until(lambda: has_usual_modes(screen))
        screen.shows("attention")
        (folder / "stop").touch()


def test_a_failure_to_start_is_shown(folder):
    with Terminal(folder, "top", "./missing") as screen:
        screen.shows("no such program", "^exit 127$")


def test_a_patched_program_without_calls_is_not_told_to_instrument(tmp_path):
    (tmp_path / "app.c").write_text("int idle(int n) { return n * n + 9; } int main() {}")
    subprocess.run("gcc app.c -o app", shell=True, cwd=tmp_path, check=True)
    said = ftr(tmp_path, "top", "-P", "idle", "--no-libcall", "./app").err
    assert "ended before it called a patched function" in said and "instrument" not in said
