/*
 * A thread in another pid namespace does not know the id by which perf reports it. Its stream says
 * which CPU it had at one moment, and the kernel's events say whose that CPU was.
 */
#ifndef FTR_CMD_RECORD_KERNEL_FOREIGN_THREADS_H
#define FTR_CMD_RECORD_KERNEL_FOREIGN_THREADS_H

#include "cmd/record/streams/streams.h"
#include "utils/trace/kernel/event.h"

/* A stream can turn up some time after its moment, if its thread was pre-empted just then. */
enum { REMEMBERED_TURNS = 1024 };

struct cpu_turns {
    struct {
        uint64_t start_ns;
        uint32_t tid;
    } latest[REMEMBERED_TURNS];
    uint64_t count;
};

/* All zero is an empty one. */
struct foreign_threads {
    ARRAY(struct cpu_turns) cpus;
    heap_t unmatched;   /* streams, by their moments */
    struct map streams; /* by perf's id */
    uint64_t given_up;  /* streams that no thread was found for */
};

void foreign_threads_deinit(struct foreign_threads *threads);
/* The streams must stay until the round's last event has been added. */
void foreign_threads_begin_round(struct foreign_threads *threads, const struct streams *streams);
/* Call it before the event is given to any stream. */
void foreign_threads_add(struct foreign_threads *threads, const struct kernel_event *event);

#endif
