"""Tries one kind of perf event on itself, and exits with the reason if it is refused.

It imports no other helper, as it also runs as a user who may not read this folder.
"""
import ctypes
import os
import struct
import subprocess
import sys

# From linux/perf_event.h, and x86-64's table of system calls.
PERF_EVENT_OPEN = 298
TYPE_SOFTWARE, TYPE_TRACEPOINT, SOFTWARE_DUMMY, SAMPLE_RAW = 1, 2, 9, 1 << 10
DISABLED, EXCLUDE_KERNEL, CONTEXT_SWITCH = 1 << 0, 1 << 5, 1 << 26
FIRST_ATTRIBUTES = struct.Struct("IIQQQQQ16x")

TRACEFS = "/sys/kernel/tracing"


def read_tracefs(name):
    """A file's text, or None. Where tracefs is not mounted, a private mount is tried."""
    read = f"cat {TRACEFS}/{name}"
    for command in (["sh", "-c", f"{read} || cat /sys/kernel/debug/tracing/{name}"],
                    ["unshare", "--mount", "sh", "-c", f"mount -t tracefs - {TRACEFS} && {read}"]):
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 0:
            return result.stdout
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


if __name__ == "__main__":
    PROBES[sys.argv[1]]()
