/*
 * The recorder's main thread while a launched program runs: it serves new processes, passes signals
 * on, and waits for the end of the whole process tree, whose orphans it adopts.
 */
#ifndef FTR_CMD_RECORD_TARGET_SUPERVISOR_H
#define FTR_CMD_RECORD_TARGET_SUPERVISOR_H

#include "cmd/record/control/switches.h"
#include "cmd/record/host/procfs.h"
#include "cmd/record/target/descriptors.h"
#include "cmd/record/target/launch.h"
#include "cmd/record/target/signal_sentinel.h"
#include "cmd/record/transport/session.h"

struct watched_descriptor {
    int descriptor;
    void (*serve)(void *context); /* when it is readable; null for none */
    void *context;
};

struct supervisor {
    struct session *session;
    struct descriptors *descriptors;
    struct given_state given;
    bool quiet;

    struct watched_descriptor commands;
    int signals;
    pids_t other_children; /* not the program's, such as a shell's >(...) leaves */
    struct signal_sentinel sentinel;
    pid_t program;
    pid_t leftover; /* the last child that was looked at */
    int status;
    uint64_t ended_ns;  /* 0 while the program runs */
    bool asked_to_stop; /* by a signal */
    bool told_user;
    bool done;
    int shortage; /* the error number, if it stopped without knowing that all had ended */
};

/* Whether --signal may take this one: it has no use of its own to the recorder or the kernel. */
bool supervisor_can_act_on(int signal);
/* Blocks all that would kill the recorder. Returns a signalfd for them and SIGCHLD, or -1. */
int take_over_signals(sigset_t *given_mask, bool may_be_suspended);
/* Takes the signals over, and keeps in `given` how they were. */
bool supervisor_start(struct supervisor *supervisor, struct error *error);
void supervisor_deinit(struct supervisor *supervisor);
/* For a child that the recorder has started for itself, or 0. */
void supervisor_ignore_child(struct supervisor *supervisor, pid_t child);

/*
 * Waits for the program and its descendants. Returns the program's wait status. If memory runs out
 * within it, it can be called again, and then needs none.
 */
int supervise(struct supervisor *supervisor, struct switches *switches, pid_t program);
/* Tells if it may have left processes out. */
void supervisor_report(const struct supervisor *supervisor, struct losses *losses);

#endif
