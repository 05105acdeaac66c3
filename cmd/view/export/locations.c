#include "cmd/view/export/locations.h"

#define NO_LOCATION UINT32_MAX

struct known_location {
    struct rb_node node;
    struct location location;
    uint32_t index;
};

/* What a key's place was last found to be. It is nearly always asked of the same function. */
struct last_location {
    bool is_set;
    uint32_t function;
    uint32_t location;
};

/* Of a node of site keys: the call that it is, or is a part of. */
struct located_call {
    uint32_t callers; /* the path that leads to it, in the new tree */
    uint32_t function;
    uint32_t location; /* if a sample has told it */
};

static uint32_t add_location(struct locations *locations, struct location location)
{
    array_add(&locations->all, location);
    array_add(&locations->functions, location.function);
    return locations->all.count - 1;
}

void locations_init(struct locations *locations, const struct export_job *job)
{
    *locations = (struct locations){job, .counts = counted_calls(job),
                                    .has_call_sites = trace_has_call_sites(job->trace)};
    site_keys_init(&locations->keys, job->trace, job->indexes);
    locations->last = allocate(locations->keys.all.count, sizeof *locations->last);
    array_for_each(key, &locations->keys.all)
        locations->is_profile |= key->is_sample;
    for (uint32_t function = 0; function < job->catalog->functions.count; function++)
        add_location(locations, (struct location){.function = function});
}

void locations_deinit(struct locations *locations)
{
    array_free(&locations->all);
    array_free(&locations->functions);
    free(locations->counts);
    site_keys_deinit(&locations->keys);
    free(locations->last);
    free(locations->heap_lines);
    rb_clear(&locations->by_lines, free);
}

static int compare_locations(const void *left, const void *right, void *unused)
{
    const struct location *a = &((const struct known_location *)left)->location,
                          *b = &((const struct known_location *)right)->location;
    int order = COMPARE(a->function, b->function) ?: COMPARE(a->lines.count, b->lines.count);

    (void)unused;
    for (size_t i = 0; !order && i < a->lines.count; i++) {
        const struct site_entry *first = &a->lines.items[i], *second = &b->lines.items[i];

        order = COMPARE(first->line, second->line)
                    ?: strcmp(first->file, second->file) ?: strcmp(first->symbol, second->symbol);
    }
    return order;
}

static uint32_t intern(struct locations *locations, uint32_t function, struct source_lines lines)
{
    struct known_location wanted = {.location = {function, .lines = lines}}, *known;
    bool is_new;

    if (locations->job->has_inlined_frames)
        wanted.location.lines.count = MIN(lines.count, 1);
    if (wanted.location.lines.count == 1 && !lines.items->line)
        wanted.location.lines.count = 0;
    known =
        rb_intern(&locations->by_lines, &wanted, sizeof wanted, compare_locations, NULL, &is_new);
    if (is_new)
        known->index = add_location(locations, wanted.location);
    return known->index;
}

uint32_t *locate_heap_paths(struct locations *locations, const struct export_job *job)
{
    size_t count = job->heap->paths.count;
    uint32_t *found = allocate(count + 1, sizeof *found);

    *locations =
        (struct locations){job, .heap_lines = allocate(count + 1, sizeof(struct site_entry))};
    for (uint32_t function = 0; function < job->catalog->functions.count; function++)
        add_location(locations, (struct location){.function = function});
    for (size_t path = 1; path < count; path++) {
        const struct path_frame *frame = &job->heap->tree.nodes.items[path]->frame;

        locations->heap_lines[path] =
            (struct site_entry){.file = frame->file, .line = frame->line, .symbol = ""};
        found[path] = intern(locations, frame->function,
                             (struct source_lines){&locations->heap_lines[path], 1});
    }
    return found;
}

/* NO_LOCATION if the key's place is in another function, such as one that a filter hides. */
static uint32_t locate(struct locations *locations, uint32_t key, uint32_t function)
{
    struct last_location *last = &locations->last[key];
    struct source_lines lines;

    if (!last->is_set || last->function != function)
        *last = (struct last_location){true, function,
                                       place_is_in(&locations->keys.all.items[key].place,
                                                   job_function(locations->job, function), &lines)
                                           ? intern(locations, function, lines)
                                           : NO_LOCATION};
    return last->location;
}

static uint32_t location_of_call(struct locations *locations, uint32_t key,
                                 struct located_call caller)
{
    uint32_t location = locate(locations, key, caller.function);

    if (location != NO_LOCATION || caller.location != NO_LOCATION)
        return location != NO_LOCATION ? location : caller.location;
    return locations->has_call_sites && !locations->is_profile
               ? intern(locations, caller.function, (struct source_lines){0})
               : caller.function;
}

void locate_tree(struct locations *locations, struct call_tree *tree)
{
    AUTO_FREE struct located_call *calls = allocate(tree->nodes.count, sizeof *calls);
    struct call_tree located;

    call_tree_init(&located);
    for (uint32_t index = 1; index < tree->nodes.count; index++) {
        struct tree_node node = tree->nodes.items[index];
        const struct site_key *key = &locations->keys.all.items[node.function];
        struct located_call above = calls[node.parent], *call = &calls[index];
        uint32_t location, place;

        *call = (struct located_call){0, key->function, NO_LOCATION};
        if (node.parent && key->is_sample)
            *call = above;
        else if (node.parent)
            call->callers = call_tree_child(&located, above.callers,
                                            location_of_call(locations, node.function, above));
        if (key->is_sample && call->location == NO_LOCATION)
            call->location = locate(locations, node.function, call->function);
        if (job_function(locations->job, call->function)->lacks_durations) {
            locations->counts[call->function] += node.sums.calls;
            node.sums.calls = 0;
        }
        if (!node.sums.calls && !node.sums.self_ns)
            continue;
        location = call->location == NO_LOCATION ? call->function : call->location;
        locations->all.items[location].self_ns += node.sums.self_ns;
        place = call_tree_child(&located, call->callers, location);
        tree_sums_add(&located.nodes.items[place].sums, node.sums);
    }
    call_tree_deinit(tree);
    *tree = located;
}

uint64_t location_plain_line(const struct locations *locations, uint32_t index)
{
    return index < locations->job->catalog->functions.count && !locations->is_profile
               ? job_function(locations->job, index)->line
               : 0;
}
