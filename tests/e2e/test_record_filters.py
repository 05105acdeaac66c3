"""Filters, triggers, signals, muting and ftr.h in real recordings."""
import os
import random
import signal

import pytest

import filter_model
import harness
import long_run
import recording
from call_tree import shapes
from recording import counts, record

MODES = [harness.MODES[name] for name in ("O2-pg", "instrument")]
API = harness.ROOT / "libmcount" / "ftr.h"


def drawing(calls):
    return "".join(f"{call.name[1]}({drawing(call.children)})" for call in calls)


@pytest.mark.parametrize("flags", MODES)
@pytest.mark.parametrize("batch", range(3))
def test_recording_and_reading_agree_with_the_model(tmp_path, flags, batch):
    """All but the filters on time, which test_read_filters.py covers with exact times."""
    recording.build(tmp_path, "tree.c", flags=flags)
    record(tmp_path, "./app", "0()1()2()3()4()5()")
    places = {row["name"]: (row["size"], os.path.basename(row["file"]))
              for row in recording.rows(tmp_path)}
    for seed in range(15 * batch, 15 * batch + 15):
        chance = random.Random(seed)
        calls = filter_model.random_calls(chance, [0])
        calls += [filter_model.Call(name, 0, 0, []) for name in filter_model.NAMES]
        filters = filter_model.Filters(chance, filter_model.NAMES, places, timed=False)
        expected, options = filter_model.shape(filters.apply(calls)), filters.options()
        record(tmp_path, "--no-sched", "./app", drawing(calls))
        assert "".join(shapes(tmp_path, *options)) == expected, (seed, options)
        record(tmp_path, *options, "./app", drawing(calls))
        assert "".join(shapes(tmp_path)) == expected, (seed, options)


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "long_run.c")
    return tmp_path


def test_a_time_filter_keeps_the_slow_call_and_its_sleep(app):
    record(app, "-t", "50ms", "./app", "server", 50, 60000)
    rows = {row["name"]: row for row in recording.rows(app)}
    assert rows["reindex"]["calls"] == 1 and counts(app).get("tiny", 0) < 100
    assert rows["handle"]["sleep_ns"] > 0


def test_an_unmatched_pattern_is_reported_and_keeps_nothing(app):
    assert "the nearest: handle" in record(app, "-F", "hadnle", "./app", "server", 1, 0).err
    assert "repeat -F" in record(app, "-F", "handle,reply", "./app", "server", 1, 0).err
    assert counts(app) == {}


def test_a_pattern_matches_a_library_that_is_loaded_later(tmp_path):
    (tmp_path / "plugin.c").write_text("void inner(void) {} void outer(void) { inner(); }")
    (tmp_path / "main.c").write_text(
        '#include <dlfcn.h>\nvoid outer(void) {} int main(void) { outer(); '
        '((void (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "outer"))(); }')
    assert harness.run(["sh", "-c", "gcc -pg -shared -fPIC plugin.c -o libplugin.so && "
                        "gcc -pg main.c -o app"], tmp_path).status == 0
    record(tmp_path, "-F", "outer@libplugin", "./app")
    assert {(row["name"], row["module"], row["calls"]) for row in recording.rows(tmp_path)} == {
        ("outer", "libplugin.so", 1), ("inner", "libplugin.so", 1)}


def test_a_condition_records_the_argument_that_it_needs(app):
    long_run.check_condition(app)


def test_threads_by_name(app):
    record(app, "--thread", "io-thread-with-a-long-name", "./app", "named")
    assert shapes(app) == ["named_worker(before)"]
    assert recording.info(app)["runs"][0]["threads"] == 1


@pytest.mark.parametrize("flags", MODES)
def test_one_thread_switches_all(tmp_path, flags):
    long_run.check_one_thread_switches_all(tmp_path, flags)


def ask(process, times):
    process.stdin.write(f"{times}\n".encode())
    return int(recording.read_line(process.stdout))


def is_delivered(pid):
    return int(recording.process_status(pid, "ShdPnd"), 16) == 0


def test_signals_switch_and_finish(app):
    command = [harness.FTR, "record", "--no-libcall", "--trace=off", "--signal", "SIGUSR1@trace_on",
               "--signal=usr2@trace_off", "--signal", "RTMIN+1@finish", "./app", "on_request"]
    with recording.running(command, app) as process:
        pid = ask(process, 1)
        for number, times in ((signal.SIGUSR1, 20), (signal.SIGUSR2, 300), (signal.SIGUSR1, 4000)):
            os.kill(pid, number)
            recording.wait_until(lambda: is_delivered(pid))
            ask(process, times)
        os.kill(process.pid, signal.SIGRTMIN + 1)
        assert "the trace is ready" in recording.read_line(process.stderr)
        ask(process, 50000)
        assert harness.report(app)["complete"]
        assert harness.finish(process).status == 0
    assert counts(app) == {"during": 4020}


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("flags", [*MODES, harness.MODES["O0-pg"] + " -fno-pie -no-pie"])
def test_marks_spans_and_switching_from_the_program(tmp_path, cc, flags):
    long_run.check_marks_and_spans(tmp_path, cc, flags)


@pytest.mark.parametrize("compiler", ["gcc -std=c89 -xc", "clang -std=c17 -xc", "g++ -xc++",
                                      "gcc -DFTR_DISABLE -xc", "gcc -static -xc"])
def test_the_header_needs_no_library_and_gives_no_warning(tmp_path, compiler):
    (tmp_path / "a").write_text('#include "ftr.h"\nint main(void) { ftr_mark("x"); return 0; }\n')
    (tmp_path / "b").write_text('#include "ftr.h"\n')
    result = harness.run([*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror",
                          f"-I{API.parent}", "a", "b", "-o", "app"], tmp_path)
    assert (result.status, result.err) == (0, "")
    assert harness.run(["./app"], tmp_path).status == 0


BUSY_CALLS = 3_000_000
# Loose, so that a busy machine cannot make `brief` look long.
MUTING = "--auto-mute=2000,1ms"


def check_muted(folder):
    rows = {row["name"]: row for row in recording.rows(folder)}
    assert {name for name, row in rows.items() if row["muted"]} == {"brief"}
    assert 2000 <= rows["brief"]["calls"] < BUSY_CALLS
    assert (rows["rare"]["calls"], rows["busy_worker"]["calls"]) == (3 * BUSY_CALLS // 100000, 3)


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("mode", ["O2-pg", "fentry", "instrument"])
def test_auto_mute_takes_hooks_out_while_threads_run(tmp_path, cc, mode):
    recording.build(tmp_path, "long_run.c", cc, harness.MODES[mode])
    result = record(tmp_path, MUTING, "./app", "busy", BUSY_CALLS)
    assert result.out == "1 0\n" and "1 function muted" in result.err
    check_muted(tmp_path)


def test_auto_mute_of_patched_functions(tmp_path):
    recording.build(tmp_path, "long_run.c", flags="-O2 -g -fpatchable-function-entry=5")
    record(tmp_path, "-P", ".", MUTING, "./app", "busy", BUSY_CALLS)
    check_muted(tmp_path)


def test_muting_where_code_cannot_be_changed(app):
    if harness.run(["./app", "sealed", 1], app).status == 77:
        pytest.skip("This kernel lacks PR_SET_MDWE.")
    assert record(app, MUTING, "./app", "sealed", BUSY_CALLS).out == "0 0\n"
    rows = {row["name"]: row for row in recording.rows(app)}
    assert rows["brief"]["muted"] and rows["rare"]["calls"] == 1 + 3 * BUSY_CALLS // 100000


def test_muting_leaves_writable_code_writable(app):
    record(app, "-H", "brief", "./app", "self_modifying", 1000)
    assert "brief" not in counts(app) and counts(app)["self_modifying"] == 1


def test_mute_from_and_what_is_never_muted(app):
    record(app, "-d", "first", MUTING, "./app", "busy", BUSY_CALLS)
    assert "1 function muted" in record(app, "--mute-from", "first", "./app", "busy", 200000).err
    assert counts(app).get("brief", 0) == 0 and counts(app)["rare"] == 6
    assert "muted the same" not in harness.ftr(app, "diff", "first", "ftr.data").err
    record(app, MUTING, "-F", "brief", "./app", "busy", 200000)
    assert counts(app) == {"brief": 600000, "rare": 6}


@pytest.mark.parametrize("options, words", [
    (["--tid", "5"], "--thread"), (["-T", "f@snapshot"], "--ring"), (["--ring", "8"], "unit"),
    (["--auto-mute=100,5"], "ambiguous"),
    (["--signal", "XCPU@finish"], "another use"), (["--ring=1M", "--max-size=1M"], "--snapshots"),
    (["--signal=USR1@trace_on", "--signal=USR1@trace_off"], "two signals"),
    (["--signal", "SIGKILL@finish"], "another use"), (["--signal", "USR1"], "SIGNAL@ACTION"),
    (["--signal", "USR1@depth=1"], "trace_on"), (["--duration", "10"], "ambiguous"),
    (["--max-size", "100"], "unit"), (["--rotate", "1M", "--repeat", "2"], "does not go"),
    (["--mute-from", "missing"], "cannot open"),
    (["--ring=1M", "--snapshot-over", "f"], "FUNC=TIME")])
def test_bad_options_stop_before_the_program_starts(tmp_path, options, words):
    assert words in record(tmp_path, *options, "touch", "ran", status=125).err
    assert not list(tmp_path.iterdir())


def test_finish_takes_the_hooks_out(app):
    assert record(app, "-T", "rare@finish", "./app", "busy", 10).out == "1 0\n"
