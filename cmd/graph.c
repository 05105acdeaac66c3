#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/options/columns.h"
#include "cmd/view/report/graph_table.h"
#include "cmd/view/report/process_tree.h"
#include "cmd/view/text/notes.h"
#include "utils/analysis/profile/call_order.h"
#include "utils/analysis/profile/site_tree.h"
#include "utils/base/units.h"
#include "utils/catalog/lookup.h"

enum {
    KEY_ALL = FIRST_LONG_KEY,
    KEY_CALL_ORDER,
    KEY_CALLERS,
    KEY_COLLAPSE,
    KEY_FOLD,
    KEY_SITES,
    KEY_TASK
};

struct graph_command {
    struct view_options view;
    struct trace_choice traces;
    struct graph_request request;
    struct table_request columns;
    const char *callers_of;
    bool by_task;
    bool has_fold;
    bool in_call_order;
    bool collapses_recursion;
    struct call_tree tree;
    struct call_order order;
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct graph_command *command = input;

    if (key == KEY_CALLERS)
        command->callers_of = value;
    else if (key == KEY_TASK)
        command->by_task = true;
    else if (key == KEY_CALL_ORDER)
        command->in_call_order = true;
    else if (key == KEY_COLLAPSE)
        command->collapses_recursion = true;
    else if (key == KEY_SITES)
        command->request.is_of_sites = true;
    else
        command->request.least_percent =
            key == KEY_ALL ? 0 : option_percent(parser, "--fold", value);
    command->has_fold |= key == KEY_FOLD;
}

static void check_combination(const struct parser *parser, void *input)
{
    const struct graph_command *command = input;

    if (command->by_task && command->callers_of)
        usage_error(parser, "choose one of --task and --callers");
    if (command->request.is_of_sites && !command->callers_of)
        usage_error(parser,
                    "--sites lists the places that call one function; name it with --callers FUNC");
    if (command->by_task && (command->columns.sort_keys.count || command->columns.fields.count))
        usage_error(parser, "-s and -f do not go with --task; 'ftr report --task' has them");
    if (command->in_call_order && (command->callers_of || command->columns.sort_keys.count))
        usage_error(parser, "choose one of --call-order and %s",
                    command->callers_of ? "--callers" : "-s");
    if (command->collapses_recursion && (command->by_task || command->request.is_of_sites))
        usage_error(parser, "choose one of --collapse-recursion and %s",
                    command->by_task ? "--task" : "--sites");
}

static bool add_call_order(struct summed_traces *sum, void *input)
{
    struct graph_command *command = input;

    call_order_add(&command->order, &command->tree,
                   (struct tree_source){&sum->last, .indexes = sum->last_indexes});
    command->request.ranks = command->order.ranks.items;
    return true;
}

/* The rows of call sites have the names of their functions, but are never meant. */
static bool choose_callees(const struct graph_command *command, const struct catalog *catalog,
                           bool *chosen, struct error *error)
{
    ARRAY(struct function *) functions = {0};
    AUTO_FREE bool *found = allocate(catalog->functions.count, sizeof *found);
    bool has_found;

    array_for_each(function, &catalog->functions)
        if ((*function)->frame != FRAME_SITE)
            array_add(&functions, *function);
    has_found = find_functions(functions.items, functions.count, command->callers_of, found, error);
    for (size_t i = 0; i < functions.count; i++)
        chosen[functions.items[i]->index] = found[i];
    array_free(&functions);
    return has_found;
}

static bool add_sites(struct summed_traces *sum, void *input)
{
    struct graph_command *command = input;
    struct catalog *catalog = &sum->catalog;
    AUTO_FREE bool *chosen = allocate(catalog->functions.count, sizeof *chosen);
    struct error ignored;

    name_functions(catalog->functions.items, catalog->functions.count, command->view.names);
    /* Another trace may have the function. */
    if (!choose_callees(command, catalog, chosen, &ignored))
        return true;
    if (!trace_has_call_sites(&sum->last)) {
        say("%s has no call sites, as it was imported or an earlier ftr recorded it; record it "
            "again, or leave out --sites",
            sum->last.path);
        return false;
    }
    add_calling_sites(&command->tree, catalog, &sum->last, sum->last_indexes, chosen);
    return true;
}

static bool invert(struct graph_command *command, const struct summed_traces *sum,
                   const bool *chosen)
{
    struct call_tree callers;
    bool is_whole;

    call_tree_init(&callers);
    /* A path with little of the time may have much of a part of it. */
    is_whole = find_callers(
        &callers, &command->tree, (struct tree_source){&sum->last, .indexes = sum->last_indexes},
        chosen,
        graph_is_by_part(command->request.choice) ? 0 : command->request.least_percent / 100);
    call_tree_deinit(&command->tree);
    command->tree = callers;
    return is_whole;
}

static bool turn_to_callers(struct graph_command *command, const struct summed_traces *sum,
                            bool *is_whole)
{
    AUTO_FREE bool *chosen = allocate(sum->catalog.functions.count, sizeof *chosen);
    struct error error;

    if (!choose_callees(command, &sum->catalog, chosen, &error)) {
        say("%s", error.text);
        return false;
    }
    *is_whole = command->request.is_of_sites || invert(command, sum, chosen);
    if (command->tree.nodes.count == 1)
        say_not_called(&sum->catalog, chosen);
    return command->tree.nodes.count > 1;
}

static int show(struct graph_command *command, struct summed_traces *sum, struct health *health)
{
    struct output output;
    struct result result;
    struct graph_remarks remarks = {0};
    bool is_whole = true;
    int status;

    name_functions(sum->catalog.functions.items, sum->catalog.functions.count, command->view.names);
    if (command->callers_of && !turn_to_callers(command, sum, &is_whole))
        return EXIT_UNUSABLE;
    output_open(&output, &command->view.output);
    result = result_start(&output, command->columns.format, health_summary(health));
    if (command->by_task)
        print_process_tree(&result, &sum->catalog, &sum->profile);
    else
        remarks =
            print_graph(&result, &command->request, &command->tree, &sum->catalog, &sum->profile);
    result_finish(&result);
    status = output_close(&output);
    if (!command->view.quiet && !command->by_task && !output.reader_left) {
        note_distortions(&sum->profile, remarks.has_marks);
        note_sleep(&sum->profile, command->request.choice);
        note_muted(&sum->catalog);
        note_unrecorded(command->request.choice, command->tree.lacking_modes);
    }
    if (command->callers_of && command->traces.filters.depth)
        warn("-D counts from the outermost call, so deeper calls of %s are left out; to shorten "
             "the list of callers, raise --fold",
             command->callers_of);
    if (remarks.folded_ns)
        warn("there are too many call paths to hold, so some rows of up to %s lack their %s; the "
             "totals are whole, and --all lists every path",
             duration_text(remarks.folded_ns).text, command->callers_of ? "callers" : "callees");
    if (!is_whole)
        warn("some paths go on past the limit of %d levels; their outer callers are not shown",
             MOST_CALLER_LEVELS);
    return status;
}

static int run(struct parser *parser)
{
    struct graph_command command = {.request.least_percent = 1};
    struct summed_traces sum = {.profile.wants_only_sums = true, .context = &command};
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct column_choice choice;
    struct error error;

    parse_options(parser, &command);
    call_tree_init(&command.tree);
    command.tree.wants_parts = true;
    command.tree.collapses_recursion = command.collapses_recursion;
    /* A path that only one trace has folded would show the other's callees as all there are. */
    if (command.request.least_percent && command.traces.paths.count <= 1)
        command.tree.most_paths = PATHS_IN_A_VIEW;
    if (command.request.is_of_sites) {
        command.traces.sites = SITES_SHOWN;
        command.request.least_percent *= command.has_fold;
        sum.visit = add_sites;
    } else if (!command.by_task) {
        sum.tree = &command.tree;
        sum.visit = command.in_call_order ? add_call_order : NULL;
    }
    command.request.choice = &choice;
    command.request.is_of_callers = command.callers_of;
    if (!column_choice_init(&choice, &graph_metrics, &command.columns, &error))
        say("%s", error.text);
    else if (input_sum(&sum, &command.traces, &health))
        status = show(&command, &sum, &health);
    warn_all(&health.warnings);
    call_tree_deinit(&command.tree);
    array_free(&command.order.ranks);
    summed_traces_deinit(&sum);
    column_choice_deinit(&choice);
    table_request_free_keys(&command.columns);
    trace_choice_deinit(&command.traces);
    return status;
}

static char *graph_keys(void)
{
    return metric_list(&graph_metrics);
}

static const struct option_row rows[] = {
    {"callers", KEY_CALLERS, "FUNC", .help = "Turn the tree over: who calls FUNC, and so on up"},
    {"sites", KEY_SITES, .help = "With --callers: each place that calls FUNC, by file and line"},
    {"task", KEY_TASK, .help = "The tree of processes and threads"},
    {"collapse-recursion", KEY_COLLAPSE, .help = "Add a recursive call to the outer call's row",
     .details = "What it calls goes below that row too, so a > b > a > c is shown as a > c."},
    {"call-order", KEY_CALL_ORDER, .help = "Branches in the order of their first calls"},
    {"fold", KEY_FOLD, "PERCENT", .help = "Fold branches with less of the time (default 1%)"},
    {"all", KEY_ALL, .help = "Fold nothing"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = check_combination,
    .parts = PARTS({KEY_OPTIONS(graph_keys, "Sort each function's branches by these keys",
                                "Sorted by a part of the time, such as sleep, it folds the "
                                "branches that have little of that part."),
                    .offset = offsetof(struct graph_command, columns)},
                   {FORMAT_OPTION(format_names, "text (default), csv or json"),
                    .offset = offsetof(struct graph_command, columns.format)},
                   {&summing_options, .offset = offsetof(struct graph_command, traces)},
                   {&trace_options, .offset = offsetof(struct graph_command, traces)},
                   {&call_options, .offset = offsetof(struct graph_command, traces)},
                   {&view_options, .offset = offsetof(struct graph_command, view)}),
};

const struct command graph_command = {
    .name = "graph",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE...]",
    .summary = "the call tree, or the callers of a function",
    .description =
        "Shows the call tree, merged by path and sorted by time. Several traces are summed.",
    .examples = TERMS({"ftr graph", "Where the time went"},
                      {"ftr graph -s sleep -f +on-cpu", "Where the program waited"},
                      {"ftr graph --callers malloc --fold 5%", "Who calls malloc"},
                      {"ftr graph --callers malloc --sites", "The lines that call it"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("report", "explain", "tui", "export"),
    .pages = NAMES("answers.md", "commands.md", "filters.md", "lines.md"),
};
