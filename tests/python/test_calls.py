"""Which Python calls are recorded, with which names, and how they nest."""
import collections
import json
import os
import re

import pytest

import harness
import machine
import recording
from interpreters import ENVIRONMENT, SOURCES

SHAPES = {
    "exceptions": "thrower:unwound leaf "
                  "exceptions.<locals>.<lambda>:unwound(list.pop:unwound) leaf",
    "generators": "builtins.sum(numbers(leaf) numbers(leaf) numbers) builtins.next(numbers(leaf)) "
                  "generator.throw:unwound(numbers:unwound)",
    "coroutines": "coroutine.send(outer(inner(Pause.__await__))) "
                  "coroutine.send:unwound(outer(inner(Pause.__await__ leaf)))",
    "names": "names.<locals>.cold(leaf) list.append builtins.sorted(names.<locals>.<lambda>) "
             "dict.fromkeys",
}


def test_the_layouts_fit_the_headers(python):
    result = harness.run(["gcc", "-fsyntax-only", f"-I{harness.ROOT}", f"-I{python.headers}",
                          "layouts.c"], python.folder)
    assert result.status == 0, result.err


@pytest.mark.parametrize("scenario", SHAPES)
def test_shapes(python, scenario):
    python.record("-X", "dev", "shapes.py", scenario)
    assert python.shapes("-F", f"{scenario}@__main__", "-H", "Stack.top") == [
        f"{scenario}({SHAPES[scenario]})"]


def test_the_trace_starts_with_the_script(python):
    result = python.record("server.py", 2)
    assert len(result.err.splitlines()) == 1
    assert python.shapes("-D", 2, "--hide-std") == ["<module>(main)"]
    assert "site.main" not in python.counts()
    rows = {row["name"]: row for row in recording.rows(python.folder)}
    assert [rows["handle"][key] for key in ("module", "file", "line")] == [
        "__main__", str(python.folder / "server.py"), 15]
    assert rows["json.encoder.JSONEncoder.encode"]["module"] == "json.encoder"
    assert rows["json.encoder.JSONEncoder.encode"]["file"].endswith("/json/encoder.py")


def last_word(name):
    """Of `<method 'pop' of 'list' objects>`, `<built-in method posix.stat>` and `list.pop`."""
    return re.findall(r"\w+", re.split(" of | at ", name)[0])[-1]


def test_counts_equal_those_of_cprofile(python):
    expected, found = collections.Counter(), collections.Counter()
    for file, line, name, calls in json.loads(python.run("workload.py", "profiled").out):
        expected[(os.path.basename(file), line, name) if line else last_word(name)] += calls
    del expected["disable"]
    python.record("workload.py")
    for row in recording.rows(python.folder, "-F", "counted", "--no-libcall"):
        name = row["name"].split(".")[-1]
        found[(os.path.basename(row["file"]), row["line"], name) if row.get("line")
              else name] += row["calls"]
    assert len(expected) > 250 and found == expected


def test_threads(python):
    python.record("shapes.py", "threads")
    assert python.shapes("-F", "work@__main__", "--hide-std") == ["threads.<locals>.work(leaf)"] * 2


def test_deep_recursion(python):
    calls = int(python.record("shapes.py", "deep").out)
    assert python.counts()["descend"] == calls > 5000


def test_code_that_is_compiled_again_and_again(python):
    python.record("shapes.py", "compiled")
    assert sorted((row["name"], row["calls"]) for row in recording.rows(python.folder)
                  if row["module"] == "made") == [
        ("made.<module>", 3000), *((f"made.function_{number}", 1000) for number in range(3))]


def test_children_in_a_virtual_environment(python):
    assert python.run("-m", "venv", "--without-pip", "venv").status == 0
    path = f"{python.folder}/venv/bin:{os.environ['PATH']}"
    result = recording.record(python.folder, "./family.py", library_calls=True,
                              env=dict(ENVIRONMENT, PATH=path))
    assert result.out.split() == ["14", "14", "14", "9", "None"]
    assert len(result.err.splitlines()) == 1, result.err
    assert [row["calls"] for row in recording.rows(python.folder)
            if row["name"] == "square"] == [13]


@pytest.mark.parametrize("flags, options, inside", [
    ("-O2", [], "dgemm(visit(builtins.len))"),
    ("-O2", ["--no-libcall"], "visit(builtins.len)"),
    ("-O2", ["-P", ".@libblas", "-P", ".@ext"],
     "kernel(dgemm(multiply call_back(visit(builtins.len))))"),
    ("-O2 -pg", [], "kernel(dgemm(multiply call_back(visit(builtins.len))))"),
    ("-O2 -finstrument-functions", ["-H", "^_?Py_"],
     "kernel(dgemm(multiply call_back(visit(builtins.len))))")])
def test_native_calls_and_calls_back(python, flags, options, inside):
    python.build_extension(flags)
    python.record("native.py", 0, options=options)
    assert python.shapes("-F", "score") == [f"score(ext.kernel({inside}))"]
    assert python.counts()["visit"] == 2


def test_the_interpreters_own_calls_nest_too(python):
    python.record("shapes.py", "generators", options=["-l", "-P", "^_?Py(Eval|Object|Gen)_"])
    assert python.counts()["malloc"] > 0
    assert python.shapes("-F", "generators", "-L", "*.py") == [
        "generators(numbers(leaf) numbers(leaf) numbers numbers(leaf) numbers:unwound)"]


def test_a_profile_has_the_native_cause(python):
    machine.need_events("user")
    python.build_extension()
    python.record("native.py", 400_000_000, options=["--profile"])
    folded = harness.output(python.folder, "export", "--format=folded", "--on-cpu").splitlines()
    heaviest = max(folded, key=lambda line: int(line.split()[-1]))
    assert re.search(r"<module>;main;score;ext\.kernel;(kernel;)?dgemm;multiply ", heaviest)


def test_no_python(python):
    python.record("shapes.py", "names", options=["--no-python"])
    assert "leaf" not in python.counts() and python.counts()["strlen"] > 100


def build_host(debian):
    harness.build(debian.folder, [SOURCES / "embedding.c"], [
        f"$CC $CFLAGS -I{debian.headers} embedding.c -lpython3.{debian.minor} -o app"])


def test_a_program_that_embeds_the_interpreter_twice(debian):
    build_host(debian)
    result = recording.record(debian.folder, "./app", library_calls=True)
    assert result.out == "hello\n" * 2
    assert debian.shapes("-F", "run_script", "--hide-std") == [
        " ".join(["run_script(PyRun_SimpleStringFlags(<module>(greet)))"] * 2)]


def test_a_subinterpreter_is_named_as_untraced(debian):
    build_host(debian)
    result = recording.record(debian.folder, "./app", "sub")
    assert result.out == "hello\n" * 3 and "started a Python subinterpreter" in result.err
    assert debian.counts()["greet"] == 2
