/*
 * Lets a loop that needs its events in order use all the cores. Workers load the blocks ahead of it
 * and find their *groups*: short calls side by side, with only plain entries and returns inside.
 * The loop takes a group as one thing, and so decodes only the long calls and the rare events.
 *
 * A group is an offer. The block is unchanged, and a loop that does not skip it gets its events.
 */
#ifndef FTR_UTILS_TRACE_READ_GROUPS_H
#define FTR_UTILS_TRACE_READ_GROUPS_H

#include "utils/trace/read/decoder.h"

enum { DEEPEST_GROUP = 256 };

struct call_group {
    uint32_t first; /* of its operations */
    uint32_t end;
    size_t operands_left; /* after it */
    uint64_t start_ns;
    uint64_t end_ns;
    /* Of its outermost calls. */
    uint64_t total_ns;
    uint64_t longest_ns;
    uint32_t longest_function;
};

static inline uint64_t group_calls(const struct call_group *group)
{
    return (group->end - group->first) / 2;
}

struct grouped_block {
    struct block_buffers buffers;
    ARRAY(struct call_group) groups;
    void *extra; /* for `prepare`; null, or what that left here for an earlier block */
};

struct group_limit {
    uint64_t ns;
    uint64_t until_ns; /* then it is asked for again */
};

/* Which calls may be in a group. Workers use all of it at once. */
struct group_rules {
    /* By function of the trace: those that are shorter. They may rise meanwhile. */
    const uint64_t *limits_ns;
    /* The rest may be null. A further limit, for the calls that end from `now_ns` on. */
    struct group_limit (*limit)(const void *context, uint32_t thread, uint64_t now_ns);
    /* More work on a block whose groups have been found. */
    void (*prepare)(const void *context, const struct calls_block *block);
    void (*free_extra)(void *extra);
    const void *context;
};

struct grouper *grouper_create(const struct trace *trace, const struct group_rules *rules);
void grouper_destroy(struct grouper *grouper);

/*
 * Pushing while it has room keeps the workers busy. A block comes back with its `grouped` set,
 * unless it has continuations or is malformed. That lasts until the next push.
 */
bool grouper_has_room(const struct grouper *grouper);
void grouper_push(struct grouper *grouper, const struct calls_block *block);
bool grouper_pop(struct grouper *grouper, struct calls_block *block);

/* The group that comes next, or null. There are none in compensated times. */
ALWAYS_INLINE const struct call_group *fast_decoder_group(const struct fast_decoder *fast)
{
    struct call_decoder *decoder = fast->decoder;
    const struct grouped_block *block = decoder->block.grouped;

    if (!block || fast->next >= fast->count || fast->compensates)
        return NULL;
    for (; decoder->next_group < block->groups.count; decoder->next_group++)
        if (block->groups.items[decoder->next_group].first >= fast->next)
            return block->groups.items[decoder->next_group].first == fast->next
                       ? &block->groups.items[decoder->next_group]
                       : NULL;
    return NULL;
}

ALWAYS_INLINE void fast_decoder_skip(struct fast_decoder *fast, const struct call_group *group)
{
    cursor_take(&fast->decoder->operands, fast->decoder->operands.left - group->operands_left);
    fast->next = group->end;
    fast->top.now_ns = group->end_ns;
    if (fast->top.end != fast->top.first)
        fast->top.end[-1].children_ns += group->total_ns;
}

#endif
