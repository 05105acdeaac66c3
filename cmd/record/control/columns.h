/*
 * Gives muted functions their columns of abi/counts.h. A function that can have none keeps its
 * hooks, and the recorder's filter counts its records instead.
 */
#ifndef FTR_CMD_RECORD_CONTROL_COLUMNS_H
#define FTR_CMD_RECORD_CONTROL_COLUMNS_H

#include "cmd/record/symbols/probes.h"
#include "libmcount/abi/counts.h"

struct count_columns {
    struct count_table *table; /* null unless calls are counted */
    const struct pool *pool;
    ARRAY(uint32_t) functions; /* by column, less 1 */
    ARRAY(uint16_t) by_function;
    ARRAY(bool) has_pg; /* by binary */
};

/* Call it for each probe that is known, in order, before any of them is given a column. */
void columns_note_probe(struct count_columns *columns, uint32_t probe, uint32_t function);
/* States the column of a muted function's probe. False if its calls must still be recorded. */
bool columns_state(struct count_columns *columns, uint32_t probe, struct probe_meaning meaning);
void columns_deinit(struct count_columns *columns);

#endif
