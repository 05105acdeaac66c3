/* Puts the runtime into a process that is running, and takes it out again. */
#ifndef FTR_CMD_RECORD_INJECT_INJECTOR_H
#define FTR_CMD_RECORD_INJECT_INJECTOR_H

#include "cmd/record/transport/session.h"

struct injector {
    struct session *session;

    uint64_t longest_pause_ns;
};

/* On the main thread, with the draining thread running. It serves the socket meanwhile. */
bool injector_enter(struct injector *injector, pid_t pid, struct error *error);
/* True at once if the process has no runtime of this session. */
bool injector_leave(struct injector *injector, pid_t pid, struct error *error);
bool injector_update(struct injector *injector, pid_t pid, bool repatch, struct error *error);

#endif
