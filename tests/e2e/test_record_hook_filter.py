"""The hooks leave out only what the recorder's filter would, however calls are left."""
import pytest

import harness
import recording
import sideways
from call_tree import shapes
from recording import counts, record

WAYS = {
    "pg": ("gcc", harness.MODES["O2-pg"], []),
    "fentry": ("clang", harness.MODES["fentry"], []),
    "instrument": ("gcc", harness.MODES["instrument"], []),
    "clang-instrument": ("clang", harness.MODES["instrument"], []),
    "both": ("gcc", f"{harness.MODES['instrument']} -pg", []),
    "patched": ("gcc", "-O2 -g", ["-P", "^f[0-5]$"]),
}


@pytest.mark.parametrize("groups", ["", "c", "s", "b", "o", "csp", "spi"])
@pytest.mark.parametrize("way", WAYS)
def test_recording_keeps_what_reading_does(tmp_path, way, groups):
    cc, flags, patches = WAYS[way]
    sideways.check_filters(tmp_path, cc, flags, groups, patches)


@pytest.fixture(params=["O2-pg", "instrument"])
def app(tmp_path, request):
    recording.build(tmp_path, "requests.c", flags=harness.MODES[request.param])
    return tmp_path


@pytest.mark.parametrize("options, kept", [
    (["-F", "before"], {"before": 1}),
    (["-D", "3"], {"main": 1, "one_thread": 1, "before": 1, "serve": 1}),
    (["-N", "handle", "-N", "poll_events"], {"main": 1, "one_thread": 1, "before": 1, "serve": 1}),
    (["-T", "handle@every=1000"], {"handle": 1000, "parse": 1000, "reply": 1000})])
def test_what_is_left_out_takes_no_room_in_a_ring(app, options, kept):
    record(app, "--ring", "512K", *options, "./app", "one_thread", 1_000_000)
    assert counts(app) == kept


def test_a_call_that_is_left_out_keeps_its_return_address(tmp_path):
    recording.build(tmp_path, "requests.c")
    assert record(tmp_path, "./app", "show_return_address").out == "a stub\n"
    assert record(tmp_path, "-D", 2, "./app", "show_return_address").out == "show_return_address\n"


@pytest.mark.parametrize("more", [[], ["-F", "handle"], ["-T", "parse@backtrace"], ["-a"]])
def test_every_keeps_one_call_in_n_with_all_that_it_calls(app, more):
    record(app, "-T", "handle@every=10", *more, "./app", "one_thread", 95)
    assert counts(app) == {"handle": 10, "parse": 10, "reply": 10}


def test_every_leaves_the_rest_of_another_filter(app):
    record(app, "-F", "serve", "-T", "handle@every=10", "./app", "one_thread", 95)
    assert counts(app) == {"serve": 1, "poll_events": 95, "handle": 10, "parse": 10, "reply": 10}


def test_every_counts_only_outermost_calls(app):
    record(app, "-T", "handle@every=10", "./app", "nested")
    assert shapes(app) == [" ".join(
        ["handle(parse handle(parse handle(parse reply) reply) reply)"] * 10)]


def test_every_counts_across_threads_and_processes(app):
    record(app, "-T", "handle@every=10", "./app", "one_each")
    assert counts(app)["handle"] == counts(app)["reply"] == 10


def test_every_is_refused_where_it_means_nothing(app):
    assert "at least 1" in record(app, "-T", "handle@every=0", "./app", status=125).err
    assert "needs a value" in record(app, "-T", "handle@every", "./app", status=125).err
    result = harness.ftr(app, "report", "-T", "handle@every=2")
    assert result.status == 2 and "every is for recording" in result.err


def test_a_depth_that_saves_little_is_left_to_the_recorder(app):
    record(app, "-D", 4, "./app", "one_thread", 1_000_000)
    assert counts(app) == {"main": 1, "one_thread": 1, "before": 1, "serve": 1,
                           "poll_events": 1_000_000, "handle": 1_000_000}


@pytest.mark.parametrize("flags, patches", [
    (harness.MODES["O2-pg"], []), (harness.MODES["fentry"], []),
    (f"{harness.MODES['O2-pg']} -fno-pie -no-pie", []), ("-O2", ["-P", "^(main|parse|across.*)$"])])
def test_a_bypass_skips_nothing_that_a_switch_has_made_visible(tmp_path, flags, patches):
    recording.build(tmp_path, "requests.c", flags=flags)
    result = record(tmp_path, *patches, "-N", "across_a_switch", "./app", "across_a_switch")
    assert result.out == ("0\n" if patches else "1\n")
    assert counts(tmp_path) == {"main": 1, "parse": 100}


def test_a_call_that_ended_while_off_hides_nothing(app):
    record(app, "-N", "goes_off", "./app", "coroutine_after_a_switch")
    assert counts(app)["parse"] == 1


def test_a_sleep_in_a_call_that_is_left_out_picks_no_path(app):
    record(app, "-N", "sleeps", "-C", "linux:schedule", "-t", "15ms", "./app", "above_sleep")
    assert counts(app) == {}


def test_filtering_goes_on_after_a_deep_recursion(app):
    """The ring would have lost those calls."""
    record(app, "--ring", "512K", "-T", "handle@depth=2", "-N", "serve", "./app", "deep_then_busy")
    assert counts(app)["handle"] == 101


def test_a_backtrace_names_a_hidden_caller(app):
    record(app, "-H", "above_sleep", "-T", "sleeps@backtrace", "./app", "above_sleep")
    assert "main > above_sleep" in harness.output(app, "replay")


@pytest.mark.parametrize("way", WAYS)
def test_a_span_after_a_catch_far_up_is_not_in_the_unwound_call(tmp_path, way):
    """The untraced frames keep the handler's calls from writing over f0's return address."""
    cc, flags, patches = WAYS[way]
    recording.build(tmp_path, "sideways.cpp", cc, flags)
    thrown = "c(" + "b(" * 40 + "0(t)" + ")" * 41
    record(tmp_path, *patches, "./app", f"{thrown}p(1())p({thrown})1()")
    assert "".join(shapes(tmp_path)).replace(":unwound", "") == "f0 span(f1) span(f0) f1"
