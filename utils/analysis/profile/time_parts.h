/*
 * What a thread's time was spent on, other than its own code. Each instant is in one part at most,
 * the innermost: sleep inside a system call is sleep, and an interrupt in a fault is an interrupt.
 * A function of the kernel is in the mode that called it.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_TIME_PARTS_H
#define FTR_UTILS_ANALYSIS_PROFILE_TIME_PARTS_H

#include "utils/trace/read/trace.h"

enum kernel_mode { IN_SYSCALL, IN_FAULT, IN_IRQ, IN_SOFTIRQ, KERNEL_MODES };

struct time_parts {
    uint64_t sleep_ns;
    uint64_t preempted_ns;
    uint64_t mode_ns[KERNEL_MODES];
};

/* KERNEL_MODES for a kind of function that is none. */
static inline enum kernel_mode mode_of_kind(uint64_t kind)
{
    return kind >= FUNCTION_SYSCALL && kind <= FUNCTION_SOFTIRQ ? kind - FUNCTION_SYSCALL
                                                                : KERNEL_MODES;
}

/* A bit for each mode that the run did not record. */
unsigned unrecorded_modes(const struct trace *trace, const struct run *run);

static inline bool run_lacks_switches(const struct trace *trace, const struct run *run)
{
    return !run->start.has_switches || (trace->timing.hide_off_cpu && !trace->timing.omit_off_cpu);
}

void time_parts_add(struct time_parts *into, const struct time_parts *from);
void time_parts_subtract(struct time_parts *from, const struct time_parts *taken);

#endif
