"""qemu-user has no ptrace, so attaching is untested on aarch64, and refused."""
import harness
import recording


def test_attaching_is_refused(tmp_path):
    with recording.running(["cat"], tmp_path) as process:
        result = harness.ftr(tmp_path, "record", "-p", process.pid)
    assert result.status == 125 and "only on x86-64" in result.err
    assert not list(tmp_path.iterdir())
