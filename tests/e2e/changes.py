"""Runs the scenarios of changes.c, which states changes in the pool as the recorder would."""
import harness
import recording

# The calls that each scenario makes while they are recorded: of step, and of other_step.
RECORDED = {
    "mute_and_unmute": (1 + 3 * 10, 3 * 100),
    "notice_at_a_new_chunk": (1 + 10, 1 + 2 * 16384),
    "unmute_in_a_child": (1 + 10 + 100, 0),
    "replace_and_withdraw_a_plan": (1 + 1 + 100, 1 + 10 + 100),
    "switch_and_switch_back": (1 + 10 + 100 + 200, 20),
}


def build(folder, cc, flags):
    command = f"$CC $CFLAGS -Wall -Wextra -Werror -I'{harness.ROOT}' changes.c"
    recording.build(folder, "changes.c", cc, flags, [
        f"{command} -pthread -rdynamic -o app",
        f"{command} -DLIBRARY -shared -fPIC -o one.so",
        f"{command} -DLIBRARY -shared -fPIC -o other.so"])


def record(folder, scenario, *options):
    return recording.record(folder, "--signal", "SIGUSR1@trace_on", *options, "./app", scenario)


def check_scenario(folder, scenario, *options):
    record(folder, scenario, *options)
    counts = recording.counts(folder)
    assert (counts["step"], counts.get("other_step", 0)) == RECORDED[scenario]
    assert harness.report(folder)["complete"]


def check_threads(folder, *options):
    rounds = int(record(folder, "change_under_threads", *options).out)
    counts = recording.counts(folder)
    assert counts["other_step"] == rounds and counts["step"] < 100 * rounds
    assert harness.report(folder)["complete"]


def check_libraries(folder, *options):
    record(folder, "unmute_around_dlclose", *options)
    assert recording.counts(folder)["library_step"] == 1 + 10 + 100
