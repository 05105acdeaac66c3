"""Checks what `attach-job` has done in the guest."""
import pytest

import harness

RESULTS = harness.ROOT / "build" / "guest" / "attach-results"


def outcome(name):
    return int((RESULTS / f"{name}.status").read_text()), (RESULTS / f"{name}.err").read_text()


@pytest.mark.parametrize("name", ["user-0", "root-0", "root-1", "root-2", "samples"])
def test_what_yama_allows(name):
    status, said = outcome(name)
    assert status == 0 and "attached to process" in said, said


@pytest.mark.parametrize("name, remedy", [
    ("user-1", "as root"), ("user-2", "as root"), ("user-3", "under ftr"), ("root-3", "under ftr")])
def test_what_yama_forbids(name, remedy):
    status, said = outcome(name)
    assert status == 125 and f"ptrace_scope is {name[-1]}" in said and remedy in said
    assert "--sample alone works" in said and not (RESULTS / f"{name}.data").exists()


def test_a_kernel_thread():
    status, said = outcome("kernel-thread")
    assert status == 125 and "a kernel thread" in said


def test_the_process_goes_on():
    assert (RESULTS / "answer").read_text() == "1000\n"
