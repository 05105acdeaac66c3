#include "utils/analysis/profile/site_tree.h"

#include "utils/analysis/profile/paths.h"
#include "utils/analysis/profile/tree_reading.h"

/* A number past the count of a function's entries, as after damage, stands for no site. */
static void add_site_keys(struct site_keys *keys, const struct run *run)
{
    struct id_range *ranges = keys->by_function + run->functions.first;

    array_for_each(site, &run->call_sites)
        if (site->function < run->functions.count)
            ranges[site->function].count++;
    for (uint32_t function = 0; function < run->functions.count; function++) {
        ranges[function].first = keys->all.count;
        for (uint32_t i = 0; i < ranges[function].count; i++)
            array_add(&keys->all,
                      {.function = keys->all.items[run->functions.first + function].function});
    }
    array_for_each(site, &run->call_sites)
        if (site->function < run->functions.count &&
            site->number - 1 < ranges[site->function].count)
            keys->all.items[ranges[site->function].first + site->number - 1].place =
                place_of_call(run, site);
}

void site_keys_init(struct site_keys *keys, const struct trace *trace, const uint32_t *indexes)
{
    *keys = (struct site_keys){
        trace, .by_function = allocate(trace->functions.count, sizeof *keys->by_function)};
    array_reserve(&keys->all, trace->functions.count);
    array_for_each(run, &trace->runs) {
        for (uint32_t i = 0, id = run->functions.first; i < run->functions.count; i++, id++) {
            if (trace->traits.items[id].frame == FRAME_SITE)
                array_add(&keys->all, {indexes[id], true, place_of_sample(trace, run, id)});
            else
                array_add(&keys->all, {.function = indexes[id]});
        }
    }
    array_for_each(run, &trace->runs)
        add_site_keys(keys, run);
}

void site_keys_deinit(struct site_keys *keys)
{
    array_free(&keys->all);
    free(keys->by_function);
}

struct keying {
    const struct id_range *by_function;
    const uint32_t *plain_keys;
};

ALWAYS_INLINE uint32_t key_of(struct keying keying, const struct open_call *call)
{
    struct id_range sites = keying.by_function[call->function];

    if (call->site - 1U < sites.count)
        return sites.first + call->site - 1;
    return keying.plain_keys ? keying.plain_keys[call->function] : call->function;
}

static void *fold_block(void *argument, struct call_decoder *decoder)
{
    const struct keying keying = *(const struct keying *)argument;
    struct block_tree *block = block_tree_create(decoder);
    struct call_event event;
    uint32_t node = 0;

    array_for_each(call, &decoder->stack.calls)
        node = call_tree_child(&block->tree, node, key_of(keying, call));
    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        if (event.kind == EVENT_ENTER)
            node = call_tree_child(&block->tree, node, key_of(keying, event.call));
        else if (event.kind == EVENT_LEAVE)
            node = call_tree_leave(&block->tree, node, tree_sums_of(&event));
    }
    block->node = node;
    block_tree_finish(block, decoder);
    return block;
}

void read_site_trees(const struct site_keys *keys, const uint32_t *plain_keys,
                     struct tree_sink sink)
{
    walk_block_trees(keys->trace, fold_block, &(struct keying){keys->by_function, plain_keys}, NULL,
                     sink);
}

struct calling_sites {
    struct call_tree *tree;
    struct catalog *catalog;
    struct site_keys keys;
    bool *is_chosen;   /* by key */
    struct map leaves; /* by the keys of a callee and of its place: the outermost line's node */
};

static uint32_t add_rows(struct calling_sites *sites, uint32_t function, struct place place)
{
    const struct function *callee = sites->catalog->functions.items[function];
    uint32_t node = call_tree_child(sites->tree, 0, function);
    struct source_lines own;

    /* A sample in inlined code has the lines of that code too. */
    if (callee->frame == FRAME_INLINED && place_is_in(&place, callee, &own))
        place.lines.count -= own.count;
    for (size_t line = MAX(place.lines.count, 1); line-- > 0;) {
        uint32_t row = place_row(sites->catalog, &place, line);

        if (callee->lacks_durations)
            sites->catalog->functions.items[row]->sample_ns = callee->sample_ns;
        node = call_tree_child(sites->tree, node, row);
    }
    return node;
}

static uint32_t leaf_for(struct calling_sites *sites, const struct call_tree *block, uint32_t index)
{
    const struct site_key *keys = sites->keys.all.items;
    const struct tree_node *node = &block->nodes.items[index];
    uint32_t key = node->function, above = block->nodes.items[node->parent].function;
    /* Samples place only the frames that they have made. */
    bool is_sampled =
        !keys[key].place.module && !node->sums.calls && node->parent && keys[above].is_sample;
    uint32_t place = is_sampled ? above : key;
    uint32_t *leaf = map_intern(&sites->leaves, (uint64_t)key << 32 | place, sizeof *leaf);

    if (!*leaf)
        *leaf = add_rows(sites, keys[key].function, keys[place].place);
    return *leaf;
}

static void take_block(void *argument, void *result)
{
    struct calling_sites *sites = argument;
    struct call_tree *tree = sites->tree, *block = &((struct block_tree *)result)->tree;
    caller_paths_t paths = {0};

    total_up(block);
    call_tree_find_parts(block);
    /* The site of a sample is a frame inside its function, but no callee. */
    array_for_each(node, &block->nodes) {
        if (!node->parent || !sites->keys.all.items[node->function].is_sample)
            continue;
        block->nodes.items[node->parent].sums.self_ns += node->sums.self_ns;
        node->sums.self_ns = 0;
    }
    call_tree_find_chosen(block, sites->is_chosen, &paths);
    array_for_each(path, &paths) {
        uint32_t node = leaf_for(sites, block, path->node);

        array_extend(&tree->parts, tree->nodes.count);
        for (bool is_done = false; !is_done; node = tree->nodes.items[node].parent) {
            tree_sums_add(&tree->nodes.items[node].sums, path->sums);
            time_parts_add(&tree->parts.items[node], &path->parts);
            is_done = !node;
        }
    }
    array_free(&paths);
    block_tree_destroy(result);
}

void add_calling_sites(struct call_tree *tree, struct catalog *catalog, const struct trace *trace,
                       const uint32_t *indexes, const bool *chosen)
{
    struct calling_sites sites = {tree, .catalog = catalog};
    AUTO_FREE uint32_t *plain_keys = keys_with_kinds(trace, NULL);

    tree->wants_parts = true;
    call_tree_note_runs(tree, trace);
    site_keys_init(&sites.keys, trace, indexes);
    sites.is_chosen = allocate(sites.keys.all.count, sizeof *sites.is_chosen);
    array_for_each(key, &sites.keys.all)
        sites.is_chosen[key - sites.keys.all.items] = chosen[key->function] && !key->is_sample;
    read_site_trees(&sites.keys, plain_keys, (struct tree_sink){take_block, &sites});
    map_clear(&sites.leaves, free);
    free(sites.is_chosen);
    site_keys_deinit(&sites.keys);
}
