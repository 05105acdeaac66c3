"""The names and source lines that a recording puts in the trace."""
import json
import re

import pytest

import harness
import machine
import recording

COMPILE = "$CC $CFLAGS simple.c -o app"
DETACH = ["objcopy --only-keep-debug app app.debug", "strip app",
          "objcopy --add-gnu-debuglink=app.debug app"]


def line_of(text):
    lines = (recording.SOURCES / "simple.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def check_names_and_lines(folder):
    assert {row["name"]: (row["calls"], row["module"], row["file"].split("/")[-1], row["line"])
            for row in recording.rows(folder)} == {
        "main": (1, "app", "simple.c", line_of("int main")),
        "step": (3, "app", "simple.c", line_of("COUNTED(step)"))}


def check_no_names(folder):
    calls = recording.counts(folder)
    assert sorted(calls.values()) == [1, 3]
    assert all(re.fullmatch(r"app\+0x[0-9a-f]+", name) for name in calls), calls


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("flags", ["-pg -gdwarf-4", "-pg -gdwarf-5 -no-pie", "-pg -g -gz",
                                   "-finstrument-functions -g"])
def test_lines_are_read_without_the_binary(tmp_path, cc, flags):
    recording.build(tmp_path, "simple.c", cc, f"-O2 {flags}", [COMPILE])
    recording.record(tmp_path, "./app")
    (tmp_path / "app").unlink()
    check_names_and_lines(tmp_path)
    assert f"simple.c:{line_of('int main')}" in harness.output(tmp_path, "replay", "--srcline")


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_stripped_binary(tmp_path, mode):
    recording.build(tmp_path, "simple.c", flags=harness.MODES[mode],
                    commands=[COMPILE, "strip app"])
    recording.record(tmp_path, "./app")
    check_no_names(tmp_path)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", [".", ".debug"])
def test_debuglink(tmp_path, build_id, place):
    recording.build(tmp_path, "simple.c",
                    commands=[f"{COMPILE} -Wl,--build-id={build_id}", *DETACH])
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / "app.debug").rename(tmp_path / place / "app.debug")
    recording.record(tmp_path, "./app")
    check_names_and_lines(tmp_path)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_file_of_another_build_is_not_used(tmp_path, build_id):
    flags = f"{recording.PG} -Wl,--build-id={build_id}"
    recording.build(tmp_path, "simple.c", flags=flags,
                    commands=[COMPILE, *DETACH, "$CC $CFLAGS -O0 simple.c -o app.debug"])
    recording.record(tmp_path, "./app")
    check_no_names(tmp_path)


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_statics_of_one_name_stay_apart(tmp_path, cc, debug):
    recording.build(tmp_path, "twin.c", cc, f"-O2 -pg {debug}", [
        "cp twin.c left.c", "$CC $CFLAGS -DENTRY=left -DCALLS=2 -c left.c",
        "$CC $CFLAGS twin.c left.o -o app"])
    recording.record(tmp_path, "./app")
    labels = {row["calls"]: row["label"] for row in recording.rows(tmp_path)
              if row["name"] == "helper"}
    assert sorted(labels) == [1, 2]
    assert "twin.c" in labels[1] and "left.c" in labels[2]


@pytest.mark.parametrize("cc", harness.CXX)
def test_overloads_and_instances_stay_apart(tmp_path, cc):
    recording.build(tmp_path, "overloads.cpp", cc)
    recording.record(tmp_path, "./app")
    rows = sorted((row for row in recording.rows(tmp_path) if row["name"] != "main"),
                  key=lambda row: row["calls"])
    assert [row["name"] for row in rows] == ["shapes::draw"] * 2 + ["shapes::scale"] * 2
    for row, difference in zip(rows, ["int", "double", "char", "long"]):
        assert difference in row["label"]
    assert recording.counts(tmp_path, "--demangle=no")["_ZN6shapes4drawEd"] == 2
    assert "shapes::draw(double)" in harness.output(tmp_path, "report", "--demangle=full")


def test_thread_names(tmp_path):
    recording.build(tmp_path, "surroundings.c")
    recording.record(tmp_path, "./app", "thread_names")
    threads = json.loads(harness.output(tmp_path, "report", "--task", "--format=json"))["threads"]
    assert {row["start"]: (row["name"], row["calls"]) for row in threads} == {
        "main": ("leader", 4), "named": ("joined", 2),
        "renamed_and_left_running": ("left-running", 1)}


def test_thread_named_by_another(tmp_path):
    recording.build(tmp_path, "surroundings.c")
    with recording.running([harness.FTR, "record", "./app", "name_and_wait"], tmp_path) as process:
        assert recording.read_line(process.stdout) == "named"
        recording.wait_until(lambda: "given" in harness.ftr(tmp_path, "report", "--task").out)
        assert harness.finish(process).status == 0
    assert "given" in harness.output(tmp_path, "report", "--task")


def test_names_in_another_pid_namespace(tmp_path):
    sandbox = ["unshare", "--map-root-user", "--pid", "--fork"]
    machine.need_namespaces(*sandbox, "true")
    recording.build(tmp_path, "simple.c", "gcc", "-O2 -pg -gdwarf-4", [COMPILE])
    recording.record(tmp_path, *sandbox, "./app")
    check_names_and_lines(tmp_path)
