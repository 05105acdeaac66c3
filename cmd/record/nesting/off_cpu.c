#include "cmd/record/nesting/off_cpu.h"

/* The second is for one system call that goes on and on, which is cut to bound the memory. */
enum { MOST_WAITING = 256, MOST_INSIDE_ONE = 1 << 20 };

/* The off_cpu that are open in the encoder, during one take. */
struct placing {
    struct off_cpu_queue *off_cpu;
    struct tracker *tracker;
    uint64_t *last_ns;
    uint64_t until_ns;
    size_t count;
    const struct off_cpu_interval *open[DEEPEST_MODES];
    const struct off_cpu_interval *hidden; /* the runtime's own, with all that is inside it */
};

void off_cpu_enter(struct off_cpu_queue *off_cpu, const struct mode_frame *frame, size_t level,
                   struct kernel_function *function)
{
    array_add(&off_cpu->queue, {.start_ns = frame->start_ns,
                                .end_ns = UINT64_MAX,
                                .function = function,
                                .depth = off_cpu->open.count,
                                .flags = frame->flags});
    array_add(&off_cpu->open, {off_cpu->removed + off_cpu->queue.count - 1, level});
}

void off_cpu_leave(struct off_cpu_queue *off_cpu, const struct mode_frame *frame, size_t level,
                   uint64_t end_ns)
{
    struct off_cpu_interval *interval;
    uint64_t number;

    /* It may have started before the thread's first call. */
    if (!off_cpu->open.count || array_last(&off_cpu->open)->level != level)
        return;
    number = off_cpu->open.items[--off_cpu->open.count].number;
    if (frame->ended || frame->mode < STORED_MODES)
        off_cpu->last_return_ns = end_ns;
    if (number < off_cpu->removed + off_cpu->first)
        return;
    interval = &off_cpu->queue.items[number - off_cpu->removed];
    interval->end_ns = end_ns;
    interval->result = frame->result;
    interval->flags |= frame->flags & ~FLAG_RUNTIME;
    interval->ended = frame->ended;
    interval->doubtful = frame->doubtful;
}

void off_cpu_mark(struct off_cpu_queue *off_cpu, uint64_t time_ns, const bytes_t *note)
{
    bytes_t *copy = allocate(1, sizeof *copy);

    bytes_put(copy, note->items, note->count);
    array_add(&off_cpu->queue,
              {.start_ns = time_ns, .end_ns = time_ns, .mark = copy, .depth = off_cpu->open.count});
}

void off_cpu_add_delay(struct off_cpu_queue *off_cpu, uint64_t start_ns, uint64_t end_ns)
{
    array_add(&off_cpu->delays, {start_ns, end_ns});
}

void off_cpu_take_delays(struct off_cpu_queue *off_cpu, struct tracker *tracker, uint64_t *last_ns,
                         uint64_t until_ns)
{
    for (; off_cpu->delays_taken < off_cpu->delays.count; off_cpu->delays_taken++) {
        struct delay delay = off_cpu->delays.items[off_cpu->delays_taken];

        if (delay.end_ns > until_ns)
            return;
        if (delay.end_ns <= *last_ns || !tracker_depth(tracker))
            continue;
        tracker_stall(tracker, delay.end_ns, delay.end_ns - MAX(delay.start_ns, *last_ns));
        *last_ns = delay.end_ns;
    }
    off_cpu->delays.count = off_cpu->delays_taken = 0;
}

static bool is_time_off(const struct off_cpu_interval *interval)
{
    return interval->function && is_off_cpu(interval->function->kind);
}

uint64_t off_cpu_since_ns(const struct off_cpu_queue *off_cpu)
{
    const struct off_cpu_interval *last =
        off_cpu->first < off_cpu->queue.count ? array_last(&off_cpu->queue) : NULL;

    return last && is_time_off(last) && last->end_ns == UINT64_MAX ? last->start_ns : UINT64_MAX;
}

uint64_t off_cpu_back_ns(const struct off_cpu_queue *off_cpu, uint64_t ns)
{
    uint64_t back_ns = ns;

    for (size_t i = off_cpu->first;
         i < off_cpu->queue.count && off_cpu->queue.items[i].start_ns <= ns; i++)
        if (off_cpu->queue.items[i].end_ns != UINT64_MAX)
            back_ns = MAX(back_ns, off_cpu->queue.items[i].end_ns);
    return back_ns;
}

static void free_mark(const struct off_cpu_interval *interval)
{
    if (!interval->function) {
        array_free(interval->mark);
        free(interval->mark);
    }
}

void off_cpu_deinit(struct off_cpu_queue *off_cpu)
{
    for (size_t i = off_cpu->first; i < off_cpu->queue.count; i++)
        free_mark(&off_cpu->queue.items[i]);
    array_free(&off_cpu->queue);
    array_free(&off_cpu->open);
    array_free(&off_cpu->delays);
}

static void attach_result(struct call_encoder *encoder, const struct off_cpu_interval *interval)
{
    struct number_text result;
    struct field field = {.name = "", .text = "major"};
    bytes_t note = {0};

    if (interval->function->kind == FUNCTION_SYSCALL && !(interval->flags & FLAG_NO_RESULT)) {
        result = system_call_result(interval->result);
        field = (struct field){
            .name = "", .text = result.text, .is_number = true, .number = interval->result};
    } else if (!(interval->flags & FLAG_MAJOR)) {
        return;
    }
    field_put(&note, field);
    encoder_attach(encoder, NOTE_RESULT, note.items, note.count);
    array_free(&note);
}

static uint64_t move_to(const struct placing *placing, uint64_t time_ns)
{
    return *placing->last_ns = MAX(*placing->last_ns, MIN(time_ns, placing->until_ns));
}

/* A fault that fails has no end, and the thread has gone on long before the kernel says more. */
static bool has_no_length(const struct off_cpu_interval *interval)
{
    return interval->function->kind == FUNCTION_FAULT && !interval->ended;
}

static void close_innermost(struct placing *placing)
{
    const struct off_cpu_interval *interval = placing->open[--placing->count];
    struct call_encoder *encoder = &placing->tracker->encoder;
    bool returned =
        is_off_cpu(interval->function->kind) || (interval->ended && !interval->doubtful);

    if (is_off_cpu(interval->function->kind))
        off_cpu_take_delays(placing->off_cpu, placing->tracker, placing->last_ns,
                            MIN(interval->end_ns, placing->until_ns));
    if (returned)
        attach_result(encoder, interval);
    encoder_leave(encoder, move_to(placing, has_no_length(interval) ? 0 : interval->end_ns),
                  returned ? CALL_RETURNED : CALL_UNFINISHED);
}

/* Outside the thread's calls, only kernel functions and what is inside them are kept. */
static bool has_place(const struct placing *placing, const struct off_cpu_interval *interval)
{
    const struct tracker *tracker = placing->tracker;
    size_t depth = tracker->encoder.stack.calls.count;

    if (!tracker->announced || depth >= MAX_DEPTH || placing->count == DEEPEST_MODES)
        return false;
    return depth || (interval->function && interval->function->kind == FUNCTION_KERNEL);
}

/* If its return was lost, there is no telling how long it was. */
static bool is_known_time_off(const struct placing *placing,
                              const struct off_cpu_interval *interval)
{
    return (interval->ended || interval->end_ns == UINT64_MAX) &&
           MAX(interval->start_ns, *placing->last_ns) < MIN(interval->end_ns, placing->until_ns);
}

static void hide(struct placing *placing, const struct off_cpu_interval *interval)
{
    uint64_t start_ns;

    if (has_no_length(interval))
        return;
    placing->hidden = interval;
    if (has_place(placing, interval)) {
        start_ns = move_to(placing, interval->start_ns);
        move_to(placing, interval->end_ns);
        encoder_pause(&placing->tracker->encoder, *placing->last_ns, *placing->last_ns - start_ns);
    }
}

static void place(struct placing *placing, const struct off_cpu_interval *interval)
{
    struct call_encoder *encoder = &placing->tracker->encoder;

    if (placing->hidden && interval->depth > placing->hidden->depth)
        return;
    placing->hidden = NULL;
    while (placing->count && placing->open[placing->count - 1]->depth >= interval->depth)
        close_innermost(placing);
    if (interval->flags & FLAG_RUNTIME) {
        hide(placing, interval);
    } else if (!has_place(placing, interval)) {
        return;
    } else if (!interval->function) {
        encoder_note(encoder, move_to(placing, interval->start_ns), NOTE_MARK,
                     interval->mark->items, interval->mark->count);
    } else if (!is_off_cpu(interval->function->kind) || is_known_time_off(placing, interval)) {
        encoder_enter_kernel(encoder, move_to(placing, interval->start_ns),
                             kernel_function_id(interval->function, encoder->writer));
        placing->open[placing->count++] = interval;
        if (has_no_length(interval))
            close_innermost(placing);
    }
}

static size_t count_waiting(const struct off_cpu_queue *off_cpu)
{
    return off_cpu->queue.count - off_cpu->first;
}

void off_cpu_take(struct off_cpu_queue *off_cpu, struct tracker *tracker, uint64_t *last_ns,
                  uint64_t until_ns, bool keeps_rest)
{
    struct off_cpu_interval *items = off_cpu->queue.items;
    struct placing placing;

    if (off_cpu_next_ns(off_cpu) >= until_ns)
        return;
    /* One by one, as clearing `open` would take longer than the rest. */
    placing.off_cpu = off_cpu;
    placing.tracker = tracker;
    placing.last_ns = last_ns;
    placing.until_ns = until_ns;
    placing.count = 0;
    placing.hidden = NULL;
    while (off_cpu_next_ns(off_cpu) < until_ns) {
        const struct off_cpu_interval *interval = &items[off_cpu->first++];

        if (tracker)
            place(&placing, interval);
        free_mark(interval);
    }
    while (placing.count)
        close_innermost(&placing);
    if (keeps_rest && items[off_cpu->first - 1].end_ns > until_ns)
        items[--off_cpu->first].start_ns = until_ns;
    /* Only once half have been taken, so that each is moved about once. */
    if (off_cpu->first >= count_waiting(off_cpu)) {
        off_cpu->queue.count = count_waiting(off_cpu);
        memmove(items, items + off_cpu->first, off_cpu->queue.count * sizeof *items);
        off_cpu->removed += off_cpu->first;
        off_cpu->first = 0;
    }
}

static bool is_short_but_for_preemptions(const struct off_cpu_queue *off_cpu, uint64_t start_ns,
                                         uint64_t end_ns)
{
    uint64_t preempted_ns = 0;

    for (size_t i = off_cpu->first;
         i < off_cpu->queue.count && off_cpu->queue.items[i].start_ns < end_ns; i++) {
        const struct off_cpu_interval *interval = &off_cpu->queue.items[i];

        if (!interval->function || interval->function->kind != FUNCTION_PREEMPTED)
            return false;
        preempted_ns += MIN(interval->end_ns, end_ns) - interval->start_ns;
    }
    return end_ns - start_ns < preempted_ns + SHORTEST_STALL_NS;
}

uint64_t off_cpu_take_preemptions(struct off_cpu_queue *off_cpu, struct tracker *tracker,
                                  uint64_t *last_ns, uint64_t start_ns, uint64_t end_ns)
{
    if (!is_short_but_for_preemptions(off_cpu, start_ns, end_ns))
        return start_ns;
    while (off_cpu_next_ns(off_cpu) < end_ns) {
        const struct off_cpu_interval *interval = &off_cpu->queue.items[off_cpu->first];
        uint64_t back_ns = MIN(MAX(interval->end_ns, interval->start_ns + 1), end_ns);

        *last_ns = MAX(*last_ns, interval->start_ns);
        tracker_stall(tracker, *last_ns, interval->start_ns - MIN(start_ns, interval->start_ns));
        off_cpu_take(off_cpu, tracker, last_ns, back_ns, false);
        start_ns = back_ns;
    }
    return start_ns;
}

uint64_t off_cpu_overflow_ns(const struct off_cpu_queue *off_cpu)
{
    size_t next = off_cpu->queue.count - MOST_WAITING / 2;

    if (count_waiting(off_cpu) <= MOST_WAITING)
        return 0;
    if (count_waiting(off_cpu) > MOST_INSIDE_ONE)
        return off_cpu->queue.items[next].start_ns;
    /* Not in the middle of one, which would be cut. */
    if (off_cpu->open.count && off_cpu->open.items[0].number >= off_cpu->removed + off_cpu->first)
        next = MIN(next, off_cpu->open.items[0].number - off_cpu->removed);
    while (next > off_cpu->first && off_cpu->queue.items[next].depth)
        next--;
    return off_cpu->queue.items[next].start_ns;
}
