"""On real programs, every count equals gcov's from the same run, and patching changes no output."""
import collections
import json
import os
import re
import shutil

import pytest

import harness
import recording

REAL = harness.ROOT / "build" / "real"


def gcov_counts(folder):
    counts = collections.Counter()
    for data in folder.glob("*.gcda"):
        shutil.copy(REAL / data.with_suffix(".gcno").name, folder)
        result = harness.run(["gcov", "--json-format", "--stdout", data.name], folder)
        assert result.status == 0, result.err
        for source in json.loads(result.out)["files"]:
            for function in source["functions"]:
                counts[function["name"]] += function["execution_count"]
    return +counts


def written_by_compiler(name):
    """Such as implicit destructors, which gcov leaves out of its output."""
    notes = harness.run(["gcov-dump", *REAL.glob(f"{name}-*.gcno")], REAL).out
    return dict.fromkeys(re.findall(r"`(\S+)' .*, artificial", notes), 0)


def by_address(program, counts):
    """A constructor has two symbols, and gcov and ftr need not pick the same one."""
    lines = harness.run(["nm", "--defined-only", program], REAL).out.splitlines()
    addresses = {symbol: address for address, _, symbol in map(str.split, lines)}
    names = {address: symbol for symbol, address in addresses.items()}
    merged = collections.Counter()
    for symbol, calls in counts.items():
        merged[names[addresses[symbol]]] += calls
    return dict(merged)


@pytest.mark.parametrize("name", ["duktape-gcov", "json-gcov"])
def test_counts_equal_gcov(tmp_path, name):
    assert (REAL / name).exists(), f"run: make build/real/{name}"
    # Stripping every folder puts the counts straight under the prefix.
    recording.record(tmp_path, REAL / name, 1,
                     env={**os.environ, "GCOV_PREFIX": str(tmp_path), "GCOV_PREFIX_STRIP": "99"})
    expected = gcov_counts(tmp_path)
    assert len(expected) > 300
    traced = by_address(name, recording.counts(tmp_path, "--demangle=no"))
    uncounted = by_address(name, written_by_compiler(name))
    assert {symbol: calls for symbol, calls in traced.items()
            if symbol not in uncounted} == by_address(name, expected)
    assert harness.report(tmp_path)["complete"]


def test_compiler_is_patched_alike_on_one_core_and_on_all(tmp_path):
    """It is large enough for every thread to examine some, and for a patch set of many pieces."""
    (tmp_path / "line.c").write_text("int next(int x) { return x + 1; }\n")
    compiler = harness.run(["gcc", "-print-prog-name=cc1"], tmp_path).out.strip()
    command = [compiler, "-quiet", "-ffreestanding", "-O2", "line.c", "-o", "-"]
    untraced = harness.run(command, tmp_path).out
    assert "next:" in untraced
    verdicts = []
    for launcher in ([], ["taskset", "-c", str(min(os.sched_getaffinity(0)))]):
        result = harness.run([*launcher, harness.FTR, "record", "-P", ".", *command], tmp_path)
        assert (result.status, result.out) == (0, untraced), result.err
        facts = json.loads(harness.output(tmp_path, "info", "--format=json"))["runs"][0]["facts"]
        verdicts.append([fact for fact in facts if fact["topic"] in ("patching", "not patched")])
    assert verdicts[0] == verdicts[1]
    assert verdicts[0][0]["number"] > 10_000
