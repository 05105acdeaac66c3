/* Applies the filters to what the recorder has encoded, on its way to the file. */
#ifndef FTR_CMD_RECORD_SIEVE_H
#define FTR_CMD_RECORD_SIEVE_H

#include "cmd/record/muting.h"
#include "utils/filter/filter.h"

struct sieve {
    const struct record_options *options;
    struct trace_writer *writer;
    struct rulebook rules;
    struct muting muting;
    struct hook_cost costs[FUNCTION_KINDS];
    ARRAY(struct module_entry) modules;
    struct map threads;
};

/* Hooks itself into the writer, and gives the plans their rules. It must not move. */
void sieve_init(struct sieve *sieve, struct record_options *options, struct trace_writer *writer,
                struct plans *plans);
/* After the writer's end. All zero is fine too. */
void sieve_deinit(struct sieve *sieve);

#endif
