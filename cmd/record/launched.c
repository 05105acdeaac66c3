/* The recording of a program that ftr starts, which lasts until its whole tree has ended. */
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/recorder.h"
#include "cmd/record/recording.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/units.h"

struct launch {
    struct recording *recording;
    struct descriptors descriptors;
    struct supervisor supervisor;
};

static int await_target(struct launch *launch)
{
    struct recording *recording = launch->recording;

    return supervise(&launch->supervisor, &recording->recorder->switches, recording->target.pid);
}

/* The main thread still passes signals on and waits for the program, as ftr's caller expects. */
static void give_up_for_memory(void *argument)
{
    struct launch *launch = argument;
    bool has_started = launch->recording->target.pid;

    recording_give_up(launch->recording, has_started && !launch->supervisor.done);
    if (has_started) {
        launch->supervisor.commands.serve = NULL;
        server_close(&launch->recording->recorder->controller.server);
        session_stop_serving(&launch->recording->session);
        await_target(launch);
    }
    _exit(EXIT_FTR_FAILED);
}

/* The program has started, and may not be waiting for the pool, so a failure must let it run. */
static int run_untraced(struct launch *launch, const struct error *error)
{
    session_stop_serving(&launch->recording->session);
    say("%s; the program runs untraced", error->text);
    await_target(launch);
    return EXIT_FTR_FAILED;
}

/* Returns ftr's exit status. */
static int record_target(struct launch *launch, struct recording *recording)
{
    struct recorder *recorder = recording->recorder;
    struct error error;
    struct run_end end;
    int status;

    if (!recording_start(recording, &error)) {
        status = run_untraced(launch, &error);
        recorder_finish(recorder, NULL);
        return status;
    }
    launch->supervisor.commands = (struct watched_descriptor){
        recorder->controller.server.events, controller_serve, &recorder->controller};
    status = await_target(launch);
    end = (struct run_end){clock_ns(CLOCK_MONOTONIC), WIFEXITED(status) ? RUN_EXITED : RUN_KILLED,
                           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    drain_stop(&recorder->drain);
    sentinel_dismiss(&launch->supervisor.sentinel);
    recording_await_drainer(recording);
    supervisor_report(&launch->supervisor, &recorder->losses);
    if (!recording_finish(recording, end))
        return EXIT_FTR_FAILED;
    return end.outcome == RUN_KILLED ? 128 + end.code : end.code;
}

static int launch_and_record(struct launch *launch, struct recording *recording)
{
    struct supervisor *supervisor = &launch->supervisor;
    struct error error;
    int status;

    supervisor_ignore_child(supervisor, kernel_recorder_helper(&recording->recorder->kernel));
    status =
        launch_program(&recording->target, recording->session.name, &supervisor->given, &error);
    if (status) {
        say("%s", error.text);
        return status;
    }
    sentinel_forget(&supervisor->sentinel);
    /* Only now, so that a program which cannot start replaces no trace and adds to none. */
    if (!destination_commit(recording->destination, recording->target.pid, &error))
        return run_untraced(launch, &error);
    return record_target(launch, recording);
}

static void supervise_and_record(struct launch *launch, struct recording *recording)
{
    struct record_options *options = recording->options;
    struct run_result *result = &recording->result;
    struct error error;

    if (!supervisor_start(&launch->supervisor, &error)) {
        say("%s", error.text);
        return;
    }
    if (!procfs_check(&error) ||
        !(options->has_later_runs ||
          descriptors_init(&launch->descriptors, options->keeps_output, options->quiet, &error))) {
        say("%s", error.text);
    } else if (recording_open(recording)) {
        result->status = launch_and_record(launch, recording);
        recording_close(recording);
    }
    result->interrupted = launch->supervisor.asked_to_stop;
    result->lacks_output = result->calls && !descriptors_restore_output(&launch->descriptors);
    descriptors_deinit(&launch->descriptors);
    supervisor_deinit(&launch->supervisor);
}

void record_launched(struct recording *recording)
{
    struct record_options *options = recording->options;
    struct launch launch = {recording, .supervisor = {&recording->session,
                                                      &launch.descriptors,
                                                      {.limits = &options->limits},
                                                      .quiet = options->quiet}};
    struct memory_handler usual =
        set_memory_handler((struct memory_handler){give_up_for_memory, &launch});

    recording->target = launch_prepare(options->command, options->quiet);
    supervise_and_record(&launch, recording);
    set_memory_handler(usual);
    free(recording->target.path);
}
