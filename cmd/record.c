#include <inttypes.h>

#include "cmd/base/message.h"
#include "cmd/options/reading.h"
#include "cmd/options/recording.h"
#include "cmd/record/target/launch.h"
#include "utils/analysis/locks/tracker.h"
#include "utils/base/text.h"

enum { KEY_APPEND = FIRST_LONG_KEY, KEY_REPEAT, KEY_ROTATE };

struct record_command {
    struct record_options options;
    const char *path;
    uint64_t runs;
    bool append;
    bool was_interrupted;
};

static void parse_rotation(const struct parser *parser, const char *value,
                           struct rotation *rotation)
{
    const char *comma = strchr(value, ',');
    AUTO_FREE char *size = copy_prefix(value, strcspn(value, ","));

    rotation->size = option_file_size(parser, "--rotate", size);
    rotation->kept = comma ? option_positive_count(parser, "--rotate", comma + 1) : 0;
}

static void check_combination(const struct parser *parser, void *input)
{
    const struct record_command *command = input;

    if (command->options.pid && command->runs > 1)
        usage_error(parser, "--repeat runs a program again, so it does not go with -p; --append "
                            "adds a recording to a trace");
    if (same_text(command->path, "-") && command->runs > 1 &&
        (command->options.duration_ns || command->options.most_bytes))
        usage_error(parser, "a limit ends the stream of -d -, so it does not go with --repeat");
    if (command->options.rotation.size &&
        (command->append || command->runs > 1 || command->options.ring_size ||
         same_text(command->path, "-")))
        usage_error(parser, "--rotate does not go with --append, --repeat, --ring or -d -");
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_command *command = input;

    if (key == 'd')
        command->path = value;
    else if (key == KEY_APPEND)
        command->append = true;
    else if (key == KEY_REPEAT)
        command->runs = option_positive_count(parser, "--repeat", value);
    else
        parse_rotation(parser, value, &command->options.rotation);
}

static int record_runs(struct record_command *command, struct destination *destination)
{
    for (uint64_t run = 1;; run++) {
        struct run_result result;

        command->options.has_later_runs = run < command->runs;
        result = record_run(&command->options, destination);
        command->was_interrupted = result.interrupted;
        if (run == command->runs)
            return result.status;
        if (result.status || result.interrupted || !result.calls) {
            warn("stopped after run %" PRIu64 " of %" PRIu64, run, command->runs);
            return result.status;
        }
        command->options.no_sched |= result.sched_refused;
    }
}

/* That takes a pass over the locks, so it is left out where the program has ended by itself. */
static void tell_of_deadlock(const struct record_command *command, const char *path, int status)
{
    const struct record_options *options = &command->options;
    AUTO_FREE char *word = NULL;
    struct error error;
    struct trace trace;

    if (!options->resources.locks || options->quiet || !path ||
        !(status || command->was_interrupted || options->pid || options->duration_ns) ||
        !trace_open(&trace, path, NULL, &error))
        return;
    word = shell_words(
        (char *[]){"ftr", "locks", same_text(path, DEFAULT_TRACE) ? NULL : (char *)path, NULL});
    if (trace.runs.count && ends_in_deadlock(&trace, array_last(&trace.runs)))
        say("the recording ends in a deadlock; to see it, run: %s", word);
    trace_close(&trace);
}

static int record(struct record_command *command)
{
    struct destination destination;
    struct error error;
    AUTO_FREE char *path = command->options.rotation.size ? series_first_path(command->path, &error)
                                                          : copy_text(command->path);
    enum destination_mode mode = command->options.rotation.size ? DESTINATION_SERIES
                                 : command->append              ? DESTINATION_APPEND
                                                                : DESTINATION_REPLACE;
    int status;

    if (!path || !destination_init(&destination, path, mode, &error)) {
        say("%s", error.text);
        return EXIT_FTR_FAILED;
    }
    status = record_runs(command, &destination);
    if (!destination_finish(&destination, command->options.quiet, &error)) {
        say("%s", error.text);
        status = EXIT_FTR_FAILED;
    } else {
        tell_of_deadlock(command, destination.path, status);
    }
    destination_deinit(&destination);
    return status;
}

static int run(struct parser *parser)
{
    struct record_command command = {.path = DEFAULT_TRACE, .runs = 1};
    int status;

    parse_options(parser, &command);
    status = record(&command);
    record_options_deinit(&command.options);
    return status;
}

static const struct option_row rows[] = {
    {"data", 'd', "FILE", TAKES_FILE, .help = "The trace to write (default " DEFAULT_TRACE ")",
     .details =
         "An earlier one is kept as FILE.old. %h is the host, %p the pid, and - standard output."},
    {"repeat", KEY_REPEAT, "N", .help = "Run the program N times, into one trace",
     .details = "It stops at a run that fails."},
    {"append", KEY_APPEND, .help = "Add a run to the trace",
     .details = "So an old and a new build can be run in turn, for 'ftr diff'."},
    {"rotate", KEY_ROTATE, "SIZE[,COUNT]", IS_RARE,
     .help = "Write FILE.0001, FILE.0002, ... of about SIZE each, and keep the last COUNT"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = check_combination,
    .parts = PARTS({&recording_options, .offset = offsetof(struct record_command, options)},
                   {&resource_options, .offset = offsetof(struct record_command, options)},
                   {&quiet_option, .offset = offsetof(struct record_command, options.quiet)}),
};

const struct command record_command = {
    .name = "record",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_PROGRAM,
    .usage = "{[--] PROGRAM [ARGS...] | -p PID}",
    .summary = "run a program and write its calls to a trace",
    .description = "Runs a program and writes its calls to a trace. --profile and '-P .' patch an "
                   "ordinary build; one with -pg or -finstrument-functions needs neither.",
    .details = "Options end at PROGRAM; all that follows is the program's. Its threads and child "
               "processes are traced too, so PROGRAM may be a script that starts the real one. "
               "Calls into shared libraries and time off the CPU are recorded by default.",
    .examples =
        TERMS({"ftr record --profile ./app", "Where does the time go? Then 'ftr report -s self'"},
              {"ftr record -P . ./app",
               "Why is a call slow? This times every one. Then 'ftr explain FUNC'"},
              {"ftr record ./app.py", "The same for Python, with the native calls that it makes"},
              {"ftr record -p 1234 --duration 10s", "What is a running process doing?"},
              {"ftr record -P . --ring 8M --auto-mute --snapshot-over handle=5ms ./server",
               "Leave it on, and keep only what led up to a slow request"},
              {"ftr record --profile --repeat 5 -d new.data ./app",
               "Did my change make it slower? Then 'ftr diff old.data new.data'"}),
    .leads_with_examples = true,
    .statuses = recording_statuses,
    .variables = NAMES("PATH"),
    .related = NAMES("live", "report", "replay", "info"),
    .pages = NAMES("cpp-and-rust.md", "python.md", "servers.md", "ci.md", "recording.md",
                   "attach.md", "filters.md", "patching.md", "arguments.md", "locks.md", "heap.md",
                   "kernel.md", "counters.md", "big-programs.md"),
};
