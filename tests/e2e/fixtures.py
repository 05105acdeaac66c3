"""The traces in tests/fixtures, and the results that releases have given for them.

As a script, it adds the results that are missing, from the ftr in $FTR_BUILD, and changes none.
"""
import csv
import io
import json
import lzma

import harness

FOLDER = harness.ROOT / "tests" / "fixtures"
TRACES = sorted(FOLDER.glob("*/*.data*"))

COMMANDS = ["info", "report", "report --task", "report --compensate --no-sched", "graph --all",
            "explain leaf", "diff {trace}"]
KERNEL_COMMANDS = [f"system --by={table}"
                   for table in ("cpu", "thread", "syscall", "irq", "block", "sample")]
# A release may word these differently.
SENTENCES = ("answer", "replay")


def results_path(trace):
    return trace.with_name(trace.name.replace(".data", "") + ".json.xz")


def expected_results(trace):
    return json.loads(lzma.decompress(results_path(trace).read_bytes()))


def result_of(command, trace):
    """None if ftr refuses the command."""
    is_table = command.startswith("dump")
    words = command.format(trace=trace.name).split()
    if words[0] in ("report", "graph", "diff") and "--compensate" not in words:
        words.append("--no-compensate")
    result = harness.ftr(trace.parent, *words, trace.name,
                         "--format=csv" if is_table else "--format=json")
    if result.status:
        return None
    if is_table:
        return {"rows": list(csv.DictReader(io.StringIO(result.out)))}
    return {key: value for key, value in json.loads(result.out).items() if key not in SENTENCES}


def commands_for(trace):
    yield from COMMANDS
    # Its 40,000 calls would be most of the results.
    dump = "dump -N hot" if trace.name in ("muted.data", "rotated.data.0001") else "dump"
    yield dump
    rows = (result_of(dump, trace) or {"rows": []})["rows"]
    seconds = sorted(int(row["time_ns"]) / 1e9 for row in rows if row["kind"] == "enter")
    if seconds:
        yield f"report -r {seconds[len(seconds) // 3]:.9f}~{seconds[len(seconds) * 2 // 3]:.9f}"
    if trace.name.startswith(("kernel", "system")):
        yield from KERNEL_COMMANDS
    if trace.stem == "sites":
        yield from ("report --inline", "report --lines")
    if trace.stem == "call-sites":
        yield "graph --callers leaf --sites"
    if trace.stem == "members":
        for value in "arg1->cmd->name", "fparg1", "retval->size":
            yield f"report --group-by leaf@{value}"
    if trace.name.startswith(("heap", "locks")):
        yield from ("heap", "heap --by=line", "heap --by=path", "locks --all", "explain handle")
    if trace.suffix == ".0002":
        yield f"report {trace.with_suffix('.0001').name}"


def add_missing_results(trace):
    results = expected_results(trace) if results_path(trace).exists() else {}
    added = {command: result for command in commands_for(trace)
             if command not in results and (result := result_of(command, trace))}
    if added:
        text = json.dumps({**results, **added}, indent=1)
        results_path(trace).write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    for path in TRACES:
        add_missing_results(path)
