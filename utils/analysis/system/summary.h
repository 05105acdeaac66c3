/*
 * Adds up a trace's kernel events in one of several ways, over all of its runs. With a range,
 * totals have the time that lies in it; counts and spreads have what starts in it, whole.
 */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_SUMMARY_H
#define FTR_UTILS_ANALYSIS_SYSTEM_SUMMARY_H

#include "utils/analysis/system/devices.h"
#include "utils/analysis/system/handlers.h"
#include "utils/analysis/system/samples.h"
#include "utils/analysis/system/system_calls.h"
#include "utils/filter/rules.h"
#include "utils/trace/kernel/reader.h"

/* What every run of a trace has. */
enum recorded {
    HAS_SYSCALLS = 1 << 0,
    HAS_FAULTS = 1 << 1,
    HAS_WAKEUPS = 1 << 2,
    HAS_IRQS = 1 << 3,
    HAS_SOFTIRQS = 1 << 4,
    HAS_TASKLETS = 1 << 5,
    HAS_TIMERS = 1 << 6,
    HAS_WORK = 1 << 7,
    HAS_BLOCK = 1 << 8,
    HAS_SAMPLES = 1 << 9,
    HAS_ALL_TASKS = 1 << 10,
    HAS_KERNEL_SAMPLES = 1 << 11,
    HAS_HANDLERS = HAS_IRQS | HAS_SOFTIRQS | HAS_TASKLETS | HAS_TIMERS | HAS_WORK,
};
uint32_t trace_recorded(const struct trace *trace);
/* Tells the modes what the run has recorded. Call it at each KERNEL_START. */
void modes_expect_run(struct modes *modes, const struct trace *trace, uint32_t run);

enum summary_kind { BY_CPU, BY_THREAD, BY_SYSCALL, BY_IRQ, BY_BLOCK, BY_SAMPLE };
enum grouping { PER_TRACE, PER_CPU, PER_THREAD };

struct summary_request {
    enum summary_kind kind;
    enum grouping per;
    struct filters *filters; /* only its choice of threads counts */
};

struct thread_summary {
    struct kernel_thread thread;
    struct task_totals totals;
    bool is_chosen;
};

/* It must not move. */
struct system_summary {
    struct summary_request request;
    uint32_t recorded;
    uint64_t events;       /* that were read */
    uint64_t watched_cpus; /* with --system-wide; some may have had no event */
    struct kernel_reader reader;
    struct window window;                 /* of the run that is being read */
    struct modes modes;                   /* has the CPUs' times */
    ARRAY(struct thread_summary) threads; /* by serial */
    struct system_call_totals system_calls;
    struct handlers handlers;
    struct devices devices;
    struct samples samples; /* a group's key is 0, a CPU or a serial */
};

void system_summary_init(struct system_summary *summary, const struct trace *trace,
                         struct summary_request request);
void system_summary_deinit(struct system_summary *summary);

#endif
