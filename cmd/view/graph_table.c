#include "cmd/view/graph_table.h"

#include "cmd/view/columns.h"
#include "cmd/view/outline.h"

struct graph {
    const struct call_tree *tree;
    const struct catalog *catalog;
    const struct profile *profile;
    outline_t lines;
    bool marks;
};

static number_t percent_of_whole(const struct graph *graph, uint64_t ns)
{
    uint64_t whole_ns = graph->tree->nodes.items[0].sums.total_ns;

    return whole_ns ? 100.0L * ns / whole_ns : 0;
}

static const struct function *function_at(const struct graph *graph, uint32_t node)
{
    return graph->catalog->functions.items[graph->tree->nodes.items[node].function];
}

static bool is_marked(const struct graph *graph, const struct outline_line *line)
{
    uint32_t function = graph->tree->nodes.items[line->node].function;

    return !line->folded && function < graph->profile->functions.count &&
           stats_is_mostly_tracer(&graph->profile->functions.items[function]);
}

/* For each node, the sums of the branches that are folded below it. */
static struct tree_sums *folded_sums(const struct graph *graph, const bool *shown)
{
    const struct call_tree *tree = graph->tree;
    struct tree_sums *sums = allocate(tree->nodes.count, sizeof *sums);

    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (!shown[node])
            tree_sums_add(&sums[tree->nodes.items[node].parent], tree->nodes.items[node].sums);
    return sums;
}

static void add_row(struct table *table, const struct graph *graph, const struct outline_line *line,
                    struct tree_sums sums)
{
    AUTO_FREE char *name = line->folded ? format_text("(%zu more)", line->folded)
                                        : copy_text(function_at(graph, line->node)->label);

    if (graph->marks)
        table_add_words(table, is_marked(graph, line) ? "*" : "");
    if (table->format == FORMAT_CSV) {
        table_add_number(table, VALUE_ID, line - graph->lines.items + 1);
        table_add_number(table, VALUE_ID, line->parent_line);
        table_add_number(table, VALUE_ID, line->depth);
    }
    table_add_number(table, VALUE_TIME, sums.total_ns);
    if (line->folded)
        table_add_blank(table, "");
    else
        table_add_number(table, VALUE_TIME, sums.self_ns);
    table_add_number(table, VALUE_PERCENT, percent_of_whole(graph, sums.total_ns));
    table_add_number(table, VALUE_COUNT, sums.calls);
    table_add_indented(table, line->depth, name);
}

static void add_object(json_t *list, const struct graph *graph, const struct outline_line *line,
                       struct tree_sums sums)
{
    json_t *object = json_add_object(list);

    json_set_count(object, "id", line - graph->lines.items + 1);
    json_set_count(object, "parent", line->parent_line);
    json_set_count(object, "depth", line->depth);
    if (line->folded) {
        json_set_text(object, "name", "");
        json_set_count(object, "folded", line->folded);
    } else {
        function_to_json(object, function_at(graph, line->node));
        json_set_count(object, "self_ns", sums.self_ns);
    }
    json_set_count(object, "total_ns", sums.total_ns);
    json_set_value(object, "percent", VALUE_PERCENT, percent_of_whole(graph, sums.total_ns));
    json_set_count(object, "calls", sums.calls);
}

static void add_headings(struct table *table, bool marks)
{
    if (marks)
        table_add_heading(table, "", "", VALUE_TEXT);
    if (table->format == FORMAT_CSV) {
        table_add_heading(table, "", "id", VALUE_ID);
        table_add_heading(table, "", "parent", VALUE_ID);
        table_add_heading(table, "", "depth", VALUE_ID);
    }
    table_add_heading(table, "Total", "total", VALUE_TIME);
    table_add_heading(table, "Self", "self", VALUE_TIME);
    table_add_heading(table, "Total %", "percent", VALUE_PERCENT);
    table_add_heading(table, "Calls", "calls", VALUE_COUNT);
    table_add_heading(table, "Function", "name", VALUE_TEXT);
}

bool print_graph(const struct output *output, const struct graph_request *request,
                 const struct call_tree *tree, const struct catalog *catalog,
                 const struct profile *profile, struct completeness completeness)
{
    AUTO_FREE double *weights = allocate(tree->nodes.count, sizeof *weights);
    AUTO_FREE bool *shown = allocate(tree->nodes.count, sizeof *shown);
    AUTO_FREE struct tree_sums *folded = NULL;
    json_t *document = request->format == FORMAT_JSON ? json_document(completeness) : NULL;
    json_t *list = document ? json_add_list(document, "nodes") : NULL;
    struct graph graph = {tree, catalog, profile, {0}, false};
    struct table table = {.format = request->format};

    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        weights[node] = tree->nodes.items[node].sums.total_ns;
        shown[node] = percent_of_whole(&graph, weights[node]) >= request->least_percent;
    }
    make_outline(tree, weights, shown, true, &graph.lines);
    folded = folded_sums(&graph, shown);
    array_for_each(line, &graph.lines)
        graph.marks |= request->format == FORMAT_TEXT && is_marked(&graph, line);
    if (!document)
        add_headings(&table, graph.marks);
    array_for_each(line, &graph.lines) {
        struct tree_sums sums =
            line->folded ? folded[line->node] : tree->nodes.items[line->node].sums;

        if (document)
            add_object(list, &graph, line, sums);
        else
            add_row(&table, &graph, line, sums);
    }
    if (document)
        json_finish(document, output);
    else
        table_finish(&table, output);
    array_free(&graph.lines);
    return graph.marks;
}
