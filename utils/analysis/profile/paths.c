#include "utils/analysis/profile/paths.h"

double *path_totals(const struct call_tree *tree)
{
    double *totals = allocate(tree->nodes.count, sizeof *totals);

    for (size_t index = 0; index < tree->nodes.count; index++)
        totals[index] = tree->nodes.items[index].sums.total_ns;
    return totals;
}

void total_up(struct call_tree *tree)
{
    array_for_each(node, &tree->nodes)
        node->sums.total_ns = node->sums.self_ns;
    for (struct tree_node *node = array_last(&tree->nodes); node > tree->nodes.items; node--)
        tree->nodes.items[node->parent].sums.total_ns += node->sums.total_ns;
}

static int compare_falling(const void *a, const void *b)
{
    return COMPARE(*(const double *)b, *(const double *)a);
}

double weight_left_out(const double *weights, size_t count, size_t room)
{
    AUTO_FREE double *sorted = NULL;

    if (count <= room)
        return -1;
    sorted = memcpy(allocate(count, sizeof *sorted), weights, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_falling);
    return sorted[room];
}

void traversal_init(struct traversal *traversal, const struct call_tree *tree)
{
    AUTO_FREE double *weights = path_totals(tree);

    *traversal =
        (struct traversal){.tree = tree, .order = call_tree_order(tree, weights), .next = 1};
    array_reserve(&traversal->path, 1);
}

bool traversal_next(struct traversal *traversal)
{
    const struct tree_node *nodes = traversal->tree->nodes.items;
    uint32_t innermost;

    traversal->path.count -= traversal->index && !traversal->entering;
    innermost = traversal->path.count ? *array_last(&traversal->path) : 0;
    traversal->entering = traversal->next < traversal->tree->nodes.count &&
                          nodes[traversal->order[traversal->next]].parent == innermost;
    traversal->index = traversal->entering ? traversal->order[traversal->next++] : innermost;
    traversal->node = &nodes[traversal->index];
    if (traversal->entering)
        array_add(&traversal->path, traversal->index);
    if (traversal->index)
        return true;
    free(traversal->order);
    array_free(&traversal->path);
    return false;
}

bool is_deeper_than(const struct call_tree *tree, size_t levels)
{
    AUTO_FREE uint32_t *depths = allocate(tree->nodes.count, sizeof *depths);

    for (size_t index = 1; index < tree->nodes.count; index++) {
        depths[index] = depths[tree->nodes.items[index].parent] + 1;
        if (depths[index] > levels)
            return true;
    }
    return false;
}

bool shorten_recursion(struct call_tree *tree, size_t function_count)
{
    AUTO_FREE uint32_t *open = allocate(function_count, sizeof *open);
    /* For each node, where its callees go in the new tree. */
    AUTO_FREE uint32_t *stems = allocate(tree->nodes.count, sizeof *stems);
    struct call_tree shorter;
    struct traversal traversal;

    if (!is_deeper_than(tree, DEEPEST_PATH))
        return false;
    call_tree_init(&shorter);
    for (traversal_init(&traversal, tree); traversal_next(&traversal);) {
        uint32_t function = traversal.node->function, stem = stems[traversal.node->parent],
                 place = stem;
        bool is_repeated;

        open[function] += traversal.entering ? 1 : -1;
        if (!traversal.entering)
            continue;
        is_repeated = traversal.path.count > DEEPEST_PATH && open[function] > 1;
        if (!is_repeated || shorter.nodes.items[stem].function != function)
            place = call_tree_child(&shorter, stem, function);
        stems[traversal.index] = is_repeated ? stem : place;
        tree_sums_add(&shorter.nodes.items[place].sums, traversal.node->sums);
    }
    total_up(&shorter);
    call_tree_deinit(tree);
    *tree = shorter;
    return true;
}

static int compare_edges(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;

    if (a->total_ns != b->total_ns)
        return COMPARE(b->total_ns, a->total_ns);
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

struct open_edge {
    struct call_edge edge;
    uint32_t open;
};

void call_graph_init(struct call_graph *graph, size_t function_count)
{
    *graph = (struct call_graph){.functions = allocate(function_count, sizeof *graph->functions),
                                 .function_count = function_count};
}

void call_graph_add(struct call_graph *graph, const struct call_tree *tree,
                    const uint32_t *functions)
{
    AUTO_FREE uint32_t *open = allocate(graph->function_count, sizeof *open);
    struct traversal traversal;

    graph->total_ns += tree->nodes.items[0].sums.total_ns;
    for (traversal_init(&traversal, tree); traversal_next(&traversal);) {
        uint32_t callee =
            functions ? functions[traversal.node->function] : traversal.node->function;
        uint32_t caller =
            traversal.node->parent ? tree->nodes.items[traversal.node->parent].function : NO_CALLER;
        uint64_t key = (uint64_t)caller << 32 | callee;
        struct open_edge *found = map_get(&graph->open_edges, key);
        struct tree_sums sums = traversal.node->sums;

        if (!found) {
            map_put(&graph->open_edges, key, found = allocate(1, sizeof *found));
            found->edge = (struct call_edge){.caller = caller, .callee = callee};
        }
        found->open += traversal.entering ? 1 : -1;
        open[callee] += traversal.entering ? 1 : -1;
        if (traversal.entering)
            continue;
        found->edge.calls += sums.calls;
        found->edge.total_ns += found->open ? 0 : sums.total_ns;
        sums.total_ns = open[callee] ? 0 : sums.total_ns;
        found->edge.outermost_ns += sums.total_ns;
        tree_sums_add(&graph->functions[callee], sums);
    }
}

void call_graph_finish(struct call_graph *graph)
{
    for (struct open_edge *found; (found = map_pop(&graph->open_edges)); free(found))
        array_add(&graph->edges, found->edge);
    array_sort(&graph->edges, compare_edges);
}

void call_graph_deinit(struct call_graph *graph)
{
    array_free(&graph->edges);
    free(graph->functions);
}
