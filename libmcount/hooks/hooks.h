/*
 * Where the program enters the runtime's C code: from a hook that cannot finish by itself, and from
 * ftr.h. A hook comes to new_site.c if it finds no site, to action.c if its site has a plan, and to
 * slow_path.c if it cannot append its record. arch/contract/hooks.h declares those functions.
 */
#ifndef FTR_LIBMCOUNT_HOOKS_HOOKS_H
#define FTR_LIBMCOUNT_HOOKS_HOOKS_H

#include "libmcount/control/control.h"

#pragma GCC visibility push(hidden)

/* slow_path.c */
/* Records a hint, unless this process has made no traced call. */
void record_hint(uint32_t tag, uintptr_t value);
/* Says that the runtime has held this thread up, so that no call is charged for the time. */
void record_stall(uint64_t since_ticks);
/* Applies the recorder's changes, if there are any. */
void follow_changes(void);

/* new_site.c */
void sites_resolve_early(void);

/* api.c */
void watch_control_signals(void);

/* deadline.c */
void deadline_start(const struct hooked_call *call);
void deadline_check(const struct hooked_call *call);

/* calibrate.c */
void calibrate_hooks(void);

/* early.c */
void early_append(uint32_t tag, uintptr_t value);
void early_count_loss(void);
void early_flush(void);

#pragma GCC visibility pop

#endif
