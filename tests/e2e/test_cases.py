"""Programs that break function tracers behave as they do untraced, with every call counted.

cases.py says how to add one.
"""
import pytest

import cases
import harness

# To save time, only the cases that are about generated code are patched under both compilers.
RUNS = [(name, cc, mode) for name in cases.NAMES for cc in harness.CXX for mode in cases.MODES
        if mode != "patched" or cc == "gcc" or name.startswith(cases.ABOUT_CODE)]


@pytest.mark.parametrize("name, cc, mode", RUNS)
def test_case(tmp_path, name, cc, mode):
    cases.check_case(tmp_path, name, cc, mode)
