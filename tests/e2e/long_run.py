"""Checks of the ring, triggers and ftr.h on long_run.c, which run on every architecture."""
import call_tree
import harness
import recording
from call_tree import shapes
from recording import counts, record

RECORDS_PER_MIB = 65536


def snapshots(folder):
    return list(recording.facts(folder, "snapshot").values())


def inherited(folder):
    """The calls that each thread's window starts in."""
    nodes, lines = {}, harness.output(folder, "replay", "-D", "400", "-N", "tiny").splitlines()
    for fields in map(call_tree.LINE.fullmatch, lines):
        if fields and "inherited" in fields["text"]:
            nodes.setdefault(fields["tid"], []).append(fields["text"].split("(")[0])
    return list(nodes.values())


def burst_recording(folder, *options):
    command = [harness.FTR, "record", "--no-libcall", "--ring", "1M", "-T", "start@snapshot"]
    return recording.running([*command, *options], folder)


def check_ring_after_death(folder, mode, death):
    recording.build(folder, "long_run.c", flags=harness.MODES[mode])
    record(folder, "--ring", "1M", "./app", "crash", int(death), status=128 + death)
    seen = counts(folder)
    assert RECORDS_PER_MIB // 3 < seen["tiny"] <= RECORDS_PER_MIB // 2
    assert seen["after"] == 1 and "before" not in seen
    assert inherited(folder) == [["main", "crash", *["deep"] * 301, "die", "query"]]
    assert harness.report(folder)["complete"]


def check_snapshots(folder, calls, windows):
    with burst_recording(folder, "./app", "bursts", calls) as process:
        for taken in (1, 2):
            assert recording.read_line(process.stdout) == "waiting"
            recording.wait_until(lambda: len(snapshots(folder)) == taken)
            assert harness.report(folder)["complete"]
            process.stdin.write(b"\n")
        assert harness.finish(process).status == 0
    assert snapshots(folder)[:3] == ["start was called"] * 2 + ["the program asked for it"]
    assert counts(folder)["start"] == 2
    if windows == 1:
        assert counts(folder)["tiny"] == 2 * calls and inherited(folder) == []
    else:
        assert inherited(folder) == [["main", "bursts", "query"] * 2]


def check_condition(folder):
    record(folder, "-F", "handle@if:arg1==1", "-D", "2", "./app", "server", 50, 0)
    assert counts(folder) == {"handle": 1, "query": 1, "reindex": 1, "reply": 1}


def check_one_thread_switches_all(folder, flags):
    recording.build(folder, "long_run.c", flags=flags)
    options = ["-T", "stop@trace_off", "-T", "start@trace_on"]
    record(folder, "./app", "switched_by_another")
    read = sorted(shapes(folder, *options))
    record(folder, *options, "./app", "switched_by_another")
    assert sorted(shapes(folder)) == read == [
        "main:unfinished(switched_by_another:unfinished)", "switching_worker:unfinished start",
        "switching_worker:unfinished(waits_across:unfinished) after"]


def check_marks_and_spans(folder, cc, flags):
    recording.build(folder, "long_run.c", cc, flags)
    assert harness.run(["./app", "annotated"], folder).out == "0\n"
    assert record(folder, "--no-sched", "./app", "annotated").out == "1\n"
    replay = harness.output(folder, "replay")
    assert [line.split("|")[1] for line in replay.splitlines() if "load" in line] == [
        "       /* load \\x1b[2J */"]
    assert [call_tree.shape(calls) for calls in call_tree.parse(
        "\n".join(line for line in replay.splitlines() if "load" not in line))] == [
        "main:unfinished(annotated:unfinished(outer(inner(before) "
        "leaves_span_open(left open:unwound(during))))) after"]
