"""A processor trace gives the calls that `ftr record` does, and that perf's own decoder finds."""
import collections

import pytest

import call_tree
import harness
import perf_data
import pt_machine as pt
import subjects


def trace(folder, flags):
    subjects.build(folder, "subject.c", f"{flags} -DSTEPPED")
    machine = pt.Machine(pt.single_step(folder, "--after-sigurg", "./app", "everything"))
    (folder / "perf.data").write_bytes(perf_data.contents(machine))
    assert harness.ftr(folder, "import", "-q", "perf.data") == (0, "", "")


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -no-pie -fno-plt",
                                   "-O2 -fcf-protection=none -mindirect-branch=thunk "
                                   "-mfunction-return=thunk -Wl,-z,now"])
def test_calls_equal_a_recording(tmp_path, flags):
    subjects.build(tmp_path, "subject.c", f"{flags.split()[0]} -pg")
    harness.output(tmp_path, "record", "--no-libcall", "./app", "everything")
    names, recorded = harness.call_counts(harness.report(tmp_path)), call_tree.shapes(tmp_path)
    assert len(names) > 15
    trace(tmp_path, flags)
    assert [call_tree.shape(subjects.only(names, calls))
            for calls in subjects.threads(tmp_path)] == recorded


def test_perf_decodes_the_same_file(tmp_path):
    """So the file is as perf writes them. At -O0, the program makes no tail calls."""
    trace(tmp_path, "-O0")
    result = harness.run(["perf", "script", "--itrace=ce"], tmp_path)
    assert result.status == 0 and "trace error" not in result.out, result.err
    theirs = collections.Counter(line.split()[-2].removesuffix("+0x0")
                                 for line in result.out.splitlines()
                                 if line.endswith("/app)"))
    ours = harness.call_counts(harness.report(tmp_path))
    names = ["main", "fibonacci", "leaf", "middle", "compare", "choose", "jump_from", "landed"]
    assert [theirs[name] for name in names] == [ours[name] for name in names]
    assert ours["fibonacci"] == 110
