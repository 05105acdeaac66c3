"""--hide-std on real C++ and Rust programs, against the same trace without it."""
import collections
import re

import pytest

import harness
import recording

SOURCES = harness.PROGRAMS / "names"


def is_users_cxx(row):
    if row["name"].startswith("operator "):
        return row["symbol"] in ("_Znwm", "_ZdlPv", "_ZdlPvm")
    return row["name"].startswith(("main", "mine"))


def is_specialisation(row):
    return re.fullmatch(r"_ZNKSt(3__1)?4hashI4mineEcl.*", row["symbol"])


def stacks(folder, *options):
    lines = harness.output(folder, "export", "--format=folded", "-o", "-", "--no-compensate",
                           "--demangle=no", *options).splitlines()
    return {tuple(stack.split(";")): int(ns) for stack, ns in (line.rsplit(" ", 1)
                                                               for line in lines)}


def calls(rows):
    return sorted((row["symbol"], row["calls"]) for row in rows if row["calls"])


def check_reading(folder, is_users):
    """Each path's time is what remains when the library's frames are struck out of the paths."""
    users = [row for row in recording.rows(folder) if is_users(row)]
    assert calls(recording.rows(folder, "--hide-std")) == calls(users)
    kept = {row["symbol"] for row in users}
    expected = collections.Counter()
    for stack, ns in stacks(folder).items():
        row = () if stack[0] in kept else ("[thread app]",)
        expected[row + tuple(name for name in stack
                             if name in kept or name.startswith("linux:"))] += ns
    assert any(stack[0] == "[thread app]" for stack in expected)
    assert stacks(folder, "--hide-std") == expected
    return users


def check_recording(folder, users, *options):
    recording.record(folder, "-d", "less.data", "--hide-std", *options, "./app")
    assert calls(recording.rows(folder, "less.data")) == calls(users)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", "-pg", []), ("gcc", "", ["-P", "."]),
    ("clang", "-stdlib=libc++ -finstrument-functions", [])])
def test_cxx(tmp_path, cc, flags, options, debug):
    harness.build(tmp_path, [SOURCES / "library_user.cpp"],
                  ["$CXX $CFLAGS library_user.cpp -pthread -o app"], cc, f"{flags} {debug}")
    recording.record(tmp_path, *options, "./app")

    def is_users(row):
        if is_specialisation(row):
            return debug == "-g"
        # Only its file tells that libc++'s overload is not the program's.
        return is_users_cxx(row) or (row["name"] == "ceil" and debug == "-g0")

    users = check_reading(tmp_path, is_users)
    assert {"mine_less", "mine_app::std::twice", "operator new"} < {row["name"] for row in users}
    assert any(map(is_specialisation, recording.rows(tmp_path)))
    check_recording(tmp_path, users, *options)


def test_calls_into_the_shared_library_go_and_those_into_libc_stay(tmp_path):
    harness.build(tmp_path, [SOURCES / "library_user.cpp"],
                  ["$CXX $CFLAGS library_user.cpp -pthread -o app"], "gcc", "-pg -g")
    recording.record(tmp_path, "./app", library_calls=True)
    whole, left = recording.counts(tmp_path), recording.counts(tmp_path, "--hide-std")
    assert {"__cxa_throw", "std::thread::join"} <= whole.keys() - left.keys()
    assert left["malloc"] == whole["malloc"] > 0


@pytest.mark.parametrize("debug", ["-g", ""])
@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
def test_rust(tmp_path, mangling, debug):
    harness.build(tmp_path, [SOURCES / "library_user.rs"],
                  [f"/usr/bin/rustc {debug} -D warnings {mangling} library_user.rs -o app"])
    recording.record(tmp_path, "-P", ".", "./app")
    own = re.compile(r"main|library_user::.*|<library_user::Countdown as .*>::(next|drop)|"
                     r"<.* as library_user::Total>::total|<u64 as core::convert::From>::from")

    def is_users(row):
        return own.fullmatch(row["name"]) and ("u64" not in row["name"] or
                                               "Countdown" in row["symbol"])

    users = check_reading(tmp_path, is_users)
    assert len(users) == 10
    check_recording(tmp_path, users, "-P", ".")


def test_a_function_that_starts_with_the_librarys_inlined_code(tmp_path):
    harness.build(tmp_path, [SOURCES / "starts_inlined.cpp"],
                  ["$CXX $CFLAGS starts_inlined.cpp -o app"], "clang", "-O2 -gline-tables-only")
    recording.record(tmp_path, "-P", ".", "./app")
    assert recording.counts(tmp_path, "--hide-std") == {"main": 1, "larger": 1}
