"""The cases keep their output and status when ftr attaches at a random moment, and leaves at one.

Most are over in a millisecond, so a timer stops each at that moment until ftr has attached.
"""
import os
import random
import signal
import time

import pytest

import cases
import harness
import recording

# What ftr must say if it does not attach, and the cases of which it may say that.
REFUSALS = {"seccomp": "", "loading or unloading": "", "no function would be traced": "",
            "statically linked": "link_", "vfork": "", "leak check": "address_sanitizer"}


def start_and_stop(command, folder, environment, longest_s):
    """The stopped process, or None if it was over first."""
    delay_ns = int(10_000 * (longest_s / 10e-6) ** random.random())
    preload = f"{environment.get('LD_PRELOAD', '')} {folder.parent}/stop_later.so"
    process = harness.start(command, folder, env={
        **environment, "STOP_AFTER_NS": str(delay_ns), "LD_PRELOAD": preload.strip(),
        "ASAN_OPTIONS": "verify_asan_link_order=0"})
    if os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == \
            os.CLD_STOPPED:
        return process
    harness.finish(process)
    return None


@pytest.mark.parametrize("mode", ["patched", "O2-pg", "instrument"])
@pytest.mark.parametrize("name", cases.NAMES)
def test_case(tmp_path, name, mode):
    case, flags = cases.load(name), cases.MODES[mode]
    cases.skip_if_unsupported(case, "gcc", flags)
    harness.build(tmp_path, [harness.PROGRAMS / "attaching" / "stop_later.c"],
                  ["$CC -shared -fPIC stop_later.c -o stop_later.so"])
    command, environment = case.get("run", ["./app"]), {**os.environ, **case.get("env", {})}

    def fresh_folder(number):
        harness.build(tmp_path / str(number), cases.sources_of(name, case), case["build"], "gcc",
                      flags)
        return tmp_path / str(number)

    folder, start = fresh_folder(0), time.monotonic()
    untraced = harness.run(command, folder, env=environment)
    longest_s, process = time.monotonic() - start, None
    for attempt in range(1, 100):
        folder = fresh_folder(attempt)
        process = start_and_stop(command, folder, environment, max(longest_s / attempt, 10e-6))
        if process:
            break
    with recording.running([harness.FTR, "record", "-p", process.pid, "--force",
                            *cases.options_for(case, mode, folder)], tmp_path) as recorder:
        said = ""
        while "attach" not in said:
            said += recording.read_line(recorder.stderr) or "attach: it has said no more"
        process.send_signal(signal.SIGCONT)
        time.sleep(longest_s * random.random() * 2)
        recorder.send_signal(signal.SIGINT)
        traced, recorded = harness.finish(process), harness.finish(recorder)
    assert (traced.status, traced.out) == (untraced.status, untraced.out), (traced.err, said)
    if "cannot attach" in said:
        assert any(words in said and name.startswith(start)
                   for words, start in REFUSALS.items()), said
    else:
        # The signal may come when it is already ending.
        assert recorded.status in (0, 128 + signal.SIGINT), recorded.err
