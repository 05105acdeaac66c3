"""Without a usable capstone, ftr names the cause, and neither crashes nor misses calls silently."""
import os
import re

import pytest

import harness
import patching
import recording

NAME = re.search(rb"libcapstone\.so\.\d+", harness.FTR.read_bytes()).group().decode()
STAND_IN = f"$CC -shared -fPIC unusable_capstone.c -o {NAME}"
# The loader stops at a file that it cannot read, so an empty one hides the installed library.
FAULTS = {
    "file too short": f"touch {NAME}",
    "is version 3.0": f"{STAND_IN} -DMAJOR=3",
    "was built without x86": f"{STAND_IN} '-DSUPPORTED=(query==CS_ARCH_ARM)'",
    "is a diet or reduced build": f"{STAND_IN} '-DSUPPORTED=(query>=0)'",
    "has no cs_regs_access": f"{STAND_IN} -DINCOMPLETE",
}


def environment_with(folder, cause):
    harness.build(folder / "lib", [harness.PROGRAMS / "patching" / "unusable_capstone.c"],
                  [FAULTS[cause]])
    return dict(os.environ, LD_LIBRARY_PATH=str(folder / "lib"))


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize("options", [["-a"], ["-P", "."], ["-F", "step@if:arg1==1"]])
def test_options_that_need_it_are_refused(tmp_path, cause, options):
    recording.build(tmp_path, "simple.c")
    result = recording.record(tmp_path, *options, "./app", status=125,
                              env=environment_with(tmp_path, cause))
    assert "capstone is unusable" in result.err and cause in result.err
    assert not result.out and not (tmp_path / "ftr.data").exists()


def test_disassembly_is_refused(tmp_path):
    result = harness.ftr(tmp_path, "import", "--disassemble", "perf.data",
                         env=environment_with(tmp_path, "is version 3.0"))
    assert result.status == 2 and "is version 3.0" in result.err


def test_ordinary_library_calls_do_not_need_it(tmp_path):
    recording.build(tmp_path, "simple.c")
    result = recording.record(tmp_path, "./app", library_calls=True,
                              env=environment_with(tmp_path, "file too short"))
    calls = recording.counts(tmp_path)
    assert "capstone" not in result.err and (calls["step"], calls["puts"]) == (3, 1)


@pytest.mark.parametrize("flags, library_flags", [("-pg -fno-plt", ""), ("-pg", "-pg")])
def test_library_calls_that_need_it_are_warned_of(tmp_path, flags, library_flags):
    patching.build_caller(tmp_path, flags=flags, library_flags=library_flags)
    recording.record(tmp_path, "./app", "any caller", library_calls=True)
    true_calls = recording.counts(tmp_path)
    result = recording.record(tmp_path, "-q", "./app", "any caller", library_calls=True,
                              env=environment_with(tmp_path, "was built without x86"))
    assert result.out == "ran\n"
    assert "library calls may be missing: capstone is unusable" in result.err
    calls = recording.counts(tmp_path)
    assert "main" in calls and calls.items() <= true_calls.items()
