"""The exports of sums and of rows, in go tool pprof, callgrind_annotate, Graphviz and sqlite3."""
import collections
import json
import re

from consumers import drawn, drawn_profile, first_line, quietly
from export_subjects import deep, expected, export, varied


def pprof(path, *options):
    return quietly(path.parent, "go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_profile(path):
    def top(*options):
        text = pprof(path, "-top", "-nodefraction=0", *options)
        rows = re.findall(r"^ *(\d+)n?s? +\S+% +\S+% +(\d+)n?s? +\S+%  (.*)$", text, re.M)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    times, calls = top("-unit=ns"), top("-sample_index=calls")
    return {name: (calls.get(name, (0,))[0], total, own) for name, (own, total) in times.items()}


def test_pprof(subject):
    assert pprof_profile(export(subject.folder, "pprof", *subject.options)) == subject.report


def test_pprof_knows_the_build_and_the_source(tmp_path):
    varied().write(tmp_path)
    raw = pprof(export(tmp_path, "pprof"), "-raw")
    assert re.search(r"Mappings\n1: \S+ /bin/app ab12", raw)
    assert "main /src/app.c:7" in raw and "Time: 2023-11-1" in raw


def test_pprof_of_a_deep_recursion(tmp_path):
    deep(5000).write(tmp_path)
    assert pprof_profile(export(tmp_path, "pprof")) == expected(tmp_path)


def test_callgrind(subject):
    path = export(subject.folder, "callgrind", *subject.options)
    calls, times = collections.Counter(), collections.defaultdict(list)
    for inclusive in ("yes", "no"):
        text = quietly(subject.folder, "callgrind_annotate", "--auto=no", "--threshold=100",
                       "--show-percs=no", "--tree=calling", f"--inclusive={inclusive}", path)
        text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
        for ns, name in re.findall(r"^ *(\d+) +\*  .*?:(.*) \[[^[]*(?:\[kernel\])?\]$", text, re.M):
            times[name].append(int(ns))
    for name, count in re.findall(r"^ *\S+ +> +.*?:(.*) \((\d+)x\)", text, re.M):
        calls[name] += int(count)
    everything = sum(own for _, _, own in subject.report.values())

    assert times.pop("[threads]") == [everything, 0]
    assert {name: tuple(row) for name, row in times.items()} == {
        name: row[1:] for name, row in subject.report.items()}
    # Time needs a call here, even where it has none: that of a resumed coroutine, or of a range.
    for name, (count, _, _) in subject.report.items():
        may_lack_one = name == "coroutine" or "-r" in subject.options
        assert count <= calls[name] <= count + may_lack_one


def test_dot(subject):
    assert drawn_profile(subject.folder, *subject.options) == subject.report


def test_dot_has_edges_and_says_what_it_leaves_out(tmp_path):
    varied().write(tmp_path)
    graph = drawn(tmp_path, "--all")
    names = [first_line(node) for node in graph["objects"]]
    edges = {(names[edge["tail"]], names[edge["head"]]): (int(edge["calls"]), int(edge["total_ns"]))
             for edge in graph["edges"]}
    assert [edges["main", "even"], edges["even", "odd"], edges["odd", "even"]] == [
        (1, 60), (2, 49), (1, 36)]
    assert "tiny (muted)" in names

    folded = drawn(tmp_path, "--fold=20%")
    assert {first_line(node) for node in folded["objects"]} == {
        "main", "serve", "read", "sys_read", "linux:schedule"}
    assert f"Left out: {len(names) - 5} functions with under 20%" in folded["label"]


def test_csv(subject):
    path = export(subject.folder, "csv", *subject.options)
    text = quietly(subject.folder, "sqlite3", "-json", ":memory:",
                   f".import --csv {path.name} calls", """
        select function, sum(origin = 'entered') as calls,
               sum(iif(nested = '0', duration_ns, 0)) as total, sum(self_ns) as self,
               sum(duration_ns - coalesce(inside, 0)) as rest
        from calls
        left join (select parent as id, sum(duration_ns) as inside from calls group by parent)
        using (id) group by function""")
    found = json.loads(text)
    assert {row["function"].removeprefix("'"): (row["calls"], row["total"], row["self"])
            for row in found} == subject.measured
    assert all(row["rest"] == row["self"] for row in found)
