/* The runtime's end of abi/counts.h. */
#include "libmcount/transport/thread.h"

uint32_t pool_probe_column(uint32_t probe)
{
    const uint16_t *column = runtime.settings.counts_calls && pool_plan_word(probe) & PLAN_MUTED
                                 ? lazy_item(&pool_arrays.probe_columns, probe % MAX_PROBES)
                                 : NULL;

    return column ? shared_load(column) % COUNT_COLUMNS : 0;
}

/* Takes the lowest, so that few are ever mapped. */
uint64_t *pool_claim_row(uint32_t stream)
{
    for (uint32_t index = 0; index < COUNT_ROWS; index++) {
        uint32_t *owner = lazy_item(&pool_arrays.row_owners, index);

        if (owner && shared_load(owner))
            continue;
        if (!owner || !lazy_item(&pool_arrays.count_rows, index))
            return NULL;
        if (shared_replace(owner, 0, stream))
            return *lazy_item(&pool_arrays.count_rows, index);
    }
    return NULL;
}

/* False if the thread has no row yet. */
static bool count_in_guard(uint32_t column)
{
    struct stream_writer *stream = current_stream();
    uint32_t epoch = current_epoch();

    if (!epoch)
        return true;
    if (!stream || !stream->counts)
        return false;
    stream->counts[column]++;
    /* A child on the same TLS, or one whose fork is not seen, would add to this row too. */
    if (stream == &this_thread->stream && !this_thread->sharers && runtime.is_wiped_on_fork) {
        ftr_filter.counts = stream->counts;
        ftr_filter.counts_epoch = epoch;
    }
    return true;
}

static __attribute__((noinline)) void count_slowly(uint32_t column)
{
    bool is_counted;

    with_guard()
        is_counted = count_in_guard(column);
    if (is_counted)
        return;
    /* Any record starts the stream, and a stall of no length says nothing else. */
    stream_append_or_skip(RECORD_STALL, 0, NULL, 0);
    with_guard()
        if (!count_in_guard(column))
            pool_count_loss(LOSS_NO_CHUNK, 1);
}

void stream_count_call(uint32_t column)
{
    if (shared_load(&ftr_filter.counts_epoch) == shared_load(&ftr_process.epoch))
        arch_increment(&ftr_filter.counts[column]);
    else
        count_slowly(column);
}
