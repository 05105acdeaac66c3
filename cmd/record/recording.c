#include "cmd/record/recording.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/host/procfs.h"
#include "cmd/record/recorder.h"
#include "cmd/record/symbols/sigbus_guard.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/units.h"

struct recording {
    struct record_options *options;
    struct destination *destination;
    struct target_program target;
    struct descriptors descriptors;
    struct session session;
    struct supervisor supervisor;
    struct recorder *recorder;
    struct run_result result;
    pid_t own_pid;
    sem_t drained; /* the draining has ended, or will never go on */
    uint32_t lacks_memory;
};

static int await_target(struct recording *recording)
{
    return supervise(&recording->supervisor, &recording->recorder->switches, recording->target.pid);
}

/*
 * Memory has run out on some thread, which may hold any lock, so nothing more can be written. The
 * main thread still passes signals on and waits for the program, as whoever started ftr expects.
 */
static void give_up_for_memory(void *argument)
{
    struct recording *recording = argument;
    bool has_started = recording->target.pid;

    if (!shared_swap(&recording->lacks_memory, true))
        fputs(has_started ? "ftr: out of memory, so the trace may be incomplete; the program is "
                            "not affected\n"
                          : "ftr: out of memory\n",
              stderr);
    /* Not in a child that has yet to exec. */
    if (getpid() == recording->own_pid)
        destination_discard(recording->destination);
    if (has_started && !recording->supervisor.done)
        switches_release(&recording->recorder->switches);
    if (gettid() != getpid()) {
        sem_post(&recording->drained);
        for (;;)
            pause();
    }
    if (has_started) {
        session_stop_serving(&recording->session);
        await_target(recording);
    }
    _exit(EXIT_FTR_FAILED);
}

static void *run_drain(void *argument)
{
    struct recording *recording = argument;

    recorder_run(recording->recorder);
    sem_post(&recording->drained);
    return NULL;
}

/* The program has started, and may not be waiting for the pool, so a failure must let it run. */
static int run_untraced(struct recording *recording, const struct error *error)
{
    session_stop_serving(&recording->session);
    say("%s; the program runs untraced", error->text);
    await_target(recording);
    return EXIT_FTR_FAILED;
}

/* Returns ftr's exit status. */
static int record_target(struct recording *recording, struct recorder *recorder)
{
    struct error error;
    struct run_end end;
    pthread_t drainer;
    int failure, status;

    recorder_start(recorder, &recording->target);
    sigbus_guard_install();
    failure = pthread_create(&drainer, NULL, run_drain, recording);
    if (failure) {
        error_set(&error, "cannot start a thread: %s", strerror(failure));
        status = run_untraced(recording, &error);
        recorder_finish(recorder, NULL);
        return status;
    }
    status = await_target(recording);
    end = (struct run_end){clock_ns(CLOCK_MONOTONIC), WIFEXITED(status) ? RUN_EXITED : RUN_KILLED,
                           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    drain_stop(&recorder->drain);
    sentinel_dismiss(&recording->supervisor.sentinel);
    /* Not just a join: a thread that has run out of memory never ends. */
    while (sem_wait(&recording->drained))
        continue;
    if (shared_load(&recording->lacks_memory))
        _exit(EXIT_FTR_FAILED);
    pthread_join(drainer, NULL);
    if (recorder->stopped_ns)
        end.end_ns = MIN(end.end_ns, recorder->stopped_ns);
    session_report(&recording->session, &recorder->losses);
    supervisor_report(&recording->supervisor, &recorder->losses);
    recorder_finish(recorder, &end);
    if (!recorder_summarise(recorder, &recording->target, &end))
        return EXIT_FTR_FAILED;
    return end.outcome == RUN_KILLED ? 128 + end.code : end.code;
}

static int launch_and_record(struct recording *recording, struct recorder *recorder)
{
    struct supervisor *supervisor = &recording->supervisor;
    struct error error;
    int status;

    supervisor_ignore_child(supervisor, kernel_recorder_helper(&recorder->kernel));
    status =
        launch_program(&recording->target, recording->session.name, &supervisor->given, &error);
    if (status) {
        say("%s", error.text);
        return status;
    }
    sentinel_forget(&supervisor->sentinel);
    /* Only now, so that a program which cannot start replaces no trace and adds to none. */
    if (!destination_commit(recording->destination, recording->target.pid, &error))
        return run_untraced(recording, &error);
    return record_target(recording, recorder);
}

static void supervise_and_record(struct recording *recording)
{
    struct record_options *options = recording->options;
    struct run_result *result = &recording->result;
    struct error error;

    if (!supervisor_start(&recording->supervisor, &error)) {
        say("%s", error.text);
        return;
    }
    if (procfs_check(&error) &&
        (options->has_later_runs || descriptors_init(&recording->descriptors, options->keeps_output,
                                                     options->quiet, &error)) &&
        session_init(&recording->session, recorder_settings(options), &error)) {
        recording->recorder = recorder_create(options, &recording->session, recording->destination,
                                              recording->target.path);
        if (recording->recorder) {
            result->status = launch_and_record(recording, recording->recorder);
            result->calls = recording->recorder->writer.calls;
            result->sched_refused = !recording->recorder->kernel.is_open;
            recorder_destroy(recording->recorder);
        }
        session_deinit(&recording->session);
    } else {
        say("%s", error.text);
    }
    result->interrupted = recording->supervisor.asked_to_stop;
    result->lacks_output = result->calls && !descriptors_restore_output(&recording->descriptors);
    descriptors_deinit(&recording->descriptors);
    supervisor_deinit(&recording->supervisor);
}

struct run_result record_run(struct record_options *options, struct destination *destination)
{
    struct recording recording = {.options = options,
                                  .destination = destination,
                                  .supervisor = {&recording.session,
                                                 &recording.descriptors,
                                                 {.limits = &options->limits},
                                                 .quiet = options->quiet},
                                  .own_pid = getpid(),
                                  .result.status = EXIT_FTR_FAILED};
    struct memory_handler usual =
        set_memory_handler((struct memory_handler){give_up_for_memory, &recording});

    limits_raise(&options->limits);
    recording.target = launch_prepare(options->command, options->quiet);
    sem_init(&recording.drained, 0, 0);
    supervise_and_record(&recording);
    sem_destroy(&recording.drained);
    set_memory_handler(usual);
    free(recording.target.path);
    return recording.result;
}
