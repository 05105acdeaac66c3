"""Installed programs give the same output and status traced as untraced."""
import functools
import glob
import os
import re
import shlex
import shutil

import pytest

import harness
from installed_programs import PROGRAMS

INPUTS = harness.PROGRAMS / "differential"
MODES = {"default": [], "-a": ["-a"], "-l": ["-l"], "-P": ["-P", "."],
         "resources": ["--heap", "--locks"]}


def run_in(folder, program, tracer):
    words = [max(glob.glob(word)) if word.startswith("/") and "*" in word else word
             for word in shlex.split(program.command)]
    environment = {"PATH": f"/usr/bin:/usr/sbin:{os.environ['PATH']}", "HOME": str(folder),
                   "LANG": "C.UTF-8"}
    result = harness.run([*tracer, *words], folder, env=environment)
    own_errors = [line for line in result.err.splitlines() if not line.startswith("ftr: ")]
    return result._replace(err=own_errors), result.err


@pytest.fixture(scope="session")
def untraced(tmp_path_factory):
    """Gives a program's folder and result. All of its runs share the folder, as it may print it."""
    @functools.cache
    def prepare(name):
        program, folder = PROGRAMS[name], tmp_path_factory.mktemp("program")
        shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
        if program.build:
            harness.build(folder, list(INPUTS.iterdir()), [program.build])
        result, _ = run_in(folder, program, [])
        assert result.status == program.status and result.out, f"fails even untraced: {result}"
        return folder, result
    return prepare


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_same_as_untraced(untraced, name, mode):
    program = PROGRAMS[name]
    folder, expected = untraced(name)
    libraries = [f"-P.@{library}" for library in program.libraries if mode == "-P"]
    result, messages = run_in(folder, program,
                              [harness.FTR, "record", *program.options, *MODES[mode], *libraries])
    assert result == expected, messages
    # A run that traced nothing would prove nothing.
    if mode == "resources":
        assert re.search(r" [1-9][\d,]* allocation", messages) or not program.has_calls, messages
    else:
        profile = harness.report(folder, "--no-sched")
        assert program.has_calls == bool(profile["functions"]), messages
    assert "none lost" in messages or not program.has_calls, messages
    (folder / "ftr.data").unlink()
