/*
 * The switches that act on a whole recording: tracing on or off, a snapshot, the finish, and
 * letting the program go. The main thread and the draining thread both use them, so nothing here
 * takes a lock or memory.
 */
#ifndef FTR_CMD_RECORD_CONTROL_SWITCHES_H
#define FTR_CMD_RECORD_CONTROL_SWITCHES_H

#include "libmcount/abi/changes.h"

struct switches {
    struct pool *pool;
    const uint8_t *signal_actions; /* enum action, by signal */
    bool may_finish;               /* a trigger or a signal can ask for it */
    bool is_released;
};

/* `trigger_actions` are those of all the triggers. */
void switches_init(struct switches *switches, struct pool *pool, const uint8_t *signal_actions,
                   uint32_t trigger_actions);
/* Asks for what --signal says, but for trace_on and trace_off, which each process does itself. */
void switches_take_signal(struct switches *switches, int signal);
/* For every process, by abi/changes.h. Only one thread at a time may call it. */
void switches_set_tracing(struct switches *switches, enum tracing tracing);
bool switches_finish_is_asked(const struct switches *switches);
/* Tells the program to stop recording, and never to wait for the recorder again. */
void switches_release(struct switches *switches);

#endif
