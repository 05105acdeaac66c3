#include "cmd/view/export/tree_parts.h"

/* A call may end in a later part than its callees, so a part's totals come from its self times. */
static void finish_part(struct tree_parts *parts)
{
    struct locations *locations = parts->reading.locations;

    if (locations)
        locate_tree(locations, &parts->part);
    total_up(&parts->part);
    if (parts->reading.graph)
        call_graph_add(parts->reading.graph, &parts->part,
                       locations ? locations->functions.items : NULL);
    if (parts->reading.take) {
        parts->is_shortened |= shorten_recursion(
            &parts->part, locations ? locations->all.count : parts->job->catalog->functions.count);
        parts->reading.take(parts->reading.context, &parts->part);
    }
    call_tree_deinit(&parts->part);
}

static void take_block(void *argument, void *result)
{
    struct tree_parts *parts = argument;
    struct block_tree *block = result;

    if (parts->part.nodes.count > PATHS_IN_A_PART + 2 * block->depth) {
        finish_part(parts);
        call_tree_init(&parts->part);
    }
    call_tree_merge(&parts->part, &block->tree);
    block_tree_destroy(block);
}

struct tree_sink tree_parts_start(struct tree_parts *parts, struct export_job *job,
                                  struct tree_reading reading)
{
    *parts = (struct tree_parts){job, .reading = reading};
    if (reading.graph)
        call_graph_init(reading.graph, job->catalog->functions.count);
    call_tree_init(&parts->part);
    return (struct tree_sink){take_block, parts};
}

bool tree_parts_finish(struct tree_parts *parts)
{
    finish_part(parts);
    if (parts->reading.graph)
        call_graph_finish(parts->reading.graph);
    if (parts->is_shortened)
        texts_add(&parts->job->remarks, "below %d calls deep, a path names each caller only once",
                  DEEPEST_PATH);
    return parts->is_shortened;
}

bool read_tree_parts(struct export_job *job, struct tree_reading reading)
{
    struct tree_parts parts;
    struct tree_sink sink = tree_parts_start(&parts, job, reading);

    if (job->is_of_heap)
        heap_call_tree(&parts.part, job->heap, job->weight);
    else if (reading.locations)
        read_site_trees(&reading.locations->keys, NULL, sink);
    else
        read_block_trees(job->trace, job->indexes, NULL, sink);
    return tree_parts_finish(&parts);
}

/* Adds the paths of `from` that weigh more than `least`. */
static void add_paths(struct call_tree *into, const struct call_tree *from, double least)
{
    AUTO_FREE uint32_t *places = allocate(from->nodes.count, sizeof *places);

    tree_sums_add(&into->nodes.items[0].sums, from->nodes.items[0].sums);
    for (uint32_t index = 1; index < from->nodes.count; index++) {
        const struct tree_node *node = &from->nodes.items[index];

        if ((double)node->sums.total_ns > least && (!node->parent || places[node->parent])) {
            places[index] = call_tree_child(into, places[node->parent], node->function);
            tree_sums_add(&into->nodes.items[places[index]].sums, node->sums);
        }
    }
}

static void drop_short_paths(struct long_paths *paths)
{
    AUTO_FREE double *totals = path_totals(&paths->tree);
    double least = weight_left_out(totals, paths->tree.nodes.count, PATHS_IN_A_PART / 2);
    struct call_tree rest;

    call_tree_init(&rest);
    add_paths(&rest, &paths->tree, least);
    call_tree_deinit(&paths->tree);
    paths->tree = rest;
    paths->doubt_ns += MAX(least, 1);
}

void long_paths_add(void *argument, const struct call_tree *part)
{
    struct long_paths *paths = argument;

    if (paths->tree.nodes.count > PATHS_IN_A_PART)
        drop_short_paths(paths);
    add_paths(&paths->tree, part, -1);
}
