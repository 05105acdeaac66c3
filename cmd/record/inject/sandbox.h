/* Whether a process's seccomp filters let the runtime in, and its helper thread work. */
#ifndef FTR_CMD_RECORD_INJECT_SANDBOX_H
#define FTR_CMD_RECORD_INJECT_SANDBOX_H

#include "cmd/record/inject/pause.h"
#include "cmd/record/inject/runtime_file.h"
#include "cmd/record/transport/session.h"

struct sandbox_check {
    const struct runtime_file *file;
    const struct session *session;
    bool is_entering; /* later, the runtime knows by itself what to avoid */
    bool has_filters; /* some thread, just before the pause */
};

bool process_has_seccomp(pid_t pid);
/* What can be told without a pause. */
bool sandbox_may_allow(pid_t pid, struct error *error);
/* First in a pause, in which `caller` is to make system calls. It says why not in its error. */
bool sandbox_allows(const struct sandbox_check *check, struct pause *pause,
                    const struct stopped_thread *caller);

#endif
