"""Traces for the tests of the exports, and what `ftr report` says of them."""
import base64
import json
import re
import zlib

from harness import ftr, report
from traces import COUNTERS, FAULT, LIBRARY, SYSCALL, UNFINISHED, UNWOUND, Trace, play

SCRIPT_TAG = "</script><script>alert(1)</script>"
# None of these may be taken for syntax by any consumer.
ODD_NAMES = [SCRIPT_TAG, "<img src=x onerror=alert(2)>", 'a"b\\n&amp;c', "=1+2", "[u8; 4], x",
             "(7) größe", "tab\there\x1b[31m", b"bad\xff"]
START = 5_000_000_000


def varied():
    """Two runs, with everything that can be in a trace."""
    trace = Trace(start=START, has_switches=True, date=1_700_000_000 * 10**9, build_id="ab12",
                  command=f"./app {SCRIPT_TAG}")
    trace.fact("counter", "page-faults")
    trace.fact("events", "syscall")
    trace.function("main", file="/src/app.c", line=7)
    asleep, preempted = trace.off_cpu()
    kernel, libc = trace.module("[kernel]"), trace.module("/lib/libc.so.6")
    trace.function("read", libc, kind=LIBRARY)
    trace.function("sys_read", kernel, kind=SYSCALL)
    trace.function("linux:fault", kernel, kind=FAULT)
    twins = [trace.function("init", local=True, file=file, line=1) for file in ("a.c", "b.c")]

    main = trace.thread().enter(START, "main")
    time = play(main, START + 1000, "even", 11, ("odd", 13, ("even", 17, ("odd", 19))))
    for function in (*twins, *ODD_NAMES, "_ZN2ns4areaEd", "_ZN2ns4areaEi", "tiny"):
        time = play(main, time + 3, function, 1001, ("leaf", 250))
    trace.mute("tiny")
    main.arguments(time, fd=3, path=SCRIPT_TAG).enter(time, "read").enter(time + 100, "sys_read")
    main.call(asleep, time + 200, time + 20_200).result(time + 20_500, "-EAGAIN")
    main.leave(time + 20_500).result(time + 20_600, -1).leave(time + 20_600).flush()
    time += 21_000
    main.mark(time, "checkpoint", step=4).enter(time, "work").stall(time + 4000, 3000)
    main.call(preempted, time + 4100, time + 4600).call("linux:fault", time + 4700, time + 4800)
    main.numbers(time + 5000, COUNTERS, 5).leave(time + 5000)
    main.enter(time + 5100, "throws").numbers(time + 5200, COUNTERS, 2).leave(time + 5200, UNWOUND)
    main.enter(time + 6000, "coroutine").suspend(time + 6500, 1).leave(time + 9000)

    worker = trace.thread(tid=101, name="worker").enter(START + 500, "serve")
    worker.call("leaf", START + 600, START + 1400).call("leaf", START + 1400, START + 1400)
    worker.resume(time + 7000, "coroutine", 1, 1).leave(time + 7700)
    worker.leave(time + 8000, UNFINISHED).gap(time + 8500, 12)
    worker.call("leaf", time + 8600, time + 8700)
    child = trace.thread(tid=200, pid=200, name="child", parent_pid=100)
    child.inherit(time, "main").call("leaf", time + 10, time + 50).leave(time + 100)
    trace.end(time + 9000)

    # As from another machine: the same ids, at the same time.
    trace.run(start=START, has_switches=True, build_id="ab12")
    trace.function("main", file="/src/app.c", line=7)
    play(trace.thread(), START + 10, "main", 700, ("leaf", 300))
    return trace


def deep(levels):
    """Mutual recursion, with a function that is only in the middle of it."""
    trace = Trace()
    thread = trace.thread()
    for level in range(levels):
        name = "middle" if level == levels * 3 // 4 else ("ping", "pong")[level % 2]
        thread.enter(10 * level, name)
    for level in range(levels):
        thread.leave(10 * levels + 7 * level)
    return trace


def expected(folder, *options):
    """Calls, total time and self time, by label."""
    rows = report(folder, *options)["functions"]
    assert rows, "any empty export would agree with this"
    return {row["label"]: (row["calls"], row["total_ns"], row["self_ns"]) for row in rows}


def export(folder, form, *options, name=None):
    path = folder / (name or f"out.{form}")
    result = ftr(folder, "export", f"--format={form}", "-o", path.name, *options)
    assert result.status == 0, result.err
    return path


def two_builds(folder, runs=3):
    """`parse` takes twice as long, `retry` is new and `legacy` is gone. The machine is busy."""
    for name, parse_ns, extra in (("old.data", 100_000, "legacy"), ("new.data", 200_000, "retry")):
        trace = None
        for run in range(runs):
            start = dict(date=2 * run + (name == "new.data"), has_switches=True)
            trace = trace or Trace(**start)
            if run:
                trace.run(**start)
            _, preempted = trace.off_cpu()
            trace.end(play(trace.thread(), 0, "main", 50_000,
                           ("load", 1000, ("parse", parse_ns + run)),
                           (SCRIPT_TAG, 80_000, (preempted, 9 * parse_ns)), (extra, 20_000)))
        trace.write(folder, name)


def page_data(path):
    """The JSON part of a page's data."""
    packed = re.search(r'stream">(.*?)<', path.read_text(), re.S)[1]
    plain = zlib.decompress(base64.b64decode(packed))
    return json.loads(plain.partition(b"\0")[0])
