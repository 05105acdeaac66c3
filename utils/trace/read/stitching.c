#include "utils/trace/read/stitching.h"

static bool is_same_call(const struct stitched_call *a, const struct stitched_call *b)
{
    return a->leave.thread == b->leave.thread && a->leave.depth == b->leave.depth &&
           a->call.start_ns == b->call.start_ns;
}

/* Calls whose keys collide are chained. */
struct partial_sum {
    struct stitched_call sum;
    struct partial_sum *next;
};

static uint64_t key_of(const struct stitched_call *part)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);

    return (part->call.start_ns * odd + part->leave.thread) * odd + part->leave.depth;
}

static bool is_whole(const struct stitched_call *call)
{
    return call->has_ended && call->covered_ns >= call->leave.time_ns - call->call.start_ns;
}

/* Takes the sum so far out of the map, and adds it to `part`. */
static void take_sum(struct stitching *stitching, struct stitched_call *part)
{
    struct partial_sum *first = map_remove(&stitching->calls, key_of(part)), **link = &first,
                       *found;

    while (*link && !is_same_call(&(*link)->sum, part))
        link = &(*link)->next;
    found = *link;
    if (found) {
        struct stitched_call other = found->sum.has_ended ? *part : found->sum;

        if (found->sum.has_ended)
            *part = found->sum;
        part->covered_ns += other.covered_ns;
        part->leave.total_ns += other.leave.total_ns;
        part->leave.self_ns += other.leave.self_ns;
        *link = found->next;
        free(found);
    }
    if (first)
        map_put(&stitching->calls, key_of(part), first);
}

bool stitching_add(struct stitching *stitching, struct stitched_call *part)
{
    /* Only a call of no length can start when the next one at its depth does. */
    if (is_whole(part) || (!part->has_ended && !part->covered_ns))
        return part->has_ended;
    pthread_mutex_lock(&stitching->lock);
    take_sum(stitching, part);
    if (!is_whole(part)) {
        struct partial_sum *entry = allocate(1, sizeof *entry);

        entry->sum = *part;
        entry->next = map_put(&stitching->calls, key_of(part), entry);
    }
    pthread_mutex_unlock(&stitching->lock);
    return is_whole(part);
}

bool stitching_take_rest(struct stitching *stitching, struct stitched_call *call)
{
    for (struct partial_sum *entry; (entry = map_pop(&stitching->calls));) {
        if (entry->next)
            map_put(&stitching->calls, key_of(&entry->sum), entry->next);
        *call = entry->sum;
        free(entry);
        if (call->has_ended)
            return true;
    }
    return false;
}
