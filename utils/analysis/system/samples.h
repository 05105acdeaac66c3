/*
 * Counts timer samples by function and by stack.
 *
 * The kernel follows frame pointers, which much code lacks, and which lead to a stub in a function
 * built with -pg. So a stack is the sampled frames inside the thread's innermost traced call, and
 * then its traced calls as they were at that moment.
 */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_SAMPLES_H
#define FTR_UTILS_ANALYSIS_SYSTEM_SAMPLES_H

#include "utils/analysis/system/calls_in_step.h"
#include "utils/trace/kernel/event.h"

enum sample_place { SAMPLE_USER, SAMPLE_KERNEL, SAMPLE_IDLE, SAMPLE_PLACES };

/* For a function, a stack of one frame. */
struct stack_count {
    struct rb_node node;
    uint64_t samples;
    size_t size;
    const struct kernel_symbol **frames; /* innermost first */
};

struct stack_counts {
    ARRAY(struct stack_count *) all;
    struct rb_tree tree;
};

struct sample_group {
    uint32_t key;
    uint64_t samples;
    uint64_t places[SAMPLE_PLACES];
    struct stack_counts functions;
    struct stack_counts stacks;
};

typedef ARRAY(const struct kernel_symbol *) symbol_stack_t;
/* Outermost first. */
typedef ARRAY(uint32_t) open_functions_t;

struct samples {
    ARRAY(struct sample_group *) groups;
    struct map by_key;
    const struct trace *trace;
    struct kernel_symbols *symbols;
    struct calls_in_step calls;
    open_functions_t *open_calls; /* of each thread of the trace */
    struct map threads;           /* its `open_calls`, by run and tid */
    const struct kernel_symbol **function_symbols;
    symbol_stack_t stack;
};

void samples_init(struct samples *samples, const struct trace *trace,
                  struct kernel_symbols *symbols);
void samples_deinit(struct samples *samples);
/* Makes the group if it is new. */
struct sample_group *samples_group(struct samples *samples, uint32_t key);
void samples_add(struct samples *samples, uint32_t key, uint32_t run,
                 const struct kernel_event *sample);

#endif
