#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/table_options.h"

static int show_diff(const struct table_options *options, const struct table_plan *plan,
                     struct summed_traces *sides, const struct health *health)
{
    struct comparison comparison = {.profiles = {&sides[OLD].profile, &sides[NEW].profile}};
    struct output output;

    match_functions(&sides[OLD].catalog, &sides[NEW].catalog, &comparison.pairs);
    name_pairs(&comparison.pairs, options->view.names);
    output_open(&output, &options->view.output);
    print_diff(&output, plan, &options->policy, &comparison,
               (struct completeness){!health->incomplete, health->lost});
    array_free(&comparison.pairs);
    return output_close(&output);
}

int diff_traces(const struct table_options *options, const char *old, const char *new)
{
    struct summed_traces sides[SIDES] = {{.catalog.merge_clones = true},
                                         {.catalog.merge_clones = true}};
    struct table_request request = options->request;
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct table_plan plan;
    struct error error;

    request.is_diff = true;
    if (!table_plan_init(&plan, &function_columns, &request, &error))
        say("%s", error.text);
    else if (input_sum(&sides[OLD], &old, 1, &health) && input_sum(&sides[NEW], &new, 1, &health))
        status = show_diff(options, &plan, sides, &health);
    health_report(&health);
    summed_traces_deinit(&sides[OLD]);
    summed_traces_deinit(&sides[NEW]);
    table_plan_deinit(&plan);
    return status;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct table_options *options = state->input;

    (void)value;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = options;
    else if (key == ARGP_KEY_END && options->paths.count != SIDES)
        usage_error(state,
                    "name two traces, as in 'ftr diff " DEFAULT_TRACE ".old " DEFAULT_TRACE "'");
    return ARGP_ERR_UNKNOWN;
}

int command_diff(int argc, char **argv)
{
    static const struct argp_child children[] = {{&table_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .parser = parse_option,
        .args_doc = "OLD NEW",
        .doc = "Shows what changed between two traces, which may be of different builds.\v"
               "A change is new minus old, so a positive time is slower.\n\n"
               "Examples:\n"
               "  ftr diff ftr.data.old ftr.data\n"
               "  ftr diff -s self --diff-policy full,percent old.data new.data",
        .children = children,
    };
    struct table_options options = {0};
    int status;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &options, EXIT_UNUSABLE);
    status = diff_traces(&options, options.paths.items[OLD], options.paths.items[NEW]);
    table_options_free(&options);
    return status;
}
