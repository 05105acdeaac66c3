#include "utils/analysis/system/handlers.h"

static bool is_handler(enum mode mode)
{
    return mode >= MODE_IRQ && mode <= MODE_WORK;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct handler_row *a = left, *b = right;

    (void)context;
    if (a->symbol != b->symbol)
        return COMPARE(a->symbol->index, b->symbol->index);
    if (a->cpu != b->cpu)
        return COMPARE(a->cpu, b->cpu);
    return a->mode != b->mode ? COMPARE(a->mode, b->mode) : COMPARE(a->line, b->line);
}

static struct handler_row *row_of(struct handlers *handlers, enum mode mode,
                                  const struct kernel_symbol *symbol, uint64_t id, uint32_t flags,
                                  uint32_t cpu)
{
    bool has_line = mode == MODE_IRQ && !(flags & FLAG_VECTOR);
    struct handler_row wanted = {.mode = mode, symbol, has_line, has_line ? id : 0, .cpu = cpu};
    bool is_new;
    struct handler_row *row =
        rb_intern(&handlers->tree, &wanted, sizeof wanted, compare_rows, NULL, &is_new);

    if (is_new)
        array_add(&handlers->rows, row);
    return row;
}

static uint64_t key_of(const struct kernel_event *event)
{
    return event->mode == MODE_SOFTIRQ ? (uint64_t)event->cpu << 32 | (uint32_t)event->id
                                       : event->id;
}

static void raise_handler(struct handlers *handlers, const struct kernel_event *event)
{
    struct map *raised = &handlers->raised[event->mode];
    uint64_t ns = event->mode == MODE_HRTIMER ? (uint64_t)event->value : event->time_ns;

    if (!ns)
        map_remove(raised, key_of(event));
    else if (event->mode != MODE_SOFTIRQ || !map_get(raised, key_of(event)))
        map_put(raised, key_of(event), (void *)ns);
}

static void start_handler(struct handlers *handlers, const struct kernel_event *event,
                          struct window window)
{
    struct handler_row *row;
    uint64_t raised_ns = (uintptr_t)map_remove(&handlers->raised[event->mode], key_of(event));
    uint64_t now_ns = event->mode == MODE_HRTIMER ? (uint64_t)event->value : event->time_ns;

    array_extend(&handlers->softirq_raised_ns, event->cpu + 1);
    if (event->mode == MODE_SOFTIRQ)
        handlers->softirq_raised_ns.items[event->cpu] = raised_ns;
    else if (event->mode == MODE_TASKLET || event->mode == MODE_TIMER)
        raised_ns = handlers->softirq_raised_ns.items[event->cpu];
    if (!window_has(window, event->time_ns))
        return;
    row = row_of(handlers, event->mode, event->symbol, event->id, event->flags, event->cpu);
    row->count++;
    if (raised_ns && raised_ns <= now_ns)
        spread_add(&row->latency, now_ns - raised_ns);
}

static void forget_raised(struct handlers *handlers)
{
    for (int mode = 0; mode < STORED_MODES; mode++)
        map_clear(&handlers->raised[mode], NULL);
    handlers->softirq_raised_ns.count = 0;
}

void handlers_add_event(struct handlers *handlers, const struct kernel_event *event,
                        struct window window)
{
    if (event->kind == KERNEL_LOST || event->kind == KERNEL_STOP)
        forget_raised(handlers);
    if (event->kind == KERNEL_LOST)
        handlers->lost_until_ns = MAX(handlers->lost_until_ns, event->id);
    else if (event->kind == KERNEL_STOP)
        handlers->lost_until_ns = 0;
    else if (is_handler(event->mode) && event->kind == KERNEL_ENTER)
        start_handler(handlers, event, window);
    else if (is_handler(event->mode) && event->kind == KERNEL_RAISE &&
             event->time_ns >= handlers->lost_until_ns)
        raise_handler(handlers, event);
}

void handlers_add_frame(struct handlers *handlers, const struct mode_frame *frame,
                        struct window window)
{
    bool starts_inside = window_has(window, frame->start_ns);
    struct handler_row *row;

    if (!is_handler(frame->mode) || !frame_is_exact(frame) || !(starts_inside || frame->own_ns))
        return;
    row = row_of(handlers, frame->mode, frame->symbol, frame->id, frame->flags, frame->cpu);
    row->total_ns += frame->own_ns;
    if (starts_inside)
        spread_add(&row->time, frame->whole_own_ns);
}

void handlers_deinit(struct handlers *handlers)
{
    forget_raised(handlers);
    rb_clear(&handlers->tree, free);
    array_free(&handlers->rows);
    array_free(&handlers->softirq_raised_ns);
}
