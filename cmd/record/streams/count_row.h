/* Reads a stream's row of abi/counts.h, and writes to the trace what it has gained. */
#ifndef FTR_CMD_RECORD_STREAMS_COUNT_ROW_H
#define FTR_CMD_RECORD_STREAMS_COUNT_ROW_H

#include "utils/base/array.h"

struct stream;
struct streams;

struct count_row {
    uint32_t *owner; /* null if the stream has no row */
    uint64_t *counts;
    ARRAY(uint64_t) written; /* by column, less 1 */
};

/* For a new stream. */
void count_row_find(const struct streams *streams, struct stream *stream);
void count_row_flush(const struct streams *streams, struct stream *stream);
/* Writes the rest, and frees the row for another thread. */
void count_row_release(const struct streams *streams, struct stream *stream);

#endif
