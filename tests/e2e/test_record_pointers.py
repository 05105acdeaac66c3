"""Pages that -a reads without the kernel, and every way to take one away."""
import os
import random
import re

import pytest

import harness
import recording
from recording import PG
from values import READ, SOURCES, UNREAD, build, record, replayed

HERE, GONE = 'show(text="here");', "show(text=ADDRESS);"
SLOW = "took a system call each time, because "
# The ways that leave reads direct until the page goes, and what ftr says of the others.
FOLLOWED = ("munmap mprotect mmap mremap sbrk free truncation failed_unmapping many_files syscall "
            "dlclose").split()
REASONS = {"shmdt": "does not follow", "fork": "does not follow",
           "plugin": "libinline.so has system calls of its own",
           "generated_code": "makes memory executable"}
# Folders with the libc.so.6 and the loader of other releases of glibc.
OTHER_GLIBCS = os.environ.get("FTR_OTHER_GLIBCS", "").split() or [
    pytest.param(None, marks=pytest.mark.skip(reason="FTR_OTHER_GLIBCS names none"))]


def build_vanishing(folder, flags="", before=()):
    library = "$CC -O2 -D_GNU_SOURCE -DLIBRARY -shared -fPIC vanishing.c"
    harness.build(folder, [SOURCES / "vanishing.c", *SOURCES.glob("*.S"), *recording.HEADERS],
                  [*before,
                   f"$CC $CFLAGS -D_GNU_SOURCE= -I. -I'{SOURCES}' vanishing.c {flags} -pthread "
                   "-rdynamic -o app",
                   f"{library} -o libtext.so", f"{library} -DINLINE -o libinline.so"], "gcc", PG)


def take_away(folder, way, reason, *options, **more):
    errors = record(folder, "-A", "show", *options, "./app", f"by_{way}", **more).err
    shown = [line for line in replayed(folder, "show") if "NULL" not in line]
    assert shown == 4 * [HERE] + [GONE], way
    if reason:
        assert reason in errors.partition(SLOW)[2], (way, errors)
        assert reason in recording.facts(folder, "values")["slow reads"]
    else:
        assert SLOW not in errors, way


def take_away_in_every_way(folder, flags=""):
    build_vanishing(folder, flags)
    for way in [*FOLLOWED, *REASONS]:
        take_away(folder, way, REASONS.get(way))


def test_a_known_page_is_taken_away(tmp_path):
    take_away_in_every_way(tmp_path)


def test_a_known_page_is_taken_away_by_an_inline_call(tmp_path):
    build_vanishing(tmp_path, "-DINLINE")
    take_away(tmp_path, "inline_call", "app has system calls of its own")


@pytest.mark.parametrize("layout, reason", [
    ("BETWEEN", None), ("IN_REGISTER", "cannot find all the calls in"),
    ("BY_JUMP", "cannot find all the calls in")])
def test_a_call_of_glibc_is_diverted_or_ftr_says_so(tmp_path, layout, reason):
    build_vanishing(tmp_path, "-Wl,--no-as-needed,-rpath='$ORIGIN' -L. -lother", [
        "echo 'OTHER { global: *; };' >versions",
        f"$CC -D{layout} -shared other_loader.S -Wl,--version-script=versions -o libother.so"])
    take_away(tmp_path, "inline_call", reason)


def test_a_system_call_amid_tables_is_not_taken_for_data(tmp_path):
    noise = random.Random(1).randbytes(4096).replace(b"\x0f\x05", b"\x0f\x06")
    build_vanishing(tmp_path, "-Wl,--no-as-needed,-rpath='$ORIGIN' -L. -ltable", [
        f"echo {noise.hex()} | sed 's/../.byte 0x&;/g' >noise.h",
        "$CC -shared -s table_in_code.S -o libtable.so"])
    take_away(tmp_path, "munmap", "has system calls")


def test_other_causes_of_slow_reads_are_named(tmp_path):
    build_vanishing(tmp_path)
    take_away(tmp_path, "munmap", "-P patches", "-P", "munmap@libc")
    take_away(tmp_path, "munmap", "restartable sequences",
              env=dict(os.environ, GLIBC_TUNABLES="glibc.pthread.rseq=0"))
    assert "was forked while" in record(tmp_path, "-A", "show", "./app", "fork_beside_thread").err
    assert replayed(tmp_path, "show") == 300 * [HERE]


@pytest.mark.parametrize("glibc", OTHER_GLIBCS)
def test_other_releases_of_glibc(tmp_path, glibc):
    flags = f"-Wl,--dynamic-linker={glibc}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={glibc}"
    take_away_in_every_way(tmp_path / "vanishing", flags)
    build(tmp_path, "hostile.c", flags=f"{PG} {flags}")
    record(tmp_path, "-a", "./app", "among_files")
    assert replayed(tmp_path, "measure") == 4 * [READ]


@pytest.mark.parametrize("way", ["by_handler", "by_thread"])
def test_a_known_page_is_taken_away_at_any_moment(tmp_path, way):
    build_vanishing(tmp_path)
    record(tmp_path, "-A", "show", "./app", way, "200000")
    shown = re.findall(r'show\(text=(""|0x)', harness.output(tmp_path, "replay"))
    assert len(shown) == 200000 and set(shown) == {'""', "0x"}


def test_a_known_page_is_read_without_the_kernel(tmp_path):
    """The filter kills for a read through the kernel, and is installed behind ftr's back."""
    build(tmp_path, "hostile.c")
    record(tmp_path, "-a", "./app", "sandbox", "unseen")
    assert replayed(tmp_path, "measure") == [READ, READ]
    record(tmp_path, "-a", "./app", "among_files")
    assert replayed(tmp_path, "measure") == 4 * [READ]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("call", ["SYS_seccomp,SECCOMP_SET_MODE_FILTER,0",
                                  "SYS_prctl,PR_SET_SECCOMP,SECCOMP_MODE_FILTER"])
def test_a_filter_that_an_inline_call_installs_is_never_provoked(tmp_path, level, call):
    build(tmp_path, "hostile.c", flags=f"{level} -g -pg -DINLINE_CALL={call}")
    result = record(tmp_path, "-a", "./app", "sandbox", "inline")
    assert replayed(tmp_path, "measure") == [UNREAD, UNREAD]
    assert result.err.count("seccomp") == 1


@pytest.mark.parametrize("options", [[], ["-D", "9"], ["--ring", "1M"]],
                         ids=["packed", "filtered", "ring"])
def test_values_are_the_same_however_they_are_stored(tmp_path, options):
    build(tmp_path)
    record(tmp_path, "-a", *options, "./app", "strings", *["100%s"] * 300)
    assert replayed(tmp_path, "echo") == ['echo(text="100%s") = "100%s";'] * 300
