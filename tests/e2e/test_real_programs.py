"""On real programs, every function's count equals gcov's from the same run."""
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
