/*
 * The kernel's side of a recording. Every event goes to the trace's kernel blocks, and those of a
 * traced thread also go among its calls.
 */
#ifndef FTR_CMD_RECORD_KERNEL_RECORDER_H
#define FTR_CMD_RECORD_KERNEL_RECORDER_H

#include "cmd/record/kernel/routing.h"
#include "cmd/record/kernel/source.h"
#include "utils/trace/kernel/writer.h"

struct kernel_recorder {
    const struct kernel_request *request;
    struct streams *streams;
    struct losses *losses;
    struct trace_writer *writer;
    pthread_mutex_t *helpers_lock;
    bool shows_sched;

    bool is_open; /* else it records nothing */
    struct kernel_source source;
    struct routing routing;
    struct kernel_writer out;
    uint64_t start_ns;
    uint64_t until_ns;
    uint64_t lost;
    uint64_t lost_written;
    bool has_events;
    bool has_threads; /* that are traced */
};

/* Covers the request's process, or else the programs that this thread starts from now on. False if
 * something cannot be had. */
bool kernel_recorder_open(struct kernel_recorder *recorder, struct error *error);
/* Puts back what it has changed. */
void kernel_recorder_close(struct kernel_recorder *recorder);
/* A child of this process that is not the program's, or 0. */
pid_t kernel_recorder_helper(const struct kernel_recorder *recorder);

/* Call it while the program waits for the pool, before the first round. */
void kernel_recorder_start(struct kernel_recorder *recorder, pid_t program, uint64_t start_ns);
/* On the draining thread: the process has a copy of the runtime's file at `start`. */
void kernel_recorder_add_runtime(struct kernel_recorder *recorder, pid_t pid, uint64_t start,
                                 const char *path);
/* Leaves out the events of a helper thread; 0 is none. Hold `helpers_lock` since before its start.
 */
void kernel_recorder_add_helper(struct kernel_recorder *recorder, pid_t tid);
/* Call it after the scan of the pool, so that a thread that was in a call has its stream. */
void kernel_recorder_round(struct kernel_recorder *recorder, uint64_t until_ns);
/* Hands what is pending to the writer. The last flush also marks the end of the events. */
void kernel_recorder_flush(struct kernel_recorder *recorder, bool is_last);

/* Under --ring, the events are held in memory: `ring_size` for each thread, up to one for each CPU.
 */
void kernel_recorder_trim(struct kernel_recorder *recorder, uint64_t since_ns, uint64_t ring_size,
                          size_t threads);
/* For a snapshot: call the first once, and the second until it returns false. */
void kernel_recorder_end_window(struct kernel_recorder *recorder);
bool kernel_recorder_release(struct kernel_recorder *recorder);

/* The longest that a round may wait for the next, if that is less than `usual_ns`. */
uint64_t kernel_recorder_longest_sleep_ns(const struct kernel_recorder *recorder,
                                          uint64_t usual_ns);

#endif
