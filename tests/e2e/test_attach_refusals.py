"""Where attaching is not safe or not allowed, ftr says why and changes nothing."""
import os
import subprocess
from pathlib import Path

import pytest

import harness
import machine
import obedient
import recording
from obedient import NOBODY, needs_root, reads_filters

OFFER = "--sample alone works"


@pytest.fixture
def folder(tmp_path):
    obedient.build(tmp_path)
    return tmp_path


def refusal(folder, pid, *options, ftr=(harness.FTR,)):
    """The message. An earlier trace must stay as it is."""
    assert harness.run([*ftr, "record", "true"], folder).status == 0
    files, trace = sorted(folder.iterdir()), (folder / "ftr.data").read_bytes()
    result = harness.run([*ftr, "record", "-p", pid, "--duration=1s", *options], folder)
    assert result.status == 125 and f"cannot attach to process {pid}: " in result.err, result.err
    assert (sorted(folder.iterdir()), (folder / "ftr.data").read_bytes()) == (files, trace)
    return result.err


def untouched_refusal(folder, pid, *options, **others):
    maps = Path(f"/proc/{pid}/maps")
    before = maps.read_text()
    message = refusal(folder, pid, *options, **others)
    assert maps.read_text() == before
    return message


def check_samples_are_offered(folder, pid, message):
    assert (OFFER in message) == (not machine.refusal("user"))
    if OFFER in message:
        result = harness.ftr(folder, "record", "-p", pid, "--sample", "--duration=20ms")
        assert result.status == 0 and "recording samples" in result.err, result.err


@pytest.mark.parametrize("arguments, complaint", [
    (["-p", "self", "./app"], "-p"), (["-p", "0"], "-p"), (["-p", "PID", "./app"], "leave out"),
    (["-p", "PID", "-p", "PID"], "one process"), (["-p", "PID", "--repeat=2"], "--append"),
    (["--children", "./app"], "goes with -p"),
    (["-p", "PID", "--profile", "-F", "handle"], "counts every call")])
def test_usage(folder, arguments, complaint):
    with obedient.running(folder) as target:
        result = harness.ftr(folder, "record",
                             *(target.pid if word == "PID" else word for word in arguments))
    assert result.status == 125 and complaint in result.err and "--help" in result.err


def test_samples_alone_have_no_calls_to_show(folder):
    with obedient.running(folder) as target:
        result = harness.ftr(folder, "-p", target.pid, "--sample", "--duration=20ms")
    assert result.status == 125 and f"'ftr top -p {target.pid} --sample'" in result.err


def test_no_such_process(folder):
    beyond_every_pid = 1 << 22
    message = refusal(folder, beyond_every_pid)
    assert "no such process" in message and OFFER not in message


def test_a_thread(folder):
    with obedient.running(folder) as target:
        target.do("thread")
        [tid] = {int(name) for name in os.listdir(f"/proc/{target.pid}/task")} - {target.pid}
        assert f"say -p {target.pid}" in refusal(folder, tid)


def test_a_zombie(folder):
    with obedient.running(folder) as target:
        assert f"its parent, process {target.pid}" in refusal(folder, target.do("zombie"))


def test_a_main_thread_that_has_ended(folder):
    with recording.running(["./app"], folder) as process:
        target = obedient.Obedient(process, False)
        target.do("thread")
        target.send("end-main")
        recording.wait_until(lambda: recording.process_status(target.pid, "State") == "Z")
        assert "main thread has ended" in refusal(folder, target.pid)


def test_ftr_itself(folder):
    result = harness.run(["sh", "-c", f"exec {harness.FTR} record -p $$"], folder)
    assert result.status == 125 and "ftr itself" in result.err


def test_an_ancestor_that_may_read_the_output(folder):
    with obedient.running(folder) as target:
        assert target.do(f"run {harness.FTR} record -p {target.pid} -d - 2> said") == 125
    assert "ftr runs under it" in (folder / "said").read_text()


@needs_root
@pytest.mark.parametrize("through, command, cause", [
    ([], "work 1", "another user (uid 0)"), (NOBODY, "hide", "not dumpable")])
@pytest.mark.parametrize("options", [[], ["--sample"]])
def test_no_permission(through, command, cause, options):
    with obedient.open_folder() as folder, obedient.running(folder, through) as target:
        target.do(command)
        message = untouched_refusal(folder, target.pid, *options, ftr=[*NOBODY, "./ftr"])
    assert cause in message and "as root" in message and OFFER not in message


def test_a_tracer_of_one_thread(folder):
    with obedient.running(folder) as target:
        target.do("thread")
        [tid] = {int(name) for name in os.listdir(f"/proc/{target.pid}/task")} - {target.pid}
        with recording.running(["strace", "-p", tid], folder) as tracer:
            assert "attached" in recording.read_line(tracer.stderr)
            message = untouched_refusal(folder, target.pid)
            assert f"(strace, process {tracer.pid})" in message
            check_samples_are_offered(folder, target.pid, message)


@pytest.mark.parametrize("command, cause", [
    ("$CC $CFLAGS -static obedient.c -o app", "statically linked"),
    ("$CC $CFLAGS -static-pie obedient.c -o app", "statically linked"),
    ("musl-gcc $CFLAGS obedient.c -o app", "uses musl")])
def test_other_kinds_of_program(tmp_path, command, cause):
    obedient.build(tmp_path, command=command)
    with obedient.running(tmp_path) as target:
        message = untouched_refusal(tmp_path, target.pid)
        assert cause in message
        check_samples_are_offered(tmp_path, target.pid, message)


@pytest.mark.parametrize("compiler", [
    "gcc -fsanitize=address", "gcc -fsanitize=leak", "gcc -fsanitize=address -static-libasan -s",
    "clang -fsanitize=address", "gcc -Wl,--no-as-needed -lasan"])
def test_a_program_with_a_leak_check(tmp_path, compiler):
    obedient.build(tmp_path, command=f"{compiler} $CFLAGS obedient.c -o app")
    with obedient.running(tmp_path) as target:
        message = untouched_refusal(tmp_path, target.pid)
        assert "leak check" in message
        check_samples_are_offered(tmp_path, target.pid, message)


def test_a_leak_check_that_comes_by_exec_is_not_paused(tmp_path):
    obedient.build(tmp_path, command="$CC $CFLAGS -fsanitize=leak obedient.c -o app")
    obedient.need_ptrace_on_any_own_process()
    with recording.running(["sh", "-c", "echo; read line; exec ./app"], tmp_path) as process:
        recording.read_line(process.stdout)
        with obedient.attached(tmp_path, process.pid, "-P", "handle@app") as recorder:
            process.stdin.write(b"\n")
            target = obedient.Obedient(process, False)
            assert target.do("work 10") == 10
            target.await_sleep()
            switches = recording.process_status(target.pid, "voluntary_ctxt_switches")
            recorder.leave()
        assert recording.process_status(target.pid, "voluntary_ctxt_switches") == switches
        assert recording.counts(tmp_path)["handle"] == 10
        hooked = obedient.code_of(target.pid)
        assert target.do("work 100000") == 100000
        assert obedient.code_of(target.pid) != hooked


def test_a_32_bit_program(tmp_path):
    (tmp_path / "app.s").write_text("""
        .globl _start
_start: prctl = 172; set_ptracer = 0x59616d61; write = 4; pause = 29
        mov $prctl, %eax; mov $set_ptracer, %ebx; mov $-1, %ecx; int $0x80
        push $'\\n'; mov $write, %eax; mov $1, %ebx; mov %esp, %ecx; mov $1, %edx; int $0x80
        mov $pause, %eax; int $0x80
""")
    subprocess.run("gcc -m32 -nostdlib -static app.s -o app", shell=True, cwd=tmp_path, check=True)
    try:
        with recording.running(["./app"], tmp_path) as process:
            recording.read_line(process.stdout)
            assert "32-bit" in untouched_refusal(tmp_path, process.pid)
    except OSError as failure:
        pytest.skip(f"This system runs no 32-bit programs: {failure}")


def test_a_go_program(folder):
    """The section that Go's linker adds is how ftr knows one."""
    subprocess.run("objcopy --add-section .go.buildinfo=case.h app", shell=True, cwd=folder,
                   check=True)
    with obedient.running(folder) as target:
        message = untouched_refusal(folder, target.pid)
        assert "Go's runtime" in message
        check_samples_are_offered(folder, target.pid, message)


def test_a_process_that_another_ftr_has_launched(folder):
    launcher = [harness.FTR, "record", "-d", "first.data"]
    with obedient.running(folder, launcher, is_child=True) as target:
        message = refusal(folder, target.pid)
        assert f"another ftr, process {target.process.pid}" in message and "ftr control" in message


def test_another_ftr_that_is_in_a_pause(folder):
    slowly = ["strace", "-f", "-o", "/dev/null", "-e", "inject=ptrace:delay_exit=2s:when=1"]
    with obedient.running(folder) as target, recording.running(
            [*slowly, harness.FTR, "record", "-p", target.pid, "-d", "first.data",
             "--duration=1ms"], folder):
        recording.wait_until(lambda: recording.process_status(target.pid, "TracerPid") != "0")
        result = harness.ftr(folder, "record", "-p", target.pid, "--duration=1ms")
        # On a slow machine the first may be gone by then.
        assert result.status == 0 or "another ftr" in result.err, result.err
        assert "debugger" not in result.err


def test_two_ftrs_that_come_together(folder):
    with obedient.running(folder) as target:
        record = [harness.FTR, "record", "-p", target.pid, "-P", "handle", "--duration=1ms", "-d"]
        for _ in range(20):
            both = [harness.start([*record, name], folder) for name in ("one.data", "two.data")]
            results = [harness.finish(each) for each in both]
            assert all(each.status == 0 or "another ftr" in each.err for each in results), results
        assert harness.run([*record, "last.data"], folder).status == 0


def test_too_few_descriptors(folder):
    statuses = set()
    with obedient.running(folder) as target:
        for limit in range(4, 26):
            result = harness.run(["prlimit", f"--nofile={limit}", harness.FTR, "record", "-p",
                                  target.pid, "-P", "handle", "--duration=1ms"], folder)
            statuses.add(result.status)
            assert result.status == 0 or "Too many open files" in result.err.splitlines()[-1]
            assert "cannot leave" not in result.err and "cannot reach" not in result.err
    assert statuses == {0, 125}


@pytest.mark.parametrize("options, complaint", [
    (["-P", "handel"], "the nearest: handle"), (["-P", "handle", "-Z", "9999"], "smaller than -Z")])
def test_nothing_to_trace(folder, options, complaint):
    with obedient.running(folder) as target:
        message = untouched_refusal(folder, target.pid, *options)
    assert complaint in message and "no function would be traced" in message


def test_a_limit_on_file_size_and_another_ipc_namespace(folder):
    apart = ["unshare", "--map-root-user", "--ipc"]
    machine.need_namespaces(*apart, "true")
    with obedient.running(folder, apart) as target:
        result = harness.run(["prlimit", "--fsize=1000000", harness.FTR, "record", "-p",
                              target.pid], folder)
    assert result.status == 125 and "ulimit -f" in result.err
    assert not (folder / "ftr.data").exists()


@reads_filters
@pytest.mark.parametrize("command, cause", [
    ("kill-on clone", "may kill it for the system call clone"),
    ("kill-on getcpu", "may kill it for the system call getcpu"),
    ("kill-on restart_syscall", "may kill it for the system call restart_syscall"),
    ("fail-on mprotect", "forbids the system call mprotect"),
    ("filtered-thread", "may kill it for the system call mremap")])
def test_a_seccomp_filter_that_is_in_the_way(folder, command, cause):
    with obedient.running(folder) as target:
        assert target.do(command) == 0
        # Its sleep is one that the kernel would resume by that call.
        if command.endswith("restart_syscall"):
            target.do("thread")
        target.await_sleep()
        message = untouched_refusal(folder, target.pid)
        assert cause in message
        check_samples_are_offered(folder, target.pid, message)


def test_a_seccomp_filter_that_cannot_be_read():
    user = NOBODY if os.getuid() == 0 else []
    with obedient.open_folder() as folder, obedient.running(folder, user) as target:
        target.do("fail-on reboot")
        assert "must run as root" in untouched_refusal(folder, target.pid, ftr=[*user, "./ftr"])


def test_strict_seccomp(folder):
    with obedient.running(folder) as target:
        assert target.do("strict") == 0
        assert "strict mode" in untouched_refusal(folder, target.pid)


def test_a_policy_against_new_code(folder):
    with obedient.running(folder) as target:
        if target.do("deny-code"):
            pytest.skip("This kernel has no PR_SET_MDWE.")
        message = untouched_refusal(folder, target.pid)
        assert "executable" in message
        check_samples_are_offered(folder, target.pid, message)


@pytest.mark.parametrize("options", [[], ["--append"], ["--append", "-d", "new.data"],
                                     ["--rotate=1M", "-d", "new.data"]])
def test_a_late_refusal_leaves_no_trace_either(folder, options):
    """The runtime is in the process, and the trace is open, before this cause shows."""
    machine.need_cycle_counter()
    with obedient.running(folder) as target:
        assert target.do("deny-counter") == 0
        assert "cycle counter" in refusal(folder, target.pid, *options)
