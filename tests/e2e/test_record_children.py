"""A program's children run as they do untraced. Each is traced, or named as not traced."""
import os
import shutil
from pathlib import Path

import pytest

import harness
import machine
import recording

UNSHARE = ["unshare", "--map-root-user"]
WAYS = ["by_execv", "by_execlp", "by_fexecve", "by_execveat", "by_syscall", "by_system",
        "by_system_without_variables", "by_posix_spawn", "by_posix_spawn_elsewhere"]
LIBC_32 = Path("/usr/lib32/libc.so.6")


@pytest.fixture
def folder(tmp_path):
    sources = [recording.SOURCES / name for name in ("starter.c", "child.c", "pidfd_spawn.c")]
    harness.build(tmp_path, [*sources, *recording.HEADERS], [
        "$CC -shared -fPIC pidfd_spawn.c -o libspawn.so",
        "$CC -O2 starter.c -rdynamic -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. -lspawn -o app",
        "$CC $CFLAGS child.c -o child", "$CC -O2 -static child.c -o static",
        "musl-gcc child.c -o musl", "printf '#! ./musl -x\\n' > script", "chmod +x script"])
    return tmp_path


def need_namespaces():
    machine.need_namespaces(*UNSHARE, "--net", "--mount", "true")


def check_named(folder, result, reason):
    (name, text), = recording.facts(folder, "not traced").items()
    assert reason in text and f"ftr: warning: not traced: {name} {text}" in result.err
    assert all(line.startswith("ftr: ") for line in result.err.splitlines())
    assert name in harness.output(folder, "info")
    return name


def record(folder, *command, **options):
    return recording.record(folder, *command, library_calls=True, **options)


@pytest.mark.parametrize("way", WAYS)
def test_a_musl_child_runs_without_the_runtime(folder, way):
    result = record(folder, "./app", way, "./musl")
    assert result.out == "child ran with nothing\n"
    assert check_named(folder, result, "musl").endswith("musl") or way == "by_fexecve"


@pytest.mark.parametrize("way", [*WAYS, "by_pidfd_spawn"])
def test_an_ordinary_child_is_traced_and_not_named(folder, way):
    result = record(folder, "./app", way, "./child")
    assert recording.counts(folder)["child_step"] == 100
    assert "warning" not in result.err and not recording.facts(folder, "not traced")


def test_a_script_is_judged_by_its_interpreter(folder):
    result = record(folder, "./app", "by_execv", "./script")
    assert result.out == "child ran with nothing\n"
    assert check_named(folder, result, "musl") == "./script"


def test_other_preloaded_libraries_stay(folder):
    result = record(folder, "sh", "-c", "LD_PRELOAD=libc.so:$LD_PRELOAD:libm.so ./musl")
    assert result.out == "child ran with libc.so:libm.so\n"


def test_a_musl_program_runs_and_gets_advice(folder):
    result = record(folder, "./musl")
    assert result.out == "child ran with nothing\n"
    assert len(result.err.splitlines()) == 1 and "uses musl" in result.err
    assert list(recording.facts(folder, "not traced")) == ["./musl"]


def test_a_32_bit_child(folder):
    try:
        untraced = harness.run([LIBC_32], folder)
    except OSError as failure:
        pytest.skip(f"This system runs no 32-bit programs: {failure}")
    result = record(folder, "./app", "by_execv", LIBC_32)
    assert result.out == untraced.out
    assert check_named(folder, result, "32-bit") == str(LIBC_32)


def test_a_static_child(folder):
    result = record(folder, "sh", "-c", "./static; ./static; ./child")
    assert check_named(folder, result, "statically linked") == "./static"
    assert recording.counts(folder)["child_step"] == 100


def test_ldd_lists_only_the_programs_libraries(folder):
    untraced, traced = ([line.split()[0] for line in result.out.splitlines()] for result in (
        harness.run(["ldd", "child"], folder), record(folder, "ldd", "child")))
    assert "libc.so.6" in untraced and traced == untraced


def test_many_are_counted(folder):
    for number in range(70):
        os.link(folder / "static", folder / f"static{number}")
    result = record(folder, "sh", "-c", "for each in ./static?*; do $each; done")
    assert "over 59 more, which 'ftr info' lists" in result.err
    assert len(recording.facts(folder, "not traced")) == 65


@pytest.mark.parametrize("way", ["chroot", "by_system_in_chroot"])
def test_a_child_in_a_chroot(folder, way):
    need_namespaces()
    libraries = [word for word in harness.run(["ldd", "child"], folder).out.split() if "/" in word]
    for path in [*libraries, "/bin/sh"]:
        (folder / "root" / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / "root" / path[1:])
    shutil.copy(folder / "child", folder / "root")
    command = (["/usr/sbin/chroot", "root", "/child"] if way == "chroot"
               else ["./app", way, "/child", "root"])
    result = record(folder, *UNSHARE, *command)
    assert result.out == "child ran with nothing\n"
    check_named(folder, result, "chroot")


@pytest.mark.parametrize("limit_kb, is_traced", [(40_000, True), (6_000, False)])
def test_a_child_with_little_address_space(folder, limit_kb, is_traced):
    result = record(folder, "sh", "-c", f"ulimit -v {limit_kb}; ./child")
    assert result.out.startswith("child ran")
    if is_traced:
        assert recording.counts(folder)["child_step"] == 100
    else:
        check_named(folder, result, "ulimit -v")


def test_a_child_in_another_network_namespace_is_traced(folder):
    need_namespaces()
    result = record(folder, *UNSHARE, "--net", "sh", "-c", "./child; ./child; echo $FTR_SESSION")
    assert recording.counts(folder)["child_step"] == 200
    assert not Path("/tmp", result.out.split()[-1]).exists()


def test_a_child_that_cannot_reach_the_recorder_is_named(folder):
    need_namespaces()
    if Path("/tmp") in harness.BUILD.parents:
        pytest.skip("The runtime is in /tmp, which this test hides.")
    result = record(folder, *UNSHARE, "--mount", "sh", "-c",
                    "mount -t tmpfs none /tmp && unshare --net ./child")
    assert result.out == "child ran with nothing\n"
    assert check_named(folder, result, "network namespace") == "./child"


@pytest.mark.parametrize("options", [[], ["--no-sched"]])
@pytest.mark.parametrize("way", ["by_system", "by_pipe", "beside_a_sleeper"])
def test_patching_a_child_is_not_charged_to_its_parent(tmp_path, way, options):
    """Only the parts of one time are compared, so no load can change the result."""
    recording.build(tmp_path, "waiter.c")
    big = harness.BUILD / "real" / "duktape-plain"
    recording.record(tmp_path, *options, "-P", ".", "./app", way, f"{big} 0 > /dev/null; true")
    # Not by its id, as ids wrap around.
    parent, *others = sorted(harness.report(tmp_path, "--task")["threads"],
                             key=lambda each: (each["name"], each["start"]) != ("app", "main"))
    patching_ns = parent["stalled_ns"]
    assert patching_ns > 5_000_000
    if way == "beside_a_sleeper":
        assert next(each for each in others if each["start"] == "nap")["total_ns"] >= 700_000_000
    else:
        assert parent["total_ns"] + patching_ns <= recording.info(tmp_path)["runs"][0]["elapsed_ns"]
