"""The cases keep their output, status and counts while their allocations and locks are recorded."""
import os

import pytest

import cases

# CI takes the modes in turn. FTR_ALL_MODES=1 runs every case in each.
MODES = ["O2-pg", "patched", "instrument"]
RUNS = [(name, mode) for number, name in enumerate(cases.NAMES) for mode in MODES
        if os.environ.get("FTR_ALL_MODES") or mode == MODES[number % len(MODES)]]


@pytest.mark.parametrize("name, mode", RUNS)
def test_case(tmp_path, name, mode):
    # A sanitizer's malloc cannot be wrapped; test_record_allocators.py has what ftr says then.
    options = ["--locks"] if name == "address_sanitizer" else ["--heap", "--locks"]
    cases.check_case(tmp_path, name, "gcc", mode, more_options=options)
