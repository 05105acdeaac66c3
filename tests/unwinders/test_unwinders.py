"""Exceptions and backtraces pass the stubs, whichever unwinder a program has."""
import os

import pytest

import call_tree
import cases
import harness
import recording
import stepping

SOURCES = harness.PROGRAMS / "unwinders"
FETCHED = harness.ROOT / "build" / "unwinders"


def first(library, folder=None):
    """Flags that put a shared library ahead of the compiler's own."""
    place = f"-L{FETCHED / folder}/lib -Wl,-rpath,{FETCHED / folder}/lib " if folder else ""
    return f"{place}-Wl,--no-as-needed -l:{library}"


LIBCXX = "-stdlib=libc++ -Wno-unused-command-line-argument"
# The compiler, its flags, and part of the path of the library that raises; None if none does.
UNWINDERS = {
    "libgcc-static": ("gcc", "-static-libstdc++ -static-libgcc", None),
    # Built for an old glibc, so it looks for tables by dl_iterate_phdr.
    "libgcc-portable": ("gcc", first("libgcc_s.so.1", "libgcc-14.2.0"), "libgcc-14.2.0"),
    "llvm": ("clang", f"{LIBCXX} {first('libunwind.so.1')}", "libunwind.so.1"),
    "llvm-static": ("clang", f"{LIBCXX} -static-libstdc++ -static-libgcc -rtlib=compiler-rt "
                    "-unwindlib=libunwind -L/usr/lib/llvm-14/lib", None),
    "llvm-under-libstdc++": ("gcc", first("libunwind.so.1"), "libunwind.so.1"),
    "libunwind": ("gcc", first("libunwind.so.8"), "libunwind.so.8"),
}
MODES = ["O2-pg", "instrument", "patched"]
UNWINDING = [name for name in cases.NAMES
             if name.startswith(("exception_", "backtrace_names", "thread_cancel", "thread_exit"))
             or name in ("dlopen_deepbind", "dlopen_namespace")]
LLVM = ["llvm", "llvm-static", "llvm-under-libstdc++"]
FAILS_UNTRACED = {
    **{("thread_cancel_unwind", unwinder): "glibc cancels a thread with the shared libgcc"
       for unwinder in [*LLVM, "libgcc-static", "libunwind"]},
    **{("exception_from_signal", unwinder): "LLVM 14 does not pass a signal frame"
       for unwinder in LLVM},
}


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_the_flags_choose_the_unwinder(tmp_path, unwinder):
    cc, flags, library = UNWINDERS[unwinder]
    recording.build(tmp_path, "exceptions.cpp", cc, f"-O2 {flags}")
    result = harness.run(["./app", "catch_plain"], tmp_path,
                         env={**os.environ, "LD_DEBUG": "bindings"})
    definers = {line.split(" to ")[1].split()[0]
                for line in recording.lines_with(result.err, "`_Unwind_RaiseException'")}
    assert result.status == 0
    assert all((library or "./app") in path for path in definers) and (definers or not library)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("unwinder", UNWINDERS)
@pytest.mark.parametrize("name", UNWINDING)
def test_case(tmp_path, name, unwinder, mode):
    cc, flags, _ = UNWINDERS[unwinder]
    if (name, unwinder) in FAILS_UNTRACED:
        pytest.skip(f"{name} fails untraced too: {FAILS_UNTRACED[name, unwinder]}.")
    cases.check_case(tmp_path, name, cc, mode, flags)


@pytest.mark.parametrize("scenario", recording.EXCEPTIONS)
@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_calls_end_where_they_were_unwound(tmp_path, unwinder, scenario):
    cc, flags, _ = UNWINDERS[unwinder]
    recording.build(tmp_path, "exceptions.cpp", cc, f"{recording.PG} {flags}")
    recording.record(tmp_path, "./app", scenario)
    assert call_tree.shapes(tmp_path) == [
        f"main({scenario}({recording.EXCEPTIONS[scenario]} caught after))"]


@pytest.mark.parametrize("call", stepping.HOOK_CALLS)
def test_dl_iterate_phdr_lists_the_bypasses(tmp_path, call):
    stepping.build(tmp_path, call, *UNWINDERS["libgcc-portable"][:2])
    recording.record(tmp_path, "--profile", "--auto-mute=1000,1s", "-P", "^main$", "./app")


def test_dl_iterate_phdr_lists_the_landing_pads(tmp_path):
    """These bytes put the pad 255 MB below the program."""
    stepping.build(tmp_path, "xor %eax, %eax\nadd $-16, %eax", *UNWINDERS["libgcc-portable"][:2])
    recording.record(tmp_path, "-P", "^at", "./app", "pad")


def build(folder, source, cc, flags, libraries):
    harness.build(folder, [SOURCES / source, cases.CASES / "case.h"],
                  [f"$CC $CFLAGS -rdynamic {source} {libraries} -o app"], cc, flags)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("version", [None, "libunwind-1.3.1", "libunwind-1.8.3"])
def test_libunwind_finds_the_same_callers(tmp_path, version, cc, mode):
    build(tmp_path, "walk.c", cc, cases.MODES[mode], first("libunwind.so.8", version))
    untraced = harness.run(["./app"], tmp_path)
    assert untraced.out.count(" main ") == 12
    options = ["-P", "."] if mode == "patched" else []
    assert recording.record(tmp_path, *options, "./app", library_calls=True).out == untraced.out


@pytest.mark.parametrize("flags", ["-O2", recording.PG])
@pytest.mark.parametrize("cc", harness.CXX)
def test_luajit_catches_its_errors(tmp_path, cc, flags):
    build(tmp_path, "luajit.c", cc, flags, "-lluajit-5.1")
    assert recording.record(tmp_path, "./app", library_calls=True).out == "1000\n"
    assert recording.counts(tmp_path)["luaL_error"] == 1000
    one = "refuse:unwound(luaL_error:unwound)" if "-pg" in flags else "luaL_error:unwound"
    assert f"lua_pcall({' '.join([one] * 1000)})" in call_tree.shapes(tmp_path)[0]
