"""Attaching to a process in each of the states in which other ways of doing it go wrong."""
import contextlib
import os
import select
import signal
from pathlib import Path

import pytest

import harness
import obedient
import recording

SOURCES = [harness.PROGRAMS / "attaching" / "awkward.cpp", harness.PROGRAMS / "cases" / "case.h"]
FUNCTIONS = ["-P", "counted", "-P", "spin_until", "-P", "wait_and_.*"]


@contextlib.contextmanager
def in_state(folder, state):
    with recording.running(["prlimit", "--nofile=64", "./app", state], folder) as process:
        assert recording.read_line(process.stdout) == "ready"
        yield process
        result = harness.finish(process)
        assert (result.status, result.out) == (0, "done\n"), result.err


def awkward(folder, state, link=""):
    harness.build(folder, SOURCES, [f"$CXX $CFLAGS awkward.cpp -pthread {link} -o app"],
                  flags=obedient.PLAIN)
    return in_state(folder, state)


def c_program(folder, source, state):
    harness.build(folder, [harness.PROGRAMS / "attaching" / source, SOURCES[1],
                           SOURCES[1].with_name("single_step.h")],
                  [f"$CC $CFLAGS -D_GNU_SOURCE {source} -pthread -o app"], flags=obedient.PLAIN)
    return in_state(folder, state)


def attach_briefly(folder, pid, *options):
    result = harness.ftr(folder, "record", "-p", pid, "--duration", "1ms", *options)
    assert result.status == 0, result.err


STATES = ["in_malloc", "holding_the_loader", "in_first_bytes", "interrupted_in_first_bytes",
          "far_from_the_loader", "out_of_descriptors", "below_the_stack",
          "with_threads_of_another_libc", "reading_devices", "awaiting_io_uring",
          "with_writable_slots"]


@pytest.mark.parametrize("state", STATES)
def test_it_goes_on_while_attached(tmp_path, state):
    with awkward(tmp_path, state) as process:
        with obedient.attached(tmp_path, process.pid, *FUNCTIONS) as recorder:
            process.stdin.write(b"\n")
            assert recorder.finish().status == 0
    assert not recording.facts(tmp_path, "not patched")
    assert recording.counts(tmp_path)["counted"] >= 1


@pytest.mark.parametrize("state", STATES)
def test_it_goes_on_after_ftr_has_left(tmp_path, state):
    with awkward(tmp_path, state) as process:
        code = obedient.code_of(process.pid)
        for _ in range(2):
            attach_briefly(tmp_path, process.pid, *FUNCTIONS)
        assert obedient.code_of(process.pid) == code
        process.stdin.write(b"\n")


@pytest.mark.parametrize("state, flags", [("in_unmasked_handler", ""), ("in_deep_handler", ""),
                                          ("with_preempted_coroutines", "-DWITH_COROUTINES")])
def test_a_signal_handler_may_hold_a_thread_inside_the_hooks(tmp_path, state, flags):
    with awkward(tmp_path, state, flags) as process:
        code = obedient.code_of(process.pid)
        for _ in range(4):
            attach_briefly(tmp_path, process.pid, *FUNCTIONS, "--duration", "350ms")
        assert obedient.code_of(process.pid) == code
        process.stdin.write(b"\n")


@pytest.mark.parametrize("how", ["by_switching", "by_copying", "within_the_stack"])
def test_no_patch_lands_where_a_suspended_coroutine_goes_on(tmp_path, how):
    with c_program(tmp_path, "suspended.c", how) as process:
        with obedient.attached(tmp_path, process.pid, "-P", "spin_until") as recorder:
            process.stdin.write(b"\n")
            assert recorder.finish().status == 0


@pytest.mark.parametrize("source, state", [("suspended.c", "in_the_hooks"), ("stepping.c", "")])
def test_a_call_that_is_held_in_the_hooks_goes_on_after_ftr_has_left(tmp_path, source, state):
    """One is in a suspended coroutine, and the other in a stub on its way back to a trampoline."""
    with c_program(tmp_path, source, state) as process:
        with obedient.attached(tmp_path, process.pid, "-P", "counted") as recorder:
            process.stdin.write(b"\n")
            assert recording.read_line(process.stdout) == "ready"
            recorder.leave()
        process.stdin.write(b"\n")


def test_the_timer_of_pg_does_not_wake_an_idle_program(tmp_path):
    with awkward(tmp_path, "polling", "-pg") as process:
        for _ in range(30):
            attach_briefly(tmp_path, process.pid)
        process.stdin.write(b"\n")


def test_the_timer_of_pg_does_not_kill_the_next_program(tmp_path):
    with awkward(tmp_path, "starting_again", "-pg") as process:
        with obedient.attached(tmp_path, process.pid) as recorder:
            process.stdin.write(b"\n")
            assert recorder.finish().status == 0
    assert recording.counts(tmp_path)["computing"] == 1


def test_a_library_whose_first_address_is_not_zero(tmp_path):
    harness.build(tmp_path, [harness.PROGRAMS / "recording" / "obedient.c", SOURCES[1]], [
        "$CC $CFLAGS -shared -fPIC -Wl,-Ttext-segment=0x200000 obedient.c -o libmoved.so",
        "$CC libmoved.so -Wl,-rpath,'$ORIGIN' -o app"], flags=obedient.PLAIN)
    with obedient.running(tmp_path) as target:
        with obedient.attached(tmp_path, target.pid, "-P", "handle@libmoved.so") as recorder:
            target.do("work 10")
            recorder.leave()
    assert recording.counts(tmp_path)["handle"] == 10


def test_a_restartable_sequence_is_aborted(tmp_path):
    with awkward(tmp_path, "in_restartable_sequence") as process:
        for _ in range(5):
            attach_briefly(tmp_path, process.pid, *FUNCTIONS)
        process.send_signal(signal.SIGUSR1)


def test_a_timeout_ends_however_often_ftr_comes(tmp_path):
    if "se.exec_start" not in Path("/proc/self/sched").read_text():
        pytest.skip("This kernel does not tell when a thread last ran.")
    with awkward(tmp_path, "in_long_timeout") as process:
        recording.wait_until(lambda: harness.ftr(tmp_path, "record", "-p", process.pid,
                                                 "--duration=1ms", *FUNCTIONS) and
                             select.select([process.stdout], [], [], 0)[0])


@pytest.mark.parametrize("attaches_again", [False, True])
@pytest.mark.parametrize("state, link", [("returning_later", ""), ("throwing_later", ""),
                                         ("throwing_later", "-static-libgcc -static-libstdc++")])
def test_a_call_that_is_open_when_ftr_leaves(tmp_path, state, link, attaches_again):
    with awkward(tmp_path, state, link) as process:
        with obedient.attached(tmp_path, process.pid, *FUNCTIONS) as recorder:
            process.stdin.write(b"\n")
            assert recording.read_line(process.stdout) == "ready"
            recorder.leave()
        assert any(name.startswith("wait_and") and count == 1
                   for name, count in recording.counts(tmp_path).items())
        if not attaches_again:
            process.stdin.write(b"\n")
            return
        with obedient.attached(tmp_path, process.pid, *FUNCTIONS) as recorder:
            process.stdin.write(b"\n")
            assert recorder.finish().status == 0
        profile = harness.report(tmp_path)
        assert profile["complete"]
        assert +harness.call_counts({"functions": recording.rows(tmp_path)}) == {
            "counted": 2 if state == "returning_later" else 1}


def states_of(pid):
    return {recording.process_status(tid, "State") for tid in os.listdir(f"/proc/{pid}/task")}


@pytest.mark.parametrize("call", ["sendfile", "splice", "sendmmsg", "recvmmsg", "recvmsg",
                                  "tcp_recvmsg", "read", "readv", "tcp_recv_with_mark"])
def test_a_blocked_transfer_goes_on(tmp_path, call):
    with c_program(tmp_path, "transfers.c", call) as process:
        for is_last in False, True:
            recording.wait_until(lambda: states_of(process.pid) == {"S"})
            attach_briefly(tmp_path, process.pid, "-P", "counted")
            process.stdin.write(b"\n")
            assert is_last or recording.read_line(process.stdout) == "ready"


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    recording.wait_until(lambda: states_of(pid) == {"T"})


def test_a_stopped_process_stays_stopped(tmp_path):
    obedient.build(tmp_path)
    with obedient.running(tmp_path) as target:
        code = obedient.code_of(target.pid)
        stop(target.pid)
        target.send("work 10")
        with obedient.attached(tmp_path, target.pid, "-P", "handle") as recorder:
            recording.wait_until(lambda: states_of(target.pid) == {"T"})
            assert not select.select([target.process.stdout], [], [], 0)[0]
            os.kill(target.pid, signal.SIGCONT)
            assert recording.read_line(target.process.stdout) == "10"
            stop(target.pid)
            recorder.leave()
        recording.wait_until(lambda: states_of(target.pid) == {"T"})
        assert obedient.code_of(target.pid) == code
        assert recording.counts(tmp_path)["handle"] == 10
        os.kill(target.pid, signal.SIGCONT)


@pytest.mark.parametrize("flags, options", [(obedient.PLAIN, ["-P", ".", "-a"]),
                                            (obedient.PLAIN, ["--profile"]),
                                            (obedient.PLAIN, ["-P", ".", "--ring", "1M"]),
                                            (recording.PG, ["-N", "parse", "--force"]),
                                            (harness.MODES["instrument"], [])])
def test_attaching_again_takes_no_more_memory(tmp_path, flags, options):
    obedient.build(tmp_path, flags)
    with obedient.running(tmp_path) as target:
        def held():
            return (recording.process_status(target.pid, "VmSize"),
                    os.listdir(f"/proc/{target.pid}/fd"), os.listdir(f"/proc/{target.pid}/task"))

        before, after = held(), []
        for _ in range(4):
            with obedient.attached(tmp_path, target.pid, *options) as recorder:
                target.do("work 30000")
                recorder.leave()
            after.append(held())
        assert after == after[:1] * 4 and after[0][1:] == before[1:]
        assert "memfd" not in Path(f"/proc/{target.pid}/maps").read_text()


def test_it_goes_on_if_the_tracer_is_killed_at_any_step(tmp_path):
    obedient.build(tmp_path)
    for step in range(1, 1000):
        with obedient.running(tmp_path) as target:
            blocked = recording.process_status(target.pid, "SigBlk")
            result = harness.run(["strace", "-f", "-o", "/dev/null", "-e", "trace=ptrace", "-e",
                                  f"inject=ptrace:signal=KILL:when={step}", harness.FTR, "record",
                                  "-p", target.pid, "-P", "handle", "--duration", "1ms"], tmp_path)
            assert target.do("work 10") == 10
            assert recording.process_status(target.pid, "SigBlk") == blocked
            attach_briefly(tmp_path, target.pid, "-P", "handle")
            assert target.do("work 10") == 10
        if result.status == 0:
            break
        assert "has been killed" in result.err
    assert 20 < step < 999
