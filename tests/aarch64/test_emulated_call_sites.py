"""Call sites, which take the return address from a register and read a call's instruction."""
import json

import pytest

import emulation
import harness


@pytest.mark.parametrize("mode", ["O2-pg", "instrument"])
def test_each_caller_has_its_calls(tmp_path, mode):
    harness.build(tmp_path, [harness.PROGRAMS / "recording" / "call_sites.c"],
                  ["$CC $CFLAGS call_sites.c -pthread -o app"],
                  flags=f"{harness.MODES[mode]} {emulation.PROTECTED}")
    assert harness.ftr(tmp_path, "record", "./app").status == 0
    nodes = json.loads(emulation.native(tmp_path, "graph", "--callers", "leaf", "--sites",
                                        "--format=json"))["nodes"]
    assert {node["name"]: node["calls"] for node in nodes if node["depth"] == 1 and node["line"]
            } == {"main": 3, "inlined": 5, "jumps": 7, "unhooked": 2, "worker": 11}
