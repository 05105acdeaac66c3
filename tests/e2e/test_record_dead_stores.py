"""What a pointer points to is shown as the source has it, or not at all."""
import os

import pytest

import harness
from printed_values import DEAD_STORES, check_dead_stores

PATCHED = ["-P", "^(of|whole)_"]
LEVELS = os.environ.get("FTR_LEVELS", "-O1 -O2").split()
CLONING = "-O3 -pg -DCLONING"
BUILDS = [*(f"{level} {hook}" for level in LEVELS for hook in ("-pg", "")), "-O0 -pg",
          "-O3 -pg -mfentry -fno-pie -no-pie", "-Os -pg -gdwarf-4 -fno-plt",
          "-O2 -pg -mcmodel=large", "-O2 -mcmodel=large -fno-pie -no-pie", CLONING]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags", BUILDS)
def test_members_are_true_or_unknown(tmp_path, cc, flags):
    # So that gcc passes the pointers, and not the members that are read.
    whole = "" if cc == "clang" else "-fno-ipa-sra" + " -fno-ipa-cp" * (flags != CLONING)
    harness.build(tmp_path, [DEAD_STORES], [f"$CC $CFLAGS {whole} -g dead_stores.c -o app"], cc,
                  flags)
    result = harness.ftr(tmp_path, "record", "-a", "--no-sched", "--no-libcall",
                         *([] if "-pg" in flags else PATCHED), "./app")
    assert result.status == 0, result.err
    keeps_pointers = cc == "gcc" and "large" not in flags and flags != CLONING
    check_dead_stores(result.out, harness.output(tmp_path, "replay", "--flat"),
                      lambda name: "-O0" in flags or (keeps_pointers and name.startswith("whole_")))
