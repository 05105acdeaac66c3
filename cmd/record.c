#include "cmd/record.h"

#include <inttypes.h>

#include "cmd/bound_options.h"
#include "cmd/commands.h"
#include "cmd/counter_options.h"
#include "cmd/filter_options.h"
#include "cmd/kernel_options.h"
#include "cmd/message.h"
#include "cmd/option_file.h"
#include "cmd/patch_options.h"
#include "cmd/record/launch.h"
#include "cmd/value_options.h"

struct record_command {
    struct record_options options;
    const char *path;
    uint64_t runs;
    bool append;
};

static void ask_for_tested_values(const struct argp_state *state, struct record_options *options)
{
    struct error error;

    array_for_each(trigger, &options->filters.triggers)
        if (trigger->condition.position &&
            !value_requests_add_argument(&options->values, trigger->pattern_text,
                                         trigger->condition.position, &error))
            usage_error(state, "%s: %s", trigger->option, error.text);
}

static error_t parse_record_option(int key, char *value, struct argp_state *state)
{
    static const char *const clocks[] = {"auto", "monotonic", NULL};
    struct record_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        options->patching.filters = &options->filters;
        state->child_inputs[0] = &options->patching;
        state->child_inputs[1] = &options->kernel;
        state->child_inputs[2] = &options->counters;
        state->child_inputs[3] = options;
        state->child_inputs[4] = &options->filters;
        state->child_inputs[5] = options;
        return 0;
    case OPTION_DROP:
        options->drop = true;
        return 0;
    case OPTION_NO_EVENT:
        options->no_switches = true;
        return 0;
    case OPTION_CLOCK:
        options->clock = option_choice(state, "--clock", value, clocks);
        return 0;
    case ARGP_KEY_ARG:
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        ask_for_tested_values(state, options);
        if (!options->command)
            usage_error(state, "name the program to run, as in '%s ./app'", state->name);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option record_options[] = {
    {"drop", OPTION_DROP, NULL, 0,
     "When the recorder falls behind, lose records instead of making the program wait", 0},
    {"no-sched", OPTION_NO_EVENT, NULL, 0, "Do not record time off the CPU", 0},
    {"no-event", 0, NULL, OPTION_ALIAS, NULL, 0},
    {"clock", OPTION_CLOCK, "CLOCK", 0,
     "auto (default): the cycle counter, where the kernel trusts it; monotonic: clock_gettime, "
     "which is far slower",
     0},
    {0},
};

static const struct argp_child record_children[] = {
    {&patch_argp, 0, NULL, 0},
    {&kernel_argp, 0, "Kernel events:", 3},
    {&counter_argp, 0, NULL, 3},
    {&values_argp, 0, "Arguments and return values:", 2},
    {&filter_argp, 0, "Filters and triggers:", 4},
    {&bound_argp, 0, "Long runs:", 5},
    {&option_file_argp, 0, NULL, 0},
    {0}};

const struct argp record_argp = {
    .options = record_options, .parser = parse_record_option, .children = record_children};

void record_options_free(struct record_options *options)
{
    filters_deinit(&options->filters);
    patch_choice_deinit(&options->patching);
    value_requests_deinit(&options->values);
    muted_set_deinit(&options->muting.from);
}

static void parse_rotation(const struct argp_state *state, const char *value,
                           struct rotation *rotation)
{
    const char *comma = strchr(value, ',');
    AUTO_FREE char *size = allocated(strndup(value, strcspn(value, ",")));

    rotation->size = option_file_size(state, "--rotate", size);
    rotation->kept = comma ? option_positive_count(state, "--rotate", comma + 1) : 0;
}

static void check_combination(const struct argp_state *state, const struct record_command *command)
{
    if (same_text(command->path, "-") && command->runs > 1 &&
        (command->options.duration_ns || command->options.most_bytes))
        usage_error(state, "a limit ends the stream of -d -, so it does not go with --repeat");
    if (command->options.rotation.size &&
        (command->append || command->runs > 1 || command->options.ring_size ||
         same_text(command->path, "-")))
        usage_error(state, "--rotate does not go with --append, --repeat, --ring or -d -");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct record_command *command = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &command->options;
    else if (key == 'd')
        command->path = value;
    else if (key == OPTION_APPEND)
        command->append = true;
    else if (key == OPTION_REPEAT)
        command->runs = option_positive_count(state, "--repeat", value);
    else if (key == OPTION_ROTATE)
        parse_rotation(state, value, &command->options.rotation);
    else if (key == ARGP_KEY_END)
        check_combination(state, command);
    else if (key == 'q')
        command->options.quiet = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int record_runs(struct record_command *command, struct destination *destination)
{
    for (uint64_t run = 1;; run++) {
        struct run_result result = record_run(&command->options, destination);

        if (run == command->runs)
            return result.status;
        if (result.status || result.interrupted || !result.calls) {
            warn("stopped after run %" PRIu64 " of %" PRIu64, run, command->runs);
            return result.status;
        }
        command->options.no_switches |= result.switches_refused;
    }
}

static int record(struct record_command *command)
{
    struct destination destination;
    struct error error;
    AUTO_FREE char *path = command->options.rotation.size ? series_first_path(command->path, &error)
                                                          : copy_text(command->path);
    int status;

    if (!path || !(command->append ? destination_init_appending : destination_init)(&destination,
                                                                                    path, &error)) {
        say("%s", error.text);
        return EXIT_FTR_FAILED;
    }
    status = record_runs(command, &destination);
    destination_deinit(&destination);
    return status;
}

int command_record(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"data", 'd', "FILE", 0,
         "The trace to write (default " DEFAULT_TRACE
         "); an earlier one is kept as FILE.old. %h is the host, %p the pid, and - standard output",
         0},
        {"rotate", OPTION_ROTATE, "SIZE[,COUNT]", 0,
         "Write FILE.0001, FILE.0002, ... of about SIZE each, and keep the last COUNT", 0},
        {"repeat", OPTION_REPEAT, "N", 0,
         "Run the program N times, into one trace; stops at a run that fails", 0},
        {"append", OPTION_APPEND, NULL, 0,
         "Add to the trace, so that old and new can be run in turn", 0},
        {"quiet", 'q', NULL, 0, "Only warnings and errors on standard error", 0},
        {0},
    };
    static const struct argp_child children[] = {{&record_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] PROGRAM [ARGS...]",
        .doc = "Runs a program and writes its calls to a trace. Build the program with -pg or "
               "-finstrument-functions, or add -P . to patch an ordinary build.\v"
               "Exits with the program's status, or 128 + the signal that killed it; 125 if ftr "
               "failed, 126 if the program cannot be run, 127 if it was not found.\n\n"
               "Examples:\n"
               "  ftr record ./app input.txt\n"
               "  ftr record -d new.data ./run-app.sh\n"
               "  ftr record --repeat 5 ./app",
        .children = children,
    };
    struct record_command command = {.path = DEFAULT_TRACE, .runs = 1};
    int status;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &command, EXIT_FTR_FAILED);
    status = record(&command);
    record_options_free(&command.options);
    return status;
}
