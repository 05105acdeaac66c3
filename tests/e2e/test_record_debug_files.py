"""Debug information that is split off or compressed is read, or the warning says why not."""
import pytest

import harness
import recording

SOURCES = [harness.PROGRAMS / "names" / name for name in ("measure.c", "measure.h", "start.c")]
PLAIN = "$CC $CFLAGS measure.c start.c -o app"
SPLIT = ["$CC $CFLAGS -gsplit-dwarf -c measure.c start.c", "$CC $CFLAGS measure.o start.o -o app"]
PACK = "llvm-dwp start.dwo measure.dwo -o app.dwp && rm *.dwo"
ZSTD = "objcopy --compress-debug-sections=zstd"
DETACH = ["objcopy --only-keep-debug app app.debug", "strip app"]
LINK = "objcopy --add-gnu-debuglink=app.debug app"


def record(folder, commands, cc="gcc", version=5):
    """The build's folder is gone by now, so .dwo files are found beside the binary."""
    harness.build(folder, SOURCES, commands, cc, f"-O1 -pg -g -gdwarf-{version}")
    return recording.record(folder, "-A", "measure", "-A", "main", "./app").err


def check_values_and_lines(folder, warnings):
    calls = harness.output(folder, "replay", "--srcline")
    assert "no values" not in warnings
    assert 'measure(at={x=1, y=7}, label="edge")' in calls and "main(count=1" in calls
    assert "measure.c:3" in calls and "start.c:3" in calls


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("after", [[], [PACK]], ids=["dwo", "dwp"])
def test_split_dwarf(tmp_path, cc, version, after):
    check_values_and_lines(tmp_path, record(tmp_path, SPLIT + after, cc, version))


@pytest.mark.parametrize("commands", [
    [PLAIN, f"{ZSTD} app"], [PLAIN, *DETACH, f"{ZSTD} app.debug", LINK],
    [*SPLIT, f"{ZSTD} measure.dwo", f"{ZSTD} app"], [*SPLIT, PACK, f"{ZSTD} app.dwp"],
    [*SPLIT, PACK, "objcopy --compress-debug-sections=zlib app.dwp", *DETACH, LINK]],
    ids=["binary", "debug file", "dwo", "dwp", "zlib"])
def test_compressed_sections(tmp_path, commands):
    check_values_and_lines(tmp_path, record(tmp_path, commands))


def test_mini_debug_info_gives_names(tmp_path):
    warnings = record(tmp_path, [PLAIN, *DETACH, "strip --strip-debug app.debug", "xz app.debug",
                                 "objcopy --add-section .gnu_debugdata=app.debug.xz app"])
    assert recording.counts(tmp_path) == {"main": 1, "measure": 1}
    assert "app is stripped" in warnings and "with -g" not in warnings


@pytest.mark.parametrize("commands, cause", [
    ([*SPLIT, "rm measure.dwo"], "measure.dwo is missing or of another build, and app.dwp is not"),
    ([*SPLIT, "$CC $CFLAGS -Dlabel=other -gsplit-dwarf -c measure.c", PACK],
     "app.dwp does not have it"),
    ([*SPLIT, PACK, "truncate -s 600 app.dwp"], "app.dwp does not have it"),
    ([PLAIN, "objcopy --only-keep-debug app app.debug", "strip -g app", LINK, "rm app.debug"],
     "the debug file of app, app.debug, is missing")])
def test_the_cause_is_named(tmp_path, commands, cause):
    warnings = record(tmp_path, commands)
    assert cause in warnings and "with -g" not in warnings
    assert "measure()" in harness.output(tmp_path, "replay")


def test_a_build_without_debug_information_is_told_to_add_it(tmp_path):
    assert "build with -g" in record(tmp_path, [f"{PLAIN} -g0"])
