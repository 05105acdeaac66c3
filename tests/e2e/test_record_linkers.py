"""Every call counts once, whichever linker made the program and whatever rewrote it afterwards."""
import re
import shutil

import pytest

import cases
import patching
import recording

BOLT = shutil.which("llvm-bolt") or "llvm-bolt-16"
RETPOLINE = "-fuse-ld=lld -Wl,-z,retpolineplt"
LINKERS = [f"-fuse-ld={name}" for name in ("bfd", "gold", "lld", "mold")]
FORMS = [
    *(f"{linker} {form}" for linker in LINKERS
      for form in ("-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-fno-pie -no-pie")),
    "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt", "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
    RETPOLINE, f"{RETPOLINE},-z,now", f"{RETPOLINE} -fno-pie -no-pie"]
LIBRARY_CALLS = {"scale": 100, "strtoul": 100, "getppid": 100}
ALL_CALLS = {**LIBRARY_CALLS, "main": 1, "step": 100, "by_tail_call": 100}
EVERYTHING = ["-l", "-P", ".", "-P", ".@libscale"]


def build(folder, cc, flags, rewrite=":", library_flags=""):
    """`rewrite` is a shell command that changes $file."""
    patching.build(folder, ["linked.c"], [
        f"$CC $CFLAGS {flags.replace('-fno-pie -no-pie', '')} {library_flags} -DLIBRARY -fPIC "
        "-shared linked.c -o libscale.so",
        f"$CC $CFLAGS {flags} linked.c -L. -lscale -Wl,-rpath,'$ORIGIN' -o app",
        f"for file in app libscale.so; do {rewrite} || exit; done"], cc)


def check(folder, expected, *options):
    result = recording.record(folder, *options, "./app", library_calls=True)
    calls = recording.counts(folder)
    assert {name: calls.get(name) for name in expected} == expected
    assert "warning" not in result.err


@pytest.mark.parametrize("cc, hooks", [("gcc", ""), ("gcc", "-finstrument-functions"),
                                       ("clang", "-pg")])
@pytest.mark.parametrize("form", FORMS)
def test_form_of_plt(tmp_path, form, cc, hooks):
    build(tmp_path, cc, f"{form} {hooks}")
    check(tmp_path, ALL_CALLS if hooks else LIBRARY_CALLS, "-l")
    check(tmp_path, ALL_CALLS, *EVERYTHING)


@pytest.mark.parametrize("form", [*LINKERS, RETPOLINE, f"{RETPOLINE},-z,now"])
def test_muting_takes_out_the_call_of_the_hook(tmp_path, form):
    build(tmp_path, "clang", f"{form} -pg -mfentry")
    assert recording.record(tmp_path, "./app", "compare").out == "same\n"
    assert recording.record(tmp_path, "-H", "step", "./app", "compare").out == "changed\n"


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-fno-plt -mindirect-branch=thunk"), ("clang", "-fno-plt -mretpoline"),
    ("gcc", "-mcmodel=large -pg"), ("gcc", "-mcmodel=large -finstrument-functions")])
def test_stubs_of_the_compiler(tmp_path, cc, flags):
    build(tmp_path, cc, flags)
    check(tmp_path, ALL_CALLS, *EVERYTHING)


def test_program_that_calls_only_through_pointers(tmp_path):
    build(tmp_path, "clang", "-mcmodel=large -pg")
    result = recording.record(tmp_path, "-P", ".", "./app", library_calls=True)
    assert "app calls most library functions through pointers" in result.err
    assert recording.counts(tmp_path)["step"] == 100


def bolt(options=""):
    return f"{BOLT} {options} $file -o new >log && mv new $file"


@pytest.mark.parametrize("cc, hooks", [("gcc", ""), ("clang", "-pg")])
@pytest.mark.parametrize("flags, rewrite", [
    ("", bolt()), ("-Wl,-q", bolt("--split-functions --split-strategy=all")),
    ("-Wl,-q -fno-pie -no-pie", bolt()), ("-Wl,-q,-z,now", bolt("--plt=all"))])
def test_after_bolt(tmp_path, flags, rewrite, cc, hooks):
    build(tmp_path, cc, f"{flags} {hooks}", rewrite)
    check(tmp_path, ALL_CALLS if hooks else LIBRARY_CALLS, "-l")
    check(tmp_path, ALL_CALLS, *EVERYTHING)


def test_library_whose_first_address_is_not_0(tmp_path):
    build(tmp_path, "gcc", "", library_flags="-Wl,-Ttext-segment=0x30000000")
    check(tmp_path, ALL_CALLS, *EVERYTHING)


def test_unknown_form_is_reported_and_nothing_counts_twice(tmp_path):
    build(tmp_path, "clang", f"{RETPOLINE},-z,now -pg")
    # The thunk's `mov %r11, (%rsp); ret` gets a `cld` in the middle.
    program = tmp_path / "app"
    code, changes = re.subn(rb"(\x4c\x89\x1c\x24)\xc3\xcc", b"\\1\xfc\xc3", program.read_bytes())
    assert changes == 1
    program.write_bytes(code)
    result = recording.record(tmp_path, "-P", ".", "./app", library_calls=True)
    assert "its PLT has a form that ftr does not understand" in result.err
    assert "does not understand" in recording.facts(tmp_path, "not seen")["strtoul"]
    assert recording.counts(tmp_path)["step"] == 100


@pytest.mark.parametrize("cc, mode", [("clang", "O2-pg"), ("gcc", "patched")])
@pytest.mark.parametrize("linker", [*LINKERS[1:], RETPOLINE])
@pytest.mark.parametrize("name", [
    "dlopen_reuse", "dlsym_next", "exception_plugin", "ifunc_linked", "link_hardened",
    "link_non_pie", "longjmp_nested", "own_malloc", "tail_calls", "vfork_exec"])
def test_case(tmp_path, name, linker, cc, mode):
    """All of the cases run under bfd, which is the default."""
    cases.check_case(tmp_path, name, cc, mode, linker)
