/* --rotate: FILE.0001, FILE.0002 and so on, each a trace by itself. */
#ifndef FTR_CMD_RECORD_OUTPUT_SERIES_H
#define FTR_CMD_RECORD_OUTPUT_SERIES_H

#include "cmd/record/output/destination.h"
#include "utils/trace/write/writer.h"

struct rotation {
    uint64_t size; /* 0 for a single file */
    uint64_t kept; /* 0 for all */
};

struct series {
    struct rotation rotation;
    struct destination *destination; /* which has the first file */
    struct run_start start;
    uint64_t number;   /* from 1 */
    uint64_t end_size; /* of the writer, when this file is full */
};

/* The name of the first file, for the caller to free. Null if an earlier series is in the way. */
char *series_first_path(const char *path, struct error *error);

static inline bool series_is_due(const struct series *series, const struct trace_writer *writer)
{
    return series->rotation.size && trace_writer_size(writer) >= series->end_size;
}

/* "ftr.data.0001 to ftr.data.0007". The caller frees it. */
char *series_text(const struct series *series);
/* Every encoder must have been flushed. A failure is the writer's. */
void series_advance(struct series *series, struct trace_writer *writer, uint64_t now_ns);

#endif
