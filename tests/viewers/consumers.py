"""Runs the command-line consumers of exports, and reads what Graphviz draws."""
import json

from export_subjects import export
from harness import run


def quietly(folder, *command):
    result = run(command, folder)
    assert (result.status, result.err) == (0, "")
    return result.out


def drawn(folder, *options):
    return json.loads(quietly(folder, "dot", "-Tjson", export(folder, "dot", *options)))


def first_line(shape):
    return next(step["text"] for step in shape["_ldraw_"] if step["op"] == "T")


def drawn_profile(folder, *options):
    return {first_line(node).removesuffix(" (muted)"):
            tuple(int(node[key]) for key in ("calls", "total_ns", "self_ns"))
            for node in drawn(folder, "--all", *options)["objects"]}
