"""What `ftr record -p` records, whom it reaches, and how it ends."""
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

import harness
import machine
import obedient
import recording
from obedient import NOBODY, attached, needs_root, reads_filters
from shortages import FOREVER, RUN_SHORT

HANDLE = ["-P", "handle"]
UNSHARE = ["unshare", "--map-root-user"]


@pytest.fixture
def folder(tmp_path):
    obedient.build(tmp_path)
    return tmp_path


@pytest.fixture
def target(folder):
    with obedient.running(folder) as process:
        yield process


def record_work(folder, target, *options, command="work 100", **others):
    """Only the work between attaching and leaving counts, and the code is then as it was."""
    target.do(command)
    code = obedient.code_of(target.pid)
    with attached(folder, target.pid, *options, **others) as recorder:
        target.do(command)
        result = recorder.leave()
    target.do(command)
    assert obedient.code_of(target.pid) == code
    return result


def await_spinning(target):
    def user_ticks():
        return int(Path(f"/proc/{target.pid}/stat").read_text().split()[13])

    enough = user_ticks() + 5
    recording.wait_until(lambda: user_ticks() >= enough)


def called(folder):
    return {name: calls for name, calls in recording.counts(folder).items() if calls}


def fact(folder, topic):
    [found] = [each for each in recording.info(folder)["runs"][0]["facts"]
               if each["topic"] == topic]
    return found


@pytest.mark.parametrize("flags, options, said, counts", [
    (obedient.PLAIN, [], "a profile", {"handle": 100, "parse": 100}),
    (obedient.PLAIN, ["-F", "parse"], "its functions", {"parse": 100}),
    (obedient.PLAIN, HANDLE, "the functions of -P", {"handle": 100}),
    (obedient.PLAIN, ["--force", "-F", "getppid"], "its library calls", {"getppid": 100}),
    (recording.PG, [], "its instrumented functions", {"handle": 100, "parse": 100}),
    (harness.MODES["instrument"], [], "its instrumented functions", {"handle": 100, "parse": 100})])
def test_the_choice_of_functions(tmp_path, flags, options, said, counts):
    obedient.build(tmp_path, flags)
    with obedient.running(tmp_path) as target:
        result = record_work(tmp_path, target, *options)
    assert f"(app), recording {said}; Ctrl-C" in result.err and "warning" not in result.err
    # The compiler may keep a helper of main's as a function.
    assert {name: calls for name, calls in called(tmp_path).items() if calls > 1} == counts


def test_an_instrumented_library_decides_too(tmp_path):
    obedient.build(tmp_path, command="$CC -O2 -pg -fPIC -shared -Dmain=serve obedient.c -o lib.so;"
                   "echo 'int serve(int, char **); int main(int c, char **v) { return serve(c, v);"
                   " }' | $CC -xc - -xnone ./lib.so -o app")
    with obedient.running(tmp_path) as target:
        assert "its instrumented functions" in record_work(tmp_path, target).err
    assert called(tmp_path)["handle"] == 100


def test_the_trace_says_how_it_was_made(folder, target):
    result = record_work(folder, target, *HANDLE)
    run = recording.info(folder)["runs"][0]
    assert (run["command"], run["outcome"]) == ("./app", "unknown") and "exit_status" not in run
    assert fact(folder, "attached")["number"] == target.pid
    assert fact(folder, "stopped")["text"] == "it was interrupted"
    assert fact(folder, "pause")["number"] > 0 and "none lost; longest pause " in result.err
    assert harness.report(folder)["complete"]


def test_a_pattern_that_matches_nothing_is_told_first_and_once(folder, target):
    said = record_work(folder, target, *HANDLE, "-P", "prase").err
    assert said.count("'prase' matches no") == 1 and said.index("prase") < said.index("attached")


def test_a_process_that_makes_no_traced_call(folder, target):
    said = record_work(folder, target, "-P", "never_called").err
    assert "made none of the traced calls" in said


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_ftr_only_makes_it_leave(folder, target, number):
    with attached(folder, target.pid, *HANDLE) as recorder:
        target.do("work 7")
        recorder.leave(number)
    assert called(folder) == {"handle": 7}


def test_ftr_is_not_suspended(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        recorder.process.send_signal(signal.SIGTSTP)
        assert "Ctrl-C leaves" in recording.read_line(recorder.process.stderr)
        recorder.leave()


def test_signals_of_the_option_go_to_ftr_alone(folder, target):
    caught = recording.process_status(target.pid, "SigCgt")
    with attached(folder, target.pid, *HANDLE, "--signal=SIGUSR2@finish") as recorder:
        assert recording.process_status(target.pid, "SigCgt") == caught
        target.do("work 7")
        recorder.leave(signal.SIGUSR2)
    assert called(folder) == {"handle": 7} and "finish" in fact(folder, "stopped")["text"]


def test_a_signal_switches_tracing_on(folder, target):
    with attached(folder, target.pid, *HANDLE, "--trace=off", "--signal=SIGUSR2@trace_on",
                  "--max-size=64K") as recorder:
        target.do("work 1000000")
        assert recorder.process.poll() is None
        recorder.process.send_signal(signal.SIGUSR2)
        while recorder.process.poll() is None:
            target.do("work 1000")
        assert recorder.finish().status == 0
    assert "--max-size" in fact(folder, "stopped")["text"]


@pytest.mark.parametrize("options, work, said", [
    (["--duration=50ms"], 0, "--duration"), (["--max-size=64K"], 10**6, "--max-size"),
    (["-T", "handle@finish"], 1, "finish")])
def test_a_limit_makes_ftr_leave(folder, target, options, work, said):
    code = obedient.code_of(target.pid)
    with attached(folder, target.pid, *HANDLE, *options) as recorder:
        target.do(f"work {work}")
        assert recorder.finish().status == 0
    assert said in fact(folder, "stopped")["text"] and obedient.code_of(target.pid) == code


def test_a_failure_to_write_makes_ftr_leave(folder, target):
    code = obedient.code_of(target.pid)
    limited = ["prlimit", "--fsize=65536", harness.FTR]
    with attached(folder, target.pid, *HANDLE, ftr=limited) as recorder:
        target.do("work 1000000")
        result = recorder.finish()
    assert result.status == 125 and "cannot write ftr.data" in result.err
    assert obedient.code_of(target.pid) == code


def test_ftr_leaves_when_its_memory_runs_out(folder):
    def record(first):
        with obedient.running(folder) as target:
            code = obedient.code_of(target.pid)
            result = harness.run([RUN_SHORT, "memory", first, FOREVER, harness.FTR, "record", "-p",
                                  target.pid, *HANDLE, "--duration=1ms"], folder,
                                 env={**os.environ, "MALLOC_TOP_PAD_": "0"})
            assert obedient.code_of(target.pid) == code, result
            return result.status

    assert record(FOREVER) == 0
    requests = int((folder / "requests").read_text())
    assert {125} <= set(map(record, range(1, requests, 3))) <= {0, 125}


def test_ftr_leaves_while_its_output_is_blocked(folder, target):
    code = obedient.code_of(target.pid)
    with attached(folder, target.pid, *HANDLE, "--drop", "-d", "-") as recorder:
        target.do("work 2000000")
        recorder.process.send_signal(signal.SIGINT)
        recording.wait_until(lambda: obedient.code_of(target.pid) == code)
        assert recorder.finish().status == 0


def test_the_end_of_the_process(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        target.do("work 7")
        assert harness.finish(target.process).status == 0
        assert recorder.finish().status == 0
    assert called(folder) == {"handle": 7}
    assert fact(folder, "stopped")["text"] == "the process has ended"


def test_appending(folder, target):
    for _ in range(2):
        record_work(folder, target, *HANDLE, "--append")
    assert len(recording.info(folder)["runs"]) == 2 and called(folder) == {"handle": 200}


@pytest.mark.parametrize("options, calls", [([], 10), (["--children"], 30)])
def test_children(folder, target, options, calls):
    workers = [target.do("worker"), target.do("worker")]
    target.do("zombie")
    code = obedient.code_of(target.pid)
    with attached(folder, target.pid, *HANDLE, *options) as recorder:
        workers.append(target.do("worker"))
        target.do("share 10")
        said = recorder.leave().err
    assert ("and 2 more" if options else "only with --children") in said and "warning" not in said
    assert called(folder) == {"handle": calls} and target.do("share 10") == 10
    assert all(obedient.code_of(pid) == code for pid in workers)


def test_a_child_that_is_refused_does_not_stop_the_others(folder, target):
    workers = [target.do("worker"), target.do("worker")]
    with recording.running(["strace", "-o", "/dev/null", "-p", workers[0]], folder) as tracer:
        assert "attached" in recording.read_line(tracer.stderr)
        said = record_work(folder, target, *HANDLE, "--children", command="share 10").err
    assert f"cannot attach to process {workers[0]} (app): a debugger" in said
    assert called(folder) == {"handle": 10}


def test_an_orphan_that_has_made_no_call_is_left_too(folder, target):
    code = obedient.code_of(target.pid)
    with attached(folder, target.pid, *HANDLE) as recorder:
        orphan = target.do("orphan")
        assert obedient.code_of(orphan) != code
        recorder.leave()
    assert obedient.code_of(orphan) == code and target.do("share 10") == 10


def test_a_program_that_is_started_meanwhile(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        assert target.do("run echo work 5 | ./app > /dev/null") == 0
        recorder.leave()
    assert called(folder) == {"handle": 5}


def test_a_program_that_an_orphan_starts(folder, target):
    for name in "orders", "answers":
        os.mkfifo(folder / name)
    with attached(folder, target.pid, *HANDLE) as recorder:
        assert target.do("run ./app < orders > answers &") == 0
        (folder / "orders").write_text("work 5\n")
        assert (folder / "answers").read_text() == "0\n5\n"
        recorder.leave()
    assert called(folder) == {"handle": 5}


def test_a_process_whose_first_recorder_has_been_killed(folder):
    launcher = [harness.FTR, "record", "-d", "first.data", *HANDLE]
    with obedient.running(folder, launcher, is_child=True) as target:
        target.process.kill()
        target.process.wait()
        with attached(folder, target.pid, *HANDLE) as recorder:
            target.do("work 7")
            recorder.leave()
    assert called(folder) == {"handle": 7}


def test_a_stranger_does_not_get_the_pool(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        own = {os.readlink(link) for link in Path(f"/proc/{recorder.process.pid}/fd").iterdir()}
        sockets = map(str.split, Path("/proc/net/unix").read_text().splitlines())
        [name] = {row[-1] for row in sockets
                  if f"socket:[{row[6]}]" in own and len(row[-1]) == len("@ftr-") + 16}
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(name.replace("@", "\0"))
            assert stranger.recvmsg(64, 64)[:2] == (b"", [])
        guessed = {"FTR_SESSION": name[1:], "LD_PRELOAD": str(harness.BUILD / "libmcount.so")}
        assert harness.run(["sh", "-c", "echo work 5 | ./app"], folder, env=guessed).out == "0\n5\n"
        target.do("work 1")
        recorder.leave()
    assert called(folder) == {"handle": 1}


def test_a_second_ftr_is_refused(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        second = harness.ftr(folder, "record", "-d", "second.data", "-p", target.pid)
        assert second.status == 125 and f"ftr, process {recorder.process.pid}" in second.err
        target.do("work 7")
        recorder.leave()
    assert called(folder) == {"handle": 7}


@pytest.mark.parametrize("is_replaced", [False, True])
@pytest.mark.parametrize("through", [[], pytest.param(NOBODY, marks=needs_root)])
def test_a_program_whose_file_is_gone(is_replaced, through):
    with obedient.open_folder() as folder, obedient.running(folder, through) as target:
        (folder / "app").unlink()
        if is_replaced:
            shutil.copy(shutil.which("true"), folder / "app")
        record_work(folder, target, *HANDLE, ftr=[*through, "./ftr"])
        assert called(folder) == {"handle": 100}


def test_a_program_that_was_run_by_its_loader(folder):
    with obedient.running(folder, ["/lib64/ld-linux-x86-64.so.2"]) as target:
        record_work(folder, target, *HANDLE)
    assert called(folder) == {"handle": 100}


@pytest.mark.parametrize("namespaces", [
    ["--net"], ["--pid", "--fork"], ["--time", "--monotonic=3600", "--fork"],
    ["--net", "--ipc", "--pid", "--fork", "--mount-proc"]], ids=" ".join)
@pytest.mark.parametrize("user", [[], pytest.param(NOBODY, marks=needs_root)])
def test_namespaces(namespaces, user):
    through = [*user, *UNSHARE, *namespaces]
    machine.need_namespaces(*through, "true")
    with obedient.open_folder() as folder:
        with obedient.running(folder, through, is_child="--fork" in namespaces) as target:
            target.do("worker")
            record_work(folder, target, *HANDLE, "--children", command="share 100",
                        ftr=[*user, "./ftr"])
        assert called(folder) == {"handle": 100}


def test_a_program_that_only_its_mount_namespace_has(folder):
    private = [*UNSHARE, "--mount", "sh", "-c", "mount -t tmpfs - hidden && cp $0 hidden && "
               f"mount -t tmpfs - {harness.BUILD} && exec hidden/app"]
    machine.need_namespaces(*UNSHARE, "--mount", "true")
    (folder / "hidden").mkdir()
    with obedient.running(folder, private) as target:
        record_work(folder, target, *HANDLE)
    assert called(folder) == {"handle": 100}


def test_an_empty_chroot(folder):
    machine.need_namespaces(*UNSHARE, "true")
    (folder / "empty").mkdir()
    with obedient.running(folder, UNSHARE) as target:
        assert target.do("chroot empty") == 0
        record_work(folder, target, *HANDLE)
    assert called(folder) == {"handle": 100}


@needs_root
@pytest.mark.parametrize("limit", [[], ["prlimit", "--fsize=1000000"]])
def test_root_reaches_another_user(limit):
    with obedient.open_folder() as folder, obedient.running(folder, NOBODY) as target:
        target.do("hide")
        record_work(folder, target, *HANDLE, ftr=[*limit, harness.FTR])
        assert called(folder) == {"handle": 100}


@reads_filters
def test_seccomp_filters_that_do_no_harm(folder, target):
    for command in ("kill-on reboot", "kill-on process_vm_readv", "kill-on perf_event_open",
                    "fail-on getcpu", "thread"):
        assert target.do(command) == 0
    record_work(folder, target, *HANDLE, "-a")
    assert called(folder) == {"handle": 100}


def test_a_filter_that_comes_later_keeps_ftr_from_harm(folder, target):
    with attached(folder, target.pid, *HANDLE) as recorder:
        assert target.do("kill-on clone") == 0
        recorder.process.send_signal(signal.SIGINT)
        result = recorder.finish()
    assert result.status == 125 and "cannot leave" in result.err and "seccomp" in result.err
    assert target.do("work 100000") == 100000


def test_a_profile_of_a_process_that_is_stuck_in_one_call(folder, target):
    machine.need_events("user")
    target.do("spin")
    await_spinning(target)
    with attached(folder, target.pid) as recorder:
        await_spinning(target)
        assert "warning: no calls" not in recorder.leave().err
    assert recording.rows(folder, "-s", "self")[0]["name"] == "spin"


def test_a_program_with_nothing_to_patch_is_sampled(folder, target):
    machine.need_events("user")
    target.do("spin")
    await_spinning(target)
    with attached(folder, target.pid, "-U", ".") as recorder:
        await_spinning(target)
        said = recorder.leave().err
    assert "takes only samples" in said and "pause" not in said and "warning" not in said
    assert recording.rows(folder, "-s", "self")[0]["name"] == "spin"


def test_samples_alone_put_nothing_into_a_static_program(tmp_path):
    machine.need_events("user")
    obedient.build(tmp_path, command="$CC $CFLAGS -static obedient.c -o app")
    with obedient.running(tmp_path) as target:
        target.do("spin")
        await_spinning(target)
        maps = Path(f"/proc/{target.pid}/maps").read_text()
        with attached(tmp_path, target.pid, "--sample") as recorder:
            await_spinning(target)
            assert Path(f"/proc/{target.pid}/maps").read_text() == maps
            assert "pause" not in recorder.leave().err
        assert "spin" in harness.output(tmp_path, "top", "-p", target.pid, "--sample",
                                        "--interval=200ms", "--iterations=3")
    assert "spin" in harness.output(tmp_path, "system", "--by=sample")
