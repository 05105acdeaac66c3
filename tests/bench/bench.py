"""The benchmark: bench.py [PART...]. Run it on an idle machine. See doc/performance.md."""
import os
import sys
import tempfile

import attaching
import changes
import costs
import counters
import importing
import long_runs
import kernel_cost
import patched
import profiling
import python
import querying
import reading
import resources
import scale
import servers
import speed
import truth
import values
import viewers
import watching
import xray
from measuring import Scoreboard

PARTS = {part.__name__: part for part in (
    speed.hook, speed.peers, xray.xray, speed.long_trace, speed.start_up,
    scale.busy_threads, scale.many_threads, scale.growth, scale.many_functions,
    patched.patched_call, patched.large_program, attaching.attach,
    counters.counters, kernel_cost.kernel_events, values.values,
    resources.heap, resources.locks,
    costs.tracing_off, costs.recording_less,
    long_runs.muting, long_runs.ring, importing.uftrace_folder, viewers.perfetto, viewers.page,
    servers.redis, servers.redis_events, long_runs.compaction,
    watching.top, watching.follow,
    reading.billion_calls, reading.filtered_report, reading.many_paths, querying.query,
    truth.halves, truth.against_perf, truth.verdicts, changes.changes,
    profiling.profile_truth, profiling.profile_lines, profiling.profile_cost,
    changes.profile_changes, python.python)}


def main() -> None:
    chosen = sys.argv[1:] or list(PARTS)
    if set(chosen) - set(PARTS):
        sys.exit(f"The parts are: {' '.join(PARTS)}")
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in chosen:
            print(f"{name}: {PARTS[name].__doc__}", flush=True)
            PARTS[name](board)
    board.finish()


if __name__ == "__main__":
    main()
