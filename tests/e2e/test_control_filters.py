"""`ftr control filter` replaces the filters, triggers and patterns of a running recording."""
import pytest

import harness
import recording
from controlling import (UNTIL_IDLE, WAYS, Server, attached_server, counts, needs_ptrace,
                         of_requests, server)

# What each keeps of one request.
FILTERS = [
    (["-F", "parse"], {"parse": 1, "leaf": 1}),
    (["-F", "leaf"], {"leaf": 2}),
    (["-N", "parse"], {"request": 1, "leaf": 1}),
    (["-H", "parse"], {"request": 1, "leaf": 2}),
    (["-F", "request", "-D", "1"], {"request": 1}),
    ([], of_requests(1)),
    (["-F", "other"], {}),
    (["-T", "parse@every=10"], {"parse": 0.1, "leaf": 0.1}),
    (["--match", "glob", "-H", "l*"], {"request": 1, "parse": 1}),
    (["-F", "request"], of_requests(1)),
]


def stretches(folder):
    """The calls between each change and the next."""
    [run] = recording.info(folder)["runs"]
    times = [f"{fact['number'] - run['start_ns']}ns" for fact in run["facts"]
             if fact["topic"] == "control"]
    return [counts(folder, "-r", f"{start}~{end}") for start, end in zip(times, [*times[1:], ""])]


def check_each_filter(app, folder, end):
    """With so many calls, the hooks that a filter skips are sent to bypasses."""
    sent = 60000
    for words, _ in FILTERS:
        app.control("filter", *words)
        app.do(f"send {sent}")
    end()
    assert stretches(folder) == [{name: calls * sent for name, calls in kept.items()}
                                 for _, kept in FILTERS]


@needs_ptrace
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("first", [[], ["-F", "other"], ["-a"]])
def test_each_filter_holds_from_its_command_to_the_next(tmp_path, way, first):
    with server(tmp_path, *first, way=way) as app:
        app.do("send 60000")
        check_each_filter(app, tmp_path, app.end)


@needs_ptrace
@pytest.mark.parametrize("way", WAYS)
def test_an_attached_server_takes_filters_and_gets_its_code_back(tmp_path, way):
    with attached_server(tmp_path, way=way) as app:
        check_each_filter(app, tmp_path, lambda: app.control("finish"))
        assert app.has_own_code()


@needs_ptrace
@pytest.mark.parametrize("way", WAYS)
def test_filters_change_while_threads_call(tmp_path, way):
    with server(tmp_path, "-N", "noise", way=way) as app:
        app.do("busy", "busy")
        app.send("send 300000")
        for words in [["-F", "parse"], ["-H", "noise"], ["-N", "noise", "-N", "parse"]] * 3:
            app.control("filter", *words)
        assert app.read() == "done"
        app.control("filter", "-F", "request")
        app.do("send 100")
        app.end()
    assert stretches(tmp_path)[-1] == of_requests(100)


@needs_ptrace
def test_later_processes_have_the_new_filters_and_patches(tmp_path):
    with server(tmp_path, "-F", "other", way="patched") as app:
        app.control("filter", "-N", "parse", "-P", "request", "-P", "parse")
        app.do("send 100", "fork 20", "exec 3")
        app.end()
    assert counts(tmp_path) == {"request": 123}


@needs_ptrace
@pytest.mark.parametrize("options", [[], ["--ring", "8M"], ["--profile"]])
def test_patterns_are_replaced(tmp_path, options):
    with server(tmp_path, *options, way="patched") as app:
        app.do("busy", "send 1000")
        assert "patched 1 of 1" in app.control("filter", "-P", "parse").err
        app.do("send 200")
        app.control("filter", "-P", "^(request|leaf)$")
        app.do("send 30")
        app.control("filter", "-U", "leaf")
        assert app.status()["patches"] == "-P '^(request|leaf)$' -U leaf"
        app.do("send 4")
        app.control("filter")
        app.do("send 4")
        app.control("filter", "-U", ".")
        app.do("send 77")
        assert "'requst' matches no function" in app.control("filter", "-P", "requst").err
        app.end()
    assert counts(tmp_path) == {"request": 1038, "parse": 1200, "leaf": 2060}


@needs_ptrace
def test_patterns_are_added_to_a_recording_that_had_none(tmp_path):
    recording.build(tmp_path, "controlled.c", flags="-O2 -g")
    with recording.running([harness.FTR, "record", "./app", 3, 2], tmp_path) as process:
        app = Server(process, tmp_path)
        app.control("filter", "-P", "parse")
        app.do("send 100")
        app.control("filter", "--no-libcall")
        app.do("send 20")
        app.end()
    assert counts(tmp_path) == {"parse": 120}
    assert recording.counts(tmp_path)["read"] > 0


@needs_ptrace
def test_a_muted_function_comes_back_only_for_a_filter_that_names_it(tmp_path):
    with server(tmp_path, "--auto-mute=100,1ms") as app:
        recording.wait_until(lambda: app.do("send 100000") or any(
            row["name"] == "leaf" and row["muted"] for row in recording.rows(tmp_path)))
        app.control("filter", "-N", "other")
        app.do("send 10")
        app.control("filter", "-F", "leaf")
        app.do("send 10")
        app.end()
    kept, named = stretches(tmp_path)
    assert "leaf" not in kept and named == {"leaf": 20}


@needs_ptrace
def test_a_new_trigger_reaches_a_function_whose_hook_is_out(tmp_path):
    with server(tmp_path, "--trace=off", shape=(1, 1)) as app:
        app.do(f"other {UNTIL_IDLE}")
        app.control("filter", "-T", "other@trace_on", "-T", "parse@finish")
        app.do("other 5", "send 1")
        recording.wait_until(lambda: app.status()["tracing"] == "finished")
        app.end()
    assert counts(tmp_path) == {"other": 5, "leaf": 5, "request": 1}


@needs_ptrace
def test_a_ring_takes_filters_and_keeps_its_snapshot_triggers(tmp_path):
    with server(tmp_path, "--ring", "1M", "--snapshot-over", "other=100s", "-t", "100s") as app:
        app.do("send 100000")
        app.control("snapshot")
        app.control("filter", "-F", "parse")
        assert app.status()["filters"] == "-F parse --snapshot-over other=100s --no-libcall"
        app.do("send 100")
        app.end()
    assert counts(tmp_path) == {"parse": 100, "leaf": 100}


@needs_ptrace
def test_each_run_starts_with_the_first_filters(tmp_path):
    recording.build(tmp_path, "controlled.c")
    recording.record(tmp_path, "--repeat", "2", "-F", "parse", "sh", "-c",
                     f"./app 10 && {harness.FTR} control $$ filter -F request -D 1 && ./app 3")
    assert counts(tmp_path) == {"parse": 20, "leaf": 20, "request": 6}


@pytest.mark.parametrize("first", [[], ["--auto-mute"], ["-a"]])
def test_the_recorder_s_own_filters_change_with_no_pause(tmp_path, first):
    with server(tmp_path, *first, shape=(1, 3)) as app:
        app.do("guard", "send 100")
        app.control("filter", "-t", "100s")
        app.do("send 77")
        app.control("filter", "-C", "parse")
        app.do("send 20")
        app.control("filter")
        app.do("send 3")
        app.end()
    assert counts(tmp_path) == {"request": 123, "parse": 123, "leaf": 206}


@pytest.mark.parametrize("words", [
    ["-F", "*a"], ["-T", "parse"], ["-T", "parse@dept=2"], ["-D", "0"], ["-t", "fast"],
    ["-P", "["], ["-F", "parse@if:x"]])
def test_a_bad_filter_gets_the_error_of_record_and_changes_nothing(tmp_path, words):
    with server(tmp_path, "-F", "parse") as app:
        result = app.try_control("filter", "-N", "leaf", *words)
        app.do("send 10")
        app.end()
    expected = harness.ftr(tmp_path, "record", "-d", "none", *words, "./app").err
    assert result.status == 2 and result.err.splitlines()[0] == expected.splitlines()[0]
    assert counts(tmp_path) == {"parse": 10, "leaf": 10}
    assert not recording.facts(tmp_path, "control")


@pytest.mark.parametrize("options, words, message", [
    (["--profile"], ["-F", "parse"], "only its -P and -U can change"),
    ([], ["-T", "parse@snapshot"], "--ring cannot be added"),
    ([], ["--trace=off"], "ftr control off"), ([], ["-a"], "option of record")])
def test_what_cannot_change_is_refused(tmp_path, options, words, message):
    with server(tmp_path, *options) as app:
        result = app.try_control("filter", *words)
        app.do("send 10")
        app.end()
    assert result.status == 2 and message in result.err
    assert counts(tmp_path) == of_requests(10)


def test_a_process_that_cannot_be_woken_takes_the_filters_later(tmp_path):
    with server(tmp_path, "-F", "other", shape=(1, 1)) as app:
        app.do("guard", "send 100000")
        result = app.try_control("filter", "-N", "parse")
        assert result.status == 1 and f"process {app.pid} takes the new filters only" in result.err
        app.do("other 1", "send 10")
        app.end()
    assert counts(tmp_path)["request"] == 10 and "parse" not in counts(tmp_path)
