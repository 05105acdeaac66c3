/*
 * The switches that act on a whole recording: tracing on or off, a snapshot, the finish, and
 * letting the program go. The main thread and the draining thread both use them, so nothing here
 * takes a lock or memory.
 */
#ifndef FTR_CMD_RECORD_CONTROL_SWITCHES_H
#define FTR_CMD_RECORD_CONTROL_SWITCHES_H

#include <sys/types.h>

#include "libmcount/abi/changes.h"

struct switches {
    struct pool *pool;
    const uint8_t *signal_actions; /* enum action, by signal */
    bool may_finish;               /* a trigger or a signal can ask for it */
    uint32_t ring_space;           /* in chunks */
    bool must_finish;
    bool is_released;
    uint64_t end_ns;    /* of --duration, were tracing never off; or 0 */
    uint64_t passed_on; /* the pool's `tracing`, when the processes were last woken */
};

/* The signal that tells a process of a switch; 0 if --signal has none. */
int wake_signal_among(const uint8_t *signal_actions);

/* `trigger_actions` are those of all the triggers. */
void switches_init(struct switches *switches, struct pool *pool, const uint8_t *signal_actions,
                   uint32_t trigger_actions);
/* Just before the program starts. */
void switches_start(struct switches *switches, bool on, uint64_t now_ns, uint64_t duration_ns);
/* Lets --duration count from now. */
void switches_limit(struct switches *switches, uint64_t now_ns, uint64_t duration_ns);
/* Asks for what --signal says. */
void switches_take_signal(struct switches *switches, int signal);
/* These two are for `ftr control`, on the draining thread. Neither sends a signal. */
void switches_command(struct switches *switches, bool on);
/* The open calls are over, as far as the trace goes. Each thread looks before its next record. */
void switches_cut(struct switches *switches);
/* Sends it the wake signal, if it listens for one. */
void switches_signal(struct switches *switches, pid_t pid);
/* For the draining thread: wakes the processes, if tracing has been switched for all of them. */
void switches_pass_on(struct switches *switches);
/* When --duration is over, unless tracing is off before then; UINT64_MAX without it. */
uint64_t switches_deadline_ns(const struct switches *switches, uint64_t now_ns);
/* Some process was recording in that time, though another may have switched off. */
void switches_count_as_on(struct switches *switches, uint64_t from_ns, uint64_t to_ns);
/* Has every process take its hooks out, as soon as it looks. */
void switches_finish(struct switches *switches);
bool switches_finish_is_asked(const struct switches *switches);
/* Tells the program to stop recording, and never to wait for the recorder again. */
void switches_release(struct switches *switches);

#endif
