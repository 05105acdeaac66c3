"""A profile in the terminal browser: its estimates, lines and source."""
import os

import traces
from lined_profile import write
from terminal import Terminal


def test_lines_lead_to_their_source(tmp_path):
    write(tmp_path)
    with Terminal(tmp_path, "tui", EDITOR="echo >>edited") as screen:
        # A new recording must not lend its lines to the one that is open.
        os.unlink(tmp_path / "ftr.data")
        screen.press("L").shows(
            "Lines by self", r"^~ 0.400 us 0.400 us 40.00% .* parse \(app.c:31\)$",
            r"size \(stl_vector.h:990\)$", r"0.600 us 0.100 us .* handle \(app.c:4\)$")
        screen.search("app.c:5").press("Enter")
        screen.shows("Source of handle", "2 void handle",
                     r"0.600 us 0.100 us 4 step\(\); // \\x1b\[2J \\xff$",
                     r"0.400 us 5 parse\(\);$")
        screen.press("e", "H", "e", "Escape").shows("Lines by self")
        screen.quit()
    assert (tmp_path / "edited").read_text() == f"+5 {tmp_path}/app.c\n+4 {tmp_path}/app.c\n"


def test_source_follows_the_filters_and_outlasts_its_file(tmp_path):
    write(tmp_path)
    (tmp_path / "app.c").unlink()
    with Terminal(tmp_path, "tui", "-H", "parse") as screen:
        screen.press("a").shows("Source of handle", "cannot read", "0.600 us 0.100 us 4$",
                                "0.400 us 0.400 us 5$")
        screen.quit()


def test_a_trace_without_lines_says_how_to_get_them(tmp_path):
    trace = traces.Trace()
    trace.thread().call("main", 0, 1000)
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("a").shows("record with --profile")
        screen.quit()
    with Terminal(tmp_path, "tui", "ftr.data", "ftr.data") as screen:
        screen.press("L").shows("A diff has no lines")
        screen.quit()


def test_samples_and_a_part_of_the_calls_are_not_shown_as_all_calls(tmp_path):
    trace = traces.Trace()
    trace.fact("profile", "counts", "", 100)
    for name in "main", "parse":
        trace.function(name)
    trace.mute("parse")
    trace.thread().call("main", 0, 1000, ("parse", 0, 100)).count("parse", 50)
    trace.sample(600, "main", "parse")
    trace.sample(900, "main")
    trace.write(tmp_path)
    with Terminal(tmp_path, "tui") as screen:
        screen.press("f").shows("^~ 0.600 us 0.600 us 60.00% 51 .* parse$")
        screen.press("c").shows("Callers of parse", "^~ 100.00% 0.600 us 0.600 us - - parse$",
                                "^~ 100.00% 0.600 us 0.600 us - main$")
        screen.press("s").shows("1 timed call; .* other calls were not timed")
        screen.press("t", "g", "s", "Enter").shows(
            "Replay of main", "^ 0.100 us .* parse$", r"^~ 0.500 us .* parse \(sampled\)$",
            without="inherited")
        screen.quit()
