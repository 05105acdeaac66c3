"""Queries an export in Perfetto's trace processor, which must find no fault in it."""
import json

from browser import HERE, TOOLS
from harness import run

PROBLEMS = "select name, value from stats where value > 0 and severity != 'info' or " \
           "value > 0 and name glob '*track_event*' or value > 0 and name glob '*misplaced*'"


def query(path, *queries):
    # Without the optimising compiler, which would take five times as long as the queries.
    result = run(["node", "--liftoff-only", HERE / "trace_processor.js", TOOLS / "perfetto", path,
                  PROBLEMS, *queries], path.parent)
    assert result.status == 0, result.err[-2000:]
    problems, *tables = json.loads(result.out)
    assert problems == []
    return tables
