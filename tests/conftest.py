"""Lets every suite import the helper modules in e2e/, with pytest's messages for their asserts."""
import sys
from pathlib import Path

import pytest

HELPERS = Path(__file__).resolve().parent / "e2e"

sys.path.append(str(HELPERS))
pytest.register_assert_rewrite(*(path.stem for path in HELPERS.glob("*.py")
                                 if not path.stem.startswith(("test_", "conftest"))))
