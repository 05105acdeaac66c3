#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/filter_options.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/table_options.h"
#include "cmd/view/diff_summary.h"
#include "cmd/view/export/export.h"
#include "cmd/view/export/target.h"
#include "cmd/view/html/diff_page.h"

enum { ROWS_IN_SUMMARY = 10 };

struct diff_command {
    struct table_options options;
    const char *output;
    const char *typed;
};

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

static int write_html(const struct diff_command *command, const struct judgement *judgement,
                      struct trace *traces, const struct health *health)
{
    struct target target;
    struct error error;

    if (target_open(&target, command->output, &error)) {
        write_diff_page(target.file, judgement, traces, &health->warnings, command->typed);
        if (target_close(&target, &error))
            return 0;
    }
    say("%s", error.text);
    return EXIT_UNUSABLE;
}

static int compare_traces(const struct diff_command *command, const struct table_plan *plan,
                          struct trace *traces)
{
    const struct table_options *options = &command->options;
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
    status = plan->format == FORMAT_HTML ? write_html(command, &judgement, traces, &health)
                                         : show_diff(options, plan, &judgement, traces, &health);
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

static int run_diff(const struct diff_command *command, const char *old, const char *new)
{
    const struct table_options *options = &command->options;
    struct table_request request = options->request;
    struct trace traces[SIDES];
    int status = EXIT_UNUSABLE;
    struct table_plan plan;
    struct error error;

    request.is_diff = true;
    if (!table_plan_init(&plan, &function_columns, &request, &error)) {
        say("%s", error.text);
    } else if (input_open_pair(traces, old, new, &options->traces)) {
        status = compare_traces(command, &plan, traces);
        trace_close(&traces[OLD]);
        trace_close(&traces[NEW]);
    }
    table_plan_deinit(&plan);
    return status;
}

int diff_traces(const struct table_options *options, const char *old, const char *new)
{
    return run_diff(&(struct diff_command){.options = *options}, old, new);
}

static void check_page_options(const struct argp_state *state, struct diff_command *command)
{
    struct table_options *options = &command->options;
    const char *extension = command->output ? strrchr(command->output, '.') : NULL;

    if (extension && !strcasecmp(extension, ".html") && options->request.format == FORMAT_TEXT)
        options->request.format = FORMAT_HTML;
    if (command->output && options->request.format != FORMAT_HTML)
        usage_error(state, "-o is for --format=html; the other formats go to standard output");
    if (options->request.format != FORMAT_HTML)
        return;
    if (asks_for_table(options) || options->request.most_rows != SIZE_MAX)
        usage_error(state, "the page has every function and sorts its own table, so --format=html "
                           "takes no options for rows or columns");
    if (!command->output && isatty(STDOUT_FILENO))
        usage_error(state, "--format=html is not for a terminal: name a file with -o");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct diff_command *command = state->input;
    struct table_options *options = &command->options;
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
    case 'o':
        command->output = value;
        return 0;
    case 'F':
        array_add(&options->gate.functions, copy_text(value));
        return 0;
    case ARGP_KEY_END:
        if (options->traces.paths.count != SIDES)
            usage_error(state, "name two traces, as in 'ftr diff " DEFAULT_TRACE
                               ".old " DEFAULT_TRACE "'");
        if (!gate_is_set(&options->gate))
            array_for_each(function, &options->gate.functions)
                add_trigger(state, &options->traces.filters, "-F", *function,
                            (struct function_rule){.effects = EFFECT_FILTER});
        check_page_options(state, command);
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
        {"filter", 'F', "FUNC", 0,
         "Only FUNC and what it calls. With --fail-over: check FUNC's total time or calls instead "
         "of the program's",
         0},
        {"output", 'o', "FILE", 0, "With --format=html, the file to write", 0},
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
               "  ftr diff --format=html -o diff.html old.data new.data\n"
               "  ftr diff -s self --diff-policy full,percent old.data new.data",
        .children = children,
    };
    AUTO_FREE char *typed = typed_command(argv);
    struct diff_command command = {.options.takes_html = true, .typed = typed};
    const struct trace_choice *traces = &command.options.traces;
    int status;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &command, EXIT_UNUSABLE);
    status = run_diff(&command, traces->paths.items[OLD], traces->paths.items[NEW]);
    table_options_free(&command.options);
    return status;
}
