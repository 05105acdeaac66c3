/*
 * Adds up interrupts, bottom halves and work items by handler and CPU. A handler's time leaves out
 * the handlers inside it, and any time off the CPU.
 *
 * Latency counts from the first raising of a soft irq, which also stands for the tasklets and
 * timers that it runs; from the queueing of a work item; and from when an hrtimer was due.
 */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_HANDLERS_H
#define FTR_UTILS_ANALYSIS_SYSTEM_HANDLERS_H

#include "utils/analysis/system/modes.h"

struct handler_row {
    struct rb_node node;
    enum mode mode;
    const struct kernel_symbol *symbol;
    bool has_line; /* it is a device's interrupt */
    uint64_t line;
    uint32_t cpu;
    uint64_t count;
    uint64_t total_ns; /* in the window */
    struct spread time;
    struct spread latency;
};

/* All zero is an empty one. */
struct handlers {
    ARRAY(struct handler_row *) rows;
    struct rb_tree tree;
    uint64_t lost_until_ns;            /* the end of the last loss */
    struct map raised[STORED_MODES];   /* what has yet to run: a time, by its id */
    ARRAY(uint64_t) softirq_raised_ns; /* by CPU, of the one that is running; 0 if unknown */
};

/* Takes every event, whatever its kind. */
void handlers_add_event(struct handlers *handlers, const struct kernel_event *event,
                        struct window window);
/* Takes every frame, as it ends. */
void handlers_add_frame(struct handlers *handlers, const struct mode_frame *frame,
                        struct window window);
void handlers_deinit(struct handlers *handlers);

#endif
