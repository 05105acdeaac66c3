#include "utils/analysis/system/system_calls.h"

static void count_error(struct system_call_row *row, int code)
{
    size_t at = 0;

    while (at < row->codes.count && row->codes.items[at].code != code)
        at++;
    if (at == row->codes.count)
        array_add(&row->codes, {code, 0});
    row->codes.items[at].count++;
    row->errors++;
    for (struct error_count *next = &row->codes.items[at];
         next > row->codes.items && next[-1].count < next->count; next--) {
        struct error_count before = next[-1];

        next[-1] = *next;
        *next = before;
    }
}

void system_calls_add(struct system_call_totals *calls, uint32_t task,
                      const struct mode_frame *frame, uint64_t end_ns, struct window window)
{
    uint64_t key = (uint64_t)task << 32 | frame->symbol->index;
    struct system_call_row *row;
    bool starts_inside = window_has(window, frame->start_ns);
    bool is_timed = !frame->doubtful && (frame->ended || frame->is_cut);
    uint64_t inside_ns = is_timed ? window_part(window, frame->start_ns, end_ns) : 0;

    if (frame->flags & FLAG_RUNTIME || !(starts_inside || inside_ns))
        return;
    row = map_intern(&calls->by_key, key, sizeof *row);
    if (!row->symbol) {
        row->symbol = frame->symbol;
        row->task = task;
        array_add(&calls->rows, row);
    }
    row->calls += starts_inside;
    if (starts_inside && frame_is_exact(frame) && !(frame->flags & FLAG_NO_RESULT) &&
        is_error_result(frame->result))
        count_error(row, -frame->result);
    if (!is_timed)
        return;
    if (starts_inside)
        spread_add(&row->time, end_ns - frame->start_ns);
    row->total_ns += inside_ns;
    row->running_ns += frame->own_ns;
    row->interrupted_ns += frame->interrupted_ns;
    row->preempted_ns += frame->preempted_ns;
    row->asleep_ns += frame->asleep_ns;
}

void system_calls_deinit(struct system_call_totals *calls)
{
    for (struct system_call_row *row; (row = map_pop(&calls->by_key));) {
        array_free(&row->codes);
        free(row);
    }
    array_free(&calls->rows);
}
