#include "utils/analysis/profile/tree_reading.h"

#include <math.h>

#include "utils/analysis/profile/paths.h"

/*
 * For the parts of time, a block's tree has a kernel-side function's kind in the top bits of its
 * index. The parts then follow from that tree, at no cost to the loop over the calls.
 */
enum { KIND_SHIFT = 28, INDEX_MASK = (1 << KIND_SHIFT) - 1 };
_Static_assert(FUNCTION_KINDS <= 1 << (32 - KIND_SHIFT), "a kind must fit above an index");

/* Of the chosen functions' time: the first pass follows no path of callers that has less. */
#define LEAST_SHARE_OF_CALLERS 1e-4

enum tree_view { ALL_PATHS, CALLEE_PATHS, CALLER_PATHS };

struct tree_reader {
    struct call_tree *tree;
    enum tree_view view;
    const bool *chosen;
    bool has_pruned;
    bool is_too_deep; /* for call_tree_invert */
};

uint32_t *keys_with_kinds(const struct trace *trace, const uint32_t *indexes)
{
    uint32_t *tagged = allocate(trace->functions.count, sizeof *tagged);

    for (size_t i = 0; i < trace->functions.count; i++) {
        uint32_t kind = trace->functions.items[i].kind;

        tagged[i] = (indexes ? indexes[i] : i) | (is_kernel_side(kind) ? kind << KIND_SHIFT : 0);
    }
    return tagged;
}

void call_tree_find_parts(struct call_tree *tree)
{
    AUTO_FREE uint8_t *modes = allocate(tree->nodes.count, sizeof *modes);
    struct time_parts *parts;

    tree->wants_parts = true;
    array_extend(&tree->parts, tree->nodes.count);
    parts = tree->parts.items;
    modes[0] = KERNEL_MODES;
    for (uint32_t index = 1; index < tree->nodes.count; index++) {
        struct tree_node *node = &tree->nodes.items[index];
        uint32_t kind = node->function >> KIND_SHIFT;

        node->function &= INDEX_MASK;
        modes[index] = kind == FUNCTION_KERNEL ? modes[node->parent] : mode_of_kind(kind);
        if (modes[index] != KERNEL_MODES)
            parts[index].mode_ns[modes[index]] = node->sums.self_ns;
        else if (kind == FUNCTION_ASLEEP)
            parts[index].sleep_ns = node->sums.total_ns;
        else if (kind == FUNCTION_PREEMPTED)
            parts[index].preempted_ns = node->sums.total_ns;
    }
    for (uint32_t index = tree->nodes.count; index-- > 1;)
        time_parts_add(&parts[tree->nodes.items[index].parent], &parts[index]);
}

/* A call that has not ended yet has no total, so its callees stand for it. */
static double *weigh_paths(const struct call_tree *tree)
{
    double *weights = allocate(tree->nodes.count, sizeof *weights);

    for (size_t index = tree->nodes.count; index-- > 1;) {
        weights[index] = MAX(weights[index], tree->nodes.items[index].sums.total_ns);
        weights[tree->nodes.items[index].parent] += weights[index];
    }
    weights[0] = INFINITY;
    return weights;
}

/* Takes the children off the shortest paths, to leave half of the bound. Returns whether it has. */
static bool prune(struct call_tree *tree)
{
    size_t count = tree->nodes.count, kept = 1;
    AUTO_FREE double *weights = NULL;
    AUTO_FREE uint32_t *places = NULL;
    struct tree_node *nodes = tree->nodes.items;
    double least;

    if (!tree->most_paths || count <= tree->most_paths)
        return false;
    weights = weigh_paths(tree);
    for (size_t index = count; index-- > 1;)
        weights[index] = weights[nodes[index].parent];
    least = weight_left_out(weights, count, tree->most_paths / 2);
    places = allocate(count, sizeof *places);
    for (size_t index = 1; index < count; index++) {
        uint32_t parent = places[nodes[index].parent];

        if (nodes[index].parent && weights[index] <= least) {
            nodes[parent].has_folded |= parent != 0;
            continue;
        }
        if (tree->wants_parts)
            tree->parts.items[kept] = tree->parts.items[index];
        nodes[kept] = nodes[index];
        nodes[kept].parent = parent;
        places[index] = kept++;
    }
    tree->nodes.count = kept;
    tree->parts.count = tree->wants_parts ? kept : 0;
    call_tree_rehash(tree);
    return true;
}

/* For a block's tree, whose totals are void afterwards. */
static void collapse_recursion(struct call_tree *tree)
{
    AUTO_FREE uint32_t *places = allocate(tree->nodes.count, sizeof *places);
    struct call_tree collapsed;

    call_tree_init(&collapsed);
    for (uint32_t index = 1; index < tree->nodes.count; index++) {
        const struct tree_node *node = &tree->nodes.items[index];
        uint32_t above = places[node->parent];
        /* The kernel's work stays where it is, as its place says which part of the time it is. */
        uint32_t outer = node->function >> KIND_SHIFT
                             ? 0
                             : call_tree_find_above(&collapsed, above, node->function);

        places[index] = outer ?: call_tree_child(&collapsed, above, node->function);
        tree_sums_add(&collapsed.nodes.items[places[index]].sums, node->sums);
    }
    call_tree_deinit(tree);
    *tree = collapsed;
}

static void take_block(void *argument, void *result)
{
    struct tree_reader *reader = argument;
    struct call_tree *tree = reader->tree, *block = &((struct block_tree *)result)->tree, callees;

    /* Block by block, as it is recursion that makes more paths than a tree may hold. */
    if (tree->collapses_recursion)
        collapse_recursion(block);
    /* These views need each call's time in the block where its callees have theirs. */
    if (reader->view != ALL_PATHS || tree->collapses_recursion)
        total_up(block);
    if (tree->wants_parts)
        call_tree_find_parts(block);
    if (reader->view == ALL_PATHS) {
        call_tree_merge(tree, block);
    } else if (reader->view == CALLEE_PATHS) {
        call_tree_init(&callees);
        call_tree_descend(&callees, block, reader->chosen);
        call_tree_merge(tree, &callees);
        call_tree_deinit(&callees);
    } else {
        reader->is_too_deep |= !call_tree_invert(tree, block, reader->chosen,
                                                 tree->is_frozen ? 0 : LEAST_SHARE_OF_CALLERS) &&
                               tree->is_frozen;
    }
    block_tree_destroy(result);
    if (!tree->is_frozen)
        reader->has_pruned |= prune(tree);
}

/* Leaves the shape, in which only the nodes that have children can get more. */
static void freeze(struct call_tree *tree)
{
    tree->is_frozen = true;
    tree->parts.count = 0;
    array_for_each(node, &tree->nodes) {
        node->sums = (struct tree_sums){0};
        node->has_folded = false;
        node->is_closed = true;
        tree->nodes.items[node->parent].is_closed = false;
    }
}

/* Into an empty tree. */
static void read_tree(struct tree_reader *reader, struct tree_source source)
{
    struct call_tree *tree = reader->tree;
    AUTO_FREE uint32_t *tagged =
        tree->wants_parts ? keys_with_kinds(source.trace, source.indexes) : NULL;
    const uint32_t *keys = tagged ? tagged : source.indexes;
    struct tree_sink sink = {take_block, reader};

    read_block_trees(source.trace, keys, source.threads, sink);
    if (!reader->has_pruned && reader->view != CALLER_PATHS)
        return;
    freeze(tree);
    read_block_trees(source.trace, keys, source.threads, sink);
    tree->is_frozen = false;
    array_for_each(node, &tree->nodes)
        node->is_closed = false;
}

void call_tree_add(struct call_tree *tree, struct tree_source source)
{
    struct call_tree own;

    if (tree->nodes.count == 1) {
        read_tree(&(struct tree_reader){.tree = tree}, source);
    } else {
        call_tree_init(&own);
        own.wants_parts = tree->wants_parts;
        own.collapses_recursion = tree->collapses_recursion;
        own.most_paths = tree->most_paths;
        read_tree(&(struct tree_reader){.tree = &own}, source);
        call_tree_merge(tree, &own);
        call_tree_deinit(&own);
        prune(tree);
    }
    call_tree_note_runs(tree, source.trace);
}

void call_tree_note_runs(struct call_tree *tree, const struct trace *trace)
{
    array_for_each(run, &trace->runs) {
        tree->lacks_switches |= run_lacks_switches(trace, run);
        tree->lacking_modes |= unrecorded_modes(trace, run);
    }
}

uint64_t longest_folded_ns(const struct call_tree *tree)
{
    uint64_t longest_ns = 0;

    array_for_each(node, &tree->nodes)
        if (node->has_folded)
            longest_ns = MAX(longest_ns, MAX(node->sums.total_ns, 1));
    return longest_ns;
}

static void take_settings(struct call_tree *into, const struct call_tree *from)
{
    into->wants_parts = from->wants_parts;
    into->collapses_recursion = from->collapses_recursion;
    into->most_paths = from->most_paths;
    into->lacks_switches = from->lacks_switches;
    into->lacking_modes = from->lacking_modes;
}

void find_callees(struct call_tree *callees, const struct call_tree *tree,
                  struct tree_source source, const bool *chosen)
{
    take_settings(callees, tree);
    if (longest_folded_ns(tree))
        read_tree(&(struct tree_reader){callees, CALLEE_PATHS, .chosen = chosen}, source);
    else
        call_tree_descend(callees, tree, chosen);
}

bool find_callers(struct call_tree *callers, const struct call_tree *tree,
                  struct tree_source source, const bool *chosen, double least_share)
{
    struct tree_reader reader = {callers, CALLER_PATHS, .chosen = chosen};

    take_settings(callers, tree);
    if (!longest_folded_ns(tree))
        return call_tree_invert(callers, tree, chosen, least_share);
    read_tree(&reader, source);
    return !reader.is_too_deep;
}
