#include "utils/analysis/locks/wait_log.h"

enum { MOST_HOLDS = 1 << 19 };

/* Doubles the least length until a quarter of the room is free. */
#define drop_shortest(array, least_ns, most)                                                       \
    while ((array)->count > (most) - (most) / 4) {                                                 \
        size_t kept = 0;                                                                           \
                                                                                                   \
        *(least_ns) = 2 * *(least_ns) + 1;                                                         \
        array_for_each(item, array)                                                                \
            if (item->end_ns - item->start_ns >= *(least_ns))                                      \
                (array)->items[kept++] = *item;                                                    \
        (array)->count = kept;                                                                     \
    }

void wait_log_add_wait(void *context, const struct lock_wait *wait)
{
    struct wait_log *log = context;

    if (wait->end_ns - wait->start_ns < log->least_wait_ns ||
        !window_overlaps(log->window, wait->start_ns, wait->end_ns))
        return;
    array_add(&log->waits, *wait);
    if (log->waits.count > log->most_waits)
        drop_shortest(&log->waits, &log->least_wait_ns, log->most_waits);
}

void wait_log_add_hold(void *context, const struct lock_hold *hold)
{
    struct wait_log *log = context;

    if (!hold->blocking_ns || hold->holder.thread == NO_THREAD ||
        hold->end_ns - hold->start_ns < log->least_hold_ns ||
        !window_overlaps(log->window, hold->start_ns, hold->end_ns))
        return;
    array_add(&log->holds, *hold);
    if (log->holds.count > MOST_HOLDS)
        drop_shortest(&log->holds, &log->least_hold_ns, MOST_HOLDS);
}

static int compare_holds(const void *left, const void *right)
{
    const struct lock_hold *a = left, *b = right;

    return COMPARE(a->lock.serial, b->lock.serial)
               ?: COMPARE(a->end_ns, b->end_ns)
               ?: COMPARE(a->start_ns, b->start_ns)
               ?: COMPARE(a->holder.thread, b->holder.thread);
}

void wait_log_finish(struct wait_log *log)
{
    array_sort(&log->holds, compare_holds);
}

void wait_log_deinit(struct wait_log *log)
{
    array_free(&log->waits);
    array_free(&log->holds);
}

static size_t first_hold_of(const struct wait_log *log, const struct lock_wait *wait)
{
    const struct lock_hold key = {wait->lock, .start_ns = UINT64_MAX, .end_ns = wait->start_ns};
    size_t low = 0, high = log->holds.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_holds(&log->holds.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct lock_hold *next_hold_of(const struct wait_log *log, const struct lock_wait *wait,
                                     const struct lock_hold *hold)
{
    size_t index = hold ? (size_t)(hold + 1 - log->holds.items) : first_hold_of(log, wait);

    if (!wait->is_contention || index == log->holds.count)
        return NULL;
    hold = &log->holds.items[index];
    return hold->lock.serial == wait->lock.serial && hold->start_ns < wait->end_ns ? hold : NULL;
}

void split_wait(const struct wait_log *log, const struct lock_wait *wait, wait_parts_t *parts)
{
    uint64_t last_ns = MIN(MAX(wait->last_ns, wait->start_ns), wait->end_ns);
    size_t first = parts->count;

    for (const struct lock_hold *hold = NULL; (hold = next_hold_of(log, wait, hold));)
        array_add(parts, {hold->holder, MAX(hold->start_ns, wait->start_ns),
                          MIN(hold->end_ns, wait->end_ns), hold->is_handover});
    if (parts->count > first || wait->last.thread == NO_THREAD)
        return;
    array_add(parts, {wait->last, wait->start_ns, last_ns, false});
    array_add(parts, {wait->last, last_ns, wait->end_ns, true});
}
