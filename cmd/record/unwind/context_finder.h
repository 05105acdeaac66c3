/* Finds each thread's context (nesting/context.h) from a copy of its stack at the attach. */
#ifndef FTR_CMD_RECORD_UNWIND_CONTEXT_FINDER_H
#define FTR_CMD_RECORD_UNWIND_CONTEXT_FINDER_H

#include "cmd/record/host/thread_stack.h"
#include "cmd/record/streams/streams.h"
#include "cmd/record/transport/session.h"
#include "utils/filter/rules.h"

enum context_use {
    CONTEXT_NONE,
    CONTEXT_ABOVE_CALLS, /* from a thread's first traced call on */
    CONTEXT_IN_RING,     /* likewise, but only the lasting calls, as checks are rare */
    CONTEXT_FROM_START,  /* also in a thread that makes no traced call */
};

struct context_finder {
    struct binaries *binaries;
    struct probes *probes;
    struct streams *streams;
    struct session *session;
    const struct rule_table *rules;
    enum context_use use;
};

/* On the draining thread, once the hooks are in and before a record of the process is read. */
void context_finder_take(const struct context_finder *finder, pid_t pid,
                         const thread_stacks_t *stacks);
/* When the filters have been replaced, and no call is shown as open. */
void context_finder_follow_filters(struct context_finder *finder, bool counts_levels);

#endif
