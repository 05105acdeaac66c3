#include "cmd/view/export/tree_parts.h"

#include "cmd/view/export/feed.h"

#define NO_THREAD UINT32_MAX

typedef ARRAY(uint32_t) functions_t;

struct builder {
    const struct export_job *job;
    struct tree_reading reading;
    struct call_tree part;
    functions_t *stacks; /* of each thread */
    uint32_t thread;     /* whose innermost call `node` is */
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

ALWAYS_INLINE void take(void *argument, const struct fed_event *event)
{
    struct builder *builder = argument;
    functions_t *stack = &builder->stacks[event->thread];
    struct call_tree *part = &builder->part;

    if (unlikely(part->nodes.count > PATHS_IN_A_PART + 2 * stack->count)) {
        finish_part(builder);
        call_tree_init(part);
    }
    if (unlikely(builder->thread != event->thread)) {
        builder->thread = event->thread;
        builder->node = 0;
        array_for_each(function, stack)
            builder->node = call_tree_child(part, builder->node, *function);
    }
    if (event->kind == FED_ENTER) {
        array_add(stack, builder->job->indexes[event->decoded->call->function]);
        builder->node = call_tree_child(part, builder->node, *array_last(stack));
    } else if (event->kind == FED_LEAVE) {
        tree_sums_add(&part->nodes.items[builder->node].sums, tree_sums_of(event->decoded));
        builder->node = part->nodes.items[builder->node].parent;
        stack->count--;
    }
}

FEEDER(tree_feeder, take);

bool read_tree_parts(struct export_job *job, struct tree_reading reading)
{
    AUTO_FREE functions_t *stacks = allocate(job->trace->threads.count, sizeof *stacks);
    struct builder builder = {job, reading, .stacks = stacks, .thread = NO_THREAD};

    if (reading.graph)
        call_graph_init(reading.graph, job->catalog->functions.count);
    call_tree_init(&builder.part);
    feed_events(job, &tree_feeder, &builder);
    finish_part(&builder);
    if (reading.graph)
        call_graph_finish(reading.graph);
    for (size_t i = 0; i < job->trace->threads.count; i++)
        array_free(&stacks[i]);
    if (builder.is_shortened)
        array_add(
            &job->remarks,
            format_text("below %d calls deep, a path names each caller only once", DEEPEST_PATH));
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
