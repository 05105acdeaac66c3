"""When the program closes a descriptor, the other end learns of it as it would untraced."""
import fcntl
import os
import select
import socket
import subprocess
import time

import pytest

import harness
import recording

COMMANDS = ["record", "live"]


@pytest.fixture(params=harness.CXX)
def folder(request, tmp_path):
    recording.build(tmp_path, "closer.c", request.param)
    return tmp_path


def running(folder, command, *arguments, **options):
    return recording.running([harness.FTR, *command.split(), "--no-libcall", "./app", *arguments],
                             folder, **options)


def finish(folder, process):
    (folder / "seen").touch()
    result = harness.finish(process)
    assert result.status == 0, result.err
    return result


def wait_for_hang_up(descriptor):
    waiter = select.poll()
    waiter.register(descriptor, 0)
    assert waiter.poll(1000 * harness.TIMEOUT_S)


@pytest.mark.parametrize("first", [[], ["daemon"]])
@pytest.mark.parametrize("command, said", [("record", "none lost"), ("live", "step()")])
def test_reader_of_the_output_sees_its_end(folder, command, said, first):
    with running(folder, command, *first, 1) as process:
        assert recording.read_line(process.stdout) == ""
        assert said in finish(folder, process).err


@pytest.mark.parametrize("first", [[], ["daemon"]])
@pytest.mark.parametrize("command", COMMANDS)
def test_reader_of_both_outputs_sees_their_end(folder, command, first):
    with running(folder, command, *first, 1, 2, stderr=subprocess.STDOUT) as process:
        wait_for_hang_up(process.stdout)
        finish(folder, process)


def test_reader_of_the_errors_sees_their_end_and_can_read_the_summary_later(folder):
    with running(folder, "record", 2) as process:
        wait_for_hang_up(process.stderr)
        (folder / "seen").touch()
        assert process.wait(harness.TIMEOUT_S) == 0
        assert "none lost" in recording.read_line(process.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_reader_of_a_socket_sees_its_end(folder, command):
    ours, theirs = socket.socketpair()
    with ours, running(folder, command, 1, stdout=theirs) as process:
        theirs.close()
        wait_for_hang_up(ours)
        finish(folder, process)


@pytest.mark.parametrize("command", COMMANDS)
def test_writer_of_the_input_gets_an_error(folder, command):
    with running(folder, command, 0) as process:
        wait_for_hang_up(process.stdin)
        with pytest.raises(BrokenPipeError):
            process.stdin.write(b"more")
        finish(folder, process)


@pytest.mark.parametrize("command", [*COMMANDS, "record -d -"])
def test_other_descriptors_are_let_go(folder, command):
    ours, theirs = os.pipe()
    with running(folder, command, theirs, pass_fds=[theirs]) as process:
        os.close(theirs)
        wait_for_hang_up(ours)
        os.close(ours)
        finish(folder, process)


def test_a_lock_taken_before_exec_is_kept(folder):
    with open(folder / "lock", "w") as file:
        with running(folder, "record", 1, pass_fds=[file.fileno()],
                     preexec_fn=lambda: fcntl.lockf(file, fcntl.LOCK_EX)) as process:
            wait_for_hang_up(process.stdout)
            with pytest.raises(BlockingIOError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            finish(folder, process)


@pytest.mark.parametrize("command, said", [("record", "none lost"), ("live", "step()")])
def test_what_ftr_prints_follows_a_program_that_closes_and_ends(folder, command, said):
    with running(folder, command, 1, 2, "quickly", stderr=subprocess.STDOUT) as process:
        assert said in harness.finish(process).out


def test_output_is_kept_while_the_program_has_it(folder):
    with running(folder, "live", 0, "daemon") as process:
        time.sleep(0.6)  # Longer than ftr keeps an output that no sleeping process has.
        assert "step()" in finish(folder, process).out


def test_every_repeated_run_has_the_descriptors(folder):
    script = 'read line; echo "$line" >&3; ./app quickly'
    result = harness.run(["sh", "-c", 'printf "a\\nb\\n" | "$@" 3>&1', "sh", harness.FTR, "record",
                          "--repeat=2", "sh", "-c", script], folder)
    assert result.out == "a\nb\n", result.err
