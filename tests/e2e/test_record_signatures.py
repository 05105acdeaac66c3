"""The values that ftr shows equal those that generated programs print.

FTR_SEEDS=1-50 tries other programs than the usual ones; FTR_SEED_FLAGS adds compiler flags.
"""
import os
import re

import pytest

import harness
import machine
import signatures
from printed_values import agrees, shown_calls, values_of

FIRST_SEED, _, LAST_SEED = os.environ.get("FTR_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1)
FUNCTIONS = {"c": 100, "c++": 40}
# The flags of the traced functions, and what to record them with.
HOOKS = {"pg": ("-pg", []), "fentry": ("-pg -mfentry", []), "patched": ("", ["-P", "^f[0-9]+"])}
BUILDS = [(language, level, "pg") for language in FUNCTIONS for level in ("-O0", "-O2")] + [
    ("c", "-O2", "fentry"), ("c", "-O2", "patched")]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("language, level, hook", BUILDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_values_equal_those_that_the_program_prints(tmp_path, seed, language, level, hook, cc):
    program = signatures.Program(f"{seed} {language} {hook}", FUNCTIONS[language],
                                 language == "c++")
    for name, text in program.sources().items():
        (tmp_path / name).write_text(text)
    compiler = "$CC -w" if language == "c" else "$CXX -w -std=gnu++17 -Wno-narrowing -x c++"
    harness.build(tmp_path, [tmp_path / name for name in program.sources()],
                  [f"{compiler} -Wno-psabi $CFLAGS -c near.c",
                   f"{compiler} -Wno-psabi -g main.c -x none near.o -o app"],
                  cc, f"{level} -g {HOOKS[hook][0]} {os.environ.get('FTR_SEED_FLAGS', '')}")
    result = harness.ftr(tmp_path, "record", "-a", "--no-sched", "--no-libcall", *HOOKS[hook][1],
                         "./app")
    assert result.status == 0, result.err

    shown, values, known, unplaced = shown_calls(tmp_path), 0, 0, []
    for function, line in zip(program.functions, result.out.splitlines(), strict=True):
        printed = values_of(*re.fullmatch(r"f\d+\((.*)\)(?: = (.*))?", line).groups(""))
        found = shown[function.name]
        assert [name for name, _ in printed if name in found] == list(found), line
        # Only an optimiser that sees the callers, or that knows a value to be unused, may lose it.
        for name, wanted in printed:
            # clang's DWARF leaves out some parameters that are never used.
            got = found.get(name, "?" if name in function.partly_unused else "nothing")
            where = f"{function.linkage} {function.name}: {name} is {got}, not {wanted}"
            assert agrees(got, wanted), where
            is_used = name not in function.partly_unused
            keeps_abi = len(found) == len(printed) and (level == "-O0" or function.linkage == "far")
            if keeps_abi and is_used and cc == "clang" and level != "-O0" and got == "?":
                unplaced.append(where)
            elif keeps_abi and (is_used or cc == "gcc"):
                assert got == wanted, where
            elif is_used:
                values += 1
                known += got == wanted
    # From version 19 on, clang gives no place for a few arguments on the stack that are used.
    assert len(unplaced) <= (3 if machine.compiler_version(cc) >= 19 else 0), unplaced
    print(f"known: {known} of {values}")
    is_debian_12s = machine.compiler_version(cc) <= {"gcc": 12, "clang": 14}[cc]
    assert known >= (0.75 if is_debian_12s else 0.7) * values
