"""The cases behave as they do untraced while hooks go in and out, and while hooks filter them."""
import json
import os

import pytest

import cases
import harness
import recording


class Case:
    def __init__(self, folder, name, mode):
        self.case = json.loads((cases.CASES / name / "case.json").read_text())
        cases.skip_if_unsupported(self.case, "gcc", cases.MODES[mode])
        self.name, self.mode, self.folder = name, mode, folder
        self.command = self.case.get("run", ["./app"])
        self.environment = {**os.environ, **self.case.get("env", {})}
        self.out = harness.run(self.command, self.build("untraced"), env=self.environment).out

    def build(self, label):
        """A folder for each run, as some programs replace their own files."""
        harness.build(self.folder / label, cases.sources_of(self.name, self.case),
                      self.case["build"], "gcc", cases.MODES[self.mode])
        return self.folder / label

    def record(self, label, *options):
        folder = self.build(label)
        patches = cases.options_for(self.case, self.mode, folder) if self.mode == "patched" else []
        result = harness.ftr(folder, "record", *patches, *options, *self.command,
                             env=self.environment)
        assert (result.status, result.out) == (self.case["exit"], self.out), result.err
        return folder


def with_changes(folder, environment):
    recording.build(folder / "library", "restless.c", flags="-O2", commands=[
        f"$CC $CFLAGS -Wall -Wextra -Werror -I'{harness.ROOT}' restless.c -shared -fPIC -o it.so"])
    preloads = [environment.get("LD_PRELOAD"), folder / "library" / "it.so"]
    return {**environment, "LD_PRELOAD": ":".join(str(path) for path in preloads if path)}


def test_the_changes_take_effect(tmp_path):
    recording.build(tmp_path / "app", "requests.c")
    recording.record(tmp_path / "app", "./app", "one_thread", 10_000_000,
                     env=with_changes(tmp_path, os.environ))
    assert recording.counts(tmp_path / "app").get("handle", 0) < 10_000_000


@pytest.mark.parametrize("mode", ["O2-pg", "instrument", "patched"])
@pytest.mark.parametrize("name", cases.NAMES)
def test_hooks_go_in_and_out_at_random_moments(tmp_path, name, mode):
    case = Case(tmp_path, name, mode)
    case.environment = with_changes(tmp_path, case.environment)
    folder = case.record("traced")
    seen = harness.call_counts(harness.report(folder))
    for function, calls in cases.expected_calls(case.case, folder).items():
        assert seen[function] <= calls, function


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
@pytest.mark.parametrize("name", [name for name in cases.NAMES if name not in cases.UNREPEATABLE])
def test_the_hooks_filter_as_a_reader_does(tmp_path, name, mode):
    case = Case(tmp_path, name, mode)
    whole = case.record("whole", "--no-libcall")
    functions = sorted(cases.expected_calls(case.case, whole))
    first, middle = functions[0], functions[len(functions) // 2]
    for label, options in (("depth", ["-D", 2]), ("inside", ["-F", middle]),
                           ("outside", ["-N", first])):
        kept = recording.counts(case.record(label, "--no-libcall", *options))
        read = recording.counts(whole, *options)
        assert [kept.get(name, 0) for name in functions] == [
            read.get(name, 0) for name in functions], (options, functions)
