"""Pages that -a reads without the kernel, and every way to take one away."""
import re

import pytest

import harness
import recording
from recording import PG
from values import READ, SOURCES, UNREAD, build, record, replayed

HERE, GONE = 'show(text="here");', "show(text=ADDRESS);"


def build_vanishing(folder, flags=""):
    library = "$CC -O2 -D_GNU_SOURCE -DLIBRARY -shared -fPIC vanishing.c"
    harness.build(folder, [SOURCES / "vanishing.c", *recording.HEADERS],
                  [f"$CC $CFLAGS {flags} -D_GNU_SOURCE= -I. -I'{SOURCES}' vanishing.c -pthread "
                   "-rdynamic -o app",
                   f"{library} -o libtext.so", f"{library} -DINLINE -o libinline.so"], "gcc", PG)


@pytest.mark.parametrize("flags, ways", [
    ("", "munmap mprotect mmap mremap sbrk free shmdt truncation syscall dlclose plugin "
         "generated_code fork"),
    ("-DINLINE", "inline_call")], ids=["libc", "inline"])
def test_a_known_page_is_taken_away(tmp_path, flags, ways):
    build_vanishing(tmp_path, flags)
    for way in ways.split():
        record(tmp_path, "-A", "show", "./app", f"by_{way}")
        shown = [line for line in replayed(tmp_path, "show") if "NULL" not in line]
        assert shown == [HERE, HERE, GONE], way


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
