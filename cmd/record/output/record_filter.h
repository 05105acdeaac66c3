/* Applies the filters to what the recorder has encoded, on its way to the file. */
#ifndef FTR_CMD_RECORD_OUTPUT_RECORD_FILTER_H
#define FTR_CMD_RECORD_OUTPUT_RECORD_FILTER_H

#include "cmd/record/control/muting.h"
#include "utils/filter/filter.h"

struct record_filter {
    const struct record_options *options;
    struct trace_writer *writer;
    struct rulebook rules;
    struct muting muting;
    struct hook_cost costs[FUNCTION_KINDS];
    ARRAY(struct module_entry) modules;
    struct map threads;
};

/* Hooks itself into the writer, and gives the plans their rules. It must not move. */
void record_filter_init(struct record_filter *filter, struct record_options *options,
                        struct trace_writer *writer, struct plans *plans);
/* After the writer's end. All zero is fine too. */
void record_filter_deinit(struct record_filter *filter);

#endif
