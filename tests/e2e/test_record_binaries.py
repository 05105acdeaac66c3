"""A run with far more binaries than the recorder has descriptors."""
import os
import resource
import shutil

import pytest

import harness
import recording

DESCRIPTORS = 48 + os.cpu_count()
# With capabilities the recorder could open any mapped file, even a deleted one.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
PLUGIN = "$CC $CFLAGS -DPLUGIN -shared -fPIC many_libraries.c -o plugin.so"
HOST = "$CC $CFLAGS -rdynamic many_libraries.c -o app"


def record(folder, *command):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))

    result = harness.run([*UNPRIVILEGED, harness.FTR, "record", *command], folder, preexec_fn=limit)
    assert result.status == 0 and "none lost" in result.err and "warning" not in result.err
    return result


def steps(folder):
    return {row["module"]: (row["calls"], row["file"].split("/")[-1])
            for row in recording.rows(folder) if row["name"] == "step"}


def check_libraries(folder, scenario, count):
    """Copies start with the same bytes, so only their identity tells them apart."""
    for number in range(1, count + 1):
        shutil.copy(folder / "plugin.so", folder / f"{number}.so")
    bytes_read = int(record(folder, "./app", scenario, count).out)
    assert steps(folder) == {f"{number}.so": (number, "many_libraries.c")
                             for number in range(1, count + 1)}
    return bytes_read


@pytest.mark.parametrize("cc", harness.CXX)
def test_many_programs(tmp_path, cc):
    names = [f"app{number}" for number in range(2 * DESCRIPTORS)]
    recording.build(tmp_path, "simple.c", cc)
    for name in names:
        shutil.copy(tmp_path / "app", tmp_path / name)
    record(tmp_path, "sh", "-c", 'for name; do "./$name"; rm "$name"; done', "sh", *names)
    assert steps(tmp_path) == {name: (3, "simple.c") for name in names}


@pytest.mark.parametrize("cc", harness.CXX)
@pytest.mark.parametrize("scenario", ["one_by_one", "all_loaded_first", "all_deleted_first",
                                      "hidden"])
def test_many_libraries_stay_apart_at_a_linear_cost(tmp_path, cc, scenario):
    recording.build(tmp_path, "many_libraries.c", cc, commands=[PLUGIN, HOST])
    assert check_libraries(tmp_path, scenario, 400) < 6 * check_libraries(tmp_path, scenario, 100)


@pytest.mark.parametrize("commands", [
    [PLUGIN, "objcopy --only-keep-debug plugin.so plugin.debug", "strip plugin.so",
     "objcopy --add-gnu-debuglink=plugin.debug plugin.so"],
    [PLUGIN, "cp plugin.so twin.so", "dwz -r -m shared.debug plugin.so twin.so"],
    [f"{PLUGIN} -gsplit-dwarf -fdebug-prefix-map=$PWD=/nowhere"],
], ids=["debuglink", "dwz", "split"])
def test_debug_files_take_no_descriptors(tmp_path, commands):
    recording.build(tmp_path, "many_libraries.c", commands=[*commands, HOST])
    count = 2 * DESCRIPTORS
    for number in range(1, count + 1):
        shutil.copy(tmp_path / "plugin.so", tmp_path / f"{number}.so")
    record(tmp_path, "-a", "./app", "one_by_one", count)
    replay = harness.output(tmp_path, "replay", "-F", "step")
    assert len(recording.lines_with(replay, "step(value=0)")) == count
