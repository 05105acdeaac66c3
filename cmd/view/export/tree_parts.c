#include "cmd/view/export/tree_parts.h"

struct builder {
    const struct export_job *job;
    struct tree_reading reading;
    struct call_tree part;
    uint32_t thread; /* whose innermost call `node` is */
    uint32_t node;
    bool is_shortened;
};

/* A call may end in a later part than its callees, so a part's totals come from its self times. */
static void finish_part(struct builder *builder)
{
    size_t function_count = builder->job->catalog->functions.count;

    total_up(&builder->part);
    if (builder->reading.graph)
        call_graph_add(builder->reading.graph, &builder->part);
    if (builder->reading.take) {
        builder->is_shortened |= shorten_recursion(&builder->part, function_count);
        builder->reading.take(builder->reading.context, &builder->part);
    }
    call_tree_deinit(&builder->part);
    builder->thread = NO_THREAD;
}

ALWAYS_INLINE void take_call(struct builder *builder, const struct call_event *event)
{
    const uint32_t *indexes = builder->job->indexes;
    struct call_tree *part = &builder->part;
    size_t open = event->depth + (event->kind == EVENT_LEAVE);

    if (unlikely(part->nodes.count > PATHS_IN_A_PART + 2 * open)) {
        finish_part(builder);
        call_tree_init(part);
    }
    if (unlikely(builder->thread != event->thread)) {
        const struct open_call *outermost = event->call - event->depth;

        builder->thread = event->thread;
        builder->node = 0;
        for (size_t depth = 0; depth < open; depth++)
            builder->node =
                call_tree_child(part, builder->node, indexes[outermost[depth].function]);
    }
    if (event->kind == EVENT_ENTER) {
        builder->node = call_tree_child(part, builder->node, indexes[event->call->function]);
    } else {
        tree_sums_add(&part->nodes.items[builder->node].sums, tree_sums_of(event));
        builder->node = part->nodes.items[builder->node].parent;
    }
}

bool read_tree_parts(struct export_job *job, struct tree_reading reading)
{
    struct builder builder = {job, reading, .thread = NO_THREAD};
    struct reader reader = reader_open(job->trace, IN_FILE_ORDER, 0, NULL);

    if (reading.graph)
        call_graph_init(reading.graph, job->catalog->functions.count);
    call_tree_init(&builder.part);
    for (struct call_event event = {0}; reader_next(&reader, &event);)
        if (event.kind == EVENT_ENTER || event.kind == EVENT_LEAVE)
            take_call(&builder, &event);
    reader_close(&reader);
    finish_part(&builder);
    if (reading.graph)
        call_graph_finish(reading.graph);
    if (builder.is_shortened)
        texts_add(&job->remarks, "below %d calls deep, a path names each caller only once",
                  DEEPEST_PATH);
    return builder.is_shortened;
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
