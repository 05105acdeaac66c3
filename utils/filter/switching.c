#include "utils/filter/switching.h"

#include "utils/trace/read/walk.h"

/* At one moment, a process starts before it meets a trigger. */
enum switch_cause { STARTED, FORKED, TURNED_ON, TURNED_OFF, FINISHED };

struct switch_event {
    uint64_t time_ns;
    uint64_t order;
    const struct thread_entry *thread;
    enum switch_cause cause;
};

typedef ARRAY(struct switch_event) moments_t;

struct switch_search {
    const struct trace *trace;
    const struct rule_table *rules;
    moments_t moments;
};

static void add_moments(void *argument, void *result)
{
    struct switch_search *search = argument;
    AUTO_FREE moments_t *found = result;

    array_for_each(moment, found) {
        moment->order = moment->cause <= FORKED ? 0 : search->moments.count + 1;
        array_add(&search->moments, *moment);
    }
    array_free(found);
}

static void *search_block(void *argument, struct call_decoder *decoder)
{
    const struct calls_block *calls = &decoder->block;
    const struct switch_search *search = argument;
    moments_t *found = allocate(1, sizeof *found);
    const struct thread_entry *thread = &search->trace->threads.items[calls->thread].entry;
    bool is_start = !calls->block.header.sequence && thread->pid == thread->tid;
    struct call_event event;

    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        uint32_t effects;

        if (event.kind != EVENT_ENTER)
            continue;
        if (is_start)
            array_add(found, {event.time_ns, 0, thread,
                              event.call->origin == CALL_INHERITED ? FORKED : STARTED});
        is_start = false;
        effects =
            search->rules->functions.items[event.call->function - decoder->functions.first].effects;
        if (effects & SWITCHING_EFFECTS && event.call->origin == CALL_ENTERED)
            array_add(found, {event.time_ns, 0, thread,
                              effects & EFFECT_FINISH      ? FINISHED
                              : effects & EFFECT_TRACE_OFF ? TURNED_OFF
                                                           : TURNED_ON});
    }
    return found;
}

static int compare_moments(const void *left, const void *right)
{
    const struct switch_event *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static bool is_on(const switch_points_t *points)
{
    return !points->count || array_last(points)->on;
}

static void set(switch_points_t *points, uint64_t time_ns, bool on)
{
    if (on != is_on(points))
        array_add(points, {time_ns, on});
}

/* Returns when the recording is finished. */
static uint64_t follow(struct map *processes, const struct switch_search *search)
{
    bool starts_on = !search->rules->filters->starts_off;

    array_for_each(moment, &search->moments) {
        const switch_points_t *parent = map_get(processes, moment->thread->parent_pid);

        if (moment->cause == FINISHED)
            return moment->time_ns;
        set(map_get(processes, moment->thread->pid), moment->time_ns,
            moment->cause > FORKED              ? moment->cause == TURNED_ON
            : moment->cause == FORKED && parent ? is_on(parent)
                                                : starts_on);
    }
    return UINT64_MAX;
}

void switching_find(struct map *processes, const struct trace *trace, uint32_t run,
                    const struct rule_table *rules)
{
    struct id_range range = trace->runs.items[run].threads;
    const struct trace_thread *threads = trace->threads.items;
    struct switch_search search = {.trace = trace, .rules = rules};
    struct walk walk = {search_block, .worker_count = walk_worker_count(trace), .run = run,
                        .collect = add_moments, .context = &search};
    uint64_t finish_ns;

    for (uint32_t i = range.first; i < range.first + range.count; i++) {
        switch_points_t *points = map_intern(processes, threads[i].entry.pid, sizeof *points);

        set(points, 0, !rules->filters->starts_off);
    }
    for (size_t i = 0; i < walk.worker_count; i++)
        walk.workers[i] = &search;
    if (rules->effects & SWITCHING_EFFECTS)
        walk_blocks(trace, &walk);
    array_sort(&search.moments, compare_moments);
    finish_ns = follow(processes, &search);
    for (uint32_t i = range.first; finish_ns != UINT64_MAX && i < range.first + range.count; i++)
        set(map_get(processes, threads[i].entry.pid), finish_ns, false);
    array_free(&search.moments);
}

void switching_free(struct map *processes)
{
    for (switch_points_t *points; (points = map_pop(processes));) {
        array_free(points);
        free(points);
    }
}
