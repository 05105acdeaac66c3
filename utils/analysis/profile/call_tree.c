#include "utils/analysis/profile/call_tree.h"

/* A small tree has more buckets for its size, as a collision costs a hot loop a misprediction. */
enum { FIRST_BUCKETS = 256, SMALL_TREE = 1 << 13 };

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.buckets = allocate(FIRST_BUCKETS, sizeof *tree->buckets),
                               .bucket_count = FIRST_BUCKETS};
    array_extend(&tree->nodes, 1);
}

void call_tree_deinit(struct call_tree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->parts);
    free(tree->buckets);
}

static void link_node(struct call_tree *tree, uint32_t index)
{
    struct tree_node *node = &tree->nodes.items[index];
    uint32_t *bucket = call_tree_bucket(tree, node->parent, node->function);

    node->next = *bucket;
    *bucket = index;
}

void call_tree_rehash(struct call_tree *tree)
{
    free(tree->buckets);
    tree->buckets = allocate(tree->bucket_count, sizeof *tree->buckets);
    for (uint32_t index = 1; index < tree->nodes.count; index++)
        link_node(tree, index);
}

uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    if ((tree->nodes.count < SMALL_TREE ? 8 : 2) * tree->nodes.count >= tree->bucket_count) {
        tree->bucket_count *= 2;
        call_tree_rehash(tree);
    }
    array_add(&tree->nodes, {.parent = parent, .function = function, .is_closed = tree->is_frozen});
    link_node(tree, tree->nodes.count - 1);
    return tree->nodes.count - 1;
}

struct block_tree *block_tree_create(const struct call_decoder *decoder)
{
    struct block_tree *block = allocate(1, sizeof *block);

    call_tree_init(&block->tree);
    block->depth = decoder->stack.calls.count;
    return block;
}

struct block_tree *block_tree_start(const struct call_decoder *decoder, const uint32_t *keys)
{
    struct block_tree *block = block_tree_create(decoder);

    array_for_each(call, &decoder->stack.calls)
        block->node = call_tree_child(&block->tree, block->node, keys[call->function]);
    return block;
}

void block_tree_finish(struct block_tree *block, const struct call_decoder *decoder)
{
    struct call_tree *tree = &block->tree;

    block->depth = MAX(block->depth, decoder->stack.calls.count);
    for (size_t depth = decoder->stack.calls.count; decoder->gives_parts && depth-- > 0;) {
        struct call_event part = decoder_open_part(decoder, depth);

        block->node =
            call_tree_leave(tree, block->node, (struct tree_sums){0, part.total_ns, part.self_ns});
    }
    for (size_t index = 1; index < tree->nodes.count; index++)
        if (!tree->nodes.items[index].parent)
            tree->nodes.items[0].sums.total_ns += tree->nodes.items[index].sums.total_ns;
    free(tree->buckets);
    tree->buckets = NULL;
}

size_t block_tree_bytes(const void *block)
{
    return ((const struct block_tree *)block)->tree.nodes.count * sizeof(struct tree_node);
}

void block_tree_destroy(struct block_tree *block)
{
    call_tree_deinit(&block->tree);
    free(block);
}

static void *fold_block(void *argument, struct call_decoder *decoder)
{
    const uint32_t *keys = argument;
    struct block_tree *block = block_tree_start(decoder, keys);
    uint32_t node = block->node;
    struct call_event event;

    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);)
        node = call_tree_follow(&block->tree, node, keys, &event);
    block->node = node;
    block_tree_finish(block, decoder);
    return block;
}

void walk_block_trees(const struct trace *trace, void *(*fold)(void *, struct call_decoder *),
                      const void *context, const bool *threads, struct tree_sink sink)
{
    struct walk walk = {fold,
                        .worker_count = walk_worker_count(trace),
                        .run = EVERY_RUN,
                        .threads = threads,
                        .collect = sink.take,
                        .context = sink.context,
                        .bytes_of = block_tree_bytes};

    for (size_t i = 0; i < walk.worker_count; i++)
        walk.workers[i] = (void *)context;
    walk_blocks(trace, &walk);
}

void read_block_trees(const struct trace *trace, const uint32_t *keys, const bool *threads,
                      struct tree_sink sink)
{
    walk_block_trees(trace, fold_block, keys, threads, sink);
}

uint32_t *call_tree_graft(struct call_tree *into, const struct call_tree *from)
{
    uint32_t *places = allocate(from->nodes.count, sizeof *places);

    for (uint32_t index = 1; index < from->nodes.count; index++) {
        const struct tree_node *node = &from->nodes.items[index];

        places[index] = call_tree_child(into, places[node->parent], node->function);
    }
    return places;
}

void call_tree_merge(struct call_tree *into, const struct call_tree *from)
{
    const uint32_t nowhere = UINT32_MAX;
    AUTO_FREE uint32_t *places = allocate(from->nodes.count, sizeof *places);

    for (uint32_t index = 0; index < from->nodes.count; index++) {
        const struct tree_node *node = &from->nodes.items[index];
        uint32_t above = places[node->parent], place;

        if (above == nowhere || into->nodes.items[above].is_closed) {
            if (above != nowhere)
                into->nodes.items[above].has_folded = true;
            places[index] = nowhere;
            continue;
        }
        place = places[index] = index ? call_tree_child(into, above, node->function) : 0;
        tree_sums_add(&into->nodes.items[place].sums, node->sums);
        into->nodes.items[place].has_folded |= node->has_folded;
        if (into->wants_parts)
            array_extend(&into->parts, into->nodes.count);
        if (into->wants_parts && index < from->parts.count)
            time_parts_add(&into->parts.items[place], &from->parts.items[index]);
    }
}

void call_tree_descend(struct call_tree *callees, const struct call_tree *tree, const bool *chosen)
{
    AUTO_FREE uint32_t *places = allocate(tree->nodes.count, sizeof *places);

    for (uint32_t index = 1; index < tree->nodes.count; index++) {
        const struct tree_node *node = &tree->nodes.items[index];
        uint32_t above = places[node->parent];

        if (!above && !chosen[node->function])
            continue;
        places[index] = call_tree_child(callees, above, node->function);
        tree_sums_add(&callees->nodes.items[places[index]].sums, node->sums);
        if (!above)
            callees->nodes.items[0].sums.total_ns += node->sums.total_ns;
        if (!tree->wants_parts)
            continue;
        array_extend(&callees->parts, callees->nodes.count);
        time_parts_add(&callees->parts.items[places[index]], &tree->parts.items[index]);
        if (!above)
            time_parts_add(&callees->parts.items[0], &tree->parts.items[index]);
    }
}

void call_tree_find_chosen(const struct call_tree *tree, const bool *chosen, caller_paths_t *paths)
{
    AUTO_FREE size_t *enclosing = allocate(tree->nodes.count, sizeof *enclosing);

    array_reserve(paths, 1);
    for (uint32_t index = 1; index < tree->nodes.count; index++) {
        const struct tree_node *node = &tree->nodes.items[index];
        size_t outer = enclosing[index] = enclosing[node->parent];

        if (!chosen[node->function])
            continue;
        array_add(paths, {.node = index, .sums = node->sums});
        if (tree->wants_parts)
            array_last(paths)->parts = tree->parts.items[index];
        if (outer) {
            struct caller_path *around = &paths->items[outer - 1];

            around->sums.total_ns -= MIN(node->sums.total_ns, around->sums.total_ns);
            time_parts_subtract(&around->parts, &array_last(paths)->parts);
        }
        enclosing[index] = paths->count;
    }
}

static void add_path_parts(struct call_tree *callers, const struct caller_path *path)
{
    if (!callers->wants_parts)
        return;
    array_extend(&callers->parts, callers->nodes.count);
    time_parts_add(&callers->parts.items[path->place], &path->parts);
}

/* A level at a time, so that a path can be given up as soon as it is known to be small. */
/* Of the total time or of the time on the CPU, as a view shows a row for either. */
static bool has_share(const struct call_tree *tree, uint32_t node, double share)
{
    return tree->nodes.items[node].sums.total_ns >= share * tree->nodes.items[0].sums.total_ns ||
           tree_on_cpu_ns(tree, node) > share * tree_on_cpu_ns(tree, 0);
}

bool call_tree_invert(struct call_tree *callers, const struct call_tree *tree, const bool *chosen,
                      double least_share)
{
    caller_paths_t paths = {0};
    bool is_whole;

    callers->wants_parts = tree->wants_parts;
    call_tree_find_chosen(tree, chosen, &paths);
    array_for_each(path, &paths) {
        callers->nodes.items[0].sums.total_ns += path->sums.total_ns;
        add_path_parts(callers, path);
    }
    for (int level = 0; paths.count && level < MOST_CALLER_LEVELS; level++) {
        size_t kept = 0;

        array_for_each(path, &paths) {
            const struct tree_node *node = &tree->nodes.items[path->node];

            path->place = call_tree_child(callers, path->place, node->function);
            path->node = node->parent;
            tree_sums_add(&callers->nodes.items[path->place].sums, path->sums);
            add_path_parts(callers, path);
        }
        array_for_each(path, &paths) {
            struct tree_node *reached = &callers->nodes.items[path->place];

            reached->has_folded |= path->node && reached->is_closed;
            if (path->node && !reached->is_closed && has_share(callers, path->place, least_share))
                paths.items[kept++] = *path;
        }
        paths.count = kept;
    }
    is_whole = !paths.count;
    array_free(&paths);
    return is_whole;
}

struct sibling_order {
    const struct tree_node *nodes;
    const double *weights;
};

static int compare_siblings(const void *left, const void *right, void *argument)
{
    const struct sibling_order *order = argument;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (order->weights[a] != order->weights[b])
        return COMPARE(order->weights[b], order->weights[a]);
    return COMPARE(order->nodes[a].function, order->nodes[b].function);
}

uint32_t *call_tree_order(const struct call_tree *tree, const double *weights)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t count = tree->nodes.count, *order = allocate(count, sizeof *order);
    AUTO_FREE uint32_t *below = allocate(count, sizeof *below);
    AUTO_FREE uint32_t *offsets = allocate(count, sizeof *offsets);
    AUTO_FREE uint32_t *taken = allocate(count, sizeof *taken);

    for (uint32_t index = count; index-- > 1;) {
        below[nodes[index].parent] += below[index] + 1;
        order[index] = index;
    }
    qsort_r(order + 1, count - 1, sizeof *order, compare_siblings,
            &(struct sibling_order){nodes, weights});
    /* A node comes after its parent, and after its heavier siblings with all that is below them. */
    for (uint32_t rank = 1; rank < count; rank++) {
        uint32_t index = order[rank];

        offsets[index] = taken[nodes[index].parent] + 1;
        taken[nodes[index].parent] += below[index] + 1;
    }
    for (uint32_t index = 1; index < count; index++) {
        offsets[index] += offsets[nodes[index].parent];
        order[offsets[index]] = index;
    }
    return order;
}
