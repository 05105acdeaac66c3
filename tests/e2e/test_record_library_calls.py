"""Calls into shared libraries are recorded, however they are linked, and only once."""
import pytest

import call_tree
import patching
import recording
from patching import DEMO


def record(folder, *arguments, **options):
    return recording.record(folder, *arguments, library_calls=True, **options)


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-Wl,-z,lazy"), ("gcc", "-Wl,-z,now"), ("gcc", "-fno-plt"), ("clang", "-fno-plt"),
    ("clang", "-fno-plt -O0"), ("gcc", "-fno-plt -s"), ("gcc", "-fno-pie -no-pie"),
    ("gcc", "-fcf-protection=full -Wl,-z,ibtplt"), ("gcc", "-pg"), ("gcc", "-fuse-ld=gold"),
    ("gcc", "-no-pie -Wl,-Ttext-segment=0x20000"),  # No room below it.
    ("clang", "-finstrument-functions"), ("gcc", "-Wl,-z,noseparate-code,--hash-style=sysv")])
def test_ways_to_link(tmp_path, cc, flags):
    patching.build_caller(tmp_path, cc, flags)
    assert record(tmp_path, "./app").out == "ran\n"
    assert patching.counts_in(tmp_path, "libdemo.so") == DEMO
    libc = patching.counts_in(tmp_path, "libc.so.6")
    assert libc["puts"] == 1 and "getppid" not in libc and "dlsym" not in libc


@pytest.mark.parametrize("flags", ["", "-fno-plt", "-Wl,--hash-style=sysv"])
def test_calls_between_libraries(tmp_path, flags):
    patching.build_caller(tmp_path, library_flags=flags)
    record(tmp_path, "-l", "./app")
    assert "dispatched calls_libc(getppid)" in call_tree.shapes(tmp_path)[0]
    assert patching.counts_in(tmp_path, "libdemo.so") == DEMO


@pytest.mark.parametrize("flags, options", [
    ("-pg", []), ("-finstrument-functions", []), ("-pg -fno-plt", ["-l"]),
    ("", ["-P", ".@libdemo"])])
def test_call_into_a_traced_library_is_one_call(tmp_path, flags, options):
    patching.build_caller(tmp_path, library_flags=flags)
    record(tmp_path, *options, "./app", 10)
    calls = patching.counts_in(tmp_path, "libdemo.so")
    assert (calls["plain"], calls["calls_libc"], calls["chosen"]) == (11, 1, 1)
    assert "dispatched" not in calls
    assert sum(count for name, count in calls.items() if "version" in name) == 2


def test_library_that_is_traced_in_part(tmp_path):
    patching.build_caller(tmp_path)
    record(tmp_path, "-P", "plain@libdemo", "./app")
    assert patching.counts_in(tmp_path, "libdemo.so") == DEMO


@pytest.mark.parametrize("flags, options, expected", [
    ("", [], {"late": 3}),
    ("-pg", [], {"late": 3, "construct": 21, "from_constructor": 21}),
    ("", ["-P", "late|construct@libplugin"], {"late": 3, "construct": 21, "from_constructor": 21})])
def test_library_that_is_loaded_later(tmp_path, flags, options, expected):
    patching.build_host(tmp_path, flags)
    record(tmp_path, *options, "./app")
    assert patching.counts_in(tmp_path, "libplugin.so") == expected


def test_calls_from_a_library_that_is_loaded_later(tmp_path):
    patching.build_host(tmp_path)
    record(tmp_path, "-l", "./app")
    libc = patching.counts_in(tmp_path, "libc.so.6")
    assert (libc["getppid"], libc["getpgrp"]) == (21, 3)


def test_many_outermost_calls(tmp_path):
    """They take another way through the recorder than the calls inside a call do."""
    patching.build_caller(tmp_path)
    record(tmp_path, "-P", "in_tail_position", "./app", 3000)
    [calls] = call_tree.shapes(tmp_path)
    assert f"address_in_library {'plain ' * 3000}in_tail_position(plain) versioned" in calls


def test_turning_them_off(tmp_path):
    patching.build_caller(tmp_path, flags="-pg")
    record(tmp_path, "./app")
    assert {row["module"] for row in recording.rows(tmp_path, "--no-libcall")} == {"app"}
    record(tmp_path, "--no-libcall", "./app")
    assert {row["module"] for row in recording.rows(tmp_path)} == {"app"}
    record(tmp_path, "-U", "plain", "-U", ".@libc", "./app")
    assert {row["module"] for row in recording.rows(tmp_path)} == {"app", "libdemo.so"}
    assert set(DEMO) - set(patching.counts_in(tmp_path, "libdemo.so")) == {"plain"}
    assert "--no-libcall" in record(tmp_path, "-l", "--no-libcall", "./app", status=125).err


def test_filtered_call_is_taken_out(tmp_path):
    patching.build_caller(tmp_path)
    assert record(tmp_path, "-P", ".", "-H", "plain", "-H", "in_a_loop", "./app").out == "ran\n"
    calls = recording.counts(tmp_path)
    assert calls["in_tail_position"] == 1 and not {"plain", "in_a_loop"} & set(calls)


def test_stripped_program_says_what_is_not_seen(tmp_path):
    (tmp_path / "one").touch()
    result = record(tmp_path, "/bin/ls", "one")
    assert result.out == "one\n" and "library calls but not its own functions" in result.err
    assert patching.counts_in(tmp_path, "libc.so.6")["setlocale"] == 1


def test_calls_that_cannot_be_seen_are_noted(tmp_path):
    patching.build_caller(tmp_path)
    record(tmp_path, "./app")
    assert recording.facts(tmp_path, "not seen") == {
        "pointed_to": "calls through a pointer that app takes",
        "who_called": "it uses its return address"}


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "static"), ("clang", "static"), ("gcc", "extern"), ("gcc", "extern -fuse-ld=gold"),
    ("clang", "extern -fuse-ld=lld"), ("clang", "extern -fuse-ld=mold")])
def test_function_whose_tail_call_reads_the_return_address(tmp_path, cc, flags):
    patching.build(tmp_path, ["asker.c"], [
        f"$CC $CFLAGS -DLINKAGE={flags} -fPIC -shared asker.c -o libasker.so",
        "$CC $CFLAGS asker.c -L. -lasker -Wl,-rpath,'$ORIGIN' -o app"], cc)
    assert record(tmp_path, "./app").out == "./app\n"
    assert recording.facts(tmp_path, "not seen") == {"ask": "it uses its return address"}


def test_program_without_section_headers(tmp_path):
    patching.build_caller(tmp_path)
    with open(tmp_path / "app", "r+b") as program:
        for offset, size in ((0x28, 8), (0x3c, 4)):  # e_shoff; e_shnum and e_shstrndx
            program.seek(offset)
            program.write(bytes(size))
    assert "are not recorded: it has no section headers" in record(tmp_path, "./app").err


@pytest.mark.parametrize("cc, flags", [("clang", ""), ("gcc", "-static-libasan")])
def test_sanitizer_in_the_program_is_left_alone(tmp_path, cc, flags):
    recording.build(tmp_path, "simple.c", cc, f"-O2 -fsanitize=address {flags}")
    assert "a sanitizer's runtime is linked into it" in record(tmp_path, "-P", ".", "./app").err
    calls = recording.counts(tmp_path)
    assert calls["step"] == 3 and not [name for name in calls if "lsan" in name]
    assert not patching.counts_in(tmp_path, "libc.so.6")


def test_helpers_stay_out_unless_forced(tmp_path):
    recording.build(tmp_path, "simple.c")
    command = ["sh", "-c", "./app | cat"]
    record(tmp_path, *command)
    assert set(recording.counts(tmp_path)) <= {"main", "step", "puts", "strtol"}
    assert recording.counts(tmp_path)["puts"] == 1
    record(tmp_path, "--force", *command)
    assert recording.counts(tmp_path)["pipe"] == 1
    assert "--force" in record(tmp_path, "sh", "-c", ":").err


@pytest.mark.parametrize("source, scenario, shape", [
    ("sideways.c", "long_jump",
     "long_jump(__sigsetjmp above_jump:unwound(jump:unwound(siglongjmp:unwound)) after)"),
    ("exceptions.cpp", "catch_plain", "__cxa_throw:unwound)) __cxa_begin_catch caught")])
def test_leaving_a_library_call_sideways(tmp_path, source, scenario, shape):
    recording.build(tmp_path, source)
    record(tmp_path, "./app", scenario)
    assert shape in call_tree.shapes(tmp_path)[0]
