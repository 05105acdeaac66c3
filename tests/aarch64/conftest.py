"""These tests run inside ./emulate, with FTR_BUILD naming the cross build."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

import harness  # noqa: E402

harness.CACHE = harness.BUILD / "programs"
