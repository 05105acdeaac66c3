"""-P patches what it safely can, counts it exactly, and says why not the rest."""
import collections
import os
import re
from pathlib import Path

import pytest

import harness
import patching
import recording

REAL = harness.ROOT / "build" / "real"
JUMPED_INTO = "a jump lands in the bytes that would be moved"
CANNOT_MOVE = "it starts with an instruction that cannot be moved"
MOVABLE = ["landing_pad", "relative_load", "relative_with_immediate", "relative_vector",
           "short_branch", "long_branch", "short_jump", "only_a_jump", "direct_call",
           "relative_call", "library_call", "register_call", "loop_at_start",
           "loop_near_start", "padded", "enters_another", "outer"]
REFUSED = {
    "loop_with_call": JUMPED_INTO,
    "entered_from_outside": JUMPED_INTO,
    "inner": JUMPED_INTO,
    "case_at_start": JUMPED_INTO,
    "label_at_start": JUMPED_INTO,
    "loop_through_cold": JUMPED_INTO,
    "reads_return_address": "it uses its return address",
    "pops_return_address": "it uses its return address",
    "jumps_to_reader": "it jumps to code that uses its return address",
    "count_branch": CANNOT_MOVE,
    "call_that_ends_early": CANNOT_MOVE,
    "call_by_stack": CANNOT_MOVE,
    "cramped": "it is too short for a jump",
}


def run_prologues(folder, flags, names, *options, **environment):
    # gcc's unwind table leaves out the pushes that set the trap flag.
    patching.build(folder, ["prologues.c", "prologues.S"],
                   [f"$CC $CFLAGS {flags} -fno-omit-frame-pointer prologues.c prologues.S "
                    "-rdynamic -Wl,-z,now -o app"])
    environment = {**os.environ, **environment}
    untraced = harness.run(["./app", *names], folder, env=environment)
    assert untraced.status == 0, untraced.err
    result = recording.record(folder, *options, "./app", *names, library_calls=True,
                              env=environment)
    assert result.out == untraced.out
    return result


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_prologues(tmp_path, flags):
    result = run_prologues(tmp_path, flags, [*MOVABLE, *REFUSED, "own_tail_call"], "-P", ".")
    calls, refused = recording.counts(tmp_path), recording.facts(tmp_path, "not patched")
    assert {name: calls.get(name) for name in MOVABLE} == dict.fromkeys(MOVABLE, 3)
    assert (calls["callback"], calls["labs"], calls["own_tail_call"]) == (9, 3, 6)
    assert {name: refused.get(name) for name in REFUSED} == REFUSED
    assert not set(calls) & set(refused) and not any(".cold" in name for name in calls)
    patched, total = map(int, re.search(r"patched (\d+) of (\d+) functions", result.err).groups())
    assert total - patched == len(refused)
    assert f"case_at_start: {JUMPED_INTO}" in harness.output(tmp_path, "info", "--all")


def test_jump_from_code_that_is_not_disassembled(tmp_path):
    run_prologues(tmp_path, "-pie", ["enters_another"], "-P", "entered_from_outside")
    assert recording.facts(tmp_path, "not patched") == {"entered_from_outside": JUMPED_INTO}


def test_stack_unwinds_at_every_instruction(tmp_path):
    run_prologues(tmp_path, "-pie", MOVABLE, "-P", ".", "-U", "^on_", STEP="1")
    assert recording.counts(tmp_path)["register_call"] == 3


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-fpatchable-function-entry=5"), ("clang", "-fpatchable-function-entry=5"),
    ("gcc", "-fpatchable-function-entry=7,2 -fcf-protection=full"),
    ("gcc", "-fpatchable-function-entry=2"), ("gcc", "-pg -mnop-mcount -fno-pie -no-pie"),
    ("gcc", "-pg -mfentry -mnop-mcount -fno-pie -no-pie"), ("gcc", "-O0"), ("gcc", "-pg"),
    ("clang", "-finstrument-functions")])
def test_builds(tmp_path, cc, flags):
    patching.build_caller(tmp_path, cc, flags)
    assert recording.record(tmp_path, "-P", "^(main|in_)", "./app").out == "ran\n"
    calls = recording.counts(tmp_path)
    assert (calls["main"], calls["in_a_loop"], calls["in_tail_position"]) == (1, 1, 1)


@pytest.mark.parametrize("options, expected, refused", [
    (["-P", "main", "-P", "plain@libdemo"], {"main": 1, "plain": 11}, {}),
    (["-P", "^in_", "-U", "in_a_loop"], {"in_tail_position": 1}, {"in_a_loop": "-U excludes it"}),
    (["-P", "in_*", "--match", "glob"], {"in_a_loop": 1, "in_tail_position": 1}, {}),
    (["-P", "^in_", "-Z", "16"], {"in_a_loop": 1},
     {"in_tail_position": "it is smaller than -Z allows"})])
def test_choosing_functions(tmp_path, options, expected, refused):
    patching.build_caller(tmp_path)
    recording.record(tmp_path, *options, "./app")
    assert recording.counts(tmp_path) == expected
    assert recording.facts(tmp_path, "not patched") == refused


@pytest.mark.parametrize("typed", ["libde", "demo", "libdemo.so.9"])
def test_a_library_is_suggested_and_then_enough(tmp_path, typed):
    patching.build_caller(tmp_path)
    assert "did you mean @libdemo?" in recording.record(tmp_path, "-P", f".@{typed}", "./app").err
    result = recording.record(tmp_path, "-P", ".@libdemo", "./app", library_calls=True)
    assert "patched" in result.err and "add -P ." not in result.err


def test_patterns_that_are_wrong(tmp_path):
    patching.build_caller(tmp_path)
    result = recording.record(tmp_path, "-P", "in_a_lop", "-P", "plain", "-P", ".@libdemon",
                              "./app")
    assert "-P '.@libdemon' matches nothing: no libdemon was loaded" in result.err
    assert "was loaded; did you mean @libdemo?" in result.err
    assert result.out == "ran\n" and "the nearest: in_a_loop" in result.err
    assert "-P 'plain' matches no function of the program (for a library's" in result.err
    result = recording.record(tmp_path, "-P", "(", "./app", status=125)
    assert result.out == "" and "not a regular expression" in result.err


def test_program_behind_a_wrapper(tmp_path):
    patching.build_caller(tmp_path)
    recording.record(tmp_path, "-P", ".", "bash", "-c", "./app | cat", library_calls=True)
    assert list(recording.facts(tmp_path, "patching")) == ["app"]
    assert recording.counts(tmp_path)["plain"] == 11


def test_stripped_program(tmp_path):
    patching.build_caller(tmp_path)
    [address] = re.findall(r"0*(\w+) T in_a_loop", harness.run(["nm", "app"], tmp_path).out)
    assert harness.run(["strip", "app"], tmp_path).status == 0
    assert "is stripped" in recording.record(tmp_path, "-P", ".", "./app").err
    assert recording.counts(tmp_path)[f"app+0x{address}"] == 1


@pytest.mark.parametrize("address, patched", [("0", False), ("0x401000", True)])
def test_system_that_refuses_executable_memory(tmp_path, address, patched):
    """Everywhere, or as SELinux can, only in the pages of a file."""
    patching.build_caller(tmp_path, flags="-fno-pie -no-pie")
    patching.build(tmp_path, ["restricted.c"], ["$CC $CFLAGS restricted.c -s -o env"])
    result = recording.record(tmp_path, "-P", "main", "-l", "./env", address, "./app",
                              library_calls=True)
    assert result.out == "ran\n"
    assert ("cannot patch app" in result.err) != patched
    assert ("main" in recording.counts(tmp_path)) == patched


def callgrind_counts(folder, steady, program):
    """Calls by symbol. It too counts a tail call as a call."""
    result = harness.run([*steady, "valgrind", "--tool=callgrind", "--callgrind-out-file=calls",
                          "--demangle=no", "--compress-strings=no", "--separate-recs=1",
                          program, 1], folder)
    assert result.status == 0, result.err
    counts = collections.Counter()
    for symbol, calls in re.findall(r"^cfn=(\S+)\ncalls=(\d+)", (folder / "calls").read_text(),
                                    re.MULTILINE):
        counts[symbol] += int(calls)
    return result.out, counts


@pytest.mark.parametrize("name", ["duktape-plain", "json-plain"])
def test_real_program_against_callgrind(tmp_path, name):
    assert (REAL / name).exists(), f"run: make build/real/{name}"
    patching.build(tmp_path, ["steady.c"],
                   ["$CC $CFLAGS -fno-builtin -fPIC -shared steady.c -o steady.so"])
    steady = ["env", f"LD_PRELOAD={tmp_path}/steady.so"]
    output, expected = callgrind_counts(tmp_path, steady, REAL / name)
    assert recording.record(tmp_path, "-P", ".", *steady, REAL / name, 1).out == output

    listing = re.findall(r"^(\w+) (\w+) [tTW] (\S+)$",
                         harness.run(["nm", "-S", name], REAL).out, re.MULTILINE)
    addresses = {symbol: address for address, _, symbol in listing if ".cold" not in symbol}
    large = {address for address, size, symbol in listing
             if symbol in addresses and int(size, 16) >= 16}
    refused = [fact for fact in recording.info(tmp_path)["runs"][0]["facts"]
               if fact["topic"] == "not patched" and fact["number"] >= 16]
    assert len(refused) <= 0.05 * len(large)

    def by_address(counts):
        merged = collections.Counter()
        for symbol in addresses.keys() & counts.keys():
            merged[addresses[symbol]] += counts[symbol]
        return merged

    traced = by_address(recording.counts(tmp_path, "--demangle=no"))
    assert len(traced) > 50 and traced == by_address(expected)


def test_debian_library_with_a_separate_debug_file(tmp_path):
    """libc6-dbg has the names of libc's static functions."""
    untraced = harness.run(["/bin/ls", "/usr"], tmp_path)
    assert recording.record(tmp_path, "-P", ".@libc", "/bin/ls", "/usr").out == untraced.out
    rows = {row["name"]: row for row in recording.rows(tmp_path)}
    assert rows["_int_malloc"]["file"].endswith("malloc.c") and rows["opendir"]["calls"] == 1


@pytest.mark.skipif(not Path("/usr/bin/rustc").exists(), reason="Needs Debian's rustc.")
def test_rust(tmp_path):
    patching.build(tmp_path, ["words.rs"], ["/usr/bin/rustc -O -D warnings words.rs -o app"])
    untraced = harness.run(["./app"], tmp_path)
    assert untraced.out.endswith("true\n")
    assert recording.record(tmp_path, "-P", ".", "./app", library_calls=True).out == untraced.out
    calls = recording.counts(tmp_path)
    assert (calls["words::tally"], calls["words::give_up"], calls["pthread_create"]) == (7, 1, 1)
