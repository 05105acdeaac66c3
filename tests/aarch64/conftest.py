"""These tests run inside ./emulate, with FTR_BUILD naming the cross build."""
import harness

harness.CACHE = harness.BUILD / "programs"
