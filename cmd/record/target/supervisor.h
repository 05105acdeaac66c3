/* The recorder's main thread: it serves new processes, passes signals on, and waits for the end. */
#ifndef FTR_CMD_RECORD_TARGET_SUPERVISOR_H
#define FTR_CMD_RECORD_TARGET_SUPERVISOR_H

#include "cmd/record/host/procfs.h"
#include "cmd/record/target/descriptors.h"
#include "cmd/record/target/launch.h"
#include "cmd/record/target/signal_sentinel.h"
#include "cmd/record/transport/session.h"

struct watch {
    struct pool *pool;
    pid_t program;
    int status;
    uint64_t ended_ns;  /* 0 while the program runs */
    bool asked_to_stop; /* by a signal */
    bool told_user;
    bool done;
};

struct supervisor {
    int signals;
    pids_t other_children; /* children from before the program, as a shell's >(...) leaves */
    struct signal_sentinel sentinel;
    const uint8_t *signal_actions; /* enum action, by signal */
    bool quiet;
    struct descriptors descriptors; /* the caller may fill it in */
    struct watch watch;
    int shortage; /* the error number, if it stopped without knowing that all had ended */
};

/* Whether --signal may take this one: it must have no use of its own to the recorder or the kernel.
 */
bool supervisor_can_act_on(int signal);
/* Blocks the signals that it handles, and tells `launch` how things were. */
bool supervisor_init(struct supervisor *supervisor, struct launch *launch, struct error *error);
void supervisor_deinit(struct supervisor *supervisor, const struct launch *launch);

/*
 * Waits for the program and its descendants. Returns the program's wait status. If memory runs out
 * within it, it can be called again, and then needs none.
 */
int supervise(struct supervisor *supervisor, struct session *session, pid_t program);

#endif
