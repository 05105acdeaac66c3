"""What a release has recorded reads the same in every later one. JSON and CSV may gain keys."""
import collections
import re

import pytest

import fixtures
import harness
import trace_anatomy


# These were of all the time in 0.1.0, and are now of the time on the CPU.
SHARES = ("self_percent", "percent")


def differences(expected, found, place):
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            if key not in SHARES:
                yield from differences(value, found.get(key, "missing"), f"{place} .{key}")
    elif isinstance(expected, list) and isinstance(found, list):
        if len(expected) != len(found):
            yield f"{place}: {len(found)} items, not {len(expected)}"
        for index, pair in enumerate(zip(expected, found)):
            yield from differences(*pair, f"{place} [{index}]")
    elif expected != found:
        yield f"{place}: {found!r:.200}, not {expected!r:.200}"


def name_of(trace):
    return str(trace.relative_to(fixtures.FOLDER))


@pytest.mark.parametrize("trace", fixtures.TRACES, ids=name_of)
def test_results_are_unchanged(trace):
    results = fixtures.expected_results(trace)
    assert "info" in results
    assert {"report", "graph --all"} <= set(results) or {"heap", "locks --all"} & set(results)
    found = [difference for command, expected in results.items()
             for difference in differences(expected, fixtures.result_of(command, trace), command)]
    assert not found, "\n".join(found[:20])


def test_only_added_keys_go_unnoticed():
    def count(found):
        return len(list(differences({"rows": [{"calls": 1}]}, found, "")))

    assert count({"rows": [{"calls": 1, "new": 2}], "new": 3}) == 0
    for found in None, {}, {"rows": []}, {"rows": [{"calls": 2}]}, {"rows": [{"calls": 1}, {}]}:
        assert count(found) == 1


@pytest.mark.parametrize("trace", [trace for trace in fixtures.TRACES
                                   if trace.stem in ("shapes", "paired", "patched")], ids=name_of)
def test_counts_are_the_programs_own(trace):
    """Worked out from tests/programs/fixtures/subject.c."""
    counts = harness.call_counts(harness.report(trace.parent, trace.name))
    expected = {"fibonacci": 15, "leaf": 18, "worker": 2, "forks": 1, "yields": 3, "sleeps": 2}
    assert {name: counts[name] for name in expected} == expected


@pytest.mark.parametrize("name, symbol", [("DEMO", "MAIN__"), ("Solve", "solve_"),
                                          ("duplicate", "copy"), ("clone(int)", "copy")])
def test_aliases_select_their_functions(name, symbol):
    trace = next(path for path in fixtures.TRACES if path.stem == "aliases")
    rows = harness.report(trace.parent, trace.name, "-D", "1", "-F", name)["functions"]
    assert [row["symbol"] for row in rows] == [symbol]


def test_a_floating_argument_without_a_name_is_an_fparg():
    trace = next(path for path in fixtures.TRACES if path.stem == "members")
    names = harness.output(trace.parent, "query", "SELECT name FROM arguments WHERE call = 1",
                           trace.name, "--format=csv")
    assert names.split() == ["name", "c->cmd->name", "fparg1", "retval->size"]


def test_a_lost_pattern_gives_no_wrong_value(tmp_path):
    def fields(trace):
        (tmp_path / "ftr.data").write_bytes(trace)
        return {row["fields"].partition(" ")[2]
                for row in fixtures.result_of("dump", tmp_path / "ftr.data")["rows"]}

    trace = next(path for path in fixtures.TRACES if path.stem == "packed").read_bytes()
    whole, changed, start = fields(trace), set(), 0
    while start < len(trace):
        header = trace_anatomy.HEADER
        end = start + header.size + header.unpack_from(trace, start)[-3]
        if ("entry", trace_anatomy.PATTERN_ENTRY) in trace_anatomy.parts(trace[start:end]):
            changed |= fields(trace[:start] + trace[end:]) - whole
        start = end
    assert changed == {"?", "result=?"}


def test_every_part_of_the_format_is_in_a_fixture():
    found = collections.defaultdict(set)
    for trace in fixtures.TRACES:
        for part, number in trace_anatomy.parts(trace.read_bytes()):
            found[part].add(number)
    assert found == {
        "block": {*range(1, 7)}, "entry": {*range(1, 18)}, "function": {*range(15)},
        "trait": {1, 2}, "section": {"call sites"}, "resource event": {*range(1, 16)},
        "allocator": {0, 1, 2}, "lock": {*range(7), 9},
        "open call": {0, 1, 2}, "operation": {*range(12), 32}, "note": {*range(1, 8)},
        "conversion": {*"duxpsn"}, "kernel event": {*range(1, 18)}, "mode": {*range(10)}}


def test_no_fixture_tells_of_the_machine_that_made_it():
    for trace in fixtures.TRACES:
        sections = [section for _, block in trace_anatomy.blocks(trace.read_bytes())
                    for section in block]
        assert not re.findall(rb"/(?:home|root|tmp|var|opt|mnt)/", b"".join(sections)), trace
        runs = fixtures.expected_results(trace)["info"]["runs"]
        assert {run.get("host") for run in runs} <= {"guest", "host", "", None}, trace
