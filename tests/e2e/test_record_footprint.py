"""The runtime takes little of a program's address space, and does without what it cannot get."""
import collections
import resource

import pytest

import harness
import recording
import shortages

MIB = 1 << 20


@pytest.fixture(params=harness.CXX)
def folder(tmp_path, request):
    recording.build(tmp_path, "footprint.c", request.param, recording.PG, [
        "$CC $CFLAGS footprint.c -pthread -rdynamic -lgc -o app"])
    return tmp_path


def numbers(result):
    assert result.status == 0, result.err
    return [int(word) for word in result.out.split()]


def both_ways(folder, scenario):
    traced = numbers(harness.ftr(folder, "record", "./app", scenario))
    assert recording.counts(folder)[scenario] == 1, "a runtime that is not there takes no room"
    return numbers(harness.run(["./app", scenario], folder)), traced


def test_segments_tls_and_address_space(folder):
    space, writable, tls = (traced - untraced
                            for untraced, traced in zip(*both_ways(folder, "measure")))
    assert space < 4 * MIB and writable < MIB / 8 and tls <= 64


def test_a_collector_does_not_grow_its_heap(folder):
    (untraced,), (traced,) = both_ways(folder, "make_garbage")
    assert traced <= 2 * untraced


def test_mlockall_counts_only_the_programs_memory(folder):
    space = numbers(harness.run(["./app", "measure"], folder))[0]
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    if 0 <= limit < space + MIB:
        pytest.skip(f"Only {limit} bytes may be locked here.")
    recording.record(folder, "./app", "lock_memory", space + MIB // 4)
    assert recording.counts(folder)["step"] == 400_000


def test_mlockall_leaves_the_rest_of_the_limit_to_the_program(folder):
    if harness.run(["./app", "lock_with_room"], folder).status:
        pytest.skip("Too little memory may be locked here.")
    (untraced,), (traced,) = both_ways(folder, "lock_with_room")
    assert traced - untraced < MIB * 3 // 4


def test_a_program_gets_nearly_all_of_its_ulimit(folder):
    recording.record(folder, "sh", "-c", f"ulimit -v {100 << 10}; ./app allocate {88 * MIB}")
    assert recording.counts(folder)["step"] == 2_000_000 and harness.report(folder)["complete"]


def test_the_state_of_dead_threads_is_used_again(folder):
    assert numbers(recording.record(folder, "./app", "churn_threads"))[0] < 256
    assert recording.counts(folder)["step"] == 10_000


def test_a_library_with_muted_functions_can_be_loaded_again_and_again(folder):
    names = [f"muted_{number}" for number in range(200)]
    (folder / "library.c").write_text(
        "".join(f"void {name}(void) {{}}\n" for name in names)
        + "void call_all(void) {" + "".join(f"{name}();" for name in names) + "}\n")
    assert harness.run(["gcc", "-pg", "-shared", "-fPIC", "library.c", "-o", "library.so"],
                       folder).status == 0
    assert numbers(recording.record(folder, "-H", "^muted_", "./app", "reload_library"))[0] < 256
    assert recording.counts(folder)["call_all"] == 300


def outcome(folder, options, first, last):
    """Fails those of the runtime's requests for memory. Returns the calls, if none were lost."""
    result = harness.ftr(folder, "record", *options, shortages.RUN_SHORT, "runtime", first, last,
                         "./app")
    assert (result.status, result.out) == (shortages.STATUS, "began\n"), (first, last, result.err)
    profile = harness.report(folder)
    if not profile["complete"] or "warning" in result.err:
        return None
    calls = harness.call_counts(profile)
    return {name: calls[name] for name in ("plugin_step", "thread_step", "child_step", "work",
                                           "pthread_join")}


@pytest.mark.parametrize("lasts", ["once", "forever"])
@pytest.mark.parametrize("options", [[], ["-l"], ["--ring", "2M"]])
def test_each_request_of_the_runtime_fails_in_turn(tmp_path, options, lasts):
    # Without memory, every call makes system calls, which are slow under run_short.
    steps = 20_000 if lasts == "once" else 400
    recording.build(tmp_path, "demanding.c", "gcc", f"{recording.PG} -DSTEPS={steps}",
                    shortages.BUILD)
    right = outcome(tmp_path, options, shortages.FOREVER, shortages.FOREVER)
    assert right["thread_step"] == 2 * steps and right["pthread_join"] == 2
    seen = collections.Counter()
    for first in range(1, int((tmp_path / "requests").read_text()) + 1):
        calls = outcome(tmp_path, options, first, first if lasts == "once" else shortages.FOREVER)
        if calls and "--ring" in options:  # A ring that cannot grow keeps fewer of a busy thread's.
            assert all(calls[name] <= right[name] for name in right)
            assert calls["thread_step"] > 0
            assert all(calls[name] == right[name]
                       for name in ("plugin_step", "child_step", "pthread_join"))
        else:
            assert calls in (right, None), f"a silent loss when request {first} fails"
        seen[calls is None] += 1
    assert seen[True], "no failure had any effect"
