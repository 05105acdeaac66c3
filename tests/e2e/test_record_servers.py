"""What a server's trace needs: the times of its log, its processes' titles, and its wrapper."""
import datetime
import os

import pytest

import harness
import recording
from traces import document


@pytest.mark.parametrize("options", [[], ["--ring", "1M"]])
def test_dates_agree_with_the_log_when_the_clock_is_set(tmp_path, monkeypatch, options):
    monkeypatch.setenv("TZ", "UTC0")
    recording.build(tmp_path, "logging.c")
    source = harness.PROGRAMS / "recording" / "stepped_clock.c"
    assert harness.run(["gcc", "-shared", "-fPIC", source, "-o", "clock.so"], tmp_path).status == 0
    with recording.running([harness.FTR, "record", *options, "./app"], tmp_path,
                           env={**os.environ, "LD_PRELOAD": str(tmp_path / "clock.so")}) as process:
        log = [recording.read_line(process.stdout) for _ in range(2)]
        (tmp_path / "stepped").touch()
        recording.wait_until(lambda: "went forward" in harness.ftr(tmp_path, "info").out)
        process.stdin.write(b"\n")
        log += [recording.read_line(process.stdout) for _ in range(2)]
        assert harness.finish(process).status == 0
    lines = recording.lines_with(harness.output(tmp_path, "replay", "-f", "date", "--flat"),
                                 "enter logged")
    assert len(lines) == 2 and float(log[2]) - float(log[1]) > 3600
    for line, before, after in zip(lines, log[::2], log[1::2]):
        date = datetime.datetime.fromisoformat(line.split(" | ")[0].strip() + "+00:00")
        assert float(before) - 0.001 <= date.timestamp() <= float(after) + 0.001


def test_processes_are_named_by_their_titles(tmp_path):
    recording.build(tmp_path, "titles.c")
    (tmp_path / "my folder").mkdir()
    os.link(tmp_path / "app", tmp_path / "my folder" / "app")
    titles = ["app: writer   ", "/usr/bin/app *:6379", "pool www"]
    wanted = ["app", "app: *:6379", "app: pool www", "app: writer"]

    def names(*options):
        return sorted(row["name"]
                      for row in document(tmp_path, "report", "--task", *options)["threads"])

    with recording.running([harness.FTR, "record", "my folder/app", *titles], tmp_path) as process:
        recording.wait_until(lambda: all(
            name in harness.ftr(tmp_path, "report", "--task").out for name in wanted))
        assert harness.finish(process).status == 0
    assert names() == names("--thread", "app") == wanted
    assert names("--thread", "*writer") == ["app: writer"]
    lines = harness.output(tmp_path, "replay", "-f", "task").splitlines()[1:]
    assert len({line.index(" | ") for line in lines}) == 1


@pytest.mark.parametrize("flags, options", [("-pg", []), ("", ["-P", "work"])])
def test_a_wrapper_is_not_called_uninstrumented(tmp_path, flags, options):
    (tmp_path / "wrapper.c").write_text(
        '#include <stdlib.h>\nint main(int argc, char **argv) { return system(argv[1]); }')
    (tmp_path / "app.c").write_text("int work(void) { return 0; } int main() { return work(); }")
    assert harness.run(["sh", "-c", f"gcc wrapper.c -o wrapper && gcc {flags} app.c -o app"],
                       tmp_path).status == 0
    alone = recording.record(tmp_path, "./wrapper", "true", library_calls=True)
    assert "wrapper is not instrumented" in alone.err
    result = recording.record(tmp_path, *options, "./wrapper", "./app", library_calls=True)
    assert "not instrumented" not in result.err and recording.counts(tmp_path)["work"] == 1
