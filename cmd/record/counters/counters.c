#include "cmd/record/counters/counters.h"

#include <errno.h>

#include "cmd/base/message.h"
#include "cmd/record/nesting/tracker.h"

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

static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t increase = now - MIN(*last, now);

    *last += increase;
    return increase;
}

bool counters_take(struct thread_counters *counters, struct tracker *tracker, uint64_t ns,
                   struct cursor part)
{
    size_t count = part.left / sizeof *counters->last;
    struct counter_reading increases[MAX_COUNTERS];
    bool has_risen = false, has_failed = false;
    bytes_t note = {0};

    if (count > MAX_COUNTERS || part.left % sizeof *counters->last)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct counter_reading *last = &counters->last[i];

        /* A first reading is only the base for the next. */
        increases[i].amount =
            advance(&last->amount, cursor_fixed(&part, sizeof last->amount)) * counters->has_last;
        increases[i].failures =
            advance(&last->failures, cursor_fixed(&part, sizeof last->failures));
        has_risen |= increases[i].amount > 0;
        has_failed |= increases[i].failures > 0;
    }
    counters->has_last = true;
    if (!(has_risen || has_failed) || !tracker->open.frames.count)
        return true;
    for (size_t i = 0; i < count; i++)
        bytes_put_varint(&note, increases[i].amount);
    for (size_t i = 0; has_failed && i < count; i++)
        bytes_put_varint(&note, increases[i].failures);
    encoder_note(&tracker->encoder, ns, NOTE_COUNTERS, note.items, note.count);
    array_free(&note);
    return true;
}
