#include "cmd/record/recording.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/recorder.h"
#include "cmd/record/symbols/early_downloads.h"
#include "cmd/record/symbols/sigbus_guard.h"

void recording_give_up(struct recording *recording, bool releases_target)
{
    if (!shared_swap(&recording->lacks_memory, true))
        fputs(recording->target.pid ? "ftr: out of memory, so the trace may be incomplete; the "
                                      "program is not affected\n"
                                    : "ftr: out of memory\n",
              stderr);
    /* Not in a child that has yet to exec. */
    if (getpid() == recording->own_pid)
        destination_discard(recording->destination);
    if (releases_target)
        switches_release(&recording->recorder->switches);
    if (gettid() == getpid())
        return;
    sem_post(&recording->drained);
    kill(getpid(), SIGCHLD);
    for (;;)
        pause();
}

bool recording_open(struct recording *recording)
{
    struct record_options *options = recording->options;
    struct error error;

    if (!session_init(&recording->session, recorder_settings(options), options->pid,
                      !options->only_samples, &error)) {
        say("%s", error.text);
        return false;
    }
    download_early(options->pid, options->takes_children, recording->target.path);
    recording->recorder = recorder_create(options, &recording->session, recording->destination,
                                          recording->target.path);
    if (!recording->recorder) {
        session_deinit(&recording->session);
        finish_downloads();
    }
    return recording->recorder;
}

void recording_close(struct recording *recording)
{
    recording->result.calls = recording->recorder->writer.calls;
    recording->result.sched_refused = !recording->recorder->kernel.is_open;
    controller_deinit(&recording->recorder->controller,
                      recording->result.status != EXIT_FTR_FAILED);
    recorder_destroy(recording->recorder);
    session_deinit(&recording->session);
    finish_downloads();
}

static void *run_drain(void *argument)
{
    struct recording *recording = argument;

    recorder_run(recording->recorder);
    controller_end_rounds(&recording->recorder->controller);
    sem_post(&recording->drained);
    return NULL;
}

bool recording_start(struct recording *recording, struct error *error)
{
    int failure;

    recorder_start(recording->recorder, &recording->target);
    controller_start(&recording->recorder->controller, recording->target.pid);
    sigbus_guard_install();
    failure = pthread_create(&recording->drainer, NULL, run_drain, recording);
    return !failure || fail(error, "cannot start a thread: %s", strerror(failure));
}

void recording_await_drainer(struct recording *recording)
{
    /* Not just a join: a thread that has run out of memory never ends. */
    while (sem_wait(&recording->drained))
        continue;
    if (shared_load(&recording->lacks_memory))
        _exit(EXIT_FTR_FAILED);
    pthread_join(recording->drainer, NULL);
    session_report(&recording->session, &recording->recorder->losses);
}

bool recording_finish(struct recording *recording, struct run_end end)
{
    struct recorder *recorder = recording->recorder;

    if (recorder->stopped_ns)
        end.end_ns = MIN(end.end_ns, recorder->stopped_ns);
    recorder_finish(recorder, &end);
    recording->result.has_trace = true;
    return recorder_summarise(recorder, &recording->target, &end);
}

struct run_result record_run(struct record_options *options, struct destination *destination)
{
    struct recording recording = {.options = options,
                                  .destination = destination,
                                  .own_pid = getpid(),
                                  .result.status = EXIT_FTR_FAILED};

    limits_raise(&options->limits);
    sem_init(&recording.drained, 0, 0);
    if (options->pid)
        record_attached(&recording);
    else
        record_launched(&recording);
    sem_destroy(&recording.drained);
    return recording.result;
}
