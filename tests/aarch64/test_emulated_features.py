"""What is particular to aarch64: frames, signatures, landing pads, the counter and the two ends."""
import json
import os
import re
import signal

import pytest

import call_tree
import emulation
import harness
import signatures
import test_record_signatures as values
from emulation import PROTECTED

B_KEY = "-mbranch-protection=pac-ret+leaf+b-key"


def build(folder, names, flags, cc="gcc", commands=None):
    sources = [harness.PROGRAMS / "cases" / "case.h", *(emulation.SOURCES / name for name in names)]
    harness.build(folder, sources, commands or [f"$CC $CFLAGS {' '.join(names)} -o app"], cc, flags)


def record(folder, *options):
    result = harness.ftr(folder, "record", *options, "./app")
    assert result.status == 0, result.err
    return result.out


def shape(folder):
    return call_tree.shape(call_tree.parse(emulation.native(folder, "replay", "-F", "main"))[0])


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0 -pg"),
    ("gcc", f"-O2 -pg -fstack-clash-protection {PROTECTED}"),
    ("gcc", f"-O2 -pg {B_KEY}"),
    ("clang", f"-O2 -pg -march=armv8.3-a {PROTECTED}"),
    ("gcc", f"-O2 -finstrument-functions {PROTECTED}"),
    ("gcc", "-O2 -finstrument-functions -fomit-frame-pointer"),
    ("clang", "-O2 -finstrument-functions"),
    ("gcc", f"-O2 {PROTECTED}"),
    ("clang", "-O2 -fpatchable-function-entry=2"),
])
def test_calls_nest_whatever_the_frame(tmp_path, cc, flags):
    build(tmp_path, ["frames.c"], flags, cc)
    record(tmp_path, "--no-libcall", "-P", ".")
    inlined = "inlined(leaf)" if "instrument" in flags else "leaf"
    assert shape(tmp_path) == ("main(small(leaf) large(leaf) huge(leaf) aligned(leaf) "
                               f"growing({inlined}) tail(leaf) jump:unwound large(leaf))")


def test_any_first_instruction_is_moved_or_refused(tmp_path):
    build(tmp_path, ["first_instructions.c", "first_instructions.S"], "-O2")
    record(tmp_path, "-P", ".")
    assert shape(tmp_path) == "main(by_adrp by_adr by_b(by_adr) by_cbz by_cbz by_tbnz by_tbnz)"
    assert {"by_literal", "looping"} <= set(emulation.facts(tmp_path, "not patched"))


@pytest.mark.parametrize("flags, options", [("-pg", []), ("", ["-P.", "-P.@libguarded.so"])])
def test_code_on_guarded_pages(tmp_path, flags, options):
    build(tmp_path, ["guarded.c"], f"-O2 {flags} {PROTECTED}", commands=[
        "$CC $CFLAGS -DLIBRARY -fPIC -shared -nostartfiles guarded.c -o libguarded.so",
        "$CC $CFLAGS guarded.c -L. -lguarded -Wl,-rpath,'$ORIGIN' -o app"])
    assert harness.run(["./app", "astray"], tmp_path).status == 128 + signal.SIGILL
    record(tmp_path, "--nest-libcall", *options)
    assert shape(tmp_path) == "main(outer(inner inner getppid))"


@pytest.mark.parametrize("flags, changed", [("-pg", 1), ("-fpatchable-function-entry=2", 0)])
def test_muting_and_the_virtual_counter(tmp_path, flags, changed):
    build(tmp_path, ["busy.c"], f"-O2 {flags} {PROTECTED}")
    assert record(tmp_path, "-P", "brief|nap", "--auto-mute=100,10ms") == f"{changed}\n"
    rows = {row["name"]: row for row in emulation.report(tmp_path)["functions"]}
    assert 100 <= rows["brief"]["calls"] < 30000
    assert rows["nap"]["calls"] == rows["usleep"]["calls"] == 3
    assert rows["usleep"]["total_ns"] >= 149_000_000
    assert re.search(r"Clock +cycle counter", emulation.native(tmp_path, "info"))


def test_a_trace_reads_the_same_on_both_architectures(tmp_path):
    build(tmp_path, ["frames.c"], "-O2 -g -pg")
    record(tmp_path, "-a", "-d", "aarch64.data")
    emulation.native(tmp_path, "record", "-a", "-d", "x86_64.data", "/bin/ls", "/")
    for architecture in ("aarch64", "x86_64"):
        trace = f"{architecture}.data"
        for command in (["report", "--format=json"], ["replay"], ["graph"]):
            assert harness.output(tmp_path, *command, trace) == emulation.native(
                tmp_path, *command, trace)
        info = json.loads(harness.output(tmp_path, "info", "--format=json", trace))
        assert info["runs"][0]["architecture"] == architecture


def agrees(shown, printed):
    """qemu-user cannot read through pointers for the runtime, so they show as addresses."""
    if isinstance(shown, str) and shown.startswith("0x") and shown != printed:
        return printed[0] in ('"', ("", shown))
    if isinstance(shown, str) or isinstance(printed, str):
        return shown in (printed, "?")
    return len(shown) == len(printed) and all(agrees(a[1], b[1]) for a, b in zip(shown, printed))


@pytest.mark.parametrize("cc, flags", [("gcc", f"-O2 -pg {PROTECTED}"), ("gcc", "-O0 -pg"),
                                       ("clang", "-O2 -pg"), ("gcc", "-O2")])
def test_values_equal_those_that_the_program_prints(tmp_path, cc, flags):
    program = signatures.Program(f"{os.environ.get('FTR_SEEDS', 1)} {cc} {flags}", 60, False)
    for name, text in program.sources().items():
        (tmp_path / name).write_text(text)
    harness.build(tmp_path, [tmp_path / name for name in program.sources()],
                  ["$CC -w -Wno-psabi -fsigned-char -g $CFLAGS -c near.c",
                   "$CC -w -Wno-psabi -fsigned-char -g main.c near.o -o app"], cc, flags)
    lines = record(tmp_path, "-a", "--no-libcall", "-P", "^f[0-9]+").splitlines()
    shown, compared = values.shown_calls(tmp_path), []
    for function, line in zip(program.functions, lines, strict=True):
        for name, wanted in values.values_of(*re.fullmatch(r"f\d+\((.*)\)(?: = (.*))?",
                                                           line).groups("")):
            got = shown[function.name].get(name, "?")
            assert agrees(got, wanted), f"{function.linkage} {function.name}: {name}"
            compared.append("?" not in str(got))
    print(f"known: {sum(compared)} of {len(compared)}")
    # A struct passed by address is read only if it happens to share a page with the call.
    assert sum(compared) >= 0.6 * len(compared)
