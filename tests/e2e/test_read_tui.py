"""The terminal browser, in tmux."""
import os
import signal

import pytest

from harness import ftr
from recording import wait_until
from terminal import Terminal
from traces import COUNTERS, Trace, play, refusal


def server(gc_ns=5000, **run):
    trace = Trace(has_switches=True, **run)
    asleep, _ = trace.off_cpu()
    quick = ("handle", 100, ("parse", 200))
    slow = ("handle", 100, ("parse", 200), ("alloc", 100, ("gc", gc_ns, (asleep, 2000))))
    play(trace.thread(), 0, "main", 1000, ("setup", 100, ("parse", 300, ("needle", 300))),
         quick, slow, quick, quick)
    return trace


def test_the_call_tree_folds_and_searches(tmp_path):
    server().write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.shows("Call tree", "100.00% 10.000 us 1.000 us 1 - main$",
                     "78.75% 8.300 us 0.400 us 4 - handle$", "- alloc$", "parse$",
                     r"8.75% .* \+ setup$", without="needle")
        screen.press("Down", "Enter").shows(r"\+ handle$", without="alloc")
        screen.search(" NEEDle ").shows("- setup$", "- parse$", "needle$", "^ needle app")
        screen.press("Left", "Left").shows(r"\+ parse$", without="needle")
        screen.search("parse").shows("- handle$", "10.00% .* parse$")
        screen.search("nothing").shows("Not found: nothing")
        screen.press("g", "-").shows(r"\+ main$", without="handle")
        screen.press("H").shows("- gc$", "^ linux:schedule")
        screen.press("g", "+").shows("needle$")
        screen.press("?").shows("Help", "its callers")
        screen.press("Escape").shows("Call tree", "needle$")
        screen.quit()


def test_the_table_sorts_and_leads_to_callers_and_callees(tmp_path):
    server().write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("f").shows("Functions by self", "7.000 us 5.000 us 62.50% 1 gc$",
                                r"linux:schedule \(asleep\)$",
                                "1.400 us 1.100 us 13.75% 5 parse$")
        screen.press("<").shows("by total", "main$", "handle$", "alloc$")
        screen.press("r").shows("reversed", "needle$", "setup$", "main$")
        screen.press("o").search("total-max").press("Enter")
        screen.shows("by total-max", "Total max", "10.000 us main$", "7.400 us handle$")
        screen.press("o", "g", "Space", "o").shows("^ Self Self % Calls Total max Function$")
        screen.search("parse").press("c")
        screen.shows("Callers of parse", "1.400 us 1.100 us 5 - parse$", "0.800 us .* 4 - handle$",
                     "main$", "0.600 us .* 1 - setup$")
        screen.press("Down", "d").shows("Callees of handle", "100.00% 8.300 us .* 4 - handle$",
                                        "alloc$", "0.800 us .* 4 parse$", without="setup")
        screen.press("i").shows("Details of handle", "/bin/app", "calls 4$", "sleep 2.000 us$")
        screen.quit()


def test_threads_and_the_tree_of_one(tmp_path):
    trace = server()
    play(trace.thread(101, name="helper"), 0, "serve", 100, ("parse", 300))
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("T").shows("Threads", "10.000 us 14 100 100 app main$", "helper serve$")
        screen.press("Down", "Enter").shows("Call tree of thread 101, helper", "100.00% .* serve$",
                                            "75.00% .* parse$", without="main")
        screen.quit()


def test_slowest_calls_and_the_replay_of_one(tmp_path):
    server().write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.search("handle").press("s")
        screen.shows("Slowest calls of handle", "4 calls", "1 7.400 us 0.100 us 100 2.000 us main$",
                     "2 0.300 us")
        screen.press("x").shows("Why call 1 of handle", "gc")
        screen.press("BSpace", "Enter")
        screen.shows("Replay of handle", "7.400 us 0.100 us 0.000 us - handle$",
                     "0.200 us 0.200 us 0.100 us parse$", "- alloc$", "- gc$",
                     r"linux:schedule \(asleep\)$")
        screen.search("gc").press("r").shows("Replay of gc", without="alloc")
        screen.quit()


def test_a_replay_has_values_marks_and_all_the_pieces_of_a_call(tmp_path):
    trace = Trace()
    first, second = trace.thread(), trace.thread(101)
    first.arguments(0, n=3).enter(0, "task").mark(5, "ready", k=1).suspend(10, 1)
    first.enter(20, "task").suspend(21, 2).resume(22, "task", 2, 1).call("other", 22, 23).leave(23)
    second.resume(30, "task", 1, 1).call("step", 30, 70).result(70, 9).leave(70)
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("s", "Enter").shows(
            r"task\(n=3\) \(suspended\)$", r"/\* ready k=1 \*/$", r"task = 9 \(resumed\)$", "step$",
            without="other")
        screen.press("i").shows("Values", r"^ task\(n=3\)")
        screen.quit()


def test_a_long_replay_merges_short_calls(tmp_path):
    trace, count = Trace(), 250_000
    trace.function("tiny")
    thread = trace.thread().enter(0, "main")
    for step in range(count):
        trace.lines += [f"enter\t0\t{10 * step}\t0", f"leave\t0\t{10 * step + 4}\t0"]
    thread.call("big", 10 * count, 20 * count).call("tiny", 20 * count, 20 * count + 1)
    thread.leave(30 * count)
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("s", "Enter").shows("are merged", r"1.000 ms .*\(250,000 short calls\)$",
                                         "2.500 ms .* big$", r"\(1 short call: tiny\)$")
        screen.quit()


def test_a_diff(tmp_path):
    server().write(tmp_path, "old")
    trace = server(gc_ns=8000)
    trace.thread(101).call("fresh", 0, 50)
    trace.write(tmp_path, "new")
    with Terminal(tmp_path, "tui", "old", "new", size=(130, 24)) as screen:
        screen.shows("old -> new", "Verdict unknown", r"\+3.000 us \+3.000 us 0 gc$",
                     r"fresh \(only in new\)$")
        screen.shows(r"\x1b\[31m\+0.050 us", colors=True)
        screen.press("b").shows(r"5.000 us 8.000 us \+3.000 us")
        screen.press("S").shows("gc in the old trace", "1 7.000 us")
        screen.press("s").shows("gc in the new trace", "1 10.000 us")
        screen.press("c").shows("Callers of gc", r"\+3.000 us .* 7.000 us 10.000 us - alloc$")
        screen.press("t").search("fresh").press("S").shows("No call of fresh starts in the old")
        screen.press("v").shows("Overview", "Trace old")
        screen.quit()
    with Terminal(tmp_path, "tui", "old", "new", NO_COLOR=1) as screen:
        assert "\x1b[31m" not in screen.shows("fresh", colors=True)


def test_any_size_and_long_names(tmp_path):
    trace = Trace()
    name = "first_" + "漢字" * 300 + "_last"
    thread = trace.thread().call(name, 0, 1000)
    for level in range(200):
        thread.enter(1000 + level, f"level{level}")
    thread.leave(9000)
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("H").shows(" level199$")
        screen.press("G").shows(r" first_漢.*\.\.\..*_last$")
        screen.resize(40, 12).shows(r"^ 11.11% first_.*\.\.\..*_last$", without="Calls")
        for size in (1, 1), (3, 2), (9, 4), (2, 30), (300, 3):
            screen.resize(*size).press("f", "o", "o", "t", "i", "NPage", "?", "t", "s", "Enter")
            screen.press("t").search("x")
        screen.resize(100, 40).press("G", "i").shows("Details", "^ Name first_", "字_last$")
        screen.quit()


def test_names_stay_text(tmp_path):
    trace = Trace(command="\x1b[2Jcommand")
    trace.function("evil\x1b]0;title\x07\n%s%n", file="/\x1b[31m.c", line=1)
    trace.thread(name="\x1b[Hthread").enter(0, 0).mark(1, "\x1b[5mmark").leave(10)
    trace.loss(1, "\x1b[7mcause")
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        evil = r"evil\\x1b]0;title\\x07\\x0a%s%n"
        screen.shows("INCOMPLETE", evil, r"\\x1b\[31m.c:1")
        screen.press("e").shows(r"No such file or directory: /\\x1b\[31m.c")
        screen.press("s", "Enter").shows("Replay of " + evil, r"\\x1b\[5mmark")
        screen.press("T").shows(r"\\x1b\[Hthread")
        screen.press("v").shows(r"\\x1b\[7mcause", r"\\x1b\[2Jcommand")
        assert screen.tmux("display", "-p", "#T").strip() != "title"
        screen.quit()


@pytest.mark.parametrize("file", ["a b'; touch x; '$(touch x)`touch x`.c", "+!touch x", "-c"])
def test_the_editor_gets_the_path_as_a_path(tmp_path, file):
    trace = Trace()
    trace.function("main", file=file, line=42)
    trace.thread().call("main", 0, 10, ("bare", 1, 2))
    trace.write(tmp_path)
    (tmp_path / file).touch()
    (tmp_path / "edit.sh").write_text('printf "<%s>" "$@"; echo; read -r status; exit "$status"')
    with Terminal(tmp_path, "tui", EDITOR="sh edit.sh --wait") as screen:
        assert f"<--wait><+42><./{file}>" in screen.press("e").shows("<--wait>.*>$")
        screen.press("3", "Enter").shows("Call tree", "exited with 3")
        screen.press("Down", "e").shows("no source line for bare")
        screen.quit()
    assert not (tmp_path / "x").exists()


def test_muted_functions_and_counters(tmp_path):
    trace = Trace()
    trace.fact("counter", "page-faults")
    trace.thread().enter(0, "main").enter(1, "hot").numbers(9, COUNTERS, 77).leave(9).leave(10)
    trace.mute("hot")
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui", "-s", "self-page-faults", size=(120, 24)) as screen:
        screen.shows("Self page-faults", r"77 77 hot \(muted\)$", "later time is in its callers")
        screen.press("t").shows("Call tree", r"hot \(muted\)$")
        screen.quit()


def test_a_trace_without_calls(tmp_path):
    Trace().write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("Down", "Enter", "H", "f", "Enter", ">", "r", "n", "T", "Enter", "s")
        screen.shows("0/0", "No function is selected")
        screen.quit()


def test_refusals(tmp_path):
    server().write(tmp_path)
    assert "needs a terminal" in refusal(tmp_path, "tui")
    assert ftr(tmp_path, "tui", "a", "b", "c").status == 2
    for arguments, environment, message in [
            (["missing.data"], {}, "missing.data: No such file"),
            (["-s", "slef"], {}, "did you mean 'self'"),
            ([], {"TERM": "nonesuch"}, "is unknown"), ([], {"TERM": "dumb"}, "cannot move")]:
        with Terminal(tmp_path, "tui", *arguments, **environment) as screen:
            screen.shows(message, "^exit 2$")


def test_a_signal_leaves_the_terminal_as_it_was(tmp_path):
    server().write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        os.kill(screen.pid(), signal.SIGTERM)
        screen.shows("exit 143$", without="Call tree")


def test_it_ends_with_its_terminal_even_if_hangups_are_ignored(tmp_path):
    server().write(tmp_path)
    # The hangup's SIGCONT can cancel the stop that LeakSanitizer waits for at exit.
    with Terminal(tmp_path, "tui", wrapper=["env", "--ignore-signal=HUP"],
                  ASAN_OPTIONS="detect_leaks=0") as screen:
        browser = screen.pid()
    wait_until(lambda: not os.path.exists(f"/proc/{browser}/exe"))
