/*
 * The runtime's questions. A thread writes one into a chunk of the pool, and sleeps until the
 * chunk's state says that it is answered. This hands each to the part that knows the answer.
 */
#ifndef FTR_CMD_RECORD_DRAIN_REQUESTS_H
#define FTR_CMD_RECORD_DRAIN_REQUESTS_H

#include "cmd/record/control/plans.h"
#include "cmd/record/patch/patcher.h"
#include "cmd/record/streams/streams.h"
#include "cmd/record/transport/session.h"

struct requests {
    struct session *session;
    struct binaries *binaries;
    struct probes *probes;
    struct patcher *patcher;
    struct plans *plans; /* null if the runtime was told not to ask */
    struct streams *streams;
};

/* Answers in place. */
void requests_answer(const struct requests *requests, struct request *shared);

#endif
