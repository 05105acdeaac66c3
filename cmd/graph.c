#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/graph_table.h"
#include "cmd/view/process_tree.h"
#include "utils/analysis/lookup.h"
#include "utils/base/units.h"

struct graph_command {
    struct view_options view;
    struct trace_choice traces;
    struct graph_request request;
    struct table_request columns;
    const char *callers_of;
    bool by_task;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct graph_command *command = state->input;
    struct error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
        return 0;
    case OPTION_FORMAT:
        command->request.format = option_choice(state, "--format", value, format_names);
        return 0;
    case 's':
    case 'f':
        split_list(value, key == 's' ? &command->columns.sort_keys : &command->columns.fields);
        return 0;
    case OPTION_CALLERS:
        command->callers_of = value;
        return 0;
    case OPTION_TASK:
        command->by_task = true;
        return 0;
    case OPTION_ALL:
        command->request.least_percent = 0;
        return 0;
    case OPTION_FOLD:
        if (!parse_percent(value, &command->request.least_percent, &error))
            usage_error(state, "--fold: %s", error.text);
        return 0;
    case ARGP_KEY_END:
        expect_traces(state, &command->traces, 0);
        if (command->by_task && command->callers_of)
            usage_error(state, "choose one of --task and --callers");
        if (command->by_task && (command->columns.sort_keys.count || command->columns.fields.count))
            usage_error(state, "-s and -f do not go with --task; 'ftr report --task' has them");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool invert(const struct graph_command *command, const struct catalog *catalog,
                   struct call_tree *tree, bool *is_whole)
{
    AUTO_FREE bool *chosen = allocate(catalog->functions.count, sizeof *chosen);
    struct call_tree callers;
    struct error error;

    if (!find_functions(catalog->functions.items, catalog->functions.count, command->callers_of,
                        chosen, &error)) {
        say("%s", error.text);
        return false;
    }
    call_tree_init(&callers);
    /* A path with little of the time may have much of a part of it. */
    *is_whole = call_tree_invert(
        &callers, tree, chosen,
        graph_is_by_part(command->request.plan) ? 0 : command->request.least_percent / 100);
    call_tree_deinit(tree);
    *tree = callers;
    if (tree->nodes.count == 1)
        say("%s is not called in this part of the trace", command->callers_of);
    return tree->nodes.count > 1;
}

static int show(const struct graph_command *command, struct summed_traces *sum,
                struct health *health)
{
    struct output output;
    bool marked = false, is_whole = true;
    int status;

    name_functions(sum->catalog.functions.items, sum->catalog.functions.count, command->view.names);
    if (command->callers_of && !invert(command, &sum->catalog, sum->tree, &is_whole))
        return EXIT_UNUSABLE;
    output_open(&output, &command->view.output);
    if (command->by_task)
        print_process_tree(&output, command->request.format, &sum->catalog, &sum->profile,
                           health_summary(health));
    else
        marked = print_graph(&output, &command->request, sum->tree, &sum->catalog, &sum->profile,
                             health_summary(health));
    status = output_close(&output);
    if (!command->view.quiet && !command->by_task && !output.reader_left) {
        note_tracer_cost(&sum->profile, marked);
        note_muted(&sum->catalog);
        note_unrecorded(command->request.plan, sum->tree->lacking_modes);
    }
    if (!is_whole)
        warn("some paths go on past the limit of %d levels; their outer callers are not shown",
             MOST_CALLER_LEVELS);
    return status;
}

static char *list_columns(int key, const char *text, void *input)
{
    AUTO_FREE char *names = key == 's' ? column_list(&graph_columns) : NULL;

    (void)input;
    return names ? format_text("%s: %s", text, names) : (char *)text;
}

int command_graph(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"callers", OPTION_CALLERS, "FUNC", 0,
         "Turn the tree over: who calls FUNC, and who calls them", 0},
        {"task", OPTION_TASK, NULL, 0, "The tree of processes and threads", 0},
        {"fold", OPTION_FOLD, "PERCENT", 0,
         "Fold the branches with less of the time than this (default 1%)", 0},
        {"all", OPTION_ALL, NULL, 0, "Fold nothing", 0},
        {"sort", 's', "KEYS", 0, "Sort each function's branches by these keys, largest first", 0},
        {"output-fields", 'f', "KEYS", 0,
         "Show these columns, or all, or none. With a leading +, add them to the default", 0},
        {"format", OPTION_FORMAT, "FORMAT", 0, "text (default), csv or json", 0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&timed_traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE...]",
        .doc =
            "Shows the call tree, merged by path and sorted by time. Several traces are summed.\v"
            "Examples:\n"
            "  ftr graph --compensate\n"
            "  ftr graph -s sleep -f +on-cpu,syscall\n"
            "  ftr graph --callers malloc --fold 5%",
        .children = children,
        .help_filter = list_columns,
    };
    struct graph_command command = {.request.least_percent = 1};
    struct summed_traces sum = {.profile.wants_only_sums = true};
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct call_tree tree;
    struct table_plan plan;
    struct error error;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    call_tree_init(&tree);
    tree.wants_parts = true;
    sum.tree = command.by_task ? NULL : &tree;
    command.request.plan = &plan;
    if (!table_plan_init(&plan, &graph_columns, &command.columns, &error))
        say("%s", error.text);
    else if (input_sum(&sum, &command.traces, &health))
        status = show(&command, &sum, &health);
    health_report(&health);
    call_tree_deinit(&tree);
    summed_traces_deinit(&sum);
    table_plan_deinit(&plan);
    texts_free(&command.columns.sort_keys);
    texts_free(&command.columns.fields);
    trace_choice_free(&command.traces);
    return status;
}
