"""Hooks that can record nothing leave the code, and a switch by signal reaches every process."""
import os
import signal

import pytest

import harness
import recording
from recording import counts, record

PATCHES = ["-P", "step", "-P", "^with_"]
WAYS = {
    "pg": (harness.MODES["O2-pg"], []),
    "instrument": (harness.MODES["instrument"], []),
    "patched": ("-O2 -g", [*PATCHES, "-P", "request", "-P", "switch_on"]),
}
CALLS_WHEN_ON = {"with_pushes": 10, "step": 30, "with_library_call": 10}


@pytest.fixture(params=WAYS)
def options(tmp_path, request):
    flags, record_options = WAYS[request.param]
    recording.build(tmp_path, "switches.c", flags=flags)
    return record_options


def numbers(text):
    return [int(word) for word in text.split()]


def chosen(folder, names):
    return {name: calls for name, calls in counts(folder).items() if name in names}


@pytest.mark.parametrize("by_trigger", [False, True])
def test_hooks_go_out_while_off_and_come_back(tmp_path, options, by_trigger):
    result = record(tmp_path, *options, "--trace=off", *["-T", "switch_on@trace_on"] * by_trigger,
                    "./app", "off_and_on", *["trigger"] * by_trigger)
    at_start, while_off, when_on = numbers(result.out)
    if options:
        assert while_off < when_on <= at_start
    else:
        assert at_start < while_off and when_on == 0
    assert chosen(tmp_path, CALLS_WHEN_ON) == CALLS_WHEN_ON
    assert harness.report(tmp_path)["complete"]


@pytest.mark.parametrize("cc", harness.CXX)
def test_a_patched_function_has_its_own_bytes_while_off(tmp_path, cc):
    recording.build(tmp_path, "switches.c", cc, "-O2 -g")
    result = record(tmp_path, *PATCHES, "--trace=off", "./app", "off_and_on")
    at_start, while_off, when_on = numbers(result.out)
    assert at_start > 0 and while_off == 0 and when_on > 0
    assert counts(tmp_path) == CALLS_WHEN_ON


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-plt", "-O0", "-O2 -fno-pie -no-pie"])
def test_library_calls_come_back_too(tmp_path, flags):
    recording.build(tmp_path, "switches.c", flags=flags)
    record(tmp_path, "-P", ".", "--trace=off", "./app", "off_and_on", library_calls=True)
    expected = {**CALLS_WHEN_ON, "getppid": 10}
    assert chosen(tmp_path, expected) == expected and harness.report(tmp_path)["complete"]


def test_a_muted_function_still_has_its_library_call_recorded(tmp_path):
    (tmp_path / "main.c").write_text(
        "#include <unistd.h>\n__attribute__((noipa)) int wrapper(void) { return getppid(); }\n"
        "int main(void) { for (int i = 0; i < 100; i++) wrapper(); }")
    assert harness.run("gcc -O2 -fno-plt main.c -o app".split(), tmp_path).status == 0
    record(tmp_path, "-P", "wrapper", "-H", "wrapper", "./app", library_calls=True)
    assert counts(tmp_path) == {"getppid": 100}


def outlive(folder, *options, end):
    command = [harness.FTR, "record", *options, "./app", "outlive"]
    with recording.running(command, folder) as process:
        end(process)
        return numbers(harness.finish(process).out)[-2:]


def wait_for_stop(process):
    while "the trace is ready" not in recording.read_line(process.stderr):
        assert process.poll() is None


@pytest.mark.parametrize("state", ["on", "off"])
def test_every_patch_is_undone_at_the_finish(tmp_path, state):
    def finish(process):
        recording.read_line(process.stdout)
        os.kill(process.pid, signal.SIGUSR1)
        wait_for_stop(process)

    recording.build(tmp_path, "switches.c", flags="-O2 -g")
    assert outlive(tmp_path, "-P", ".", f"--trace={state}", "--signal", "USR1@finish",
                   end=finish) == [0, 0]


def test_a_hook_that_first_runs_after_the_duration_goes_out_too(tmp_path):
    recording.build(tmp_path, "switches.c")
    before, after = outlive(tmp_path, "--no-libcall", "--duration", "300ms", end=wait_for_stop)
    assert 0 < before < after


def test_hooks_go_in_and_out_while_threads_run(tmp_path, options):
    record(tmp_path, *options, "--trace=off", "./app", "switch_under_threads")
    assert counts(tmp_path)["request"] == 100 and harness.report(tmp_path)["complete"]


def ask(process, times):
    process.stdin.write(f"{times}\n".encode())
    return numbers(recording.read_line(process.stdout))


def wakings(pid):
    return int(recording.process_status(pid, "voluntary_ctxt_switches"))


def switch(target, number, workers):
    """A worker that sleeps in `read` has had the signal once it has gone to sleep again."""
    for worker in workers:
        recording.wait_until(lambda: recording.process_status(worker, "State") == "S")
    before = {worker: wakings(worker) for worker in workers}
    os.kill(target, number)
    recording.wait_until(lambda: all(wakings(worker) > before[worker] for worker in workers))


@pytest.mark.parametrize("sent_to", ["ftr", "master", "worker"])
def test_a_signal_switches_every_process(tmp_path, options, sent_to):
    """The first worker has dropped the runtime's handler, so it must look for itself."""
    (tmp_path / "helper.c").write_text("#include <unistd.h>\nint main(void) { pause(); }")
    assert harness.run("gcc -static helper.c -o helper".split(), tmp_path).status == 0
    command = [harness.FTR, "record", *options, "--trace=off", "--signal", "USR1@trace_on",
               "--signal", "USR2@trace_off", "./app", "master", "./helper"]
    with recording.running(command, tmp_path) as process:
        master, *workers = ask(process, 100_000)
        target = {"ftr": process.pid, "master": master, "worker": workers[0]}[sent_to]
        switch(target, signal.SIGUSR1, workers)
        ask(process, 7)
        switch(target, signal.SIGUSR2, workers)
        ask(process, 100_000)
        switch(target, signal.SIGUSR1, workers)
        ask(process, 20)
        assert harness.finish(process).status == 0
    calls = sorted(recording.counts(tmp_path, "--tid", thread["tid"]).get("request", 0)
                   for thread in harness.report(tmp_path, "--task")["threads"])
    # The first worker notices the switch off only when its chunk is full.
    assert calls[-3:-1] == [27, 27] and 27 <= calls[-1] < 20_000


def test_the_duration_counts_only_while_tracing_is_on(tmp_path):
    recording.build(tmp_path, "switches.c")
    command = [harness.FTR, "record", "--no-libcall", "--trace=off", "--duration", "300ms", "./app",
               "late_start"]
    with recording.running(command, tmp_path) as process:
        wait_for_stop(process)
        assert harness.finish(process).status == 0
    assert counts(tmp_path) == {"request": 1}


@pytest.fixture
def waking(tmp_path):
    recording.build(tmp_path, "waking.c")
    return tmp_path


ON_BY_SIGNAL = ["--trace=off", "--signal", "USR1@trace_on"]


@pytest.mark.parametrize("kind", ["ordinary", "blocking", "without_handlers", "with_own_handler",
                                  "without_code_changes", "untraced"])
def test_a_worker_that_cannot_take_the_signal_is_unharmed_and_follows(waking, kind):
    record(waking, *ON_BY_SIGNAL, "./app", "worker", kind)
    assert counts(waking).get("step", 0) == (0 if kind == "untraced" else 1000)


def test_a_handler_may_call_the_one_that_it_replaced(waking):
    record(waking, *ON_BY_SIGNAL, "./app", "chained")
    assert counts(waking) == {"step": 1000}


def test_no_signal_arrives_after_an_exec(waking):
    record(waking, *ON_BY_SIGNAL, "./app", "execs")
    assert counts(waking)["nothing"] == 60


def test_a_child_that_is_forked_during_a_switch_gets_its_hooks_back(waking):
    record(waking, "--trace=off", "./app", "forks")
    assert counts(waking) == {"step": 30}


def test_a_position_dependent_program_may_map_any_address(tmp_path):
    recording.build(tmp_path, "waking.c", flags="-O2 -fno-pie -no-pie -fno-ipa-ra")
    record(tmp_path, "-P", "with_pushes", "--trace=off", "./app", "fixed_arena")
    assert counts(tmp_path) == {"with_pushes": 1000}


def test_the_duration_runs_while_any_process_is_on(waking):
    command = [harness.FTR, "record", "--duration", "300ms", "./app", "child_goes_off"]
    with recording.running(command, waking) as process:
        wait_for_stop(process)
        assert harness.finish(process).status == 0
