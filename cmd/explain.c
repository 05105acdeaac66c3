#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/explanation.h"
#include "utils/analysis/lookup.h"
#include "utils/base/units.h"

enum { MOST_LISTED = 100000 };

struct explain_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    const char *function;
    uint64_t listed;
    uint64_t call; /* from 1 */
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct explain_command *command = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
        return 0;
    case OPTION_FORMAT:
        command->format = option_choice(state, "--format", value, format_names);
        return 0;
    case 'n':
        command->listed = option_positive_count(state, "-n", value);
        return 0;
    case OPTION_CALL:
        command->call = option_positive_count(state, "--call", value);
        return 0;
    case ARGP_KEY_ARG:
        if (command->function)
            return ARGP_ERR_UNKNOWN;
        command->function = value;
        return 0;
    case ARGP_KEY_END:
        if (!command->function)
            usage_error(state, "name a function; 'ftr report -s max' lists those with a slow call");
        if (MAX(command->listed, command->call) > MOST_LISTED)
            usage_error(state, "-n and --call go up to %d", MOST_LISTED);
        expect_traces(state, &command->traces, 1);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int show(const struct explain_command *command, struct slow_calls *calls,
                const struct catalog *catalog, struct health *health)
{
    struct explanation explanation = {
        .calls = calls, .catalog = catalog, .rank = command->call - 1};
    struct output output;

    slow_calls_find(calls, MAX(command->listed, command->call));
    health_add(health, calls->trace);
    if (command->call > calls->slowest.count) {
        say("%s has %s outermost call%s here, so there is no call %s to explain", command->function,
            count_text(calls->stats.calls).text, plural(calls->stats.calls),
            count_text(command->call).text);
        return EXIT_UNUSABLE;
    }
    slow_calls_compare(calls, explanation.rank);
    explanation.function =
        catalog->functions
            .items[calls->indexes[calls->slowest.items[explanation.rank].call.function]];
    explanation.listed = MIN(command->listed, calls->slowest.count);
    explanation.cause = find_cause(calls, catalog);
    output_open(&output, &command->view.output);
    print_explanation(&output, command->format, &explanation, health_summary(health));
    return output_close(&output);
}

static void note_tracer_share(struct trace *trace, const struct catalog *catalog,
                              const uint32_t *indexes)
{
    struct profile profile = {0};

    profile_add(&profile, trace, EVERY_RUN, catalog, indexes);
    note_tracer_cost(&profile, false);
    profile_deinit(&profile);
}

static int explain(const struct explain_command *command, struct trace *trace)
{
    struct catalog catalog = {.split_off_cpu = true};
    AUTO_FREE uint32_t *indexes = catalog_add(&catalog, trace);
    AUTO_FREE bool *chosen = allocate(catalog.functions.count, sizeof *chosen);
    struct slow_calls calls = {.trace = trace, .indexes = indexes, .chosen = chosen};
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct error error;

    name_functions(catalog.functions.items, catalog.functions.count, command->view.names);
    if (find_one_function(catalog.functions.items, catalog.functions.count, command->function,
                          chosen, &error)) {
        status = show(command, &calls, &catalog, &health);
        if (status == 0 && !command->view.quiet && !trace->lens.compensate)
            note_tracer_share(trace, &catalog, indexes);
    } else {
        say("%s", error.text);
        health_add(&health, trace);
    }
    health_report(&health);
    slow_calls_deinit(&calls);
    catalog_deinit(&catalog);
    return status;
}

int command_explain(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"rows", 'n', "N", 0, "List the N slowest calls (default 5)", 0},
        {"call", OPTION_CALL, "N", 0, "Explain call N of that list (default 1, the slowest)", 0},
        {"format", OPTION_FORMAT, "FORMAT", 0, "text (default), csv (the list) or json", 0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&timed_traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "FUNC [TRACE]",
        .doc = "Says why a function's slowest call was slow, by comparing it with a typical one.\v"
               "Examples:\n"
               "  ftr explain handle_request\n"
               "  ftr explain --call 2 -r 10s~20s Parser::parse",
        .children = children,
    };
    struct explain_command command = {.listed = 5, .call = 1};
    int status = EXIT_UNUSABLE;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        status = explain(&command, &trace);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
