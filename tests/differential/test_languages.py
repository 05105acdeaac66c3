"""ftr says why it patches nothing in a language whose runtime reads return addresses."""
import pytest

import harness

INPUTS = harness.PROGRAMS / "differential"
GO = "HOME=/nonexistent GOCACHE=$PWD/cache go build"


def record(folder, *arguments):
    result = harness.ftr(folder, "record", *arguments)
    assert result.status == 0, result.err
    return result


@pytest.mark.parametrize("options", [[], ["-P", "."]])
@pytest.mark.parametrize("language, build", [
    ("Go", f"{GO} -o app work.go && rm -r cache"),
    ("Go", f"{GO} -ldflags='-s -linkmode external' -o app work.go && rm -r cache"),
    ("OCaml", "ocamlopt work.ml -o app && strip app")])
def test_reason_takes_the_place_of_advice(tmp_path, language, build, options):
    harness.build(tmp_path, list(INPUTS.glob("work.*")), [build])
    messages = record(tmp_path, *options, "./app").err
    assert messages.count(f"{language}'s runtime reads return addresses") == 1
    assert "-P" not in messages and "-pg" not in messages


def test_calls_from_a_plugin_in_the_same_language(tmp_path):
    (tmp_path / "host.ml").write_text('let () = Dynlink.loadfile "work.cmxs"\n')
    harness.build(tmp_path, [tmp_path / "host.ml", INPUTS / "work.ml"], [
        "ocamlopt -shared work.ml -o work.cmxs",
        "ocamlopt -I +dynlink -linkall dynlink.cmxa host.ml -o app"])
    assert record(tmp_path, "-l", "./app").out == harness.run(["./app"], tmp_path).out != ""
