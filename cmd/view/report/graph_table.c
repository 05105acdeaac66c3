#include "cmd/view/report/graph_table.h"

#include "cmd/view/table/outline.h"

struct branch {
    struct tree_sums sums;
    struct time_parts parts;
    uint32_t node; /* of folded branches, the last */
};

struct graph {
    const struct call_tree *tree;
    const struct catalog *catalog;
    const struct profile *profile;
    const struct graph_request *request;
    struct profile whole; /* as the columns need it */
    outline_t lines;
    ARRAY(struct branch) folded; /* by line: the branches that it stands for */
};

static const struct function *function_at(const struct graph *graph, uint32_t node)
{
    return node ? graph->catalog->functions.items[graph->tree->nodes.items[node].function] : NULL;
}

static struct branch branch_at(const struct graph *graph, uint32_t node)
{
    const struct call_tree *tree = graph->tree;

    return (struct branch){
        tree->nodes.items[node].sums,
        node < tree->parts.count ? tree->parts.items[node] : (struct time_parts){0}, node};
}

/* `stats` is room for what the row points to. */
static struct profile_row make_row(const struct graph *graph, struct branch branch,
                                   struct function_stats *stats)
{
    *stats = (struct function_stats){.calls = branch.sums.calls,
                                     .total.sum_ns = branch.sums.total_ns,
                                     .self.sum_ns = branch.sums.self_ns,
                                     .sleep_ns = branch.parts.sleep_ns,
                                     .preempted_ns = branch.parts.preempted_ns};
    memcpy(stats->mode_ns, branch.parts.mode_ns, sizeof stats->mode_ns);
    return (struct profile_row){&graph->whole, function_at(graph, branch.node), .stats = stats};
}

static struct profile_row node_row(const struct graph *graph, uint32_t node,
                                   struct function_stats *stats)
{
    return make_row(graph, branch_at(graph, node), stats);
}

bool graph_is_by_part(const struct column_choice *choice)
{
    enum metric_need need = choice->sort_keys.items[0]->need;

    return need == NEED_SWITCHES || need == NEED_MODE;
}

/* A branch is shown if it has enough of the total time, or of the part that is sorted by. */
static bool *choose_branches(const struct graph *graph)
{
    bool *shown = allocate(graph->tree->nodes.count, sizeof *shown);
    const struct metric *measure = graph->request->choice->sort_keys.items[0];
    struct function_stats stats;
    struct profile_row row = node_row(graph, 0, &stats);
    uint64_t cpu_ns = MAX(profile_on_cpu_ns(&graph->whole), 1);
    number_t whole;

    if (!graph_is_by_part(graph->request->choice) || !metric_has_data(measure, &row) ||
        !metric_number(measure, &row))
        measure = &graph_metrics.metrics[0];
    whole = metric_number(measure, &row);
    shown[0] = true;
    for (uint32_t node = 1; node < graph->tree->nodes.count; node++) {
        number_t percent;

        row = node_row(graph, node, &stats);
        percent = whole ? 100 * metric_number(measure, &row) / whole : 0;
        /* Idle threads must not fold the work away. */
        if (!graph_is_by_part(graph->request->choice))
            percent = MAX(percent, 100.0L * stats_on_cpu_ns(&stats) / cpu_ns);
        shown[node] = shown[graph->tree->nodes.items[node].parent] &&
                      percent >= graph->request->least_percent;
    }
    return shown;
}

static int compare_nodes(const void *left, const void *right, void *argument)
{
    const struct graph *graph = argument;
    const struct tree_node *nodes = graph->tree->nodes.items;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const metrics_t *keys = &graph->request->choice->sort_keys;
    struct function_stats a_stats, b_stats;
    struct profile_row a_row, b_row;
    int order = COMPARE(nodes[a].parent, nodes[b].parent);

    if (!order && graph->request->ranks)
        order = COMPARE(graph->request->ranks[a], graph->request->ranks[b]);
    if (order)
        return order;
    a_row = node_row(graph, a, &a_stats);
    b_row = node_row(graph, b, &b_stats);
    /* Time breaks a tie before the name does. */
    for (size_t i = 0; !order && i < MAX(keys->count - 1, 1); i++)
        order = metric_compare(keys->items[i], &a_row, &b_row);
    if (!order)
        order = COMPARE(nodes[b].sums.total_ns, nodes[a].sums.total_ns);
    return order ? order : COMPARE(nodes[a].function, nodes[b].function);
}

/* Weights that put siblings in the chosen order, and the folded ones last. */
static double *rank_branches(const struct graph *graph, const bool *shown)
{
    double *weights = allocate(graph->tree->nodes.count, sizeof *weights);
    ARRAY(uint32_t) order = {0};

    for (uint32_t node = 1; node < graph->tree->nodes.count; node++)
        if (shown[node])
            array_add(&order, node);
    array_order(&order, SIZE_MAX, compare_nodes, (void *)graph);
    for (size_t rank = 0; rank < order.count; rank++)
        weights[order.items[rank]] = order.count - rank;
    array_free(&order);
    return weights;
}

static void sum_folded(struct graph *graph, const bool *shown)
{
    const struct call_tree *tree = graph->tree;
    AUTO_FREE uint32_t *line_below = allocate(tree->nodes.count, sizeof *line_below);

    array_extend(&graph->folded, graph->lines.count);
    array_for_each(line, &graph->lines)
        if (line->folded)
            line_below[line->node] = line - graph->lines.items;
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t parent = tree->nodes.items[node].parent;

        if (!shown[node] && shown[parent]) {
            struct branch branch = branch_at(graph, node),
                          *folded = &graph->folded.items[line_below[parent]];

            tree_sums_add(&folded->sums, branch.sums);
            time_parts_add(&folded->parts, &branch.parts);
            folded->node = node;
        }
    }
}

/* Among callers, only the root's times are its own. */
static bool is_marked(const struct graph *graph, const struct outline_line *line)
{
    uint32_t function = graph->tree->nodes.items[line->node].function;

    return !line->folded && !(graph->request->is_of_callers && line->depth) &&
           function < graph->profile->functions.count &&
           stats_is_mostly_tracer(&graph->profile->functions.items[function]);
}

/* Text has these in the label, and JSON has the first two of any function. */
static void add_site_columns(struct table *table)
{
    table_add_column(table, NULL, "file", VALUE_TEXT, NO_JSON);
    table_add_column(table, NULL, "line", VALUE_ID, NO_JSON);
    table_add_column(table, NULL, "offset", VALUE_ID, 0);
    table_add_column(table, NULL, "tail-call", VALUE_TEXT, 0);
}

static void add_site_cells(struct table *table, const struct profile_row *row)
{
    const struct function *site = row->folded ? &(struct function){.file = ""} : row->function;

    table_add_text(table, site->file);
    table_add_known(table, site->line, site->line, CELL_BLANK);
    table_add_known(table, site->site.offset, site->site.offset, CELL_BLANK);
    table_add_flag(table, site->site.is_tail);
}

struct graph_remarks print_graph(const struct result *result, const struct graph_request *request,
                                 const struct call_tree *tree, const struct catalog *catalog,
                                 const struct profile *profile)
{
    struct graph graph = {tree, catalog, profile, request,
                          .whole = {.has_estimates = profile->has_estimates,
                                    .lacks_switches = tree->lacks_switches || !tree->wants_parts,
                                    .lacking_modes = tree->wants_parts ? tree->lacking_modes : ~0U,
                                    .run_ns = tree->nodes.items[0].sums.total_ns}};
    struct table table = table_start(result, "nodes");
    AUTO_FREE bool *shown = NULL;
    AUTO_FREE double *weights = NULL;
    struct graph_remarks remarks = {0};

    graph.whole.off_cpu_ns = graph.whole.run_ns - tree_on_cpu_ns(tree, 0);
    /* The calls on a caller's row are those of the function at the top. */
    for (uint32_t node = 1; request->is_of_callers && node < tree->nodes.count; node++)
        graph.whole.lacks_calls |=
            !tree->nodes.items[node].parent && function_at(&graph, node)->lacks_durations;
    shown = choose_branches(&graph);
    weights = rank_branches(&graph, shown);
    make_outline(tree, weights, shown, true, &graph.lines);
    sum_folded(&graph, shown);

    table_add_tree_columns(&table, 0);
    add_profile_columns(&table, request->choice);
    if (request->is_of_sites)
        add_site_columns(&table);
    array_for_each(line, &graph.lines) {
        struct function_stats stats;
        struct profile_row row =
            line->folded ? make_row(&graph, graph.folded.items[line - graph.lines.items], &stats)
                         : node_row(&graph, line->node, &stats);

        row.folded = line->folded;
        remarks.has_marks |= is_marked(&graph, line) && result->format == FORMAT_TEXT;
        if (!line->folded && tree->nodes.items[line->node].has_folded)
            remarks.folded_ns = MAX(remarks.folded_ns, MAX(stats.total.sum_ns, 1));
        table.row_style = line->folded ? STYLE_DIM : STYLE_PLAIN;
        table_add_tree_cells(&table, line->parent_line, line->depth);
        add_profile_cells(&table, request->choice, &row, is_marked(&graph, line));
        if (request->is_of_sites)
            add_site_cells(&table, &row);
    }
    table_finish(&table);
    array_free(&graph.lines);
    array_free(&graph.folded);
    return remarks;
}
