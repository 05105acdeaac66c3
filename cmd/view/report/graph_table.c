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
    const struct table_plan *plan;
    struct profile whole; /* as the columns need it */
    outline_t lines;
    ARRAY(struct branch) folded; /* by line: the branches that it stands for */
    bool is_of_callers;
    bool marks;
    bool has_muted;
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
static struct row make_row(const struct graph *graph, uint32_t node, struct branch branch,
                           struct function_stats *stats)
{
    *stats = (struct function_stats){.calls = branch.sums.calls,
                                     .total.sum_ns = branch.sums.total_ns,
                                     .self.sum_ns = branch.sums.self_ns,
                                     .sleep_ns = branch.parts.sleep_ns,
                                     .preempted_ns = branch.parts.preempted_ns};
    memcpy(stats->mode_ns, branch.parts.mode_ns, sizeof stats->mode_ns);
    return (struct row){&graph->whole, function_at(graph, node), stats, NULL, false};
}

static struct row node_row(const struct graph *graph, uint32_t node, struct function_stats *stats)
{
    return make_row(graph, node, branch_at(graph, node), stats);
}

static struct row line_row(const struct graph *graph, const struct outline_line *line,
                           struct function_stats *stats)
{
    return line->folded ? make_row(graph, 0, graph->folded.items[line - graph->lines.items], stats)
                        : node_row(graph, line->node, stats);
}

bool graph_is_by_part(const struct table_plan *plan)
{
    enum column_need need = plan->sort_keys.items[0]->need;

    return need == NEED_SWITCHES || need == NEED_MODE;
}

static bool *choose_branches(const struct graph *graph, double least_percent)
{
    bool *shown = allocate(graph->tree->nodes.count, sizeof *shown);
    const struct column *measure = graph->plan->sort_keys.items[0];
    struct function_stats stats;
    struct row row = node_row(graph, 0, &stats);
    uint64_t cpu_ns = MAX(profile_on_cpu_ns(&graph->whole), 1);
    number_t whole;

    if (!graph_is_by_part(graph->plan) || !column_has_data(measure, &row) ||
        !column_number(measure, &row))
        measure = &graph_columns.columns[0];
    whole = column_number(measure, &row);
    shown[0] = true;
    for (uint32_t node = 1; node < graph->tree->nodes.count; node++) {
        number_t percent;

        row = node_row(graph, node, &stats);
        percent = whole ? 100 * column_number(measure, &row) / whole : 0;
        /* Idle threads must not fold the work away. */
        if (!graph_is_by_part(graph->plan))
            percent = MAX(percent, 100.0L * stats_on_cpu_ns(&stats) / cpu_ns);
        shown[node] = shown[graph->tree->nodes.items[node].parent] && percent >= least_percent;
    }
    return shown;
}

static int compare_nodes(const void *left, const void *right, void *argument)
{
    const struct graph *graph = argument;
    const struct tree_node *nodes = graph->tree->nodes.items;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const columns_t *keys = &graph->plan->sort_keys;
    struct function_stats a_stats, b_stats;
    struct row a_row, b_row;
    int order = COMPARE(nodes[a].parent, nodes[b].parent);

    if (order)
        return order;
    a_row = node_row(graph, a, &a_stats);
    b_row = node_row(graph, b, &b_stats);
    /* Time breaks a tie before the plan's name does. */
    for (size_t i = 0; !order && i < MAX(keys->count - 1, 1); i++)
        order = column_compare(keys->items[i], &a_row, &b_row);
    if (!order)
        order = COMPARE(nodes[b].sums.total_ns, nodes[a].sums.total_ns);
    return order ? order : COMPARE(nodes[a].function, nodes[b].function);
}

/* Weights that put siblings in the plan's order, and the folded ones last. */
static double *rank_branches(const struct graph *graph, const bool *shown)
{
    double *weights = allocate(graph->tree->nodes.count, sizeof *weights);
    ARRAY(uint32_t) order = {0};

    for (uint32_t node = 1; node < graph->tree->nodes.count; node++)
        if (shown[node])
            array_add(&order, node);
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_nodes, (void *)graph);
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

static bool is_marked(const struct graph *graph, const struct outline_line *line)
{
    uint32_t function = graph->tree->nodes.items[line->node].function;

    return !line->folded && !(graph->is_of_callers && line->depth) &&
           function < graph->profile->functions.count &&
           stats_is_mostly_tracer(&graph->profile->functions.items[function]);
}

static bool is_muted(const struct graph *graph, const struct outline_line *line)
{
    return !line->folded && function_at(graph, line->node)->muted;
}

static char *folded_text(const struct graph *graph, const struct outline_line *line,
                         enum format format)
{
    uint32_t node = graph->folded.items[line - graph->lines.items].node;

    if (line->folded == 1 && format == FORMAT_TEXT)
        return format_text("(1 more: %s)", function_at(graph, node)->label);
    return format_text("(%zu more)", line->folded);
}

static void add_row(struct table *table, const struct graph *graph, const struct outline_line *line)
{
    struct function_stats stats;
    struct row row = line_row(graph, line, &stats);
    AUTO_FREE char *name = line->folded ? folded_text(graph, line, table->format)
                                        : marked_label(row.function, table->format);
    size_t first_cell = table->cells.count;

    if (graph->marks)
        table_add_words(table, is_marked(graph, line) ? "*" : "");
    if (table->format == FORMAT_CSV) {
        table_add_number(table, VALUE_ID, line - graph->lines.items + 1);
        table_add_number(table, VALUE_ID, line->parent_line);
        table_add_number(table, VALUE_ID, line->depth);
    }
    array_for_each(column, &graph->plan->shown) {
        if ((*column)->text)
            table_add_indented(table, line->depth, name);
        else if (line->folded && same_text((*column)->key, "self"))
            table_add_blank(table, "");
        else
            column_add_cell(table, *column, &row);
    }
    if (graph->has_muted)
        table_add_words(table, is_muted(graph, line) ? "true" : "false");
    for (size_t i = first_cell; line->folded && i < table->cells.count; i++)
        table->cells.items[i].style = STYLE_DIM;
}

static void print_table(const struct output *output, enum format format, struct graph *graph)
{
    struct table table = {.format = format};

    array_for_each(line, &graph->lines) {
        graph->marks |= format == FORMAT_TEXT && is_marked(graph, line);
        graph->has_muted |= format == FORMAT_CSV && is_muted(graph, line);
    }
    if (graph->marks)
        table_add_heading(&table, "", "", VALUE_TEXT);
    if (format == FORMAT_CSV) {
        table_add_heading(&table, "", "id", VALUE_ID);
        table_add_heading(&table, "", "parent", VALUE_ID);
        table_add_heading(&table, "", "depth", VALUE_ID);
    }
    array_for_each(column, &graph->plan->shown)
        table_add_heading(&table, (*column)->title, (*column)->key, (*column)->kind);
    if (graph->has_muted)
        table_add_heading(&table, "", "muted", VALUE_TEXT);
    array_for_each(line, &graph->lines)
        add_row(&table, graph, line);
    table_finish(&table, output);
}

static void print_json(const struct output *output, const struct graph *graph,
                       struct completeness completeness)
{
    json_t *document = json_document(completeness), *list = json_add_list(document, "nodes");

    array_for_each(line, &graph->lines) {
        json_t *object = json_add_object(list);
        struct function_stats stats;
        struct row row = line_row(graph, line, &stats);

        json_set_count(object, "id", line - graph->lines.items + 1);
        json_set_count(object, "parent", line->parent_line);
        json_set_count(object, "depth", line->depth);
        if (line->folded) {
            json_set_text(object, "name", "");
            json_set_count(object, "folded", line->folded);
        } else {
            function_to_json(object, row.function);
        }
        values_to_json(object, &graph_columns, &row);
        if (line->folded)
            json_object_del(object, "self_ns");
    }
    json_finish(document, output);
}

bool print_graph(const struct output *output, const struct graph_request *request,
                 const struct call_tree *tree, const struct catalog *catalog,
                 const struct profile *profile, struct completeness completeness)
{
    struct table_plan usual;
    struct graph graph = {tree,
                          catalog,
                          profile,
                          request->plan ? request->plan : &usual,
                          .whole = {.lacks_switches = tree->lacks_switches || !tree->wants_parts,
                                    .lacking_modes = tree->wants_parts ? tree->lacking_modes : ~0U,
                                    .run_ns = tree->nodes.items[0].sums.total_ns},
                          .is_of_callers = request->is_of_callers};
    AUTO_FREE bool *shown = NULL;
    AUTO_FREE double *weights = NULL;
    struct error error;

    table_plan_init(&usual, &graph_columns, &(struct table_request){0}, &error);
    graph.whole.off_cpu_ns = graph.whole.run_ns - tree_on_cpu_ns(tree, 0);
    shown = choose_branches(&graph, request->least_percent);
    weights = rank_branches(&graph, shown);
    make_outline(tree, weights, shown, true, &graph.lines);
    sum_folded(&graph, shown);
    if (request->format == FORMAT_JSON)
        print_json(output, &graph, completeness);
    else
        print_table(output, request->format, &graph);
    array_free(&graph.lines);
    array_free(&graph.folded);
    table_plan_deinit(&usual);
    return graph.marks;
}
