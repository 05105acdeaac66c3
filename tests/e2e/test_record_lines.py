"""The lines and the inlined functions of a real program's samples."""
import pytest

import machine
import recording
from traces import document, functions, has, refusal


@pytest.mark.parametrize("cc, flags", [("gcc", "-O2 -g"), ("clang", "-O2 -g"),
                                       ("gcc", "-O2 -g -pg -flto -no-pie")])
def test_time_goes_to_the_inlined_function_and_its_line(tmp_path, cc, flags):
    def number_of(comment):
        lines = (tmp_path / "inlined.cpp").read_text().splitlines()
        return 1 + next(index for index, line in enumerate(lines) if line.endswith(comment))

    def rows(*options):
        return document(tmp_path, "report", "--on-cpu", "-s", "self", *options)["functions"]

    machine.need_events("user")
    recording.build(tmp_path, "inlined.cpp", cc, flags)
    recording.record(tmp_path, "--profile", "./app")
    (tmp_path / "app").unlink()
    has(rows("--inline")[0], name="stir", inlined=True)
    has(rows("--lines")[0], name="stir", line=number_of("// hottest"))
    assert "std::accumulate" in functions(tmp_path, "--inline")
    assert "std::accumulate" not in functions(tmp_path, "--inline", "--hide-std")
    assert len({sum(row["self_ns"] for row in rows("--no-compensate", *mode))
                for mode in ([], ["--inline"], ["--lines"], ["--lines", "--hide-std"])}) == 1
    lines = sorted(document(tmp_path, "annotate", "--on-cpu", "work")["lines"],
                   key=lambda row: -row["total_ns"])
    assert [row["line"] for row in lines[:2]] == [number_of("// stirs"), number_of("// sums")]


def test_a_program_without_debug_information_is_told_so(tmp_path):
    machine.need_events("user")
    recording.build(tmp_path, "inlined.cpp", "gcc", "-O2")
    recording.record(tmp_path, "--profile", "./app")
    assert "-g" in refusal(tmp_path, "annotate", "work")
