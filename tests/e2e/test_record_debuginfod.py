"""Debug files come from the servers in DEBUGINFOD_URLS, and a bad server does no harm."""
import os

import pytest

import harness
import obedient
import recording
from debuginfod_server import build_id, serving

SOURCES = [harness.PROGRAMS / "names" / name for name in ("measure.c", "measure.h", "start.c")]
PLAIN = "$CC $CFLAGS measure.c start.c -o app"
DETACH = "objcopy --only-keep-debug app app.debug && strip app"
MISSED = "was not downloaded"


def record(folder, server, *command):
    return recording.record(folder, "-P", ".", "-a", *command or ["./app"], env=server.environment)


def has_values_and_lines(folder):
    calls = harness.output(folder, "replay", "--srcline")
    return 'measure(at={x=1, y=7}, label="edge")' in calls and "measure.c:3" in calls


def test_a_stripped_program_gets_names_values_and_lines(tmp_path):
    harness.build(tmp_path, SOURCES, [PLAIN, DETACH], flags="-O1 -g")
    with serving(tmp_path, "app.debug") as server:
        assert "warning" not in record(tmp_path, server).err
    assert has_values_and_lines(tmp_path)
    (tmp_path / "ftr.data").unlink()
    record(tmp_path, server)
    assert has_values_and_lines(tmp_path), "the cache serves once the server is gone"


def test_a_library_and_what_dwz_has_moved(tmp_path):
    harness.build(tmp_path, SOURCES, [
        "$CC $CFLAGS -shared -fPIC measure.c -o libm1.so && cp libm1.so twin.so",
        "$CC $CFLAGS start.c -L. -lm1 -Wl,-rpath,'$ORIGIN' -o app",
        "dwz -m shared.debug -M /nowhere/shared.debug libm1.so twin.so",
        "objcopy --only-keep-debug libm1.so library.debug && strip libm1.so"], flags="-O1 -g")
    with serving(tmp_path, "library.debug", "shared.debug") as server:
        record(tmp_path, server, "-P", ".@libm1", "./app")
    assert set(server.files) <= set(server.asked) and has_values_and_lines(tmp_path)


def test_what_is_on_this_machine_is_not_asked_for(tmp_path):
    harness.build(tmp_path, SOURCES, [PLAIN, DETACH, "objcopy --add-gnu-debuglink=app.debug app"],
                  flags="-O1 -g")
    with serving(tmp_path) as server:
        record(tmp_path, server)
    assert build_id(tmp_path / "app") not in server.asked and has_values_and_lines(tmp_path)


@pytest.mark.parametrize("answer", [None, b"no ELF file", "another build"])
def test_a_wrong_answer_is_not_used(tmp_path, answer):
    harness.build(tmp_path, SOURCES, [f"{PLAIN} -pg -O0 && mv app other", f"{PLAIN} -pg", DETACH],
                  flags="-O1 -g")
    with serving(tmp_path, "app.debug") as server:
        wrong = (tmp_path / "other").read_bytes() if answer == "another build" else answer
        server.files = dict.fromkeys(server.files, wrong) if wrong else {}
        result = recording.record(tmp_path, "./app", env=server.environment)
    assert server.asked.count(build_id(tmp_path / "app")) == 1 and MISSED not in result.err
    assert [name[:6] for name in recording.counts(tmp_path)] == ["app+0x"] * 2


def test_a_silent_server_is_given_up_on(tmp_path):
    """The program has no descriptor of the download, which still goes on."""
    with serving(tmp_path, is_silent=True) as server:
        result = recording.record(tmp_path, "--force", "ls", "/proc/self/fd",
                                  env=server.environment)
    assert result.out == recording.record(tmp_path, "--force", "ls", "/proc/self/fd").out
    assert MISSED in result.err and f"debuginfod-find debuginfo {server.asked[0]}" in result.err


def test_a_server_that_is_down_is_named(tmp_path):
    harness.build(tmp_path, SOURCES, [f"{PLAIN} -pg", DETACH], flags="-O1 -g")
    with serving(tmp_path, "app.debug") as server:
        server.shutdown()
        # It keeps the port, so that no other server can be reached there.
        server.socket.shutdown(0)
        result = recording.record(tmp_path, "./app", env=server.environment)
    assert "DEBUGINFOD_URLS: Connection refused" in result.err
    assert sum(recording.counts(tmp_path).values()) == 2


def test_a_running_process_has_its_files_fetched_first(tmp_path):
    obedient.build(tmp_path, command=f"$CC $CFLAGS obedient.c -o app && {DETACH}")
    with serving(tmp_path, "app.debug") as server, obedient.running(tmp_path) as target:
        variables = [f"{name}={value}" for name, value in server.environment.items()
                     if os.environ.get(name) != value]
        with obedient.attached(tmp_path, target.pid, "-P", ".",
                               ftr=["env", *variables, harness.FTR]) as recorder:
            target.do("work 10")
            assert MISSED not in recorder.leave().err
    assert recording.counts(tmp_path)["handle"] == 10
