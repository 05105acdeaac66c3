/*
 * What the helper thread of abi/attach.h does.
 *
 * The loader does not know a copy of the runtime, so the copy does the loader's work for itself. It
 * finds what it imports, and it changes the program's address slots to lead to its wrappers and
 * hooks. Its TLS is in a part of each thread's descriptor that glibc leaves unused.
 */
#ifndef FTR_LIBMCOUNT_ATTACH_ATTACH_H
#define FTR_LIBMCOUNT_ATTACH_ATTACH_H

#include "libmcount/wrap/wrap.h"

#pragma GCC visibility push(hidden)

/* binding.c: until this is done, nothing may use libc or the loader. */
enum helper_outcome copy_bind(void);

/* handlers.c */
/*
 * Whether a timer's handler may switch to another stack, though the recorder's search of memory
 * has found no sign of that: it may not have run yet, or the stacks may lie within a thread's own.
 * This needs the loader to be held.
 */
bool may_preempt_coroutines(void);
/* The timer of -pg counts the helper's time too, and would wake a thread that has used none. */
void helper_take_profiling_signals(void);
void helper_leave_profiling_signals(void);

/* takeover.c: each needs the loader to be held. */
/* Leaves most of the stores to the recorder's next pause. */
enum helper_outcome wrappers_take_over(void);
/* Those that a call with a stub may still need stay. */
void wrappers_give_back(void);

#pragma GCC visibility pop

#endif
