"""What is particular to aarch64: frames, signatures, landing pads, the counter and the two ends."""
import json
import os
import re
import signal

import pytest

import call_tree
import emulation
import harness
import patching
import signatures
import values
from emulation import PROTECTED
from printed_values import DEAD_STORES, check_dead_stores, shown_calls, values_of

B_KEY = "-mbranch-protection=pac-ret+leaf+b-key"


def build(folder, names, flags, cc="gcc", commands=None):
    sources = [harness.PROGRAMS / "cases" / "case.h",
               *(emulation.SOURCES / name for name in [*names, "macros.h"])]
    harness.build(folder, sources, commands or [f"$CC $CFLAGS {' '.join(names)} -o app"], cc, flags)


def record(folder, *options, **how):
    result = harness.ftr(folder, "record", *options, "./app", **how)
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


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-Wl,-z,lazy"), ("gcc", "-fno-plt"), ("gcc", "-fno-plt -O0 -s"), ("clang", "-fno-plt"),
    ("gcc", f"-fno-plt -pg {PROTECTED}")])
def test_library_calls_however_linked(tmp_path, cc, flags):
    patching.build_caller(tmp_path, cc, flags)
    assert record(tmp_path) == "ran\n"
    assert patching.counts_in(tmp_path, "libdemo.so") == patching.DEMO
    assert "pointed_to" in emulation.facts(tmp_path, "not seen")
    assert "plain" not in emulation.facts(tmp_path, "not seen")


def test_a_call_through_a_register_is_named_by_where_it_goes(tmp_path):
    build(tmp_path, ["shared_call.c", "shared_call.S"], "-O2")
    record(tmp_path, "-P", "main")
    assert shape(tmp_path) == "main(getpid getppid getpid)"
    assert "getuid" in emulation.facts(tmp_path, "not seen")


def record_scalable(folder, cpu, modes, *options):
    build(folder, ["scalable.c", "scalable.S"], "-O2", commands=[
        "$CC -DLIBRARY -shared scalable.S -Wl,-z,now -o libscalable.so",
        "$CC $CFLAGS scalable.c scalable.S -L. -lscalable -Wl,-z,now,-rpath,'$ORIGIN' -o app"])
    record(folder, *options,
           env={**os.environ, "QEMU_CPU": f"max,pauth-impdef=on,{cpu}", "MODES": modes})
    calls = harness.call_counts(emulation.report(folder))
    return [calls[f"idle_{way}"] for way in ("pg", "patched", "imported")]


def test_scalable_registers_are_kept(tmp_path):
    """Unlike Linux's, qemu-user's system calls spare them outside streaming mode. Without patches,
    the runtime itself spoils them when it first meets the library."""
    assert record_scalable(tmp_path, "sve-default-vector-length=256", "n",
                           "--no-libcall") == [1, 0, 0]


def test_streaming_mode_is_kept(tmp_path):
    assert record_scalable(tmp_path, "sme-default-vector-length=128", "nsn", "-P", "idle_patched",
                           "-A", "idle_patched@arg1/x64%d3") == [3, 3, 3]
    assert emulation.native(tmp_path, "replay").count("0x303030303030303") == 3


@pytest.mark.parametrize("flags", ["-pg", "-fpatchable-function-entry=2"])
def test_muted_calls_are_counted(tmp_path, flags):
    build(tmp_path, ["busy.c"], f"-O2 {flags} {PROTECTED}")
    record(tmp_path, "-P", "brief|nap")
    made = harness.call_counts(emulation.report(tmp_path))["brief"]
    record(tmp_path, "-P", "brief|nap", "--profile", "--auto-mute=100,10ms")
    rows = {row["name"]: row for row in emulation.report(tmp_path)["functions"]}
    assert rows["brief"]["muted"] and rows["brief"]["calls"] == made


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


@pytest.mark.parametrize("cc, flags, is_cxx", [
    ("gcc", f"-O2 -pg {PROTECTED}", False), ("gcc", "-O0 -pg", False), ("clang", "-O2 -pg", False),
    ("gcc", "-O2", False), ("gcc", "-O2 -pg", True)])
def test_values_equal_those_that_the_program_prints(tmp_path, cc, flags, is_cxx):
    program = signatures.Program(f"{os.environ.get('FTR_SEEDS', 1)} {cc} {flags}", 60, is_cxx)
    compiler = "$CXX -std=gnu++17 -Wno-narrowing -x c++" if is_cxx else "$CC"
    for name, text in program.sources().items():
        (tmp_path / name).write_text(text)
    harness.build(tmp_path, [tmp_path / name for name in program.sources()],
                  [f"{compiler} -w -Wno-psabi -fsigned-char -g $CFLAGS -c near.c",
                   f"{compiler} -w -Wno-psabi -fsigned-char -g main.c -x none near.o -o app"],
                  cc, flags)
    lines = record(tmp_path, "-a", "--no-libcall", "-P", "^f[0-9]+").splitlines()
    shown, compared = shown_calls(tmp_path), []
    for function, line in zip(program.functions, lines, strict=True):
        for name, wanted in values_of(*re.fullmatch(r"f\d+\((.*)\)(?: = (.*))?", line).groups("")):
            got = shown[function.name].get(name, "?")
            assert agrees(got, wanted), f"{function.linkage} {function.name}: {name}"
            compared.append("?" not in str(got))
    print(f"known: {sum(compared)} of {len(compared)}")
    # A struct passed by address is read only if it happens to share a page with the call.
    assert sum(compared) >= 0.6 * len(compared)


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2 -pg -fno-ipa-sra -fno-ipa-cp"),
                                       ("gcc", "-O1 -pg"), ("clang", "-O2 -pg")])
def test_members_are_true_or_unknown(tmp_path, cc, flags):
    harness.build(tmp_path, [DEAD_STORES], ["$CC $CFLAGS -g dead_stores.c -o app"], cc, flags)
    printed = record(tmp_path, "-a", "--no-libcall")
    replay = harness.output(tmp_path, "replay", "--flat")
    check_dead_stores(printed, replay, lambda name: False)
    assert "{used=1, other=401}" in replay or cc == "clang"


def test_paths_to_members_and_bad_pointers_on_them(tmp_path):
    """qemu-user has no process_vm_readv, so only what is passed by value is sure to be read."""
    harness.build(tmp_path, [values.SOURCES / "members.c", values.SOURCES / "hidden.c"],
                  ["$CC $CFLAGS members.c hidden.c -o app"], "gcc", "-O2 -g -pg")
    assert record(tmp_path, "-A", "call@c->cmd->fullname;by_value@small.y", "-N",
                  "scale@if:factor<1 || retval>2") == "done\n"
    replay = emulation.native(tmp_path, "replay")
    assert replay.count("call(c->cmd->fullname=") == 5 and "? (c=NULL)" in replay
    assert "by_value(small.y=2.5)" in replay
    assert re.findall(r"scale\((.*)\)", replay) == ["factor=1"]
