#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/table_options.h"
#include "cmd/view/diff_summary.h"

enum { ROWS_IN_SUMMARY = 10 };

static bool asks_for_table(const struct table_options *options)
{
    const struct table_request *request = &options->request;

    return options->shows_all || options->has_policy || request->mode != MODE_SUMS ||
           request->fields.count || request->sort_keys.count || request->source;
}

static void print_summary(const struct output *output, struct table_plan plan,
                          const struct judgement *judgement, struct trace *traces)
{
    plan.most_rows = plan.most_rows == SIZE_MAX ? ROWS_IN_SUMMARY : plan.most_rows;
    if (!judgement->has_enough_runs) {
        fputs("\nThe largest changes in self time:\n", output->file);
        fputs(plan.format == FORMAT_MARKDOWN ? "\n" : "", output->file);
        print_diff(output, &plan, &(struct diff_policy){0}, judgement, true,
                   (struct completeness){0});
    }
    print_changes(output, plan.format, judgement, traces, plan.most_rows);
}

static int show_diff(const struct table_options *options, const struct table_plan *plan,
                     const struct judgement *judgement, struct trace *traces,
                     const struct health *health)
{
    bool in_words = plan->format == FORMAT_TEXT || plan->format == FORMAT_MARKDOWN;
    bool by_verdict = judgement->has_enough_runs && !options->request.sort_keys.count &&
                      !options->has_policy && options->request.mode == MODE_SUMS;
    struct output output;

    output_open(&output, &options->view.output);
    if (in_words)
        print_verdict(&output, plan->format, judgement, !asks_for_table(options));
    if (in_words && !asks_for_table(options)) {
        print_summary(&output, *plan, judgement, traces);
    } else {
        fputs(in_words ? "\n" : "", output.file);
        print_diff(&output, plan, &options->policy, judgement, by_verdict, health_summary(health));
    }
    return output_close(&output);
}

static int compare_traces(const struct table_options *options, const struct table_plan *plan,
                          struct trace *traces)
{
    struct run_set sides[SIDES];
    struct judgement judgement;
    struct health health = {0};
    int status;

    for (int side = OLD; side < SIDES; side++) {
        run_set_init(&sides[side], &traces[side], table_plan_needs_percentiles(plan));
        health_add(&health, &traces[side]);
    }
    if (sides[OLD].sum.lacks_switches != sides[NEW].sum.lacks_switches)
        array_add(&health.warnings,
                  copy_text("only one trace has time off the CPU, so self times differ "
                            "by that; --no-sched compares like with like"));
    judgement_init(&judgement, sides);
    name_pairs(&judgement.pairs, options->view.names);
    status = show_diff(options, plan, &judgement, traces, &health);
    if (!options->view.quiet)
        note_tracer_cost(&sides[NEW].sum, false);
    health_report(&health);
    if (status == 0 && gate_is_set(&options->gate))
        status = gate_check(&options->gate, &judgement, !health.incomplete, options->view.quiet);
    judgement_deinit(&judgement);
    run_set_deinit(&sides[OLD]);
    run_set_deinit(&sides[NEW]);
    return status;
}

int diff_traces(const struct table_options *options, const char *old, const char *new)
{
    struct table_request request = options->request;
    struct trace traces[SIDES];
    int status = EXIT_UNUSABLE;
    struct table_plan plan;
    struct error error;

    request.is_diff = true;
    if (!table_plan_init(&plan, &function_columns, &request, &error)) {
        say("%s", error.text);
    } else if (input_open_pair(traces, old, new, &options->traces)) {
        status = compare_traces(options, &plan, traces);
        trace_close(&traces[OLD]);
        trace_close(&traces[NEW]);
    }
    table_plan_deinit(&plan);
    return status;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct table_options *options = state->input;
    struct error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case OPTION_ALL:
        options->shows_all = true;
        return 0;
    case OPTION_FAIL_OVER:
        if (!gate_parse_limit(&options->gate, value, &error))
            usage_error(state, "--fail-over: %s", error.text);
        return 0;
    case 'F':
        array_add(&options->gate.functions, copy_text(value));
        return 0;
    case ARGP_KEY_END:
        if (options->traces.paths.count != SIDES)
            usage_error(state, "name two traces, as in 'ftr diff " DEFAULT_TRACE
                               ".old " DEFAULT_TRACE "'");
        if (options->gate.functions.count && !gate_is_set(&options->gate))
            usage_error(state, "-F picks the functions that --fail-over checks, so it needs that");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_diff(int argc, char **argv)
{
    static const struct argp_option own_options[] = {
        {"all", OPTION_ALL, NULL, 0,
         "A table of every function, noise included. -s, -f, --avg-* and --diff-policy give that "
         "table too",
         0},
        {"fail-over", OPTION_FAIL_OVER, "LIMIT", 0,
         "Exit with 1 if the program is slower by more than LIMIT, as in 10%, beyond noise; or, "
         "with calls:10%, if it makes that many more calls",
         0},
        {"filter", 'F', "FUNC", 0, "Apply --fail-over to FUNC's total time or calls instead", 0},
        {0},
    };
    static const struct argp_child children[] = {{&table_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = own_options,
        .parser = parse_option,
        .args_doc = "OLD NEW",
        .doc = "Shows what changed between two traces, which may be of different builds.\v"
               "A change is new minus old, so a positive time is slower. A verdict on time needs "
               "three or more runs a side: see 'ftr record --append'.\n\n"
               "Examples:\n"
               "  ftr diff ftr.data.old ftr.data\n"
               "  ftr diff --fail-over 10% --format=markdown old.data new.data\n"
               "  ftr diff -s self --diff-policy full,percent old.data new.data",
        .children = children,
    };
    struct table_options options = {0};
    int status;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &options, EXIT_UNUSABLE);
    status =
        diff_traces(&options, options.traces.paths.items[OLD], options.traces.paths.items[NEW]);
    table_options_free(&options);
    return status;
}
