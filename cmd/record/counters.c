#include "cmd/record/counters.h"

#include <errno.h>

#include "cmd/message.h"
#include "cmd/record/tracker.h"

void counters_write_facts(const struct counter_choice *choice, struct trace_writer *writer)
{
    for (size_t i = 0; i < choice->settings.count; i++) {
        const char *unit = choice->settings.specs[i].source == SOURCE_CPU_TIME ? "ns" : "";

        trace_writer_add(writer, ENTRY_FACT,
                         &(struct fact_entry){"counter", choice->names[i], unit, 0});
    }
}

static const char *failure_cause(int number)
{
    switch (number) {
    case ENOMEM:
        return "there was no more locked memory for them; raise ulimit -l";
    case ENOSPC:
        return "too many threads were alive at once";
    case ENOSYS:
        return "the program has a seccomp filter";
    case EACCES:
    case EPERM:
        return "the program gave up the right to";
    default:
        return strerror(number);
    }
}

void counters_warn(const struct pool *pool)
{
    int failure = shared_load(&pool->counter_failure);

    if (failure)
        warn("some threads could not open their counters, so their functions have no counts: %s",
             failure_cause(failure));
}

bool counters_take(struct thread_counters *counters, struct tracker *tracker, uint64_t ns,
                   struct cursor part)
{
    size_t count = part.left / sizeof *counters->last;
    bool is_known = count > 0, has_news = !count;
    bytes_t note = {0};

    if (count > MAX_COUNTERS || part.left % sizeof *counters->last)
        return false;
    for (struct counter_reading *last = counters->last; part.left; last++) {
        uint64_t amount = cursor_fixed(&part, sizeof amount);
        uint64_t failures = cursor_fixed(&part, sizeof failures);

        /* A note stops before the first counter that is not known. */
        is_known &= failures <= last->failures;
        has_news |= !is_known || amount > last->amount;
        if (is_known)
            bytes_put_varint(&note, amount - MIN(last->amount, amount));
        *last = (struct counter_reading){MAX(amount, last->amount), MAX(failures, last->failures)};
    }
    /* A first reading is only the base for the next, and what lies outside all calls is no one's.
     */
    if (has_news && (counters->has_last || !count) && tracker->open.frames.count)
        encoder_note(&tracker->encoder, ns, NOTE_COUNTERS, note.items, note.count);
    counters->has_last |= count > 0;
    array_free(&note);
    return true;
}
