"""What goes wrong around a recording does not harm the program, and is reported."""
import fcntl
import json
import os
import resource
import signal
import sys
import termios
import time
from pathlib import Path

import pytest

import call_tree
import harness
import recording

# Their records are more than the pool holds.
FLOOD = 3_000_000
LIMIT_BYTES = 128 << 10


def check_cut_short(folder, result, cause):
    assert result.status == 125
    assert len(recording.lines_with(result.err, "cannot write")) == 1 and cause in result.err
    profile = harness.report(folder)
    assert not profile["complete"]
    assert 1000 <= harness.call_counts(profile)["step"] < FLOOD


def overflow_trace(puppet):
    puppet.do("calls 1000", f"calls {FLOOD}", f"calls {FLOOD}")
    return puppet.finish()


def test_file_size_limit(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT_BYTES, LIMIT_BYTES))

    with recording.puppet(tmp_path, preexec_fn=limit) as puppet:
        check_cut_short(tmp_path, overflow_trace(puppet), "File too large")
    segments = Path("/proc/sysvipc/shm").read_text().splitlines()
    assert str(puppet.recorder) not in [segment.split()[4] for segment in segments]


def test_full_disk(tmp_path):
    (tmp_path / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={LIMIT_BYTES} none disk"
    trial = harness.run([*private, mount], tmp_path)
    if trial.status:
        pytest.skip(f"A private mount is refused here: {trial.err.strip()}")
    script = (f'{mount} && "$@"; status=$?; cp disk/* .; head -c 8192 app >disk/room || exit; '
              'exit $status')
    with recording.puppet(tmp_path, "-d", "disk/ftr.data",
                          through=[*private, script, "sh"]) as puppet:
        check_cut_short(tmp_path, overflow_trace(puppet), "No space left")


def test_soft_limits_are_only_the_programs(tmp_path):
    limits = "ulimit -Sv 30000; ulimit -Sd 8000; ulimit -St 1000; ulimit -Sn 12"
    show = ["sh", "-c", "ulimit -Sa"]
    untraced, traced = (harness.run(["sh", "-c", f'{limits}; exec "$@"', "sh", *front, *show],
                                    tmp_path) for front in ([], [harness.FTR, "record"]))
    assert (traced.status, traced.out) == (0, untraced.out), traced.err


def test_a_stream_that_does_not_block_is_waited_for(tmp_path):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, 4096)
    recording.build(tmp_path, "puppet.c")
    with recording.running([harness.FTR, "record", "-d", "-", "./app"], tmp_path,
                           stdout=theirs) as process, open(ours, "rb") as stream:
        os.close(theirs)
        process.stdin.write(f"calls {FLOOD}\nexit 0\n".encode())
        (tmp_path / "ftr.data").write_bytes(stream.read())
        assert harness.finish(process).status == 0
    assert recording.counts(tmp_path)["step"] == FLOOD


def steps_on_disk(folder):
    """While the trace is still being written."""
    result = harness.ftr(folder, "report", "--format=json")
    return 0 if result.status else harness.call_counts(json.loads(result.out))["step"]


def start_stall(puppet):
    puppet.stop_recorder()
    puppet.send(f"announced_calls {FLOOD}")
    assert puppet.read() == "started"
    recording.wait_until(lambda: recording.process_status(puppet.pid, "State") == "S")


def test_recorder_killed(tmp_path):
    with recording.puppet(tmp_path) as puppet:
        puppet.do("calls 100")
        # Too few to fill a chunk or a block: only the passing of time gets them written.
        recording.wait_until(lambda: steps_on_disk(tmp_path) == 100)
        os.kill(puppet.recorder, signal.SIGKILL)
        puppet.process.wait()
        puppet.do(f"other_calls {FLOOD}")
        puppet.finish()
    assert recording.counts(tmp_path) == {"main": 1, "work": 1, "step": 100}
    facts = recording.info(tmp_path)
    assert facts["cut_short"] and not facts["complete"]


def test_recorder_killed_while_the_program_waits_for_it(tmp_path):
    with recording.puppet(tmp_path) as puppet:
        start_stall(puppet)
        os.kill(puppet.recorder, signal.SIGKILL)
        assert puppet.read() == "done"
        puppet.finish()


def test_stopped_recorder_loses_nothing_and_charges_no_function(tmp_path):
    held_ns = 200_000_000
    with recording.puppet(tmp_path) as puppet:
        began_ns = time.monotonic_ns()
        start_stall(puppet)
        time.sleep(held_ns / 1e9)  # The stall itself, which load can only lengthen.
        os.kill(puppet.recorder, signal.SIGCONT)
        assert puppet.read() == "done"
        elapsed_ns = time.monotonic_ns() - began_ns
        result = puppet.finish()
    assert result.status == 0 and "for the recorder" in result.err
    facts = recording.info(tmp_path)
    assert facts["complete"] and facts["stalled_ns"] >= held_ns
    rows = {row["name"]: row for row in recording.rows(tmp_path)}
    assert rows["step"]["calls"] == FLOOD
    assert rows["step"]["total_ns"] <= rows["work"]["total_ns"] <= elapsed_ns - held_ns


def replay_lines_with(folder, text):
    """Through grep, as the replay is millions of lines."""
    return harness.run(["sh", "-c", '"$0" replay -f none | grep -F "$1"', harness.FTR, text],
                       folder).out.splitlines()


def test_drop_counts_what_it_loses_and_shows_a_gap(tmp_path):
    with recording.puppet(tmp_path, "--drop") as puppet:
        puppet.stop_recorder()
        puppet.do(f"calls {FLOOD}")
        os.kill(puppet.recorder, signal.SIGCONT)
        recording.wait_until(lambda: steps_on_disk(tmp_path))
        puppet.do("other_calls 1000")
        result = puppet.finish()
    profile = harness.report(tmp_path)
    calls, lost = harness.call_counts(profile), profile["lost"]
    assert result.status == 0 and f"{lost:,} records lost" in result.err
    assert not profile["complete"] and calls["other_step"] > 0
    # A call is two records. Either edge of the gap may split one, and `work` loses two.
    assert abs(2 * (FLOOD + 1000 - calls["step"] - calls["other_step"]) + 2 - lost) <= 2
    assert [line.strip() for line in replay_lines_with(tmp_path, "gap")] == [
        f"/* gap: {lost:,} records lost */"]


def test_drop_until_the_end_is_counted(tmp_path):
    with recording.puppet(tmp_path, "--drop") as puppet:
        puppet.stop_recorder()
        puppet.do(f"calls {FLOOD}")
        puppet.send("exit 0")
        recording.wait_until(lambda: recording.process_status(puppet.pid, "State") == "Z")
        os.kill(puppet.recorder, signal.SIGCONT)
        assert puppet.finish().status == 0
    profile = harness.report(tmp_path)
    assert not profile["complete"]
    assert 0 <= profile["lost"] - 2 * (FLOOD - harness.call_counts(profile)["step"]) <= 4
    assert len(replay_lines_with(tmp_path, "gap")) == 1


def check_delivered_once(puppet, folder, number, send):
    """The recorder passes signals on in order, so a second copy would come before the fence."""
    fence = signal.SIGRTMAX
    puppet.do(f"catch {number:d}", f"catch {fence:d}", "calls 5")
    send()
    assert int(puppet.read()) == number
    os.kill(puppet.recorder, fence)
    assert int(puppet.read()) == fence
    puppet.send("exit 7")
    assert puppet.finish().status == 7
    assert harness.report(folder)["complete"] and recording.counts(folder)["step"] == 5


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPWR,
                                    signal.SIGWINCH, signal.SIGRTMIN])
def test_signal_arrives_once(tmp_path, kill, number):
    with recording.puppet(tmp_path) as puppet:
        check_delivered_once(puppet, tmp_path, number, lambda: kill(puppet.recorder, number))


def test_signal_reaches_a_program_in_its_own_group(tmp_path):
    with recording.puppet(tmp_path) as puppet:
        puppet.do("leave_group")
        check_delivered_once(puppet, tmp_path, signal.SIGTERM,
                             lambda: os.killpg(puppet.recorder, signal.SIGTERM))


def test_signal_through_timeout_arrives_once(tmp_path):
    with recording.puppet(tmp_path, through=["timeout", "--preserve-status", "1h"]) as puppet:
        # SIGALRM is how timeout learns that the time is up.
        check_delivered_once(puppet, tmp_path, signal.SIGTERM,
                             lambda: puppet.process.send_signal(signal.SIGALRM))


def witnesses(puppet):
    """The recorder's other children, through which it tells a signal to the group."""
    children = Path(f"/proc/{puppet.recorder}/task/{puppet.recorder}/children").read_text()
    return set(map(int, children.split())) - {puppet.pid}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGRTMIN])
def test_burst_to_the_group_does_not_swallow_a_later_signal(tmp_path, number):
    fence = signal.SIGRTMAX
    with recording.puppet(tmp_path) as puppet:
        puppet.do(f"catch {number:d}", f"catch {fence:d}")
        for _ in range(2):
            os.killpg(puppet.recorder, number)
            assert int(puppet.read()) == number
            recording.wait_until(lambda: not any(
                int(recording.process_status(pid, "ShdPnd"), 16) for pid in witnesses(puppet)))
        os.kill(puppet.recorder, fence)
        assert int(puppet.read()) == fence
        check_delivered_once(puppet, tmp_path, number, lambda: os.kill(puppet.recorder, number))


@pytest.fixture
def terminal():
    """A function that types Ctrl-C, and the options that put a command on that terminal."""
    keyboard, device = os.openpty()
    yield (lambda: os.write(keyboard, b"\x03"),
           {"preexec_fn": lambda: fcntl.ioctl(device, termios.TIOCSCTTY, 0)})
    os.close(keyboard)
    os.close(device)


def test_ctrl_c_arrives_once(tmp_path, terminal):
    ctrl_c, options = terminal
    with recording.puppet(tmp_path, **options) as puppet:
        check_delivered_once(puppet, tmp_path, signal.SIGINT, ctrl_c)


@pytest.mark.parametrize("whom", ["$$", "0"], ids=["itself", "its group"])
def test_the_shell_sees_a_program_stop(tmp_path, whom):
    recording.build(tmp_path, "simple.c")
    keyboard, device = os.openpty()
    with open(keyboard, "rb"), open(device, "r+b", 0) as terminal:
        result = harness.run(
            ["bash", "-mc", '"$@"; echo $?; fg >/dev/null; echo $?', "bash", harness.FTR, "record",
             "sh", "-c", f"kill -TSTP {whom}; ./app 3"], tmp_path, stdin=terminal, stderr=terminal,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    assert result.out.split() == [str(128 + signal.SIGTSTP), "ran", "3"]
    assert recording.counts(tmp_path)["step"] == 3


def test_ctrl_c_that_kills_leaves_a_complete_trace(tmp_path, terminal):
    ctrl_c, options = terminal
    with recording.puppet(tmp_path, **options) as puppet:
        puppet.do("calls 2")
        ctrl_c()
        assert puppet.process.wait(harness.TIMEOUT_S) == 128 + signal.SIGINT
    assert harness.report(tmp_path)["complete"]
    assert call_tree.shapes(tmp_path) == ["main:unfinished(work(step step))"]


def test_daemon_is_waited_for(tmp_path):
    with recording.puppet(tmp_path) as puppet:
        puppet.do("daemon")
        recording.wait_until(lambda: not Path(f"/proc/{puppet.pid}").exists())
        puppet.do("calls 5")
        assert puppet.finish().status == 0
    assert harness.report(tmp_path)["complete"] and recording.counts(tmp_path)["step"] == 5


def test_ctrl_c_stops_waiting_for_a_daemon(tmp_path, terminal):
    ctrl_c, options = terminal
    with recording.puppet(tmp_path, **options) as puppet:
        puppet.do("daemon", "calls 5")
        while "Ctrl-C stops waiting" not in (line := recording.read_line(puppet.process.stderr)):
            assert line
        ctrl_c()
        assert puppet.process.wait(harness.TIMEOUT_S) == 0
        puppet.do(f"other_calls {FLOOD}")
        puppet.finish()
    assert recording.counts(tmp_path) == {"main": 1, "work": 1, "step": 5}


FILLS = {"zeros": 0, "ones": 0xffffffff, "random": -1, **{f"word{n}": n for n in range(1, 6)}}
PARTS = ["everything", "settings", "alive", "futexes", "losses", "states", "links", "probes",
         "chunk", "records"]
SCRIBBLES = [*((part, fill) for part in PARTS for fill in ("zeros", "ones", "random")),
             # Each of these is a valid state.
             *(("states", f"word{n}") for n in range(1, 6)), ("links", "word1")]


@pytest.mark.parametrize("part, fill", SCRIBBLES)
def test_scribbling_is_harmless_or_reported(tmp_path, part, fill):
    with recording.puppet(tmp_path) as puppet:
        # So that the recorder has not yet read what is overwritten.
        puppet.stop_recorder()
        puppet.do("calls 50", f"{part} {FILLS[fill]}")
        os.kill(puppet.recorder, signal.SIGCONT)
        puppet.do("other_calls 20000")
        result = puppet.finish()
    assert result.status == 0, result.err
    profile = harness.report(tmp_path)
    if profile["complete"]:
        assert recording.counts(tmp_path) == {"main": 1, "work": 2, "step": 50, "other_step": 20000}
    else:
        assert "damaged the memory" in result.err
        assert profile["lost"] <= 2 * 20053


@pytest.mark.parametrize("command", ["record", "live"])
@pytest.mark.parametrize("killed", [False, True])
def test_nothing_is_left_behind(tmp_path, command, killed):
    folder, temporary = tmp_path / "work", tmp_path / "temporary"
    temporary.mkdir()
    recording.build(folder, "puppet.c")
    before = set(os.listdir(folder))
    with recording.running([harness.FTR, command, "./app"], folder,
                           env={**os.environ, "TMPDIR": str(temporary)}) as process:
        puppet = recording.Puppet(process)
        puppet.do("calls 5")
        # Others use /dev/shm too, so look at what these two hold rather than at its listing.
        for pid in (puppet.pid, puppet.recorder):
            assert "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
        if killed:
            process.kill()
        puppet.finish()
    assert not os.listdir(temporary)
    assert set(os.listdir(folder)) - before == ({"ftr.data"} if command == "record" else set())
    assert puppet.session not in Path("/proc/net/unix").read_text()


ASK_FOR_POOL = """
import os, socket
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect("\\0" + os.environ["FTR_SESSION"])
    data, descriptors, _, _ = socket.recv_fds(connection, 4, 1)
    print(len(data), len(descriptors))
"""


def test_only_the_recorded_tree_gets_the_pool(tmp_path):
    ask = [sys.executable, "-c", ASK_FOR_POOL]
    assert recording.record(tmp_path, *ask).out == "4 1\n"
    with recording.puppet(tmp_path) as puppet:
        outsider = harness.run(ask, tmp_path, env={**os.environ, "FTR_SESSION": puppet.session})
        assert outsider.out == "0 0\n", outsider.err
        puppet.do("calls 5")
        assert puppet.finish().status == 0


def test_trace_is_private(tmp_path):
    recording.build(tmp_path, "simple.c")
    trace = tmp_path / "ftr.data"
    trace.touch(0o666)
    recording.record(tmp_path, "./app", "0", "an-argument", umask=0,
                     env={**os.environ, "SECRET_NAME": "secret-value"})
    assert trace.stat().st_mode & 0o7777 == 0o600
    # The file may be compressed, so look at what it decodes to as well.
    contents = (trace.read_text("latin-1") + harness.output(tmp_path, "dump")
                + harness.output(tmp_path, "info", "--format=json"))
    assert "an-argument" in contents and "secret" not in contents.lower()
