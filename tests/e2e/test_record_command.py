"""`ftr record` and `ftr PROGRAM` as commands: files, messages, statuses and surroundings."""
import fcntl
import os
import re
import resource
import shutil
import signal
import termios
import time

import pytest

import call_tree
import harness
import recording

SIMPLE = {"main": 1, "step": 3}


@pytest.fixture
def folder(tmp_path):
    recording.build(tmp_path, "simple.c")
    return tmp_path


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


def test_earlier_trace_is_kept(folder):
    for status in range(3):
        earlier = (folder / "out").read_bytes() if status else None
        recording.record(folder, "-d", "out", "./app", status, status=status)
    assert (folder / "out.old").read_bytes() == earlier != (folder / "out").read_bytes()
    assert sorted(path.name for path in folder.glob("out*")) == ["out", "out.old"]


@pytest.mark.parametrize("path", ["simple.c", "app", "subfolder", "fifo", "link", "dangling"])
def test_what_is_not_a_trace_is_never_overwritten(folder, path):
    (folder / "subfolder").mkdir()
    os.mkfifo(folder / "fifo")
    (folder / "link").symlink_to("simple.c")
    (folder / "dangling").symlink_to("nowhere")

    def state():
        return {entry.name: (entry.inode(), entry.stat(follow_symlinks=False).st_mtime_ns)
                for entry in os.scandir(folder)}

    before = state()
    result = recording.record(folder, "-d", path, "./app", status=125)
    assert "not a trace" in result.err and result.out == ""
    assert state() == before


def test_old_file_that_is_not_a_trace_is_never_overwritten(folder):
    recording.record(folder, "./app")
    (folder / "ftr.data.old").write_text("notes")
    assert "ftr.data.old" in recording.record(folder, "./app", status=125).err
    assert (folder / "ftr.data.old").read_text() == "notes"


def test_summary_line(folder):
    result = recording.record(folder, "./app", 42, status=42)
    size = (folder / "ftr.data").stat().st_size
    summary = re.search(r"^ftr: 4 calls in 1 thread, ([\d.]+) (k?)B in ftr.data, none lost",
                        result.err, re.MULTILINE)
    assert summary, result.err
    assert abs(float(summary[1]) * (1000 if summary[2] else 1) - size) <= 50
    assert result.out == "ran\n"


def test_quiet(folder):
    assert "4 calls" not in recording.record(folder, "-q", "./app").err
    assert "not instrumented" in recording.record(folder, "-q", "true").err


@pytest.mark.parametrize("arguments, status, message", [
    ([], 125, "name the program"),
    (["--no-such-option", "./app"], 125, "no-such-option"),
    (["--clock=sundial", "./app"], 125, "monotonic"),
    (["-d", "missing/out", "./app"], 125, "cannot create missing/out"),
    (["./simple.c"], 126, "Permission denied; if it is a program, make it executable"),
    (["/"], 126, "cannot run /: Permission denied; it is a folder"),
    (["./ftr.data"], 126, "it is a trace"),
    (["ftr.data"], 127, "it is a trace"),
    (["LEVEL=1", "./app"], 127, "through env"),
    (["./app --level=1"], 127, "words of their own"),
    (["./missing"], 127, "no such program"),
    (["app"], 127, "say ./app"),
    (["./orphan"], 127, "interpreter"),
])
def test_failure_to_start_keeps_the_earlier_trace(folder, arguments, status, message):
    write_script(folder / "orphan", "#!/no/such/interpreter\n")
    recording.record(folder, "./app")
    earlier = (folder / "ftr.data").read_bytes()
    result = recording.record(folder, *arguments, status=status,
                              env={**os.environ, "PATH": "/usr/bin:/bin"})
    assert message in result.err
    assert [path.read_bytes() for path in folder.glob("ftr.data*")] == [earlier]


def test_a_namesake_in_the_folder_is_mentioned_if_it_is_instrumented(folder):
    assert "this folder" not in recording.record(folder, "true").err
    (folder / "app").rename(folder / "true")
    assert "in this folder, say ./true" in recording.record(folder, "true").err


def test_options_after_the_program_are_its_own(folder):
    assert recording.record(folder, "--", "echo", "-d", "x", "--help").out == "-d x --help\n"
    assert recording.record(folder, "echo", "-q", "--").out == "-q --\n"


@pytest.mark.parametrize("flags, advice", [("-O2", "is not instrumented; build it with -pg"),
                                           ("-O2 -pg -static", "without -static"),
                                           ("-O2 -static-pie", "without -static")])
def test_untraceable_program_runs_and_gets_advice(tmp_path, flags, advice):
    recording.build(tmp_path, "simple.c", flags=flags, commands=["$CC $CFLAGS simple.c -o app"])
    result = recording.record(tmp_path, "./app", 3, status=3)
    assert result.out == "ran\n" and advice in result.err


def test_setuid_program_runs_and_gets_advice(folder):
    if os.geteuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("Needs root, and a file system that honours setuid.")
    if recording.process_status("self", "NoNewPrivs") == "1":
        pytest.skip("no_new_privs is set, so setuid has no effect.")
    os.chown(folder / "app", 65534, -1)
    (folder / "app").chmod(0o4755)
    result = recording.record(folder, "./app")
    assert result.out == "ran\n" and "setuid" in result.err and "plain copy" in result.err


def test_wrapper_script(folder):
    write_script(folder / "wrapper", "#!/bin/sh\n./app | cat\nexec ./app 5\n")
    result = recording.record(folder, "./wrapper", status=5)
    assert result.out == "ran\nran\n" and "no calls" not in result.err
    assert recording.counts(folder) == {"main": 2, "step": 6}


def test_wrapper_script_that_starts_nothing_traceable(tmp_path):
    write_script(tmp_path / "wrapper", "#!/bin/sh\n")
    assert "started no program" in recording.record(tmp_path, "./wrapper").err


def test_standard_input_is_the_programs(folder):
    with open(folder / "simple.c") as source:
        assert recording.record(folder, "cat", stdin=source).out == (
            folder / "simple.c").read_text()


def test_program_keeps_its_terminal(tmp_path):
    recording.build(tmp_path, "surroundings.c")
    keyboard, device = os.openpty()
    with open(keyboard, "r+b", 0) as screen, open(device, "r+b", 0) as terminal:
        screen.write(b"typed\n")
        recording.record(tmp_path, "./app", "terminal", stdin=terminal, stdout=terminal,
                         preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        assert [recording.read_line(screen) for _ in range(2)] == ["typed", "read typed"]


def unusual_signals():
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN])


def unusual_descriptors():
    os.dup2(1, 9)
    os.umask(0o27)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


SURROUNDINGS = {
    "usual": None,
    "signals": unusual_signals,
    "descriptors": unusual_descriptors,
    "no stdin": lambda: os.close(0),
    "no stderr": lambda: os.close(2),
    "no streams": lambda: os.closerange(0, 3),
}


@pytest.mark.parametrize("name", SURROUNDINGS)
def test_program_inherits_what_it_would_untraced(tmp_path, name):
    recording.build(tmp_path, "surroundings.c")
    options = {"preexec_fn": SURROUNDINGS[name], "close_fds": False}
    seen = tmp_path / "inheritance.txt"
    assert harness.run(["./app", "inheritance"], tmp_path, **options).status == 0
    untraced = seen.read_text()
    seen.unlink()
    recording.record(tmp_path, "./app", "inheritance", **options)
    assert seen.read_text() == untraced
    assert harness.report(tmp_path)["complete"]
    assert b"none lost" not in (tmp_path / "ftr.data").read_bytes()


def test_gprof_is_switched_off(tmp_path):
    recording.build(tmp_path, "surroundings.c")
    assert recording.record(tmp_path, "./app", "profiling").out == "timer 0 handler 0\n"
    assert not (tmp_path / "gmon.out").exists()
    assert harness.run(["./app", "profiling"], tmp_path).out == "timer 1 handler 1\n"


@pytest.mark.parametrize("command", [[], ["live"]])
def test_record_and_replay_in_one_step(folder, command):
    result = harness.ftr(folder, *command, "--no-libcall", "./app", 4)
    own, replay = result.out.split("\n", 1)
    assert (result.status, own) == (4, "ran")
    assert call_tree.shape(*call_tree.parse(replay)) == "main(step step step)"
    assert not list(folder.glob("ftr.data*"))


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_times_agree_with_the_system_clock(tmp_path, clock):
    recording.build(tmp_path, "coroutines.c")
    began_ns = time.monotonic_ns()
    recording.record(tmp_path, f"--clock={clock}", "./app", "one_thread", "ucontext", 0, 0)
    elapsed_ns = time.monotonic_ns() - began_ns
    [idle] = [row for row in recording.rows(tmp_path) if row["name"] == "idle"]
    # It sleeps for 20 ms.
    assert 19_900_000 <= idle["total_ns"] <= elapsed_ns
    assert clock == "auto" or recording.info(tmp_path)["runs"][0]["clock"] == "clock_gettime"


@pytest.mark.parametrize("name", ["prefix", "a prefix", "a:prefix"])
def test_installed_copy_finds_its_runtime(folder, name):
    prefix = folder / name
    made = harness.run(["make", "-o", "all", "-o", "manuals", "install", f"BUILD={harness.BUILD}",
                        f"DESTDIR={folder}", f"PREFIX=/{name}"], harness.ROOT,
                       env={"PATH": os.environ["PATH"]})
    assert made.status == 0, made.err
    (folder / "link").symlink_to(prefix / "bin" / "ftr")
    result = harness.run(["./link", "record", "--no-libcall", "sh", "-c", "./app; env -i ./app"],
                         folder)
    assert result.status == 0 and "LD_PRELOAD" not in result.err
    assert recording.counts(folder) == {name: 2 * calls for name, calls in SIMPLE.items()}

    shutil.rmtree(prefix / "lib")
    result = harness.run(["./link", "record", "./app"], folder)
    assert result.status == 125 and "cannot find libmcount.so" in result.err


def test_a_death_by_signal_is_told_as_a_shell_would(folder):
    def said(script, status):
        return "killed by" in recording.record(folder, "sh", "-c", script, status=status).err

    assert said("./app; kill -KILL $$", 137)
    assert not said("./app; exit 137", 137) and not said("./app; kill -INT $$", 130)
