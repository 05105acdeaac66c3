/*
 * Makes a stopped thread do system calls, and then go on where it was. From the first step on, its
 * stack has all that it needs to get back by itself, in case the tracer is killed.
 */
#ifndef FTR_CMD_RECORD_INJECT_REMOTE_CALL_H
#define FTR_CMD_RECORD_INJECT_REMOTE_CALL_H

#include "cmd/record/inject/pause.h"

struct remote_caller {
    struct stopped_thread *thread;
    uint64_t code; /* the call code of arch/contract/tool/threads.h; it may be changed */
    struct stopped_thread calling;
    uint64_t signal_mask;
    bool is_interrupted; /* by a signal that cannot be blocked */
};

/* Null if none will do just now. */
struct stopped_thread *remote_caller_choose(struct pause *pause);
bool remote_caller_start(struct remote_caller *caller, const struct remote *remote,
                         struct stopped_thread *thread, uint64_t code);
void remote_caller_finish(struct remote_caller *caller);

/* Gives a negative error number if it fails, and -EINTR if the pause should be tried again. */
long remote_call_with(struct remote_caller *caller, long number, const uint64_t *arguments);
#define remote_call(caller, name, ...)                                                             \
    remote_call_with(caller, SYS_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})

/* Starts a thread in a function of the runtime's, with every signal blocked. Gives as above. */
long remote_start_thread(struct remote_caller *caller, uint64_t function, uint64_t argument,
                         uint64_t stack_top, uint64_t thread_pointer);

#endif
