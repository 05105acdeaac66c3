/*
 * A signal handler that switches stacks leaves a *hidden frame*: a coroutine that will go on at
 * any instruction, from a place that no thread's stack leads to. That instruction may be among a
 * patch's bytes, or in the runtime.
 *
 * However the handler switches, the kernel has saved the interrupted registers in the process's
 * memory. So the sign of such a program is a saved context whose stack is not that of a thread.
 * libmcount/attach/handlers.c adds the signs that show before a handler has run.
 */
#ifndef FTR_CMD_RECORD_INJECT_HIDDEN_FRAMES_H
#define FTR_CMD_RECORD_INJECT_HIDDEN_FRAMES_H

#include "cmd/record/inject/remote.h"

/* It reads all of the process's private memory, and needs no pause. In doubt it gives true. */
bool may_have_hidden_frames(const struct remote *remote);

#endif
