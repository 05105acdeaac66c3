/* The runtime's end of abi/counts.h. */
#include "libmcount/transport/thread.h"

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

void stream_count_slowly(uint32_t column)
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
