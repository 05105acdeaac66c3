#include "utils/analysis/locks/spans.h"

#include "utils/analysis/locks/wait_log.h"
#include "utils/base/heap.h"

/* Beside the main cause, a hold is linked if it has this part of the wait. */
enum { MOST_CAUSES = 3, LEAST_PART = 10 };

static uint32_t add_span(struct lock_spans *spans, struct window window, struct lock_span span)
{
    span.start_ns = window_clamp(window, span.start_ns);
    span.end_ns = window_clamp(window, span.end_ns);
    span.id = spans->spans.count;
    array_add(&spans->spans, span);
    return span.id;
}

struct main_holds {
    struct {
        const struct lock_hold *hold;
        uint64_t part_ns;
    } longest[MOST_CAUSES + 1];
    size_t count;
    uint64_t handover_ns;
};

static struct main_holds find_main_holds(const struct wait_log *log, const struct lock_wait *wait)
{
    struct window window = {window_clamp(log->window, wait->start_ns),
                            window_clamp(log->window, wait->end_ns)};
    struct main_holds holds = {0};

    for (const struct lock_hold *hold = NULL; (hold = next_hold_of(log, wait, hold));) {
        uint64_t part_ns = window_part(window, hold->start_ns, hold->end_ns);
        size_t place = holds.count;

        holds.handover_ns += hold->is_handover ? part_ns : 0;
        if (hold->is_handover || !part_ns)
            continue;
        for (; place && holds.longest[place - 1].part_ns < part_ns; place--)
            holds.longest[place] = holds.longest[place - 1];
        holds.longest[place].hold = hold;
        holds.longest[place].part_ns = part_ns;
        holds.count = MIN(holds.count + 1, MOST_CAUSES);
    }
    while (holds.count > 1 &&
           holds.longest[holds.count - 1].part_ns < window_length_ns(window) / LEAST_PART)
        holds.count--;
    return holds;
}

static void add_wait(struct lock_spans *spans, const struct wait_log *log,
                     const struct lock_wait *wait)
{
    uint32_t id =
        add_span(spans, log->window,
                 (struct lock_span){wait->lock, wait->waiter, wait->start_ns, wait->end_ns,
                                    wait->is_contention ? SPAN_CONTENTION : SPAN_IDLE,
                                    .is_unfinished = wait->is_unfinished});
    struct main_holds holds = find_main_holds(log, wait);

    spans->spans.items[id].handover_ns = holds.handover_ns;
    for (size_t i = 0; i < holds.count; i++) {
        const struct lock_hold *hold = holds.longest[i].hold;
        struct lock_span cause = {hold->lock, hold->holder, hold->start_ns, hold->end_ns,
                                  .kind = SPAN_HOLD};

        array_add(&spans->links, {id, add_span(spans, log->window, cause)});
    }
    if (!holds.count && !wait->is_unfinished && wait->last.thread != NO_THREAD &&
        window_has(log->window, wait->last_ns)) {
        struct lock_span cause = {wait->lock, wait->last, wait->last_ns, wait->last_ns,
                                  .kind = SPAN_WAKE};

        array_add(&spans->links, {id, add_span(spans, log->window, cause)});
    }
}

static void add_run(struct lock_spans *spans, const struct run *run, size_t most_waits)
{
    struct wait_log log = {trace_window(spans->source.trace, run), .most_waits = most_waits};

    track_locks(&spans->source, run, log.window,
                &(struct lock_observer){&log, .take_wait = wait_log_add_wait,
                                        .take_hold = wait_log_add_hold});
    wait_log_finish(&log);
    array_for_each(wait, &log.waits)
        add_wait(spans, &log, wait);
    spans->least_wait_ns = MAX(spans->least_wait_ns, log.least_wait_ns);
    wait_log_deinit(&log);
}

static int compare_groups(const struct lock_span *a, const struct lock_span *b)
{
    return COMPARE(a->user.thread, b->user.thread) ?: COMPARE(is_wait(b), is_wait(a));
}

static int compare_spans(const void *left, const void *right)
{
    const struct lock_span *a = left, *b = right;

    return compare_groups(a, b)
               ?: COMPARE(a->row, b->row)
               ?: COMPARE(a->start_ns, b->start_ns)
               ?: COMPARE(a->end_ns, b->end_ns)
               ?: COMPARE(a->lock.serial, b->lock.serial)
               ?: COMPARE(a->user.stack, b->user.stack)
               ?: COMPARE(a->kind, b->kind);
}

/* The copies of a cause, one for each of its waits, become one. */
static void order_spans(struct lock_spans *spans)
{
    AUTO_FREE uint32_t *places = allocate(spans->spans.count + 1, sizeof *places);
    struct lock_span *items = spans->spans.items;
    size_t kept = 0;

    array_sort(&spans->spans, compare_spans);
    for (size_t i = 0; i < spans->spans.count; i++) {
        struct lock_span span = items[i];

        if (!kept || is_wait(&span) || compare_spans(&items[kept - 1], &span) != 0)
            items[kept++] = span;
        places[span.id] = items[kept - 1].id = kept - 1;
    }
    spans->spans.count = kept;
    array_for_each(link, &spans->links)
        *link = (struct lock_link){places[link->wait], places[link->cause]};
}

/* Each span takes the first row that is free. */
static void choose_rows(struct lock_spans *spans)
{
    heap_t in_use = {0}, free_rows = {0};

    array_for_each(span, &spans->spans) {
        if (span == spans->spans.items || compare_groups(span - 1, span) != 0)
            in_use.count = free_rows.count = 0;
        while (in_use.count && heap_least_key(&in_use) <= span->start_ns)
            heap_push(&free_rows, (struct heap_entry){.key = heap_pop(&in_use).rank});
        span->row = free_rows.count ? heap_pop(&free_rows).key : in_use.count;
        heap_push(&in_use, (struct heap_entry){span->end_ns, .rank = span->row});
    }
    array_free(&in_use);
    array_free(&free_rows);
}

void lock_spans_init(struct lock_spans *spans, const struct trace *trace, struct filters *filters,
                     enum name_style style, size_t most_waits)
{
    *spans = (struct lock_spans){0};
    lock_source_init(&spans->source, trace, filters, style);
    array_for_each(run, &trace->runs)
        add_run(spans, run, MAX(most_waits / trace->runs.count, 1));
    order_spans(spans);
    choose_rows(spans);
    order_spans(spans);
}

void lock_spans_deinit(struct lock_spans *spans)
{
    array_free(&spans->spans);
    array_free(&spans->links);
    lock_source_deinit(&spans->source);
}
