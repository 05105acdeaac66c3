"""Finds out what this machine allows, without ftr, so that a wrong refusal by ftr fails a test.

As a program, it tries one kind of perf event on itself, and exits with the reason if it is refused.
"""
import ctypes
import functools
import os
import struct
import sys
from pathlib import Path

import pytest

import harness

# From linux/perf_event.h, and x86-64's table of system calls.
PERF_EVENT_OPEN = 298
TYPE_SOFTWARE, TYPE_TRACEPOINT, SOFTWARE_DUMMY, SAMPLE_RAW = 1, 2, 9, 1 << 10
DISABLED, EXCLUDE_KERNEL, CONTEXT_SWITCH = 1 << 0, 1 << 5, 1 << 26
FIRST_ATTRIBUTES = struct.Struct("IIQQQQQ16x")

TRACEFS = "/sys/kernel/tracing"
CLOCKS = Path("/sys/devices/system/clocksource/clocksource0/available_clocksource")


def read_tracefs(name):
    """A file's text, or None. Where tracefs is not mounted, a private mount is tried."""
    read = f"cat {TRACEFS}/{name}"
    for command in (["sh", "-c", f"{read} || cat /sys/kernel/debug/tracing/{name}"],
                    ["unshare", "--mount", "sh", "-c", f"mount -t tracefs - {TRACEFS} && {read}"]):
        result = harness.run(command, "/")
        if result.status == 0:
            return result.out
    return None


def open_event(kind, config, flags, sample_type=0):
    attributes = FIRST_ATTRIBUTES.pack(kind, FIRST_ATTRIBUTES.size, config, 1, sample_type, 0,
                                       DISABLED | flags)
    this_thread, any_cpu, no_group, no_flags = map(ctypes.c_long, (0, -1, -1, 0))
    if ctypes.CDLL(None, use_errno=True).syscall(
            ctypes.c_long(PERF_EVENT_OPEN), ctypes.create_string_buffer(attributes), this_thread,
            any_cpu, no_group, no_flags) < 0:
        sys.exit(f"perf_event_open: {os.strerror(ctypes.get_errno())}")


def open_tracepoints():
    for name in ("raw_syscalls/sys_enter", "sched/sched_process_fork"):
        number = read_tracefs(f"events/{name}/id") or sys.exit(f"tracefs does not give {name}")
        open_event(TYPE_TRACEPOINT, int(number), 0, SAMPLE_RAW)


PROBES = {
    "user": lambda: open_event(TYPE_SOFTWARE, SOFTWARE_DUMMY, EXCLUDE_KERNEL | CONTEXT_SWITCH),
    "kernel": lambda: open_event(TYPE_SOFTWARE, SOFTWARE_DUMMY, 0),
    "tracepoint": open_tracepoints,
}


@functools.cache
def refusal(events, *through):
    """Why these events of PROBES cannot be had, or "". `through` may change the privileges."""
    result = harness.run([*through, sys.executable, "-B", __file__, events], "/")
    assert result.status == bool(result.err) and "Traceback" not in result.err, result
    return result.err.strip()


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


if __name__ == "__main__":
    PROBES[sys.argv[1]]()
