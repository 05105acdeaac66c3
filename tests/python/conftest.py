import os
import sys

import pytest

from interpreters import Interpreter

PATHS = [sys.executable, *os.environ.get("FTR_PYTHONS", "").split()]


@pytest.fixture(params=PATHS, ids=lambda path: path.split("/")[-3])
def python(request, tmp_path):
    return Interpreter(request.param, tmp_path)


@pytest.fixture
def debian(tmp_path):
    """For what does not depend on the version."""
    return Interpreter(sys.executable, tmp_path)
