"""The machine's own ftr, which reads what the emulated one has recorded."""
import ctypes
import json

import harness

SOURCES = harness.PROGRAMS / "aarch64"
NATIVE_FTR = harness.ROOT / "build" / "ftr"
PROTECTED = "-mbranch-protection=standard"


def adopt_orphans():
    """qemu-user refuses the recorder this setting, but it outlasts exec."""
    set_child_subreaper = 36
    assert ctypes.CDLL(None).prctl(set_child_subreaper, ctypes.c_ulong(1)) == 0


def native(folder, *arguments):
    result = harness.run([NATIVE_FTR, *arguments], folder)
    assert result.status == 0, result.err
    return result.out


def report(folder):
    return json.loads(native(folder, "report", "--format=json"))


def facts(folder, topic):
    run = json.loads(native(folder, "info", "--format=json"))["runs"][0]
    return {fact["name"]: fact["text"] for fact in run["facts"] if fact["topic"] == topic}
