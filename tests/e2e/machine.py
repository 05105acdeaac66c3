"""Finds out what this machine allows, without ftr, so that a wrong refusal by ftr fails a test."""
import functools
import sys
from pathlib import Path

import pytest

import harness

PROBE = Path(__file__).with_name("event_probe.py")
CLOCKS = Path("/sys/devices/system/clocksource/clocksource0/available_clocksource")


@functools.cache
def refusal(events, *through):
    """Why these events of event_probe.py cannot be had, or "". `through` may change the user."""
    result = harness.run([*through, sys.executable, "-c", PROBE.read_text(), events], "/")
    assert result.status == bool(result.err) and "Traceback" not in result.err, result
    return result.err.strip()


@functools.cache
def compiler_version(cc):
    return int(harness.run([cc, "-dumpversion"], "/").out.split(".")[0])


def need_events(events, *through):
    if reason := refusal(events, *through):
        pytest.skip(f"This machine refuses {events} events: {reason}")


def need_namespaces(*command):
    """The command makes some namespaces, and does nothing else."""
    trial = harness.run(command, "/")
    if trial.status:
        pytest.skip(f"Namespaces are refused here: {trial.err.strip()}")


def need_cycle_counter():
    if not CLOCKS.exists() or "tsc" not in CLOCKS.read_text().split():
        pytest.skip("The kernel does not trust the cycle counter, so ftr does not read it.")
