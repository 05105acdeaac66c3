/*
 * Puts the runtime into a process that is running, has it apply changes, and takes it out again.
 * libmcount/abi/attach.h says how.
 */
#ifndef FTR_CMD_RECORD_INJECT_INJECTOR_H
#define FTR_CMD_RECORD_INJECT_INJECTOR_H

#include <pthread.h>

#include "cmd/record/inject/runtime_file.h"
#include "cmd/record/kernel/recorder.h"
#include "cmd/record/patch/patcher.h"
#include "cmd/record/transport/session.h"
#include "cmd/record/unwind/context_finder.h"

struct injector {
    struct session *session;
    struct patcher *patcher;
    struct kernel_recorder *kernel;
    const struct context_finder *context;

    uint64_t longest_pause_ns;
    struct runtime_file file;
    pthread_mutex_t lock;  /* the draining thread holds it while it uses these: */
    struct tracee *tracee; /* whose helper is at work, or null */
    bool is_entering;
    struct error edit_error;
};

void injector_deinit(struct injector *injector);

/* These are for the main thread. Entering and updating need the draining thread to be running. */
bool injector_enter(struct injector *injector, pid_t pid, struct error *error);
/* The process applies the pool's changes now, and with `repatch` asks for its patches again. */
bool injector_update(struct injector *injector, pid_t pid, bool repatch, struct error *error);
/* Once the session has been released. Both are true at once if the process has no runtime of it. */
bool injector_leave(struct injector *injector, pid_t pid, struct error *error);

/* For the draining thread: the answer to REQUEST_EDIT. */
bool injector_edit(struct injector *injector);

#endif
