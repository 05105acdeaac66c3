/* Applies the filters to what the recorder has encoded, on its way to the file. */
#ifndef FTR_CMD_RECORD_SIEVE_H
#define FTR_CMD_RECORD_SIEVE_H

#include "cmd/record/stream.h"

struct sieve {
    struct trace_writer *writer;
    struct rulebook rules;
    texts_t module_paths;
};

/* Hooks itself into the writer, and gives the plans their rules. It must not move. */
void sieve_init(struct sieve *sieve, struct record_options *options, struct trace_writer *writer,
                struct stream_context *context);
void sieve_deinit(struct sieve *sieve);

#endif
