/*
 * Applies the filters to what the recorder has encoded, on its way to the file. It stands in the
 * writer's hooks, so the hot loop is the same with and without filters. It sees every function as
 * that is written, which is when the function gets its rule, and shows every call to the muting.
 */
#ifndef FTR_CMD_RECORD_OUTPUT_RECORD_FILTER_H
#define FTR_CMD_RECORD_OUTPUT_RECORD_FILTER_H

#include "cmd/record/control/muting.h"
#include "utils/filter/filter.h"

struct record_filter {
    struct filters *filters;
    struct rule_table *rules;
    struct muting *muting;
    struct trace_writer *writer;
    bool feeds_muting; /* which under --ring has its own sample of the calls */
    bool counts_muted_calls;

    struct hook_cost costs[FUNCTION_KINDS];
    ARRAY(struct module_entry) modules;
    ARRAY(struct function_entry) functions; /* for new rules */
    struct map threads;
    /* The calls of muted functions among one thread's pending events. */
    ARRAY(uint64_t) muted_calls; /* by function */
    ARRAY(uint32_t) muted_functions;
    /* Of the calls that come to it, kept or not. The second is from a sample of them. */
    uint64_t calls;
    uint64_t library_calls;
};

/* Hooks it into its writer, once that is open. It must not move afterwards. */
void record_filter_start(struct record_filter *filter);
/* These two follow new filters. No call may be open or pending. The second is for each thread. */
void record_filter_renew(struct record_filter *filter, bool has_library_calls);
void record_filter_renew_thread(struct record_filter *filter, const struct thread_entry *entry,
                                const struct call_encoder *encoder);
/* After the writer's end. */
void record_filter_deinit(struct record_filter *filter);

#endif
