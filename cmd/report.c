#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/table_options.h"
#include "cmd/view/histogram_table.h"
#include "cmd/view/report_table.h"
#include "utils/analysis/lookup.h"

struct report_command {
    struct table_options options;
    bool by_thread;
    const char *compared;
    const char *histogram_of;
};

static void check_combination(const struct argp_state *state, struct report_command *command)
{
    expect_traces(state, &command->options.traces, command->compared ? 1 : 0);
    if (command->by_thread &&
        (command->compared || command->histogram_of || command->options.request.source ||
         command->options.request.mode != MODE_SUMS))
        usage_error(
            state,
            "--task does not go with --diff, --histogram, --srcline, --avg-total or --avg-self");
    if (command->histogram_of && (command->compared || command->options.request.mode != MODE_SUMS))
        usage_error(state, "--histogram is of one function's total time, and does not go with "
                           "--diff, --avg-total or --avg-self");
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
    else if (key == OPTION_HISTOGRAM)
        command->histogram_of = value;
    else if (key == ARGP_KEY_END)
        check_combination(state, command);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int show_histogram(const struct report_command *command, const struct summed_traces *sum,
                          const struct health *health)
{
    struct function **functions = sum->catalog.functions.items;
    size_t count = sum->catalog.functions.count, first = 0;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    struct function_stats stats = {0};
    struct output output;
    struct error error;
    int status;

    if (!find_one_function(functions, count, command->histogram_of, chosen, &error)) {
        say("%s", error.text);
        return EXIT_UNUSABLE;
    }
    for (size_t i = count; i-- > 0;)
        if (chosen[i])
            stats_merge(&stats, &sum->profile.functions.items[first = i]);
    if (!stats.calls) {
        say("no call of %s starts in this part of the trace", functions[first]->label);
        histogram_deinit(&stats.totals);
        return EXIT_UNUSABLE;
    }
    output_open(&output, &command->options.view.output);
    print_histogram(&output, command->options.request.format, functions[first], &stats,
                    health_summary(health));
    histogram_deinit(&stats.totals);
    status = output_close(&output);
    if (!command->options.view.quiet && !output.reader_left)
        note_tracer_cost(&sum->profile, false);
    if (functions[first]->muted && !command->options.view.quiet && !output.reader_left)
        say("%s was muted: these are only its calls before that", functions[first]->label);
    return status;
}

static void warn_of_counters(const struct profile *profile)
{
    ARRAY(const char *) unread = {0};

    array_for_each(counter, &profile->counters) {
        if (counter->runs != profile->runs)
            warn("only some of the runs counted %s, so it has no sum", counter->name);
        else if (counter->unknowns)
            array_add(&unread, counter->name);
    }
    if (unread.count) {
        AUTO_FREE char *names = NULL;

        array_add(&unread, NULL);
        names = join_list(unread.items);
        warn("some readings of %s failed; the functions that were open then have no count", names);
    }
    array_free(&unread);
}

static int show_table(const struct view_options *view, const struct table_plan *plan,
                      const struct summed_traces *sum, const struct health *health)
{
    struct output output;
    bool marked;
    int status;

    output_open(&output, &view->output);
    marked = print_report(&output, plan, &sum->catalog, &sum->profile, health_summary(health));
    status = output_close(&output);
    if (!view->quiet && !output.reader_left) {
        note_tracer_cost(&sum->profile, marked);
        note_muted(&sum->catalog);
        note_unrecorded(plan, sum->profile.lacking_modes);
    }
    if (!plan->set->of_threads)
        warn_of_counters(&sum->profile);
    return status;
}

static int show(const struct report_command *command, const struct summed_traces *sum,
                const struct health *health)
{
    struct table_request request = command->options.request;
    int status = EXIT_UNUSABLE;
    struct table_plan plan;
    struct error error;

    request.profile = &sum->profile;
    if (!table_plan_init(&plan, command->by_thread ? &thread_columns : &function_columns, &request,
                         &error))
        say("%s", error.text);
    else if (command->histogram_of)
        status = show_histogram(command, sum, health);
    else
        status = show_table(&command->options.view, &plan, sum, health);
    table_plan_deinit(&plan);
    return status;
}

static int report(const struct report_command *command)
{
    const struct table_options *options = &command->options;
    struct summed_traces sum = {0};
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    sum.profile.wants_percentiles =
        command->histogram_of || table_request_needs_percentiles(&options->request);
    sum.profile.wants_only_sums = !table_request_needs_spread(&options->request);
    if (input_sum(&sum, &options->traces, &health)) {
        name_functions(sum.catalog.functions.items, sum.catalog.functions.count,
                       options->view.names);
        status = show(command, &sum, &health);
    }
    health_report(&health);
    summed_traces_deinit(&sum);
    return status;
}

int command_report(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"task", OPTION_TASK, NULL, 0,
         "A row for each thread. Its keys: total, calls, tid, pid, name, host, start, stalled", 0},
        {"histogram", OPTION_HISTOGRAM, "FUNC", 0, "How long the calls of FUNC took", 0},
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
               "less the traced calls made directly; a * marks one that is mostly the tracer's "
               "own. A trace recorded with --counter NAME also has the keys total-NAME and "
               "self-NAME.\n\n"
               "Examples:\n"
               "  ftr report --compensate -s self -n 20\n"
               "  ftr report --avg-self -s max\n"
               "  ftr report --format=csv -f all > profile.csv",
        .children = children,
    };
    struct report_command command = {0};
    int status;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    status = command.compared ? diff_traces(&command.options, command.options.traces.paths.items[0],
                                            command.compared)
                              : report(&command);
    table_options_free(&command.options);
    return status;
}
