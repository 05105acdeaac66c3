"""--heap and --locks under qemu-user."""
import pytest

import emulation
import wrapping


@pytest.mark.parametrize("flags", [wrapping.PLAIN, f"-O2 -g -pg {emulation.PROTECTED}"])
def test_every_way_to_allocate(tmp_path, flags):
    wrapping.build(tmp_path, "every_allocator.cpp", flags=flags)
    wrapping.record(tmp_path, "--heap")
    wrapping.check_every_way(tmp_path)


def test_true_stacks(tmp_path):
    wrapping.build(tmp_path, "paths.c", flags=f"-O2 -g -DTURNS=500 {emulation.PROTECTED}")
    wrapping.check_paths(tmp_path, wrapping.record(tmp_path, "--allocator", "take:give").out)


def test_locks_answer_as_untraced(tmp_path):
    wrapping.build(tmp_path, "lock_results.c", flags="-O2 -g -DTURNS=500 -DWITHOUT_ROBUST_FUTEXES")
    wrapping.check_lock_results(tmp_path, "--heap", "--locks")
