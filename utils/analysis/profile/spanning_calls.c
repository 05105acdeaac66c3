#include "utils/analysis/profile/spanning_calls.h"

#include "utils/trace/read/changes.h"

static int compare_places(const void *left, const void *right)
{
    const struct call_part *a = left, *b = right;

    return COMPARE(a->thread, b->thread) ?: COMPARE(a->depth, b->depth);
}

/* The sums have all of its time that belongs in them already. */
static void count_call(struct profile *profile, const uint32_t *indexes,
                       const struct call_part *call)
{
    struct function_stats *stats = &profile->functions.items[indexes[call->function]];

    stats_add_call(stats, call->total_ns, call->self_ns, DETAIL_PERCENTILES);
    stats->total_correction_ns -= call->total_ns;
    stats->self_correction_ns -= call->self_ns;
}

static bool continues(const struct call_part *part, const struct call_part *earlier)
{
    return part->origin == CALL_INHERITED && part->thread == earlier->thread &&
           part->function == earlier->function;
}

static bool stays_open(const struct trace *trace, const struct call_part *part)
{
    return part->end == CALL_UNFINISHED &&
           part->end_ns >= trace->threads.items[part->thread].end_ns &&
           !run_changes_at(trace, trace->runs.items, part->end_ns);
}

void profile_add_excerpt(struct profile *profile, const struct trace *trace,
                         const struct catalog *catalog, const uint32_t *indexes,
                         struct spanning_calls *calls, bool is_last)
{
    call_parts_t parts = {0}, before = calls->open;
    size_t next = 0;

    profile->wants_percentiles = true;
    profile->parts = &parts;
    profile_add(profile, trace, EVERY_RUN, catalog, indexes);
    profile->parts = NULL;
    profile->interval_ns = MAX(run_length_ns(trace->runs.items), 1);
    profile->off_ns = run_whole_off_ns(trace, trace->runs.items);
    calls->open = (call_parts_t){0};
    array_sort(&parts, compare_places);
    array_for_each(part, &parts) {
        /* A call that does not go on has ended with its thread. */
        for (; next < before.count && before.items[next].thread < part->thread; next++)
            count_call(profile, indexes, &before.items[next]);
        if (next < before.count && continues(part, &before.items[next])) {
            part->total_ns += before.items[next].total_ns;
            part->self_ns += before.items[next++].self_ns;
        } else if (part->origin != CALL_ENTERED) {
            continue;
        }
        if (stays_open(trace, part) && !is_last)
            array_add(&calls->open, *part);
        else
            count_call(profile, indexes, part);
    }
    for (; next < before.count; next++)
        count_call(profile, indexes, &before.items[next]);
    array_free(&before);
    array_free(&parts);
}

void spanning_calls_clear(struct spanning_calls *calls)
{
    array_free(&calls->open);
}
