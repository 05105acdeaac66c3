/*
 * The switches that act on a whole recording: take a snapshot, finish, and let the program go. Each
 * is a word in the pool, which the runtime reads when it next takes its slow path. The main thread
 * and the draining thread both use them, so nothing here takes a lock or memory.
 */
#ifndef FTR_CMD_RECORD_CONTROL_SWITCHES_H
#define FTR_CMD_RECORD_CONTROL_SWITCHES_H

#include "libmcount/abi/pool.h"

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
/* The program may then take its hooks out. */
void switches_finish(struct switches *switches);
bool switches_finish_is_asked(const struct switches *switches);
/* Tells the program to stop recording, and never to wait for the recorder again. */
void switches_release(struct switches *switches);

#endif
