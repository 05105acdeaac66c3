/*
 * The kernel's side of a recording. Every event goes to the trace's kernel blocks, and those of a
 * traced thread also go among its calls.
 */
#ifndef FTR_CMD_RECORD_KERNEL_RECORDER_H
#define FTR_CMD_RECORD_KERNEL_RECORDER_H

#include <sys/types.h>

#include "cmd/record/kernel/request.h"
#include "cmd/record/streams/streams.h"

/* Every function here takes null for a recorder of nothing. */
struct kernel_recorder;

/*
 * Covers the programs that this thread starts from now on. Null, with an error, if something cannot
 * be had. It borrows the request.
 */
struct kernel_recorder *kernel_recorder_create(const struct kernel_request *request,
                                               bool shows_sched, struct streams *streams,
                                               struct trace_writer *writer, struct error *error);
/* Puts back what it has changed. */
void kernel_recorder_destroy(struct kernel_recorder *recorder);
/* A child of this process that is not the program's, or 0. */
pid_t kernel_recorder_helper(const struct kernel_recorder *recorder);

/* Call it while the program waits for the pool, before the first round. */
void kernel_recorder_start(struct kernel_recorder *recorder, pid_t program, uint64_t start_ns);
/* Call it after the scan of the pool, so that a thread that was in a call has its stream. */
void kernel_recorder_round(struct kernel_recorder *recorder, uint64_t until_ns);
/* Hands what is pending to the writer. The last flush also marks the end of the events. */
void kernel_recorder_flush(struct kernel_recorder *recorder, bool is_last);

/* The longest that a round may wait for the next, if that is less than `usual_ns`. */
uint64_t kernel_recorder_longest_sleep_ns(const struct kernel_recorder *recorder,
                                          uint64_t usual_ns);
uint64_t kernel_recorder_events(const struct kernel_recorder *recorder);
uint64_t kernel_recorder_lost(const struct kernel_recorder *recorder);

#endif
