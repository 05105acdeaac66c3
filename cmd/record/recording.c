#include "cmd/record/recording.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/message.h"
#include "cmd/record/drain.h"
#include "cmd/record/patch/outcome.h"
#include "cmd/record/sieve.h"
#include "cmd/record/supervise.h"
#include "utils/base/units.h"
#include "utils/symbol/program.h"

/* A shorter wait is the usual cost of looking up a binary. */
#define NOTABLE_STALL_NS (100 * NS_PER_MS)

struct recording {
    struct record_options *options;
    struct sieve sieve;
    struct destination *destination;
    const char *program; /* its path, or null */
    struct program_traits traits;
    struct launch launch;
    struct supervisor supervisor;
    struct session session;
    struct trace_writer writer;
    struct drain *drain;
    uint64_t start_ns;
    uint64_t date_ns;
    struct run_result result;
};

static void start_trace(struct recording *recording)
{
    AUTO_FREE char *command = shell_words(recording->options->command);
    struct utsname system;

    uname(&system);
    trace_writer_init(
        &recording->writer, recording->destination->descriptor,
        &(struct run_start){
            .start_ns = recording->start_ns,
            .date_ns = recording->date_ns,
            .has_switches = recording->drain->kernel && !recording->options->no_switches,
            .recorder = "ftr " FTR_VERSION,
            .command = command,
            .host = system.nodename,
            .kernel = system.release,
            .architecture = system.machine,
            .cpus = sysconf(_SC_NPROCESSORS_ONLN),
            .clock = recording->session.settings.use_counter ? "cycle counter" : "clock_gettime",
        });
}

static void explain_no_calls(const char *name, const struct program_traits *traits)
{
    const char *rebuild = "build it with -pg or -finstrument-functions, or add -P .";

    if (traits->is_privileged)
        warn(
            "no calls were recorded: %s is setuid, setgid or has capabilities, so the loader will "
            "not preload ftr's runtime; trace a plain copy of it, as the user that it would become",
            name);
    else if (traits->is_elf && traits->is_32_bit)
        warn("no calls were recorded: %s is a 32-bit program; build it for 64 bits", name);
    else if (traits->is_elf && !traits->is_dynamic)
        warn("no calls were recorded: %s is statically linked, so ftr's runtime cannot be "
             "preloaded; link it without -static, and %s",
             name, rebuild);
    else if (traits->has_hooks)
        warn("no calls were recorded: %s ended before it called an instrumented function", name);
    else if (traits->is_elf)
        warn("no calls were recorded: %s is not instrumented; %s", name, rebuild);
    else
        warn("no calls were recorded: %s started no program that is instrumented and dynamically "
             "linked; %s",
             name, rebuild);
}

static void summarise(const struct recording *recording)
{
    const struct trace_writer *writer = &recording->writer;
    const struct drain *drain = recording->drain;
    const char *path = recording->destination->path;
    uint64_t lost = drain_lost_records(drain);
    AUTO_FREE char *losses = lost ? format_text("%s records lost", count_text(lost).text)
                                  : copy_text(drain->context.damaged ? "some lost" : "none lost");
    AUTO_FREE char *stalls = drain->context.stalled_ns < NOTABLE_STALL_NS
                                 ? copy_text("")
                                 : format_text("; threads waited %s for the recorder",
                                               duration_text(drain->context.stalled_ns).text);
    bool wants_events = !kernel_request_is_empty(&recording->options->kernel);
    AUTO_FREE char *events =
        wants_events ? format_text("%s kernel events, ",
                                   count_text(kernel_recorder_events(drain->kernel)).text)
                     : copy_text("");

    array_for_each(file, &drain->context.probes.missing_files)
        warn("cannot read %s as it was loaded, so its functions have no names", *file);
    if (drain->context.damaged)
        warn("the program damaged the memory that it shares with the recorder, so the trace is "
             "incomplete; look for a stray write in it");
    summarise_patching(&drain->context.probes.patcher, writer->calls, recording->options->quiet);
    if (!writer->calls && !lost && !drain->context.damaged && !wants_events)
        explain_no_calls(recording->options->command[0], &recording->traits);
    else if (lost || (path && !recording->options->quiet))
        say("%s call%s in %s thread%s, %s%s%s%s, %s%s", count_text(writer->calls).text,
            plural(writer->calls), count_text(writer->threads).text, plural(writer->threads),
            events, size_text(writer->size).text, path ? " in " : "", path ? path : "", losses,
            stalls);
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
        array_add(&recording->supervisor.strangers, kernel_recorder_helper(drain->kernel));
    if (drain->kernel || !is_default)
        return drain->kernel;
    recording->result.switches_refused = true;
    if (!options->quiet)
        say("recording functions only, without time off the CPU (%s)", error->text);
    return true;
}

/* The program is waiting for the pool before its first instruction, so a failure can stop it. */
static int follow(struct recording *recording, pid_t program, struct run_end *end,
                  struct error *error)
{
    pthread_t drainer;
    int failure, status;

    witness_init(&recording->supervisor.witness);
    failure = pthread_create(&drainer, NULL, drain_run, recording->drain);
    if (failure || !destination_commit(recording->destination, error)) {
        if (failure)
            error_set(error, "cannot start a thread: %s", strerror(failure));
        kill(program, SIGKILL);
        waitpid(program, NULL, 0);
    } else {
        status = supervise(&recording->supervisor, &recording->session, program);
        *end =
            (struct run_end){clock_ns(CLOCK_MONOTONIC), WIFEXITED(status) ? RUN_EXITED : RUN_KILLED,
                             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    }
    if (!failure) {
        drain_stop(recording->drain);
        pthread_join(drainer, NULL);
    }
    return end->outcome == RUN_UNKNOWN ? EXIT_FTR_FAILED : 0;
}

static int record_in_session(struct recording *recording)
{
    struct trace_writer *writer = &recording->writer;
    const char *path = recording->destination->path;
    struct run_end end = {0};
    struct error error;
    pid_t program;
    int status;

    recording->drain = drain_create(recording->session.pool, &recording->session.settings, writer);
    patcher_choose(&recording->drain->context.probes.patcher, &recording->options->patching,
                   recording->program);
    if (!watch_kernel(recording, &error)) {
        say("cannot record %s", error.text);
        drain_destroy(recording->drain);
        return EXIT_FTR_FAILED;
    }
    recording->start_ns = clock_ns(CLOCK_MONOTONIC);
    recording->date_ns = clock_ns(CLOCK_REALTIME);
    status = launch_program(&recording->launch, &program, &error);
    /* Only now, so that a program that cannot start adds nothing to a trace. */
    if (status == 0) {
        start_trace(recording);
        sieve_init(&recording->sieve, recording->options, writer, &recording->drain->context);
        kernel_recorder_start(recording->drain->kernel, writer, program, recording->start_ns);
        status = follow(recording, program, &end, &error);
        sieve_deinit(&recording->sieve);
        trace_writer_deinit(writer, status ? NULL : &end);
    }
    if (status) {
        say("%s", error.text);
    } else if (writer->failure) {
        say("cannot write %s: %s; it holds the first %s of the trace, and the program ran on "
            "untraced",
            path ? path : "the temporary trace", strerror(writer->failure),
            size_text(writer->size).text);
        status = EXIT_FTR_FAILED;
    } else {
        summarise(recording);
        status = end.outcome == RUN_KILLED ? 128 + end.code : end.code;
    }
    drain_destroy(recording->drain);
    return status;
}

static struct pool_settings settings_for(const struct record_options *options)
{
    return (struct pool_settings){
        .drop = options->drop,
        .use_counter = options->clock == CLOCK_CHOICE_AUTO && counter_is_trusted(),
        .asks_for_plans = plans_are_needed(options),
        .starts_off = options->filters.starts_off,
    };
}

struct run_result record_run(struct record_options *options, struct destination *destination)
{
    AUTO_FREE char *program = find_program(options->command[0]);
    struct recording recording = {.options = options,
                                  .destination = destination,
                                  .program = program,
                                  .result.status = EXIT_FTR_FAILED};
    struct rlimit *file_limit = &recording.launch.file_limit;
    struct error error;

    if (program)
        recording.traits = program_inspect(program);
    recording.launch = (struct launch){.command = options->command,
                                       .session = recording.session.name,
                                       .needs_asan = recording.traits.needs_asan};
    if (!supervisor_init(&recording.supervisor, &recording.launch, &error)) {
        say("%s", error.text);
        return recording.result;
    }
    recording.supervisor.quiet = options->quiet;
    /* A descriptor for each binary and each CPU. */
    getrlimit(RLIMIT_NOFILE, file_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){file_limit->rlim_max, file_limit->rlim_max});
    if (session_init(&recording.session, settings_for(options), &error)) {
        recording.result.status = record_in_session(&recording);
        session_deinit(&recording.session);
    } else {
        say("%s", error.text);
    }
    supervisor_deinit(&recording.supervisor, &recording.launch);
    setrlimit(RLIMIT_NOFILE, file_limit);
    recording.result.calls = recording.writer.calls;
    recording.result.interrupted = recording.supervisor.interrupted;
    return recording.result;
}
