"""Every change that the recorder can state has its inverse, with the program's code put back."""
import pytest

import changes
import harness
import long_run

WAYS = {
    "pg": (harness.MODES["O2-pg"], []),
    "pg-without-plt": (f"{harness.MODES['O2-pg']} -fno-plt", []),
    "fentry": (harness.MODES["fentry"], []),
    "instrument": (harness.MODES["instrument"], []),
    "patched": ("-O2 -g -fpatchable-function-entry=5",
                ["-P", "step", "-P", "other_step", "-P", "library_step@one"]),
}


@pytest.fixture(params=WAYS)
def options(tmp_path, request):
    flags, record_options = WAYS[request.param]
    changes.build(tmp_path, "gcc", flags)
    return record_options


@pytest.mark.parametrize("scenario", changes.RECORDED)
def test_a_change_is_undone(tmp_path, options, scenario):
    changes.check_scenario(tmp_path, scenario, *options)


def test_changes_while_threads_run_the_function(tmp_path, options):
    changes.check_threads(tmp_path, *options)


def test_only_a_library_that_is_still_loaded_gets_its_code_back(tmp_path, options):
    changes.check_libraries(tmp_path, *options)


def test_a_hook_that_cannot_be_put_back_is_a_loss(tmp_path):
    changes.build(tmp_path, "gcc", harness.MODES["O2-pg"])
    changes.record(tmp_path, "unmute_when_code_may_not_be_written")
    assert not harness.report(tmp_path)["complete"]


def test_a_new_inlined_copy_of_a_muted_function_is_muted_at_its_first_call(tmp_path):
    changes.build(tmp_path, "gcc", harness.MODES["instrument"])
    changes.record(tmp_path, "call_a_new_copy_of_a_muted_function", "--auto-mute=10,1s")
    assert [row["name"] for row in harness.report(tmp_path)["functions"] if row["muted"]] == [
        "inlined"]


def test_a_plan_outlasts_a_tail_call_to_a_function_without_one(tmp_path):
    changes.build(tmp_path, "gcc", harness.MODES["O2-pg"])
    changes.record(tmp_path, "end_a_timed_call_with_a_jump", "--ring=1M", "--snapshot-over",
                   "jumps_to_slow=10ms")
    assert "jumps_to_slow took over 10.0 ms" in long_run.snapshots(tmp_path)
