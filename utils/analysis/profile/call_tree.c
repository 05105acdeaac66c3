#include "utils/analysis/profile/call_tree.h"

enum { FIRST_BUCKETS = 256 };

/*
 * For the parts of time, a worker's tree has a kernel-side function's kind in the top bits of its
 * index. The parts then follow from that tree, at no cost to the loop over the calls.
 */
enum { KIND_SHIFT = 28, INDEX_MASK = (1 << KIND_SHIFT) - 1 };
_Static_assert(FUNCTION_KINDS <= 1 << (32 - KIND_SHIFT), "a kind must fit above an index");

struct tree_worker {
    struct call_tree *tree;
    const uint32_t *indexes;
};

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

static uint32_t *bucket_for(const struct call_tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t mixed = ((uint64_t)parent << 32 | function) * UINT64_C(0x9e3779b97f4a7c15);

    return &tree->buckets[mixed >> (64 - __builtin_ctzll(tree->bucket_count))];
}

static void link_node(struct call_tree *tree, uint32_t index)
{
    struct tree_node *node = &tree->nodes.items[index];
    uint32_t *bucket = bucket_for(tree, node->parent, node->function);

    node->next = *bucket;
    *bucket = index;
}

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    if (2 * tree->nodes.count >= tree->bucket_count) {
        free(tree->buckets);
        tree->bucket_count *= 2;
        tree->buckets = allocate(tree->bucket_count, sizeof *tree->buckets);
        for (uint32_t index = 1; index < tree->nodes.count; index++)
            link_node(tree, index);
    }
    array_add(&tree->nodes, {.parent = parent, .function = function});
    link_node(tree, tree->nodes.count - 1);
    return tree->nodes.count - 1;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    const struct tree_node *nodes = tree->nodes.items;

    for (uint32_t index = *bucket_for(tree, parent, function); index; index = nodes[index].next)
        if (nodes[index].parent == parent && nodes[index].function == function)
            return index;
    return add_node(tree, parent, function);
}

static void add_open_parts(struct call_tree *tree, uint32_t node,
                           const struct call_decoder *decoder)
{
    for (size_t depth = decoder->stack.calls.count; depth-- > 0;) {
        struct call_event part = decoder_open_part(decoder, depth);

        tree_sums_add(&tree->nodes.items[node].sums,
                      (struct tree_sums){0, part.total_ns, part.self_ns});
        node = tree->nodes.items[node].parent;
        if (!depth)
            tree->nodes.items[0].sums.total_ns += part.total_ns;
    }
}

static void fold_block(void *argument, struct call_decoder *decoder)
{
    const struct tree_worker *worker = argument;
    struct call_tree *tree = worker->tree;
    struct call_event event;
    uint32_t node = 0;

    array_for_each(call, &decoder->stack.calls)
        node = call_tree_child(tree, node, worker->indexes[call->function]);
    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        if (event.kind == EVENT_ENTER) {
            node = call_tree_child(tree, node, worker->indexes[event.call->function]);
        } else if (event.kind == EVENT_LEAVE) {
            tree_sums_add(&tree->nodes.items[node].sums, tree_sums_of(&event));
            node = tree->nodes.items[node].parent;
            if (!node)
                tree->nodes.items[0].sums.total_ns += event.total_ns;
        }
    }
    if (decoder->gives_parts)
        add_open_parts(tree, node, decoder);
}

uint32_t *call_tree_graft(struct call_tree *into, const struct call_tree *from)
{
    uint32_t *places = allocate(from->nodes.count, sizeof *places);

    for (uint32_t index = 1; index < from->nodes.count; index++) {
        const struct tree_node *node = &from->nodes.items[index];

        places[index] = call_tree_child(into, places[node->parent], node->function & INDEX_MASK);
    }
    return places;
}

static void add_parts(struct call_tree *into, const struct call_tree *from, const uint32_t *places)
{
    AUTO_FREE struct time_parts *parts = allocate(from->nodes.count, sizeof *parts);
    AUTO_FREE uint8_t *modes = allocate(from->nodes.count, sizeof *modes);

    modes[0] = KERNEL_MODES;
    for (uint32_t index = 1; index < from->nodes.count; index++) {
        const struct tree_node *node = &from->nodes.items[index];
        uint32_t kind = node->function >> KIND_SHIFT;

        modes[index] = kind == FUNCTION_KERNEL ? modes[node->parent] : mode_of_kind(kind);
        if (modes[index] != KERNEL_MODES)
            parts[index].mode_ns[modes[index]] = node->sums.self_ns;
        else if (kind == FUNCTION_ASLEEP)
            parts[index].sleep_ns = node->sums.total_ns;
        else if (kind == FUNCTION_PREEMPTED)
            parts[index].preempted_ns = node->sums.total_ns;
    }
    array_extend(&into->parts, into->nodes.count);
    for (uint32_t index = from->nodes.count; index-- > 0;) {
        time_parts_add(&into->parts.items[places[index]], &parts[index]);
        if (index)
            time_parts_add(&parts[from->nodes.items[index].parent], &parts[index]);
    }
}

static void merge(struct call_tree *into, const struct call_tree *from)
{
    AUTO_FREE uint32_t *places = call_tree_graft(into, from);

    for (uint32_t index = 0; index < from->nodes.count; index++)
        tree_sums_add(&into->nodes.items[places[index]].sums, from->nodes.items[index].sums);
    if (into->wants_parts)
        add_parts(into, from, places);
}

static uint32_t *indexes_with_kinds(const struct trace *trace, const uint32_t *indexes)
{
    uint32_t *tagged = allocate(trace->functions.count, sizeof *tagged);

    for (size_t i = 0; i < trace->functions.count; i++) {
        uint32_t kind = trace->functions.items[i].kind;

        tagged[i] = indexes[i] | (is_kernel_side(kind) ? kind << KIND_SHIFT : 0);
    }
    return tagged;
}

void call_tree_add(struct call_tree *tree, const struct trace *trace, const uint32_t *indexes,
                   const bool *threads)
{
    size_t count = walk_worker_count(trace), first_other = tree->wants_parts ? 0 : 1;
    struct walk walk = {
        .visit = fold_block, .worker_count = count, .run = EVERY_RUN, .threads = threads};
    AUTO_FREE uint32_t *tagged = tree->wants_parts ? indexes_with_kinds(trace, indexes) : NULL;
    struct call_tree others[MAX_WORKERS];
    struct tree_worker workers[MAX_WORKERS];

    for (size_t i = 0; i < count; i++) {
        if (i >= first_other)
            call_tree_init(&others[i]);
        workers[i] =
            (struct tree_worker){i >= first_other ? &others[i] : tree, tagged ? tagged : indexes};
        walk.workers[i] = &workers[i];
    }
    walk_blocks(trace, &walk);
    for (size_t i = first_other; i < count; i++) {
        merge(tree, &others[i]);
        call_tree_deinit(&others[i]);
    }
    array_for_each(run, &trace->runs) {
        tree->lacks_switches |= run_lacks_switches(trace, run);
        tree->lacking_modes |= unrecorded_modes(trace, run);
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

/* The calls that have come up to `node`, on their way into the inverted tree at `place`. */
struct caller_path {
    uint32_t node;
    uint32_t place;
    struct tree_sums sums;
    struct time_parts parts;
};
typedef ARRAY(struct caller_path) caller_paths_t;

/* A call inside another chosen one takes its time out of that one's. */
static void start_paths(const struct call_tree *tree, const bool *chosen, caller_paths_t *paths)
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
bool call_tree_invert(struct call_tree *callers, const struct call_tree *tree, const bool *chosen,
                      double least_share)
{
    caller_paths_t paths = {0};
    bool is_whole;

    callers->wants_parts = tree->wants_parts;
    callers->lacks_switches = tree->lacks_switches;
    callers->lacking_modes = tree->lacking_modes;
    start_paths(tree, chosen, &paths);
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
        array_for_each(path, &paths)
            if (path->node && callers->nodes.items[path->place].sums.total_ns >=
                                  least_share * callers->nodes.items[0].sums.total_ns)
                paths.items[kept++] = *path;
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
