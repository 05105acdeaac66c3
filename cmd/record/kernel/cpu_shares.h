/*
 * Counts in which files the program's threads run: from the samples of --sample, or else from a
 * slow timer of its own. The counts tell the summary whether the trace has missed the work.
 */
#ifndef FTR_CMD_RECORD_KERNEL_CPU_SHARES_H
#define FTR_CMD_RECORD_KERNEL_CPU_SHARES_H

#include "cmd/record/kernel/perf_rings.h"
#include "cmd/record/kernel/threads.h"

/* The samples in one file, of the processes that run one program. */
struct cpu_share {
    const char *file;
    const char *program;
    bool has_runtime;
    uint64_t samples;
};

/* All zero has counted nothing. Its paths are those of the known threads. */
struct cpu_shares {
    ARRAY(struct cpu_share) all;
    uint64_t period_ns; /* 0 unless it is counting */
    uint64_t samples;
    uint64_t sleeps;
    /* The CPU time of all processes, in the kernel too, as a number of samples. 0 if unknown. */
    uint64_t whole;
};

/* For a timer that is attached to the rings after all other events. They must report mappings. */
void cpu_shares_start(struct cpu_shares *shares, uint64_t period_ns);
void cpu_shares_add(struct cpu_shares *shares, const struct memory_map *memory, uint64_t address);
/* Stops the timer, and sets `whole`. */
void cpu_shares_finish(struct cpu_shares *shares, const struct perf_rings *rings);

/* Attaches the slow timer and starts. Its samples end with the user's program counter. */
void cpu_shares_start_timer(struct cpu_shares *shares, struct perf_rings *rings);
/*
 * That timer makes each switch dearer, so it stops for good in a program that sleeps often.
 * Pre-emptions do not count, or the answer would depend on what else the machine runs.
 */
void cpu_shares_note_sleep(struct cpu_shares *shares, const struct perf_rings *rings);

#endif
