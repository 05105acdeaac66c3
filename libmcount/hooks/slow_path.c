/* Records that a hook could not append by itself, and those which the runtime adds. */
#include "libmcount/hooks/hooks.h"

/* A frame of its own, so that a record needs no more stack for it. */
static __attribute__((noinline)) void apply_and_record_stall(void)
{
    uint64_t start = pool_ticks();

    changes_apply();
    record_stall(start);
}

void follow_changes(void)
{
    if (changes_are_pending())
        apply_and_record_stall();
}

void ftr_record_slowly_with(uint32_t tag, uintptr_t value, const struct record *data, size_t size)
{
    if (runtime.phase == PHASE_EARLY) {
        early_append(tag, value);
    } else if (runtime.phase == PHASE_RECORDING) {
        follow_changes();
        stream_append_or_skip(tag, value, data, size);
        /* Again, as the append takes a notice away, and may find the recorder gone. */
        follow_changes();
        control_note_recording();
    }
}

void ftr_record_slowly(uint32_t tag, uintptr_t value)
{
    ftr_record_slowly_with(tag, value, NULL, 0);
}

void record_hint(uint32_t tag, uintptr_t value)
{
    if (runtime.phase != PHASE_RECORDING || !sites_exist())
        return;
    if (tag != RECORD_STALL)
        counters_mark(false);
    ftr_record(tag, value);
}

void record_stall(uint64_t since_ticks)
{
    uint64_t ticks;

    if (runtime.phase != PHASE_RECORDING)
        return;
    ticks = pool_ticks() - since_ticks;
    if (this_thread)
        this_thread->stalled_ticks += ticks;
    record_hint(RECORD_STALL, ticks);
}
