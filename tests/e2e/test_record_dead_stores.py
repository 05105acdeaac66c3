"""What a pointer points to is shown as the source has it, or not at all."""
import os
import re

import pytest

import harness
from test_record_signatures import agrees, parse

SOURCE = harness.PROGRAMS / "values" / "dead_stores.c"
PATCHED = ["-P", "^(of|whole)_"]
LEVELS = os.environ.get("FTR_LEVELS", "-O1 -O2").split()
CLONING = "-O3 -pg -DCLONING"
BUILDS = [*(f"{level} {hook}" for level in LEVELS for hook in ("-pg", "")), "-O0 -pg",
          "-O3 -pg -mfentry -fno-pie -no-pie", "-Os -pg -gdwarf-4 -fno-plt",
          "-O2 -pg -mcmodel=large", "-O2 -mcmodel=large -fno-pie -no-pie", CLONING]


def shown_calls(replay):
    """Each call's name and values, without the addresses of what is shown."""
    replay = re.sub(r"0x\w+ \{", "{", re.sub(r"0x\w+\b(?! \{)", "?", replay))
    results = iter(re.findall(r"exit of_returned\S* = (.*)", replay))
    return [(name, parse(arguments) + (parse(next(results)) if name == "of_returned" else []))
            for name, arguments in re.findall(r"enter ((?:of|whole)_\w+)[^(\n]*\((.*)\)", replay)]


def check(printed, replay, is_complete):
    for line, (name, shown) in zip(printed.splitlines(), shown_calls(replay), strict=True):
        wanted_name, arguments, result = re.fullmatch(r"(\w+)\((.*)\)(?: = (.*))?", line).groups("")
        wanted = parse(arguments) + parse(result)
        assert name == wanted_name and agrees(shown, wanted), f"{shown} for {line}"
        assert shown == wanted or not is_complete(name), f"{shown} for {line}"


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("flags", BUILDS)
def test_members_are_true_or_unknown(tmp_path, cc, flags):
    # So that gcc passes the pointers, and not the members that are read.
    whole = "" if cc == "clang" else "-fno-ipa-sra" + " -fno-ipa-cp" * (flags != CLONING)
    harness.build(tmp_path, [SOURCE], [f"$CC $CFLAGS {whole} -g dead_stores.c -o app"], cc, flags)
    result = harness.ftr(tmp_path, "record", "-a", "--no-sched", "--no-libcall",
                         *([] if "-pg" in flags else PATCHED), "./app")
    assert result.status == 0, result.err
    keeps_pointers = cc == "gcc" and "large" not in flags and flags != CLONING
    check(result.out, harness.output(tmp_path, "replay", "--flat"),
          lambda name: "-O0" in flags or (keeps_pointers and name.startswith("whole_")))
