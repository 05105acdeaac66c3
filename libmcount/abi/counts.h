/*
 * The counts of muted functions' calls, which follow the pool when its settings ask for them.
 *
 * Each stream has a *row*, which only its thread adds to. The runtime claims it with the stream's
 * first chunk, and the recorder clears and frees it once the thread is gone. Each counted function
 * has a *column*, the same in all rows. The recorder states a probe's column before it mutes the
 * probe, and never changes it. Column 0 means that the calls are not counted.
 */
#ifndef FTR_LIBMCOUNT_ABI_COUNTS_H
#define FTR_LIBMCOUNT_ABI_COUNTS_H

#include "libmcount/abi/pool.h"

/* There are more rows than chunks, so that a thread which gets a chunk also gets a row. */
enum { COUNT_ROWS = CHUNKS + 1024, COUNT_COLUMNS = 8192 };

struct count_table {
    uint32_t row_owners[COUNT_ROWS]; /* a stream's id, or 0 */
    _Alignas(POOL_ALIGNMENT) uint16_t probe_columns[MAX_PROBES];
    uint64_t count_rows[COUNT_ROWS][COUNT_COLUMNS];
};

/* It takes the place of the rings, so a pool never has both. */
static inline struct count_table *pool_count_table(struct pool *pool)
{
    return (struct count_table *)(pool + 1);
}

#endif
