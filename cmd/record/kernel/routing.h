/*
 * Hands each traced thread its share of the kernel's events, as calls and marks.
 *
 * A *foreign* thread, in another pid namespace, does not know the id by which perf reports it. Its
 * stream says which CPU it had at one moment, and the kernel's events say whose that CPU was.
 */
#ifndef FTR_CMD_RECORD_KERNEL_ROUTING_H
#define FTR_CMD_RECORD_KERNEL_ROUTING_H

#include "cmd/record/kernel/request.h"
#include "cmd/record/streams/streams.h"

/* A stream can turn up some time after its moment, if its thread was pre-empted just then. */
enum { REMEMBERED_TURNS = 1024 };

struct cpu_turns {
    struct cpu_turn {
        uint64_t start_ns;
        uint32_t pid;
        uint32_t tid;
    } latest[REMEMBERED_TURNS];
    uint64_t count;
};

/* It must not move. */
struct routing {
    struct modes modes;
    struct kernel_functions functions;
    bool shows_sched;
    bool shows_tasks;
    struct streams *streams;

    ARRAY(struct stream *) superseded; /* leaders that a newer stream has the id of */
    struct map wakers;                 /* of the threads that have yet to run, by tid */
    bytes_t note;
    /* For foreign threads. */
    ARRAY(struct cpu_turns) cpus;
    heap_t unmatched;   /* streams, by their moments */
    struct map foreign; /* streams, by perf's id */
    uint64_t given_up;  /* streams that no thread was found for */
};

void routing_init(struct routing *routing, const struct kernel_request *request, bool shows_sched,
                  struct streams *streams, uint64_t start_ns);
void routing_deinit(struct routing *routing);

/* The streams must stay until the round's last event has been added. */
void routing_begin_round(struct routing *routing);
void routing_end_round(struct routing *routing, uint64_t until_ns);
void routing_add(struct routing *routing, const struct kernel_event *event);

#endif
