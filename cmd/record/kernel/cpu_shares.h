/*
 * Counts in which files the program's threads run, from a slow timer that takes only the address.
 * Nothing of it goes into the trace: it tells the summary whether the trace has missed the work.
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
    uint64_t samples;
    uint64_t switches;
    bool has_given_up;
    /* The CPU time of all processes, in the kernel too, as a number of samples. 0 if unknown. */
    uint64_t whole;
};

/* The rings must report mappings, and get no other event. If it fails, nothing is counted. */
void cpu_shares_start(struct perf_rings *rings);
/* Takes the rest of a sample, after its time. */
void cpu_shares_add(struct cpu_shares *shares, const struct memory_map *memory,
                    struct cursor *registers);
/* The timer makes each switch dearer, so it stops for good in a program that has many. */
void cpu_shares_note_switch(struct cpu_shares *shares, const struct perf_rings *rings);
/* Stops the timer, and sets `whole`. */
void cpu_shares_finish(struct cpu_shares *shares, const struct perf_rings *rings);

#endif
