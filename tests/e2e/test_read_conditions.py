"""Conditions on values, in a reader's filter and in the recorder's."""
import random

import pytest

from harness import ftr, output
from traces import ARGUMENTS, Trace, column, refusal, table

CALLS = [(1, "0.5", '"GET"', "0x10 {kind=READ, at={x=1}}", 0),
         (2, "-1e+30", '"a && b)"', "0x10 {kind=WRITE, at={x=-2}}", -1),
         (3, "nan", '"12"', "NULL", 7), (4, "?", "?", "?", None)]


def four_calls():
    trace = Trace()
    thread = trace.thread()
    for n, ratio, method, request, result in CALLS:
        thread.note(10 * n, ARGUMENTS, ("n", n), ("ratio", ratio), ("method", method),
                    ("r", request)).enter(10 * n, "f")
        if result is not None:
            thread.result(11 * n, result)
        thread.leave(11 * n)
    return trace


@pytest.mark.parametrize("condition, kept", [
    ("n==2", [2]), ("n>1 && n<=3", [2, 3]), ("n==1||n==4", [1, 4]), ("n<2.5", [1, 2]),
    ("n==1 || n==2 && retval==7", [1]), ("(n==1 || n==3) && retval==7", [3]),
    ("ratio>0.25", [1]), ("ratio<-1e9", [2]), ("ratio==.5f", [1]), ("ratio<1", [1, 2]),
    ("ratio!=0.5", [2, 3]), ("!(ratio==0.5)", [2, 3]), ("ratio>0 || n==4", [1, 4]),
    ("retval<0", [2]), ("retval!=0", [2, 3]), (" RETVAL = 0x7 ", [3]),
    ("method==GET", [1]), ("method=='GET'", [1]), ('(method=="a && b)")', [2]),
    ('method=="12"', [3]), ("(method!=GET)&&n<3", [2]),
    ("r->kind==WRITE", [2]), ("arg4->at.x<0", [2]), ("r==NULL", [3])])
def test_conditions(tmp_path, condition, kept):
    option = ["-F", f"f@if:{condition}"]
    four_calls().write(tmp_path)
    four_calls().write(tmp_path, "recorded", filters=option)
    for arguments in (option, ["recorded"]):
        assert column(tmp_path, "duration_ns", "export", *arguments) == [str(n) for n in kept]


@pytest.mark.parametrize("condition, message", [
    ("n", "after n comes =="), ("n==1 &&", "expected a parameter"), ("(n==1", "not closed"),
    ('method=="a', "not closed"), ('method=="a" n==1', "expected && or ||"), ("n==", "no value"),
    ("n==1 and n==2", "&& or ||"), ("method==a & n==2", "&& or ||"), ("method<b", "only == and"),
    ("n==1,5", "not a number"), ("n==99999999999999999999", "64 bits"), ("1==n", "expected a"),
    ("(" * 5000, "levels deep"), ("n==1||" * 99, "at most 64"),
    ("size>1", "no call has a number for size; record with -a or -A"),
    ("retval->x==a", "-R 'f@retval->x'")], ids=lambda text: text[:20])
def test_bad_conditions(tmp_path, condition, message):
    four_calls().write(tmp_path)
    assert message in refusal(tmp_path, "replay", "-F", f"f@if:{condition}")


def test_a_value_that_one_comparison_lacks_is_a_warning(tmp_path):
    four_calls().write(tmp_path)
    result = ftr(tmp_path, "replay", "-F", "f@if:n==1 || size==1")
    assert result.out.count("f(") == 1 and "no call has a number for size" in result.err


def random_calls(seed):
    """Each call of f returns its argument, and some of them span blocks."""
    chance, trace = random.Random(seed), Trace(has_switches=True)
    trace.hook_cost(1, 1)
    asleep, _ = trace.off_cpu()
    thread, time, stack = trace.thread().enter(0, "main"), 0, []
    for step in range(6000):
        time += chance.choice([3, 5, 40])
        if stack and chance.random() < 0.45 + 0.02 * len(stack):
            if (value := stack.pop()) is not None:
                thread.result(time, value)
            thread.leave(time)
        elif chance.random() < 0.03:
            thread.mark(time, "here").call(asleep, time, time + 2)
            time += 2
        elif chance.random() < 0.15:
            stack.append(chance.randrange(3))
            thread.arguments(time, n=stack[-1]).enter(time, "f")
        else:
            stack.append(None)
            thread.enter(time, chance.choice("ghk"))
        if step % 700 == 0:
            thread.flush()
    for value in reversed(stack):
        (thread if value is None else thread.result(time, value)).leave(time)
    return trace


@pytest.mark.parametrize("options", [
    "-F f@if:X==1", "-N f@if:X==1", "-H f@if:X!=1 -t 60ns", "-C f@if:X==2 -N k",
    "-F f@if:X==0 -N f@if:X==2 -D 2", "-T f@trace,backtrace,if:X==1 -t 1us"])
def test_a_result_decides_as_an_argument_does(tmp_path, options):
    trace = random_calls(len(options))
    trace.write(tmp_path)
    by_argument, by_result = (options.replace("X", name).split() for name in ("n", "retval"))
    for command in ("replay", "report"):
        expected = output(tmp_path, command, *by_argument)
        assert output(tmp_path, command, *by_result) == expected != output(tmp_path, command)
    for name, filters in (("argument", by_argument), ("result", by_result)):
        trace.write(tmp_path, name, filters=filters)
    assert table(tmp_path, "export", "result") == table(tmp_path, "export", "argument") != []


def test_a_call_that_is_too_long_to_wait_for_is_kept_with_a_warning(tmp_path):
    trace = Trace()
    thread = trace.thread().enter(0, "f")
    for time in range(600):
        thread.arguments(time, text="x" * 60_000).call("g", time, time)
    thread.result(600, 1).leave(600).enter(601, "f").result(602, 1).leave(602)
    trace.write(tmp_path)
    result = ftr(tmp_path, "report", "-F", "f@if:retval==0", "-f", "calls", "--format=csv")
    assert result.out.split()[1:] == ["1,f", "600,g"] and "kept whatever its result" in result.err
