"""--profile, from the recording to the answers."""
import pytest

import harness
import machine
import recording
from recording import record
from traces import document, functions

BUILDS = {"pg": ("gcc", harness.MODES["O2-pg"]), "plain": ("gcc", "-O2 -g"),
          "instrument": ("clang", harness.MODES["instrument"])}
# However busy the machine is, all but the handler are short.
SHORT = ["--auto-mute=1000,1s", "-T", "handle@trace"]


def build(folder, way="pg"):
    recording.build(folder, "rare_hash.c", *BUILDS[way])


@pytest.mark.parametrize("mode", ["--profile", "--profile=time"])
@pytest.mark.parametrize("way", BUILDS)
def test_a_short_function_gets_its_time_and_is_named_as_the_culprit(tmp_path, way, mode):
    machine.need_events("user")
    build(tmp_path, way)
    record(tmp_path, mode, *SHORT, "./app", "serve")
    rows = functions(tmp_path, "--on-cpu")
    assert max(rows, key=lambda name: rows[name]["self_ns"]) == "mix"
    assert rows["mix"]["estimated"] and rows["handle"]["calls"] == 3000
    assert rows["next_token"].get("calls") == (300_000 if mode == "--profile" else None)
    explained = document(tmp_path, "explain", "handle")
    assert "mix" in [node["name"] for node in explained["nodes"]]


def test_samples_neither_add_time_nor_lose_any(tmp_path):
    machine.need_events("user")
    build(tmp_path)
    record(tmp_path, "--profile", *SHORT, "./app", "serve")
    rows = document(tmp_path, "report", "--no-compensate")["functions"]
    exported = harness.output(tmp_path, "export", "--format=csv", "-o", "-").splitlines()
    column = exported[0].split(",").index("self_ns")
    # A sample in the work of exiting, after main, is outside the measured time.
    outside_ns = sum(node["total_ns"]
                     for node in document(tmp_path, "graph", "--all", "--no-compensate")["nodes"]
                     if not node["parent"] and node["name"] != "main")
    assert sum(row["self_ns"] for row in rows) - outside_ns == sum(
        int(line.split(",")[column]) for line in exported[1:])


def test_a_ring_has_samples_and_no_counts(tmp_path):
    machine.need_events("user")
    build(tmp_path)
    record(tmp_path, "--profile", "--ring", "8M", *SHORT, "./app", "serve")
    row = functions(tmp_path)["mix"]
    assert row["estimated"] and row["self_ns"] and "calls" not in row


def test_the_counts_stay_where_samples_are_refused(tmp_path):
    build(tmp_path)
    harness.build(tmp_path, [recording.SOURCES / "without_perf.c"],
                  ["$CC without_perf.c -o without_perf"])
    result = harness.run(["./without_perf", harness.FTR, "record", "--profile", *SHORT, "./app",
                          "serve"], tmp_path)
    assert result.status == 0 and "will stay in their callers" in result.err
    row = functions(tmp_path)["next_token"]
    assert (row["calls"], row["muted"], row["estimated"]) == (300_000, True, False)


@pytest.mark.parametrize("options, message", [
    (["--profile", "-F", "handle"], "give the filters to 'ftr report'"),
    (["--profile", "time"], "write it as --profile=time"), (["--profile=tiem"], "'time'")])
def test_what_cannot_be_meant_is_refused(tmp_path, options, message):
    assert message in record(tmp_path, *options, "true", status=125).err


@pytest.mark.parametrize("flags", ["", "-fno-plt", "-fno-pie -no-pie",
                                   "-fcf-protection -Wl,-z,now"])
def test_a_library_call_has_the_time_of_the_code_that_libc_chooses(tmp_path, flags):
    machine.need_events("user")
    recording.build(tmp_path, "fills.c", "gcc", f"-O2 -g {flags}")
    record(tmp_path, "--profile", "--auto-mute=1000,1s", "./app", library_calls=True)
    rows = functions(tmp_path, "--on-cpu")
    assert rows["memset"]["calls"] == 400_000
    assert rows["memset"]["total_ns"] > rows["main"]["total_ns"] / 2
