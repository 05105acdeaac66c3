"""Attaching to, and leaving, a process whose threads do all that makes that hard.

FTR_ROUNDS sets the number of rounds. Those in which ftr is killed are a fifth as many.
"""
import contextlib
import os
import random
import time

import pytest

import harness
import obedient
import recording

ROUNDS = int(os.environ.get("FTR_ROUNDS", "30"))
SOURCES = [harness.PROGRAMS / "attaching" / name
           for name in ("restless.cpp", "restless_plugin.cpp")]
BUILDS = {"plain": "-O2 -g", "unaligned": "-Os -g -fno-pie -no-pie", "pg": harness.MODES["O2-pg"],
          "instrument": harness.MODES["instrument"]}
PATCHES = ["-P", ".", "-P", ".@plugin.so"]
CHOICES = [[], ["--ring", "1M"], ["--profile"], ["-F", "step_throw", "-N", "step_leaf"],
           ["-A", "step_leaf@arg1"], ["--force"], ["--auto-mute"], ["--heap", "--locks"]]


@contextlib.contextmanager
def restless(folder, build):
    flags = BUILDS[build]
    harness.build(folder, SOURCES, ["$CXX $CFLAGS restless.cpp -pthread -o app",
                                    f"$CXX {flags.split(' -fno-pie')[0]} -shared -fPIC "
                                    "restless_plugin.cpp -o plugin.so"], flags=flags)
    with recording.running(["./app"], folder) as process:
        try:
            yield obedient.Obedient(process, is_child=False)
        except (ValueError, BrokenPipeError, AssertionError):
            if process.poll() is None:
                raise
            pytest.fail(f"It has ended: {harness.finish(process)}")
        assert process.poll() is None, harness.finish(process)


def options(build, turn):
    return [*([] if build in ("pg", "instrument") else PATCHES), *CHOICES[turn % len(CHOICES)]]


def attach_briefly(folder, target, *chosen):
    result = harness.ftr(folder, "record", "-p", target.pid, "--duration", "10ms", *chosen)
    assert result.status == 0, result.err


@pytest.mark.parametrize("build", BUILDS)
def test_a_busy_process_notices_nothing_and_gets_its_code_back(tmp_path, build):
    with restless(tmp_path, build) as target:
        with obedient.attached(tmp_path, target.pid, *options(build, 0)) as recorder:
            assert target.do("code") > 0
            target.do("turn")
            recorder.leave()
        assert {"step_leaf", "step_throw", "step_jump", "step_thread",
                "plugin_work"} <= recording.counts(tmp_path).keys()
        for turn in range(ROUNDS):
            attach_briefly(tmp_path, target, *options(build, turn))
            assert target.do("code") == 0


@pytest.mark.parametrize("build", ["plain", "pg"])
def test_the_process_goes_on_whenever_ftr_is_killed(tmp_path, build):
    with restless(tmp_path, build) as target:
        start = time.monotonic()
        attach_briefly(tmp_path, target, *options(build, 0))
        usual_s = time.monotonic() - start
        for turn in range(max(ROUNDS // 5, 10)):
            with recording.running([harness.FTR, "record", "-p", target.pid, "--duration", "10ms",
                                    *options(build, turn)], tmp_path) as process:
                time.sleep(random.uniform(0, usual_s))
                process.kill()
            assert target.do("turn") == 0
        attach_briefly(tmp_path, target, *options(build, 0))
        assert target.do("code") == 0
