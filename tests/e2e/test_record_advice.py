"""The summary of a costly recording names the option that would save most."""
import pytest

import harness
import recording
from recording import record

# At 5 ns for a hook, which is less than any machine takes, these are costly.
CALLS = 40_000_000
SOURCE = r"""
#include <stdlib.h>
volatile long result;
__attribute__((noipa)) long brief(long value) { return value; }
__attribute__((noipa)) void chosen(long times, int in_library) {
    unsigned seed = 0;
    while (times--)
        result = in_library ? rand_r(&seed) : brief(times);
}
int main(int argc, char **argv) { chosen(atol(argv[1]), argc > 2); }
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "main.c").write_text(SOURCE)
    assert harness.run("gcc -O2 main.c -o app".split(), tmp_path).status == 0
    return tmp_path


@pytest.mark.parametrize("options, in_library, named", [
    (["-P", "chosen"], True, "--no-libcall"),
    ([], True, "--auto-mute"),
    (["-P", "."], False, "--auto-mute"),
    (["-P", ".", "-t", "1s"], False, "--auto-mute"),
    (["-P", ".", "--ring", "1M"], False, "--auto-mute"),
    (["-P", ".", "--auto-mute", "-T", "brief@trace"], False, "-F FUNC")])
def test_the_option_that_saves_most(app, options, in_library, named):
    result = record(app, *options, "./app", CALLS, *["library"] * in_library, library_calls=True)
    assert named in recording.lines_with(result.err, "the hooks took about")[0].split("; ")[1]


def test_a_cheap_recording_gets_no_advice(app):
    assert "the hooks took" not in record(app, "-P", ".", "-N", "chosen", "./app", CALLS).err
