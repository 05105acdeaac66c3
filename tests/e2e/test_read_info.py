"""info and dump."""
import json

import pytest

from harness import ftr, output
from traces import KILLED, UNWOUND, Trace, document, has, in_a_row, refusal, table


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("info")
    trace = Trace(start=1000, date=86400 * 10**9, command="./app 'a b'", build_id="beef")
    trace.function("main", file="/src/main.c", line=3)
    thread = trace.thread().enter(1000, "main").enter(1010, "f").suspend(1020, 1).flush()
    thread.stall(1050, 25).resume(1060, "f", 1, 1).leave(1070, UNWOUND).leave(1080)
    trace.thread(200, 200, "child").inherit(1030, "main").abandon(1035, 9, 2).gap(1040, 6)
    trace.loss(6, "of a test")
    trace.end(3000, code=3)
    trace.run(command="again")
    trace.thread().call("main", 0, 5)
    trace.end(9, KILLED, 6)
    trace.write(folder)
    return folder


def test_info_json(sample):
    info = json.loads(output(sample, "info", "--format=json"))
    has(info, complete=False, lost=6, cut_short=False, damaged=False, calls=3, stalled_ns=25,
        size=(sample / "ftr.data").stat().st_size)
    has(info["losses"][0], records=6, cause="of a test")
    first, second = info["runs"]
    has(first, command="./app 'a b'", exit_status=3, date="1970-01-02T00:00:00Z", elapsed_ns=2000,
        calls=2, functions=2, threads=2, processes=2, host="host", cpus=4, start_ns=1000)
    has(first["modules"][0], path="/bin/app", build_id="beef")
    has(second, signal=6, calls=1, date=None)


def test_info_text(sample):
    lines = {" ".join(line.split()) for line in output(sample, "info").splitlines()}
    assert {"Complete no, records lost", "Lost records 6, because of a test",
            "Run 2, where it differs from run 1",
            "Outcome exited with 3", "Outcome killed by SIGABRT (Aborted)", "Elapsed 2.000 us",
            "Modules /bin/app build-id beef", "Stalled 0.025 us"} <= lines
    assert output(sample, "info").count("Host") == 1


def test_info_csv(sample):
    first, second = table(sample, "info")
    has(first, command="./app 'a b'", calls="2", elapsed_ns="2000")
    has(second, command="again", calls="1", elapsed_ns="9")


def test_dump(sample):
    lines = [" ".join(line.split()) for line in output(sample, "dump").splitlines()]
    assert {"run 0 start=1000 end=3000 ./app 'a b'", "module 0 base=0x0 /bin/app",
            "function 0 module=0 address=0x1000 size=16 main [main.c] at /src/main.c:3",
            "thread 1 run=0 pid=200 tid=200 child"} <= set(lines)
    assert [line.split()[-2:] for line in lines if line.startswith("block")][:2] == [
        ["events=3", "open=0"], ["events=4", "open=1"]]
    assert [line.removesuffix(" [main.c]") for line in lines if line.startswith("0.000001")] == [
        "0.000001000 100 enter depth=0 main", "0.000001010 100 enter depth=1 f",
        "0.000001020 100 suspend depth=1 f", "0.000001050 100 stall ns=25",
        "0.000001060 100 resume depth=1 f", "0.000001070 100 unwind depth=1 f",
        "0.000001080 100 exit depth=0 main", "0.000001030 200 inherit depth=0 main",
        "0.000001035 200 abandon call=9 pieces=2", "0.000001040 200 gap records=6",
        "0.000001040 200 unfinished depth=0 main"]


def test_a_trace_that_is_not_there(tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("runs/old.data", "ftr.data.0007"):
        in_a_row(Trace(), [("main", 5)]).write(tmp_path, name)
    (tmp_path / "notes.txt").write_text("no trace")
    assert "did you mean runs/old.data?" in refusal(tmp_path, "info", "runs/odl.data")
    assert "all as ftr.data.[0-9]*" in refusal(tmp_path, "report")
    for missing in ("notes.tx", "nowhere/old.data"):
        assert "'ftr record PROGRAM'" in refusal(tmp_path, "info", missing)


@pytest.mark.parametrize("command", ["report", "graph", "replay"])
def test_a_trace_without_calls_says_so(tmp_path, command):
    Trace().write(tmp_path)
    result = ftr(tmp_path, command)
    assert result.status == 0 and "has no calls" in result.err


def test_long_lists_have_a_line_for_each_reason(tmp_path):
    trace = Trace()
    for number in range(1003):
        trace.fact("not patched", f"f{number}", "it is short" if number != 7 else "it is odd")
    trace.write(tmp_path)
    text = output(tmp_path, "info")
    assert "f0, f1, f2 and 999 more: it is short" in text and "f7: it is odd" in text
    assert "'ftr info --all' lists all 1,003" in text and text.count("it is short") == 1
    assert output(tmp_path, "info", "--all").count("it is short") == 1002
    assert len(document(tmp_path, "info")["runs"][0]["facts"]) == 1003


@pytest.mark.parametrize("fact, is_sampled, advice", [
    (("profile", "samples", "", 1000), True, "only samples; 'ftr report'"),
    (("profile", "samples", "", 1000), False, "hardly ran"),
    (("events", "sample"), True, "'ftr system --by=sample'"),
    (("events", "syscall"), False, "kernel events; 'ftr system'"),
    (("other",), False, "record it again")])
def test_a_trace_without_calls_names_what_it_has(tmp_path, fact, is_sampled, advice):
    trace = Trace()
    trace.fact(*fact)
    if is_sampled:
        trace.sample(10, ("main", "/bin/app", 0x1000))
    trace.write(tmp_path)
    assert advice in ftr(tmp_path, "replay").err
