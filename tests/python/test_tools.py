"""Python calls under ftr's other features, and beside the program's own profilers."""
import json

import pytest

import harness
import recording

STEPPED_ASIDE = "ftr stepped aside"
ALL = {"serve": 1, "handle": 6, "tiny": 6, "fetch": 1}


def own_counts(python, *options):
    return {name: calls for name, calls in python.counts(*options).items() if name in ALL}


@pytest.mark.parametrize("scenario", ["c_profile", "set_profile", "debugger"])
def test_the_programs_own_tool(python, scenario):
    result = python.record("profilers.py", scenario)
    assert result.out == python.run("profilers.py", scenario).out
    assert result.out in ("[1]\n", "['call', 'return', 'c_call']\n", "True\n")
    shares_place = python.minor < 12 and scenario != "debugger"
    assert (STEPPED_ASIDE in result.err) == shares_place
    assert [python.counts().get(name, 0) for name in ("before", "during", "after")] == [
        1, not shares_place, 1]


@pytest.mark.parametrize("tools", [[5, 4, 3], [5, 0, 1, 2, 3, 4]])
def test_the_program_gets_any_tool_id(python, tools):
    if python.minor < 12:
        pytest.skip("sys.monitoring came with 3.12.")
    result = python.record("profilers.py", "tools", *tools)
    assert int(result.out) == len(tools)
    assert (STEPPED_ASIDE in result.err) == (len(tools) == 6) == ("during" not in python.counts())


@pytest.mark.parametrize("options, expected", [
    (["-F", "handle"], {"handle": 6, "tiny": 6, "fetch": 1}),
    (["-N", "handle"], {"serve": 1}),
    (["-H", "handle"], {"serve": 1, "tiny": 6, "fetch": 1}),
    (["-F", "serve", "-D", 2], {"serve": 1, "handle": 6}),
    (["-C", "time.sleep"], {"serve": 1, "handle": 1, "fetch": 1}),
    (["-L", "server.py"], ALL)])
def test_filters_when_recording_and_reading(debian, options, expected):
    debian.record("server.py", 6)
    assert own_counts(debian, *options) == expected
    debian.record("server.py", 6, options=options)
    assert own_counts(debian) == expected


def test_a_filter_keeps_the_native_calls_inside(debian):
    debian.build_extension("-O2 -pg")
    debian.record("native.py", 0, options=["-F", "score", "-N", "call_back"])
    assert debian.shapes() == ["score(ext.kernel(kernel(dgemm(multiply))))"]


def test_names_as_people_type_them(debian):
    debian.record("server.py", 2)
    for typed in ("json.encoder.JSONEncoder.encode", "JSONEncoder.encode", "encode@json",
                  "encode@json.encoder"):
        assert debian.counts("-F", typed, "-D", 1) == {"json.encoder.JSONEncoder.encode": 2}
    debian.record("shapes.py", "names")
    assert debian.counts("-F", "Stack.top [shapes.py:39]") == {"Stack.top": 1, "list.append": 1}


def test_every(debian):
    debian.record("server.py", 6, options=["-T", "handle@every=3"])
    assert own_counts(debian)["tiny"] == 2


@pytest.mark.parametrize("when_recording", [False, True])
def test_hide_std(python, when_recording):
    python.build_extension()
    python.record("-c", "import json, native", 0, options=["--hide-std"] * when_recording)
    assert {name for name in python.counts("--hide-std") if not name.startswith("[thread")} == {
        "<module>", "native.<module>", "native.main", "native.score", "native.visit", "ext.kernel",
        "ext.in_thread", "dgemm"}


def test_muting_keeps_the_slow_call(python):
    python.record("server.py", 100000, options=["--auto-mute", "-T", "handle@trace"])
    assert python.counts()["tiny"] < 100000 == python.counts()["handle"]
    assert python.shapes("-C", "fetch") == ["<module>(main(serve(handle(fetch))))"]


def test_a_profile_times_every_python_call(debian):
    debian.record("server.py", 20000, options=["--profile"])
    [tiny] = [row for row in recording.rows(debian.folder) if row["name"] == "tiny"]
    assert tiny["calls"] == 20000 and not tiny.get("muted")
    result = harness.ftr(debian.folder, "annotate", "tiny")
    assert result.status == 2 and "only native functions have lines" in result.err
    assert "with -g" not in harness.ftr(debian.folder, "report", "--lines").err


@pytest.mark.parametrize("options", [[], ["-t", "100ms"], ["--auto-mute"]])
def test_the_ring_saves_the_slow_request(python, options):
    python.record("server.py", 60000,
                  options=["--ring", "1M", "--snapshot-over", "handle=250ms", *options])
    assert "handle" in str(recording.facts(python.folder, "snapshot"))
    [shape] = python.shapes("-C", "fetch")
    assert [part.split(":")[0] for part in shape.rstrip(")").split("(")] == [
        "<module>", "main", "serve", "handle", "fetch"]
    assert python.counts().get("tiny", 0) < 60000


def test_switches(python):
    python.record("server.py", 6, options=["--trace=off", "-T", "fetch@trace_on",
                                           "-T", "finish@trace_off"])
    assert python.shapes("--hide-std") == ["fetch tiny handle(tiny) handle(tiny)"]


def test_the_interpreter_is_left_alone_after_the_finish(python):
    assert python.record("server.py", 6, options=["-T", "fetch@finish"]).out == "None 6\n"
    assert own_counts(python) == {"serve": 1, "handle": 4, "tiny": 3}


def test_explain_diff_and_exports(debian):
    debian.record("server.py", 50, options=["-d", "old.data"])
    debian.record("server.py", 100)
    assert "time.sleep" in harness.output(debian.folder, "explain", "handle")
    changes = json.loads(harness.output(debian.folder, "diff", "--format=json", "--all", "old.data",
                                        "ftr.data"))["functions"]
    assert [(row["old"]["calls"], row["new"]["calls"]) for row in changes
            if row["name"] == "json.dumps"] == [(50, 100)]
    for form in "chrome", "folded", "callgrind", "csv", "svg", "dot":
        text = harness.output(debian.folder, "export", f"--format={form}")
        assert "time.sleep" in text and "py::" not in text


def test_values_are_refused_with_the_cause(debian):
    result = debian.record("server.py", 2, options=["-A", "handle@arg1"])
    assert "cannot record the arguments or results of Python functions" in result.err
    assert debian.counts()["handle"] == 2


def test_another_user_of_code_objects_hears_only_of_its_own(python):
    result = python.record("-c", """if True:
        import ctypes, sys
        freed = []
        free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(freed.append)
        prefix = "PyUnstable_" if sys.version_info >= (3, 12) else "_Py"
        print(ctypes.pythonapi[prefix + "Eval_RequestCodeExtraIndex"](free), eval("1"), freed)""")
    assert result.out == "0 1 []\n"


def test_odd_names_and_events(python):
    result = python.record("-c", """if True:
        import sys
        sys.audit("import"), sys.audit("import", 1)
        path = "/no\\udcff/" + "long/" * 400 + "../x.py"
        for name in 7, "\\033[2J", "é" * 500:
            space = {"__name__": name}
            exec(compile("def f(): pass", path, "exec"), space)
            space["f"]()
        print("done")""")
    assert result.out == "done\n"
    assert "\033" not in harness.output(python.folder, "replay")
    assert sum(calls for name, calls in python.counts().items() if name.split(".")[-1] == "f") == 3


def test_the_status_and_the_traceback_stay(python):
    source = "import sys\ndef fail(): raise OSError(sys.getprofile())\nfail()"
    untraced = python.run("-c", source)
    assert python.record("-c", source, options=["-q"], status=1) == untraced
    assert "OSError: None" in untraced.err


def test_removing_no_profiler_changes_nothing(python):
    """Thread pools do this as they start."""
    result = python.record("-c", """if True:
        import sys
        def leaf(): pass
        def outer():
            sys.setprofile(None)
            leaf()
        sys.addaudithook(lambda event, _: event == "sys.setprofile" and print(event))
        outer()""")
    assert result.out == "sys.setprofile\n" and "stepped aside" not in result.err
    assert python.shapes("-F", "outer") == ["outer(sys.setprofile leaf)"]
