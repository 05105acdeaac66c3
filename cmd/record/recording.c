#include "cmd/record/recording.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/message.h"
#include "cmd/record/drain/drain.h"
#include "cmd/record/shortages.h"
#include "cmd/record/summary.h"
#include "cmd/record/symbols/sigbus_guard.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/cpus.h"
#include "utils/base/units.h"
#include "utils/symbol/program.h"

struct recording {
    struct record_options *options;
    struct record_filter filter;
    struct destination *destination;
    struct program_traits traits;
    struct launch launch;
    struct supervisor supervisor;
    struct session session;
    struct trace_writer writer;
    struct drain *drain;
    struct utsname system;
    struct run_start start;
    uint64_t stopped_ns; /* if before the program's end */
    struct run_result result;
    pid_t recorder;
    pid_t pid;     /* the program's, once it has one */
    sem_t drained; /* the draining has ended, or will never go on */
    uint32_t lacks_memory;
};

/*
 * Memory has run out on some thread, which may hold any lock, so nothing more can be written. The
 * main thread still passes signals on and waits for the program, as whoever started ftr expects.
 */
static void give_up_for_memory(void *argument)
{
    struct recording *recording = argument;
    bool has_started = recording->pid > 0;

    if (!shared_swap(&recording->lacks_memory, true))
        fputs(has_started ? "ftr: out of memory, so the trace may be incomplete; the program is "
                            "not affected\n"
                          : "ftr: out of memory\n",
              stderr);
    if (getpid() == recording->recorder)
        destination_discard(recording->destination);
    if (has_started && !recording->supervisor.watch.done)
        drain_release(recording->drain);
    if (gettid() != getpid()) {
        sem_post(&recording->drained);
        for (;;)
            pause();
    }
    if (has_started) {
        session_stop_serving(&recording->session);
        supervise(&recording->supervisor, &recording->session, recording->pid);
    }
    _exit(EXIT_FTR_FAILED);
}

static void start_trace(struct recording *recording)
{
    struct record_options *options = recording->options;
    struct run_start *start = &recording->start;
    struct drain *drain = recording->drain;

    uname(&recording->system);
    start->has_switches = drain->kernel && !options->no_switches;
    start->recorder = "ftr " FTR_VERSION;
    start->command = shell_words(options->command);
    start->host = recording->system.nodename;
    start->kernel = recording->system.release;
    start->architecture = recording->system.machine;
    start->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    start->clock = recording->session.settings.use_counter ? "cycle counter" : "clock_gettime";
    trace_writer_init(&recording->writer, recording->destination->descriptor, start);
    trace_writer_bound(&recording->writer, options->most_bytes, options->rotation.size);
    trace_writer_spare_disk(&recording->writer);
    series_init(&drain->series, options->rotation, recording->destination, start);
    if (options->rotation.size)
        trace_writer_add(&recording->writer, ENTRY_FACT,
                         &(struct fact_entry){"series", "", "one of the files of --rotate", 0});
    record_filter_init(&recording->filter, options, &recording->writer, &drain->context.plans);
    if (recording->launch.untraced)
        untraced_add(&drain->untraced, &recording->writer, recording->launch.untraced,
                     options->command[0]);
    drain->session = &recording->session;
    drain->snapshots.retention = (struct retention){.writer = &recording->writer,
                                                    .rules = &recording->filter.rules,
                                                    .most = options->most_snapshots,
                                                    .ring_size = options->ring_size,
                                                    .is_stream = recording->destination->is_stream};
    drain->deadline_ns = options->duration_ns ? start->start_ns + options->duration_ns : UINT64_MAX;
    drain->may_be_finished = filters_effects(&options->filters) & EFFECT_FINISH;
    for (int number = 0; number < SIGNAL_COUNT; number++)
        drain->may_be_finished |= options->signal_actions[number] & ACTION_FINISH;
}

/* For messages. Null if the trace is not kept. */
static char *place_of(const struct recording *recording)
{
    const struct destination *destination = recording->destination;
    uint64_t files = recording->drain->series.number;

    if (files > 1)
        return series_text(&recording->drain->series);
    if (destination->is_stream)
        return copy_text("standard output");
    return destination->path ? copy_text(destination->path) : NULL;
}

/* If the program outlasts the recording, the trace must be whole without waiting for it. */
static void drain_to_end(struct recording *recording)
{
    struct trace_writer *writer = &recording->writer;
    const char *reason = drain_run(recording->drain);

    if (!reason)
        return;
    recording->stopped_ns = recording->drain->context.timebase.to.ns;
    trace_writer_close_run(writer,
                           &(struct fact_entry){"stopped", "", reason, recording->stopped_ns},
                           &(struct run_end){.end_ns = recording->stopped_ns});
    destination_end_stream(recording->destination);
    if (!recording->options->quiet && !writer->failure)
        say("the recording has stopped, as %s; the trace is ready, and the program goes on",
            reason);
}

static void *run_drainer(void *argument)
{
    struct recording *recording = argument;

    drain_to_end(recording);
    sem_post(&recording->drained);
    return NULL;
}

/* Only what the user has asked for by name is a reason to stop. */
static bool watch_kernel(struct recording *recording, struct error *error)
{
    const struct record_options *options = recording->options;
    bool is_default = kernel_request_is_empty(&options->kernel);
    struct drain *drain = recording->drain;

    if (is_default && options->no_switches)
        return true;
    drain->kernel = kernel_recorder_create(&options->kernel, !options->no_switches, error);
    if (kernel_recorder_helper(drain->kernel))
        array_add(&recording->supervisor.other_children, kernel_recorder_helper(drain->kernel));
    if (drain->kernel || !is_default)
        return drain->kernel;
    recording->result.switches_refused = true;
    if (!options->quiet)
        say("recording functions only, without time off the CPU (%s)", error->text);
    return true;
}

/* The program has started, and may not be waiting for the pool, so a failure must let it run. */
static int run_untraced(struct recording *recording, const struct error *error)
{
    session_stop_serving(&recording->session);
    say("%s; the program runs untraced", error->text);
    supervise(&recording->supervisor, &recording->session, recording->pid);
    return EXIT_FTR_FAILED;
}

static int follow(struct recording *recording, struct run_end *end)
{
    struct error error;
    pthread_t drainer;
    int failure, status;

    sigbus_guard_install();
    failure = pthread_create(&drainer, NULL, run_drainer, recording);
    if (failure) {
        error_set(&error, "cannot start a thread: %s", strerror(failure));
        return run_untraced(recording, &error);
    }
    status = supervise(&recording->supervisor, &recording->session, recording->pid);
    *end = (struct run_end){clock_ns(CLOCK_MONOTONIC), WIFEXITED(status) ? RUN_EXITED : RUN_KILLED,
                            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    drain_stop(recording->drain);
    while (sem_wait(&recording->drained))
        continue;
    if (shared_load(&recording->lacks_memory))
        _exit(EXIT_FTR_FAILED);
    pthread_join(drainer, NULL);
    if (recording->stopped_ns)
        end->end_ns = MIN(end->end_ns, recording->stopped_ns);
    report_untraced_processes(&recording->session, &recording->supervisor, &recording->writer);
    return 0;
}

/* Only once the program has started, so that one which cannot start adds nothing to a trace. */
static int launch_and_commit(struct recording *recording)
{
    struct error error;
    int status = launch_program(&recording->launch, &recording->pid, &error);

    if (status) {
        recording->pid = 0;
        say("%s", error.text);
        return status;
    }
    sentinel_forget(&recording->supervisor.sentinel);
    return destination_commit_for(recording->destination, recording->pid, &error)
               ? 0
               : run_untraced(recording, &error);
}

static int record_in_session(struct recording *recording)
{
    struct trace_writer *writer = &recording->writer;
    AUTO_FREE char *place = NULL;
    struct run_end end = {0};
    struct error error;
    int status;

    recording->drain = drain_create(recording->session.pool, &recording->session.settings, writer);
    patcher_choose(&recording->drain->context.probes.patcher, &recording->options->patching,
                   recording->launch.program);
    if (!watch_kernel(recording, &error)) {
        say("cannot record %s", error.text);
        drain_destroy(recording->drain);
        return EXIT_FTR_FAILED;
    }
    recording->drain->context.plans.values =
        values_create(&recording->options->values, &recording->drain->context.probes);
    recording->start.start_ns = clock_ns(CLOCK_MONOTONIC);
    recording->start.date_ns = clock_ns(CLOCK_REALTIME);
    status = launch_and_commit(recording);
    if (status == 0) {
        start_trace(recording);
        counters_write_facts(&recording->options->counters, writer);
        kernel_recorder_start(recording->drain->kernel, writer, recording->pid,
                              recording->start.start_ns);
        status = follow(recording, &end);
        values_summarise(recording->drain->context.plans.values);
        report_unread_binaries(&recording->drain->context.probes.binaries, writer);
        trace_writer_deinit(writer, status ? NULL : &end);
        place = place_of(recording);
    }
    if (status == 0 && writer->failure) {
        report_failed_write(writer, place ? place : "the temporary trace");
        status = EXIT_FTR_FAILED;
    } else if (status == 0) {
        counters_warn(recording->session.pool);
        summarise(&(struct run_summary){
            recording->options, &recording->traits, recording->launch.untraced, recording->drain,
            &recording->filter, place, end.end_ns - recording->start.start_ns,
            recording->stopped_ns != 0, &end});
        status = end.outcome == RUN_KILLED ? 128 + end.code : end.code;
    }
    record_filter_deinit(&recording->filter);
    drain_destroy(recording->drain);
    free((char *)recording->start.command);
    return status;
}

static struct pool_settings settings_for(const struct record_options *options)
{
    /* Room for the rings of this many busy threads, twice over. It is only address space. */
    const uint64_t busy_threads = 64, least_space = 4096;
    const size_t chunks_per_cpu = 8;
    uint64_t chunks = options->ring_size ? MAX(options->ring_size / LARGE_CHUNK_SIZE, 2) : 0;
    struct pool_settings settings = {
        .drop = options->drop,
        .backlog = MIN(MAX(usable_cpus(), 2) * chunks_per_cpu, LARGE_CHUNKS / 2),
        .counters = options->counters.settings,
        .use_counter = options->clock == CLOCK_CHOICE_AUTO && counter_is_trusted(),
        .clock_offset_ns = clock_offset_ns(),
        .asks_for_plans = plans_are_needed(options),
        .starts_off = options->filters.starts_off,
        .ring_chunks = chunks,
        .ring_space = chunks ? MIN(MAX(2 * busy_threads * chunks, least_space), MAX_RING_SPACE) : 0,
    };

    memcpy(settings.signal_actions, options->signal_actions, sizeof options->signal_actions);
    return settings;
}

/* As in a shell, a bare name is looked for in $PATH, and not in this folder. */
static void mention_namesake(const char *name, const char *program)
{
    AUTO_FREE char *namesake = format_text("./%s", name);

    if (!strchr(name, '/') && access(namesake, X_OK) == 0 && program_inspect(namesake).has_hooks)
        say("running %s; for the instrumented one in this folder, say %s", program, namesake);
}

static void supervise_and_record(struct recording *recording)
{
    struct supervisor *supervisor = &recording->supervisor;
    const struct record_options *options = recording->options;
    struct error error;

    if (!supervisor_init(supervisor, &recording->launch, &error)) {
        say("%s", error.text);
        return;
    }
    supervisor->quiet = options->quiet;
    supervisor->signal_actions = options->signal_actions;
    if ((options->has_later_runs ||
         descriptors_init(&supervisor->descriptors, options->keeps_output, options->quiet,
                          &error)) &&
        session_init(&recording->session, settings_for(options), &error)) {
        recording->result.status = record_in_session(recording);
        session_deinit(&recording->session);
    } else {
        say("%s", error.text);
    }
    recording->result.calls = recording->writer.calls;
    recording->result.interrupted = supervisor->watch.asked_to_stop;
    recording->result.lacks_output =
        recording->result.calls && !descriptors_restore_output(&supervisor->descriptors);
    supervisor_deinit(supervisor, &recording->launch);
}

struct run_result record_run(struct record_options *options, struct destination *destination)
{
    struct recording recording = {.options = options,
                                  .destination = destination,
                                  .recorder = getpid(),
                                  .result.status = EXIT_FTR_FAILED};
    struct memory_handler usual =
        set_memory_handler((struct memory_handler){give_up_for_memory, &recording});
    AUTO_FREE char *program = find_program(options->command[0]);

    recording.launch = (struct launch){
        .command = options->command, .program = program, .session = recording.session.name};
    recording.launch.limits = &options->limits;
    limits_raise(&options->limits);
    if (program)
        recording.traits = program_inspect(program);
    if (program && !recording.traits.has_hooks && !options->quiet)
        mention_namesake(options->command[0], program);
    recording.launch.needs_asan = recording.traits.needs_asan;
    sem_init(&recording.drained, 0, 0);
    supervise_and_record(&recording);
    sem_destroy(&recording.drained);
    set_memory_handler(usual);
    return recording.result;
}
