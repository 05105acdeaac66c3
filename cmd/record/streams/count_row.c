#include "cmd/record/streams/streams.h"

/* Days of doing nothing but calls between two flushes: a larger gain is a stray write. */
#define MOST_GAINED (UINT64_C(1) << 48)

void count_row_find(const struct streams *streams, struct stream *stream)
{
    struct count_table *table = streams->columns ? streams->columns->table : NULL;

    for (size_t row = 0; table && !stream->row.owner && row < COUNT_ROWS; row++)
        if (shared_load(&table->row_owners[row]) == stream->origin.id)
            stream->row = (struct count_row){.owner = &table->row_owners[row],
                                             .counts = table->count_rows[row]};
}

void count_row_flush(const struct streams *streams, struct stream *stream)
{
    struct count_row *row = &stream->row;

    for (size_t i = 0; row->owner && i < streams->columns->functions.count; i++) {
        uint64_t count = shared_load(&row->counts[i + 1]);
        uint64_t gained = count - (i < row->written.count ? row->written.items[i] : 0);

        if (!gained)
            continue;
        array_extend(&row->written, i + 1);
        row->written.items[i] = count;
        if (gained > MOST_GAINED) {
            streams->losses->is_damaged = true;
            continue;
        }
        if (streams->drops_late_counts && stream->tracker.image->is_off)
            continue;
        tracker_announce(&stream->tracker);
        trace_writer_add(streams->writer, ENTRY_COUNT,
                         &(struct count_entry){stream->tracker.thread.id,
                                               streams->columns->functions.items[i], gained});
    }
}

void count_row_release(const struct streams *streams, struct stream *stream)
{
    struct count_row *row = &stream->row;

    if (!row->owner)
        return;
    count_row_flush(streams, stream);
    memset(row->counts + 1, 0, row->written.count * sizeof *row->counts);
    shared_store(row->owner, 0);
    array_free(&row->written);
}
