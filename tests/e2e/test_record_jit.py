"""A JIT finds the return addresses that it expects, and ftr says which calls that leaves out."""
import pytest

import patching
import recording

FROM_JIT = "calls from a JIT's code, which may read their return address"
IN_MEMORY, IN_FILE = [], ["in the file"]


def record(folder, cc, flags, options, place):
    """Gives the functions whose calls from the JIT were left out."""
    patching.build(folder, ["jit.c"], [f"$CC $CFLAGS {flags} jit.c -o app"], cc)
    result = recording.record(folder, *options, "./app", *place, library_calls=True)
    assert result.out == "ran\n" and "calls from a JIT's code to" in result.err
    return {name for name, text in recording.facts(folder, "not seen").items() if text == FROM_JIT}


@pytest.mark.parametrize("place", [IN_MEMORY, IN_FILE])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_library_call_in_tail_position(tmp_path, cc, place):
    assert record(tmp_path, cc, "", [], place) == {"lfind@libc.so.6"}
    assert recording.counts(tmp_path)["mprotect"] == 1


@pytest.mark.parametrize("flags, options, place", [
    ("", ["-P", "."], IN_MEMORY), ("", ["-P", "."], IN_FILE), ("-pg", [], IN_FILE)])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_helpers(tmp_path, cc, flags, options, place):
    assert record(tmp_path, cc, flags, options, place) == {
        "allocate", "by_tail_call", "lfind@libc.so.6"}
    assert recording.counts(tmp_path)["collect"] == 20
    if options:
        assert recording.facts(tmp_path, "not patched")["generated"] == "a JIT generated it"
