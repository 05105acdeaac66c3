#include "cmd/record/absences.h"

/* The second is for one system call that goes on and on, which is cut to bound the memory. */
enum { MOST_WAITING = 256, MOST_INSIDE_ONE = 1 << 20 };

/* The absences that are open in the encoder, during one take. */
struct placing {
    struct absences *absences;
    struct tracker *tracker;
    uint64_t *last_ns;
    uint64_t until_ns;
    size_t count;
    const struct absence *open[DEEPEST_MODES];
    const struct absence *hidden; /* the runtime's own, with all that is inside it */
};

void absences_enter(struct absences *absences, const struct mode_frame *frame, size_t level,
                    struct kernel_function *function)
{
    array_add(&absences->queue, {.start_ns = frame->start_ns,
                                 .end_ns = UINT64_MAX,
                                 .function = function,
                                 .depth = absences->open.count,
                                 .flags = frame->flags});
    array_add(&absences->open, {absences->removed + absences->queue.count - 1, level});
}

void absences_leave(struct absences *absences, const struct mode_frame *frame, size_t level,
                    uint64_t end_ns)
{
    struct absence *absence;
    uint64_t number;

    /* It may have started before the thread's first call. */
    if (!absences->open.count || array_last(&absences->open)->level != level)
        return;
    number = absences->open.items[--absences->open.count].number;
    if (frame->ended || frame->mode < STORED_MODES)
        absences->last_return_ns = end_ns;
    if (number < absences->removed + absences->first)
        return;
    absence = &absences->queue.items[number - absences->removed];
    absence->end_ns = end_ns;
    absence->result = frame->result;
    absence->flags |= frame->flags & ~FLAG_RUNTIME;
    absence->ended = frame->ended;
    absence->doubtful = frame->doubtful;
}

void absences_mark(struct absences *absences, uint64_t time_ns, const bytes_t *note)
{
    bytes_t *copy = allocate(1, sizeof *copy);

    bytes_put(copy, note->items, note->count);
    array_add(
        &absences->queue,
        {.start_ns = time_ns, .end_ns = time_ns, .mark = copy, .depth = absences->open.count});
}

void absences_add_delay(struct absences *absences, uint64_t start_ns, uint64_t end_ns)
{
    array_add(&absences->delays, {start_ns, end_ns});
}

void absences_take_delays(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                          uint64_t until_ns)
{
    for (; absences->delays_taken < absences->delays.count; absences->delays_taken++) {
        struct delay delay = absences->delays.items[absences->delays_taken];

        if (delay.end_ns > until_ns)
            return;
        if (delay.end_ns <= *last_ns || !tracker->open.frames.count)
            continue;
        tracker_stall(tracker, delay.end_ns, delay.end_ns - MAX(delay.start_ns, *last_ns));
        *last_ns = delay.end_ns;
    }
    absences->delays.count = absences->delays_taken = 0;
}

static void free_mark(const struct absence *absence)
{
    if (!absence->function) {
        array_free(absence->mark);
        free(absence->mark);
    }
}

void absences_deinit(struct absences *absences)
{
    for (size_t i = absences->first; i < absences->queue.count; i++)
        free_mark(&absences->queue.items[i]);
    array_free(&absences->queue);
    array_free(&absences->open);
    array_free(&absences->delays);
}

static void attach_result(struct call_encoder *encoder, const struct absence *absence)
{
    struct result_text result;
    struct field field = {.name = "", .text = "major"};
    bytes_t note = {0};

    if (absence->function->kind == FUNCTION_SYSCALL && !(absence->flags & FLAG_NO_RESULT)) {
        result = system_call_result(absence->result);
        field = (struct field){
            .name = "", .text = result.text, .is_number = true, .number = absence->result};
    } else if (!(absence->flags & FLAG_MAJOR)) {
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
static bool has_no_length(const struct absence *absence)
{
    return absence->function->kind == FUNCTION_FAULT && !absence->ended;
}

static void close_innermost(struct placing *placing)
{
    const struct absence *absence = placing->open[--placing->count];
    struct call_encoder *encoder = &placing->tracker->encoder;
    bool returned = is_off_cpu(absence->function->kind) || (absence->ended && !absence->doubtful);

    if (is_off_cpu(absence->function->kind))
        absences_take_delays(placing->absences, placing->tracker, placing->last_ns,
                             MIN(absence->end_ns, placing->until_ns));
    if (returned)
        attach_result(encoder, absence);
    encoder_leave(encoder, move_to(placing, has_no_length(absence) ? 0 : absence->end_ns),
                  returned ? CALL_RETURNED : CALL_UNFINISHED);
}

/* Outside the thread's calls, only kernel functions and what is inside them are kept. */
static bool has_place(const struct placing *placing, const struct absence *absence)
{
    const struct tracker *tracker = placing->tracker;
    size_t depth = tracker->encoder.stack.calls.count;

    if (!tracker->announced || depth >= MAX_DEPTH || placing->count == DEEPEST_MODES)
        return false;
    return depth || (absence->function && absence->function->kind == FUNCTION_KERNEL);
}

/* If its return was lost, there is no telling how long it was. */
static bool is_known_time_off(const struct placing *placing, const struct absence *absence)
{
    return (absence->ended || absence->end_ns == UINT64_MAX) &&
           MAX(absence->start_ns, *placing->last_ns) < MIN(absence->end_ns, placing->until_ns);
}

static void hide(struct placing *placing, const struct absence *absence)
{
    uint64_t start_ns;

    if (has_no_length(absence))
        return;
    placing->hidden = absence;
    if (has_place(placing, absence)) {
        start_ns = move_to(placing, absence->start_ns);
        move_to(placing, absence->end_ns);
        encoder_pause(&placing->tracker->encoder, *placing->last_ns, *placing->last_ns - start_ns);
    }
}

static void place(struct placing *placing, const struct absence *absence)
{
    struct call_encoder *encoder = &placing->tracker->encoder;

    if (placing->hidden && absence->depth > placing->hidden->depth)
        return;
    placing->hidden = NULL;
    while (placing->count && placing->open[placing->count - 1]->depth >= absence->depth)
        close_innermost(placing);
    if (absence->flags & FLAG_RUNTIME) {
        hide(placing, absence);
    } else if (!has_place(placing, absence)) {
        return;
    } else if (!absence->function) {
        encoder_note(encoder, move_to(placing, absence->start_ns), NOTE_MARK, absence->mark->items,
                     absence->mark->count);
    } else if (!is_off_cpu(absence->function->kind) || is_known_time_off(placing, absence)) {
        encoder_enter_kernel(encoder, move_to(placing, absence->start_ns),
                             kernel_function_id(absence->function, encoder->writer));
        placing->open[placing->count++] = absence;
        if (has_no_length(absence))
            close_innermost(placing);
    }
}

static size_t count_waiting(const struct absences *absences)
{
    return absences->queue.count - absences->first;
}

static void take(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                 uint64_t until_ns)
{
    struct placing placing;

    if (absences_next_ns(absences) >= until_ns)
        return;
    placing.absences = absences;
    placing.tracker = tracker;
    placing.last_ns = last_ns;
    placing.until_ns = until_ns;
    placing.count = 0;
    placing.hidden = NULL;
    while (absences_next_ns(absences) < until_ns) {
        const struct absence *absence = &absences->queue.items[absences->first++];

        if (tracker)
            place(&placing, absence);
        free_mark(absence);
    }
    while (placing.count)
        close_innermost(&placing);
}

static void compact(struct absences *absences)
{
    if (absences->first && absences->first >= count_waiting(absences)) {
        absences->queue.count = count_waiting(absences);
        memmove(absences->queue.items, absences->queue.items + absences->first,
                absences->queue.count * sizeof *absences->queue.items);
        absences->removed += absences->first;
        absences->first = 0;
    }
}

void absences_take(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                   uint64_t until_ns)
{
    take(absences, tracker, last_ns, until_ns);
    compact(absences);
}

void absences_take_until(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                         uint64_t until_ns)
{
    size_t first = absences->first;

    take(absences, tracker, last_ns, until_ns);
    if (absences->first > first && absences->queue.items[absences->first - 1].end_ns > until_ns)
        absences->queue.items[--absences->first].start_ns = until_ns;
    compact(absences);
}

uint64_t absences_overflow_ns(const struct absences *absences)
{
    size_t next = absences->queue.count - MOST_WAITING / 2;

    if (count_waiting(absences) <= MOST_WAITING)
        return 0;
    if (count_waiting(absences) > MOST_INSIDE_ONE)
        return absences->queue.items[next].start_ns;
    /* Not in the middle of one, which would be cut. */
    if (absences->open.count &&
        absences->open.items[0].number >= absences->removed + absences->first)
        next = MIN(next, absences->open.items[0].number - absences->removed);
    while (next > absences->first && absences->queue.items[next].depth)
        next--;
    return absences->queue.items[next].start_ns;
}
