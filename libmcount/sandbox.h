/*
 * Keeps the runtime within a program's seccomp filters. A filter is read before it is installed,
 * and from then on the runtime makes no system call that it might refuse. If recording needs one of
 * those, the process's tracing ends there.
 */
#ifndef FTR_LIBMCOUNT_SANDBOX_H
#define FTR_LIBMCOUNT_SANDBOX_H

#include <linux/filter.h>

#include "libmcount/patch.h"

#pragma GCC visibility push(hidden)

/* sandbox.c */
/* Call it before the program's every prctl and seccomp. */
void sandbox_before_call(long number, const long *arguments);
/* Diverts those in the program's own code. Call it with only one thread. */
void sandbox_watch(const struct extent *program, const struct system_calls *calls);
/* A filter outlives exec, and a new image would not know what to avoid. */
bool sandbox_rules_out_start(void);

/* seccomp_filter.c */
enum verdict { MAY_ALLOW = 1, MAY_FAIL = 2, MAY_HARM = 4 };
/* What the filter may do about a system call, whatever its arguments. */
unsigned filter_verdicts(const struct sock_fprog *filter, uint32_t number);

#pragma GCC visibility pop

#endif
