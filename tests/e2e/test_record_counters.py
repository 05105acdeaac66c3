"""--counter on real programs, with software counters."""
import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
import machine
import recording
from traces import functions, has, pick, table

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Needs root.")
FAULTS = "total_page_faults_u", "self_page_faults_u"


@pytest.fixture(autouse=True)
def perf_events_are_allowed():
    machine.need_events("user")


def counted(folder, *arguments, counters="page-faults:u", flags=recording.PG):
    recording.build(folder, "counted.c", flags=flags)
    result = recording.record(folder, "--counter", counters, "./app", *arguments)
    return functions(folder), result.err


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_exact_counts_without_the_runtimes_own(tmp_path, mode):
    rows, _ = counted(tmp_path, "known_counts", flags=harness.MODES[mode],
                      counters=" Page_Faults:U, cs,task-clock,faults:u")
    assert {name: pick(rows[name], *FAULTS) for name in ("outer", "touch", "fill", "idle")} == {
        "outer": (1007, 7), "touch": (1000, 1000), "fill": (0, 0), "idle": (0, 0)}
    assert rows["nap"]["self_context_switches"] >= 3
    assert rows["spin"]["total_task_clock_ns"] >= 19_900_000 > rows["nap"]["total_task_clock_ns"]
    assert list(table(tmp_path, "report")[0])[4:] == [
        *FAULTS, "total_context_switches", "self_context_switches", "total_task_clock_ns",
        "self_task_clock_ns", "name"]
    assert table(tmp_path, "report", "-s", "self-page-faults:u")[0]["name"] == "touch"


@pytest.mark.parametrize("options, own", [(["-N", "touch"], 1007), (["-F", "outer"], 7),
                                          (["-D", "3"], 1007)])
def test_what_a_filter_leaves_out_counts_for_its_caller(tmp_path, options, own):
    recording.build(tmp_path, "counted.c")
    recording.record(tmp_path, "--counter", "page-faults:u", *options, "./app", "known_counts")
    assert pick(functions(tmp_path)["outer"], *FAULTS) == (1007, own)


@needs_root
def test_user_and_kernel_add_up(tmp_path):
    rows, _ = counted(tmp_path, "known_counts", counters="page-faults:u,page-faults:k,minor-faults")
    has(rows["fill"], self_page_faults_u=0, self_page_faults_k=30, self_minor_faults=30)
    has(rows["touch"], self_page_faults_u=1000, self_page_faults_k=0, self_minor_faults=1000)


def test_waiting_for_the_recorder_is_no_switch_of_the_programs(tmp_path):
    """Each new function makes the runtime sleep until the recorder has answered."""
    rows, _ = counted(tmp_path, "new_functions", counters="cs")
    # The machine may pre-empt it now and then.
    assert rows["new_functions"]["total_context_switches"] < 50 < len(rows)


def test_a_jump_or_an_exit_leaves_the_counts_where_they_were_made(tmp_path):
    rows, _ = counted(tmp_path, "ways_out")
    # The C library's code may fault too.
    assert 500 <= rows["touch_and_jump"]["self_page_faults_u"] < 520
    assert 800 <= rows["touch_and_exit"]["self_page_faults_u"] < 820


@pytest.mark.parametrize("scenario, threads", [
    pytest.param(["many_threads", "2000"], 2000, marks=needs_root),
    (["descriptors_reused"], 100), (["descriptors_exhausted"], 100)])
def test_threads_count_without_the_programs_descriptors(tmp_path, scenario, threads):
    rows, said = counted(tmp_path, *scenario)
    has(rows["touch"], calls=threads, total_page_faults_u=3 * threads)
    assert "warning" not in said


@pytest.mark.parametrize("scenario, faults", [("fork_and_exec", 1200), ("fork_in_handler", 200)])
def test_forks(tmp_path, scenario, faults):
    rows, _ = counted(tmp_path, scenario)
    assert rows["touch"]["total_page_faults_u"] == faults
    assert rows["main"]["total_page_faults_u"] >= faults


def test_a_vfork_child_has_no_counts(tmp_path):
    rows, _ = counted(tmp_path, "vfork_child")
    assert not set(FAULTS) & set(rows["in_vfork"])
    assert rows["touch"]["total_page_faults_u"] == 200


def test_a_sandboxed_thread_runs_without_counts(tmp_path):
    if recording.process_status("self", "Seccomp") != "0":
        pytest.skip("Under a seccomp filter, one more cannot be told.")
    rows, said = counted(tmp_path, "sandboxed", counters="page-faults:u,task-clock")
    assert "seccomp" in said and not set(FAULTS) & set(rows["touch"])
    assert rows["fill"]["total_page_faults_u"] == 0 and "total_task_clock_ns" in rows["touch"]


@pytest.mark.parametrize("counters, cause", [
    ("pagefault", "did you mean 'page-faults'"), ("", "needs a name"),
    ("page-faults:x", "may end in :u"), ("cs:u", "none would be counted"),
    ("cpu-migrations:u", "none would be counted"), ("task-clock:k", "cannot tell"),
    ("r12345678901234567", "is unknown"), (",".join(f"r{n}" for n in range(9)), "at most 8")])
def test_what_cannot_count_is_refused(tmp_path, counters, cause):
    result = recording.record(tmp_path, "--counter", counters, "touch", "ran", status=125)
    assert cause in result.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("counter", ["cycles:u", "r01c2:u"])
def test_hardware_counters_need_a_pmu(tmp_path, counter):
    if list(Path("/sys/bus/event_source/devices").glob("cpu*")):
        pytest.skip("This machine has a PMU.")
    result = recording.record(tmp_path, "--counter", counter, "touch", "ran", status=125)
    assert f"cannot count {counter}: this machine has no PMU" in result.err
    assert not list(tmp_path.iterdir())


def test_where_perf_events_are_refused(tmp_path):
    recording.build(tmp_path, "counted.c")
    harness.build(tmp_path, [recording.SOURCES / "without_perf.c"],
                  ["$CC without_perf.c -o without_perf"])

    def record(counters):
        return harness.run(["./without_perf", harness.FTR, "record", "--counter", counters, "./app",
                            "known_counts"], tmp_path)

    refused = record("page-faults")
    assert refused.status == 125 and "perf_event_paranoid" in refused.err
    assert record("cs,task-clock").status == 0
    assert functions(tmp_path)["nap"]["total_context_switches"] >= 3


@needs_root
@pytest.mark.skipif(PARANOID != 2, reason="It is about kernel.perf_event_paranoid=2.")
def test_an_ordinary_user():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        recording.build(folder, "counted.c")
        for file in "ftr", "libmcount.so":
            shutil.copy(harness.BUILD / file, folder)
        folder.chmod(0o777)

        def record(counters, *arguments):
            return harness.run(
                ["./ftr", "record", "--no-sched", "--counter", counters, "./app", *arguments],
                folder, user=65534, group=65534, extra_groups=[],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))

        refused = record("page-faults", "known_counts")
        assert refused.status == 125 and "with :u it counts" in refused.err
        assert record("page-faults:u", "known_counts").status == 0
        assert functions(folder)["touch"]["total_page_faults_u"] == 1000
        # Without ulimit -l, a user has 516 kB for each CPU, and a thread takes 8.
        crowded = record("page-faults:u", "many_threads", 80 * os.cpu_count())
        assert crowded.status == 0 and "raise ulimit -l" in crowded.err
        assert "total_page_faults_u" not in functions(folder)["touch"]
