/*
 * Where the program enters the runtime's C code: from a hook that cannot finish by itself, and from
 * ftr.h. A hook comes to new_site.c if it finds no site, to action.c if its site has a plan or the
 * gate sends it there, and to slow_path.c if it cannot append its record. arch/contract/hooks.h
 * declares those functions.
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

/* action.c */
/* For a call while tracing is off, which may then be on. The site may be null. */
void follow_while_off(struct site *site);

/* filter.c */
enum verdict {
    CALL_SKIPPED,
    CALL_FOLLOWED, /* it needs a stub, but no record */
    CALL_PASSED_OVER,
    CALL_RECORDED,
};
/* Call these two only while ftr_gate is not 0. The second says whether to record the exit. */
enum verdict filter_enter(const struct hooked_call *call, const struct site *site);
bool filter_exit(const struct hooked_call *call);
/* Leaves all but `every` to the recorder. */
enum verdict filter_without_frames(const struct hooked_call *call);
void filter_record_passed_over(uint32_t tag, uintptr_t slot);
/*
 * Calls may end with no exit: those below `lowest_alive` will, unless that is 0. Says whether that
 * place is in a call which the innermost frame has made.
 */
bool filter_doubt(uintptr_t lowest_alive);
void filter_switch_stacks(void);
void filter_set_signal_stack(uintptr_t low, size_t size);
/* A filter may name a span, so all is kept while one is open. Says whether calls were skipped. */
bool filter_count_span(int change);

/* new_site.c */
extern bool has_paired_sites; /* of the program */
void sites_resolve_early(void);
/* A paired entry's site, for a function that is in no binary. The addresses are only its key. */
struct site *site_for_probe(uintptr_t caller, uintptr_t callee, uint32_t probe);
/* For a hook at `callee` that records a mark. */
struct site *site_for_mark(uintptr_t caller, uintptr_t callee);

/* events.c */
void watch_variables(void);

/* api.c */
void watch_control_signals(void);
bool is_control_handler(uintptr_t handler);

/* deadline.c */
void deadline_start(const struct hooked_call *call);
/* From now on, these are the thread's timed calls. */
void deadline_replace(struct thread *thread, const struct timed_call *timed, uint32_t count);
void deadline_check(const struct hooked_call *call);

/* calibrate.c */
void calibrate_hooks(void);

/* early.c */
void early_append(uint32_t tag, uintptr_t value);
void early_count_loss(void);
void early_flush(void);

#pragma GCC visibility pop

#endif
