/*
 * What a process records, and the changes to that: those which the recorder states (abi/changes.h),
 * and the switches of triggers, signals and ftr.h.
 *
 * site_apply_changes makes a site what is stated now, whatever it was before, so each change has
 * its inverse. Threads run the hooks meanwhile, so every step is one store which leaves the site
 * sound:
 *
 *     to mute       set STUB_MUTED, at which the hook returns; then take the hook's call out
 *     to unmute     clear it; then put the program's own bytes, or the trampoline's pointer, back
 *     for a plan    hide the site, so that the next call gets one with or without TAG_ACTS
 *
 * Calls that are open return through their stubs as before, and record their exits.
 */
#ifndef FTR_LIBMCOUNT_CONTROL_CONTROL_H
#define FTR_LIBMCOUNT_CONTROL_CONTROL_H

#include "libmcount/counters/counters.h"
#include "libmcount/values/values.h"

#pragma GCC visibility push(hidden)

/* switch.c */
extern bool has_finished; /* for good, by a trigger or a signal */
void control_switch(bool on);
/* Takes those among enum action that switch tracing or finish the recording. */
void control_act(uint32_t actions);
void control_snapshot(enum snapshot_cause cause, uint32_t detail);

/* changes.c */
/* Until this is called, tracing is on and no change is pending. */
void changes_start(void);
bool changes_are_pending(void);
/* Brings the whole process up to date. Call it without the lock. */
void changes_apply(void);
/* The rest need the lock. */
void site_apply_changes(struct site *site);
bool site_is_to_be_muted(const struct site *site);

/* hook_calls.c */
void hook_call_take_out(struct site *site);
/* Puts back those whose sites are no longer muted. */
void hook_calls_put_back(void);
extern bool hook_calls_await_unload; /* some of them must wait for the end of a dlclose */

#pragma GCC visibility pop

#endif
