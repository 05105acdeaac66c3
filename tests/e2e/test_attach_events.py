"""The kernel's events and samples of a process that was already running. Nothing is injected."""
import collections
import os
import shutil
import signal
from pathlib import Path

import pytest

import crowd
import harness
import kernel
import machine
import obedient
import recording
from obedient import NOBODY, needs_root

GO_SOURCE = """package main
import ("bufio"; "fmt"; "os"; "syscall")
var sum int
func cpuMs() int64 {
    var used syscall.Rusage
    syscall.Getrusage(0, &used)
    return used.Utime.Nano() / 1000000
}
//go:noinline
func heavy() { for end := cpuMs() + 200; cpuMs() < end; { for i := 0; i < 1e6; i++ { sum += i } } }
func main() {
    fmt.Println(0)
    for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println(0) {
        if lines.Text() != "signals" { heavy() }
    }
}
"""


@pytest.fixture
def folder(tmp_path):
    machine.need_events("user")
    crowd.build(tmp_path)
    return tmp_path


def sampling(folder, target, *options, **others):
    return obedient.attached(folder, target.pid, "--sample", *options, **others)


def check_burn(folder):
    """Three quarters of the time are heavy's. The margins are for a machine under load."""
    rows = kernel.by_name(harness.report(folder)["functions"])
    assert 1.5 < rows["heavy"]["total_ns"] / rows["light"]["total_ns"] < 6
    assert rows["main"]["total_ns"] >= rows["burn"]["total_ns"] > 100e6
    assert "calls" not in rows["heavy"]


@pytest.mark.parametrize("flags", [obedient.PLAIN, obedient.PLAIN + " -static"])
def test_samples_alone_make_a_report(folder, flags):
    crowd.build(folder, flags)
    with obedient.running(folder) as target:
        maps = Path(f"/proc/{target.pid}/maps").read_text()
        with sampling(folder, target) as ftr:
            target.do("burn 400")
            assert "none lost" in ftr.leave().err
        assert Path(f"/proc/{target.pid}/maps").read_text() == maps
    check_burn(folder)


@pytest.mark.skipif(not shutil.which("go"), reason="It takes Go.")
def test_go(folder):
    (folder / "main.go").write_text(GO_SOURCE)
    harness.build(folder, [folder / "main.go"], ['GOCACHE="$PWD/cache" go build -o app main.go',
                                                 "rm -r cache"])
    with obedient.running(folder) as target, sampling(folder, target) as ftr:
        target.do("burn")
        ftr.leave()
    rows = kernel.by_name(harness.report(folder)["functions"])
    assert rows["main.main"]["total_ns"] >= rows["main.heavy"]["self_ns"] > 50e6


@needs_root
def test_an_ordinary_user_with_a_deleted_program():
    machine.need_events("user", *NOBODY)
    with obedient.open_folder() as folder:
        crowd.build(folder)
        folder.chmod(0o777)
        with obedient.running(folder, NOBODY) as target:
            (folder / "app").unlink()
            target.do("threads 200")
            with sampling(folder, target, ftr=[*NOBODY, "./ftr"]) as ftr:
                target.do("burn 400")
                assert "none lost" in ftr.leave().err
        check_burn(folder)


@needs_root
def test_a_deleted_library_in_other_namespaces(folder):
    inside = ["unshare", "--mount", "--pid", "--fork", "sh", "-c",
              "mount -t tmpfs none lib && cp libcrowd.so lib && LD_LIBRARY_PATH=lib exec $0"]
    machine.need_namespaces(*inside[:4], "true")
    harness.build(folder, [crowd.SOURCE, *recording.HEADERS],
                  ["$CC $CFLAGS -D_GNU_SOURCE -shared -fPIC crowd.c -o libcrowd.so",
                   "$CC -L. -lcrowd -o app", "mkdir lib"], flags=obedient.PLAIN)
    with obedient.running(folder, inside, is_child=True) as target:
        for is_deleted in False, True:
            if is_deleted:
                os.unlink(f"/proc/{target.pid}/cwd/lib/libcrowd.so")
            with sampling(folder, target) as ftr:
                target.do("burn 400")
                ftr.leave()
            check_burn(folder)


def test_a_thread_that_sleeps_throughout(folder):
    with obedient.running(folder) as target:
        target.do("threads 3")
        tasks = Path(f"/proc/{target.pid}/task")
        recording.wait_until(lambda: sum("(waiter) S" in (task / "stat").read_text()
                                         for task in tasks.iterdir()) == 3)
        with sampling(folder, target) as ftr:
            target.do("burn 40")
            ftr.leave()
    table = kernel.system(folder, "--by=thread")
    assert [(row["on_cpu_ns"], row["sleep_ns"], row["switches"]) for row in table["threads"]
            if row["name"] == "waiter"] == [(0, table["elapsed_ns"], 0)] * 3


def check_no_switch_comes_twice(folder):
    kinds = collections.defaultdict(list)
    for row in kernel.events(folder):
        if row["kind"] in ("run", "sleep", "preempt", "task-exit") and not row["fields"]:
            kinds[row["tid"]].append(row["kind"])
    for each in kinds.values():
        assert all(this != following for this, following in zip(each, each[1:])), each
    return sum("task-exit" in each for each in kinds.values())


@pytest.mark.parametrize("start", ["threads 300", "breed 1000"])
def test_every_thread_is_followed_once(folder, start):
    with obedient.running(folder) as target:
        target.do(start)
        with sampling(folder, target, "-E", "fault") as ftr:
            threads = target.do("release")
            recording.wait_until(lambda: recording.process_status(target.pid, "Threads") == "1")
            assert "none lost" in ftr.leave().err
        crowd.check_each_page_faults_once(folder, target.do("area"), threads)
    assert check_no_switch_comes_twice(folder) == threads


@pytest.mark.parametrize("is_earlier, options, is_seen", [
    (True, ["--children"], True), (True, [], False), (False, [], True)])
def test_children(folder, is_earlier, options, is_seen):
    with obedient.running(folder) as target:
        child = is_earlier and target.do("fork")
        with sampling(folder, target, *options) as ftr:
            child = child or target.do("fork")
            target.do("burn 400")
            ftr.leave()
    assert any(row["pid"] == child
               for row in kernel.system(folder, "--by=thread")["threads"]) == is_seen
    if is_seen:
        check_burn(folder)


def test_system_calls(folder):
    machine.need_events("tracepoint")
    with obedient.running(folder) as target:
        target.do("threads 20")
        with sampling(folder, target, "-E", "syscall") as ftr:
            for _ in range(30):
                target.do("nothing")
            ftr.leave()
    calls = kernel.by_name(kernel.system(folder, "--by=syscall")["syscalls"])
    assert calls["write"]["calls"] == 30


def test_too_few_descriptors(folder):
    with obedient.running(folder) as target:
        target.do("threads 300")
        result = harness.run(["prlimit", "--nofile=400", harness.FTR, "record", "--sample", "-p",
                              target.pid], folder)
        assert result.status == 125 and "raise ulimit -n from 400 to " in result.err
        enough = result.err.split()[-1].replace(",", "")
        with sampling(folder, target, ftr=["prlimit", f"--nofile={enough}", harness.FTR]) as ftr:
            assert "none lost" in ftr.leave(signal.SIGTERM).err
