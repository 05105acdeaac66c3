#include "cmd/replay.h"

#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"

struct replay_command {
    struct replay_options options;
    struct trace_choice traces;
};

static error_t parse_replay_option(int key, char *value, struct argp_state *state)
{
    struct replay_options *options = state->input;
    struct error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view;
        options->layout = default_line_layout();
        return 0;
    case 'f':
        if (!parse_line_fields(value, &options->layout, &error))
            usage_error(state, "%s", error.text);
        return 0;
    case OPTION_FLAT:
        options->layout.flat = true;
        return 0;
    case OPTION_SRCLINE:
        options->layout.source = true;
        return 0;
    case OPTION_BY_THREAD:
        options->by_thread = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option replay_options[] = {
    {"output-fields", 'f', "FIELDS", 0,
     "Columns, from duration, tid, time, delta, elapsed, addr, task and module; or none. With a "
     "leading +, they are added to the default, duration,tid",
     0},
    {"by-thread", OPTION_BY_THREAD, NULL, 0, "One thread after another, not interleaved by time",
     0},
    {"flat", OPTION_FLAT, NULL, 0, "A line for each entry and each exit, with its depth", 0},
    {"srcline", OPTION_SRCLINE, NULL, 0, "Show where each function is defined", 0},
    {0},
};

static const struct argp_child replay_children[] = {{&view_argp, 0, NULL, 0}, {0}};

const struct argp replay_argp = {
    .options = replay_options, .parser = parse_replay_option, .children = replay_children};

int replay_trace(struct trace *trace, const struct replay_options *options)
{
    AUTO_FREE uint32_t *indexes = NULL;
    struct catalog catalog = {.split_off_cpu = true};
    struct health health = {0};
    struct timeline timeline;
    struct output output;
    int status;

    indexes = catalog_add(&catalog, trace);
    name_functions(catalog.functions.items, catalog.functions.count, options->view.names);
    timeline_init(&timeline, trace, NULL, options->by_thread);

    output_open(&output, &options->view.output);
    print_call_lines(&output, &timeline, &catalog, indexes, &options->layout);
    status = output_close(&output);

    health_add(&health, trace);
    health_report(&health);
    timeline_deinit(&timeline);
    catalog_deinit(&catalog);
    return status;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct replay_command *command = state->input;

    (void)value;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &command->options;
        state->child_inputs[1] = &command->traces;
    } else if (key == ARGP_KEY_END) {
        expect_traces(state, &command->traces, 1);
    }
    return ARGP_ERR_UNKNOWN;
}

int command_replay(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&replay_argp, 0, NULL, 0}, {&traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Shows the calls in order, nested, with their durations.\v"
               "Examples:\n"
               "  ftr replay\n"
               "  ftr replay -f +elapsed,module --tid 4021\n"
               "  ftr replay --by-thread --srcline old.data",
        .children = children,
    };
    struct replay_command command = {.traces.filters.carries_nothing = true};
    int status = EXIT_UNUSABLE;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        status = replay_trace(&trace, &command.options);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
