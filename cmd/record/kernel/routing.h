/* Hands each traced thread its share of the kernel's events, as calls and marks. */
#ifndef FTR_CMD_RECORD_KERNEL_ROUTING_H
#define FTR_CMD_RECORD_KERNEL_ROUTING_H

#include "cmd/record/kernel/foreign_threads.h"
#include "cmd/record/kernel/request.h"

/* It must not move. */
struct routing {
    struct modes modes;
    struct kernel_functions functions;
    bool shows_sched;
    bool shows_tasks;
    struct streams *streams;
    struct foreign_threads foreign;
    ARRAY(struct stream *) superseded; /* leaders that a newer stream has the id of */
    struct map wakers;                 /* of the threads that have yet to run, by tid */
    bytes_t note;
};

void routing_init(struct routing *routing, const struct kernel_request *request, bool shows_sched,
                  struct streams *streams, uint64_t start_ns);
void routing_deinit(struct routing *routing);

/* The streams must stay until the round's last event has been added. */
void routing_begin_round(struct routing *routing);
void routing_add(struct routing *routing, const struct kernel_event *event);

#endif
