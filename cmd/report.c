#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/table_options.h"
#include "cmd/view/report_table.h"

struct report_command {
    struct table_options options;
    bool by_thread;
    const char *compared;
};

static void check_combination(const struct argp_state *state, struct report_command *command)
{
    expect_traces(state, &command->options.paths, command->compared ? 1 : 0);
    if (command->by_thread && (command->compared || command->options.request.mode != MODE_SUMS))
        usage_error(state, "--task does not go with --diff, --avg-total or --avg-self");
    if (command->options.has_policy && !command->compared)
        usage_error(state, "--diff-policy and --sort-column need --diff");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct report_command *command = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &command->options;
    else if (key == OPTION_TASK)
        command->by_thread = true;
    else if (key == OPTION_DIFF)
        command->compared = value;
    else if (key == ARGP_KEY_END)
        check_combination(state, command);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int report(const struct table_options *options, bool by_thread)
{
    struct summed_traces sum = {0};
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct table_plan plan;
    struct output output;
    struct error error;

    if (!table_plan_init(&plan, by_thread ? &thread_columns : &function_columns, &options->request,
                         &error)) {
        say("%s", error.text);
    } else if (input_sum(&sum, options->paths.items, options->paths.count, &health)) {
        name_functions(sum.catalog.functions.items, sum.catalog.functions.count,
                       options->view.names);
        output_open(&output, &options->view.output);
        print_report(&output, &plan, &sum.catalog, &sum.profile,
                     (struct completeness){!health.incomplete, health.lost});
        status = output_close(&output);
    }
    health_report(&health);
    summed_traces_deinit(&sum);
    table_plan_deinit(&plan);
    return status;
}

int command_report(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"task", OPTION_TASK, NULL, 0,
         "A row for each thread. Its keys: total, calls, tid, pid, name, start, stalled", 0},
        {"diff", OPTION_DIFF, "NEW", 0, "The same as 'ftr diff TRACE NEW'", 0},
        {0},
    };
    static const struct argp_child children[] = {{&table_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE...]",
        .doc = "Shows where the time went, by function. Several traces are summed.\v"
               "Total time runs from entry to exit, and counts recursion once. Self time is total "
               "less the traced calls made directly.\n\n"
               "Examples:\n"
               "  ftr report -s self -n 20\n"
               "  ftr report --avg-self -s max\n"
               "  ftr report --format=csv -f all > profile.csv",
        .children = children,
    };
    struct report_command command = {0};
    int status;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    status = command.compared
                 ? diff_traces(&command.options, command.options.paths.items[0], command.compared)
                 : report(&command.options, command.by_thread);
    table_options_free(&command.options);
    return status;
}
