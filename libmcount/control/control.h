/*
 * What a process records, and the changes to that: those which the recorder states (abi/changes.h),
 * and the switches of triggers, signals and ftr.h.
 *
 * site_apply_changes makes a site what is stated now, whatever it was before, so each change but
 * the finish has its inverse. Threads run the hooks meanwhile, so every step is one store which
 * leaves the site sound:
 *
 *     to mute       set STUB_MUTED, at which the hook returns; then take the hook out of the code
 *     to count      set STUB_MUTED alone, at which the hook counts the call and returns
 *     to unmute     clear it; then put the hook back
 *     for a plan    hide the site, so that the next call gets one with or without TAG_ACTS
 *
 * Calls that are open return through their stubs as before, and record their exits. A hook that has
 * been sent to a bypass must leave it before its function can have a filter's rule.
 *
 * While tracing is off, every hook comes to control_call_while_off. Once that has cost more than
 * putting the hooks back would, the process is *idle*, and mutes each site that is called often.
 */
#ifndef FTR_LIBMCOUNT_CONTROL_CONTROL_H
#define FTR_LIBMCOUNT_CONTROL_CONTROL_H

#include "libmcount/counters/counters.h"
#include "libmcount/values/values.h"

#pragma GCC visibility push(hidden)

/* switch.c */
extern bool has_started;  /* changes_start is over */
extern bool has_finished; /* for good */
extern bool is_idle;
void control_start(bool on);
void control_switch(bool on);
/* These two need the lock. The first returns whether it has switched, and records nothing. */
bool control_set(bool on);
void control_set_filter(struct hook_filter_settings filter);
/* Tells the recorder whether a switch must wake this process. */
void control_tell_idle(void);
void control_start_child(void);
/* Ends this process's tracing, and takes out every hook that it knows of. */
void control_finish_process(void);
/* Takes those among enum action that switch this process's tracing, or finish the recording. */
void control_act(uint32_t actions);
/* For every process. */
void control_switch_all(bool on);
void control_snapshot(enum snapshot_cause cause, uint32_t detail);
void control_call_while_off(struct site *site);
/* Puts back the hooks that are out because tracing is off, before that becomes impossible. */
void control_leave_idle(void);
/* Call it now and then while tracing is on. */
void control_note_recording(void);

/* changes.c */
/* Until this is called, tracing is on and no change is pending. */
void changes_start(void);
bool changes_are_pending(void);
/* Brings the whole process up to date. Call it without the lock. */
void changes_apply(void);
/* The rest need the lock. */
void site_apply_changes(struct site *site);
/* Returns how many hooks it has put back. */
uint32_t sites_apply_changes(void);
/* For a muted site whose hook a forked child has left in until it proves to be hot. */
void site_take_hook_out(struct site *site);
void site_mute_while_idle(struct site *site);
/* Whether its hook is to go out. That of a counted site stays, though the site is muted. */
bool site_is_to_be_muted(const struct site *site);
/* Whether that is for good, by its plan. */
bool site_is_muted_by_plan(const struct site *site);

/* call_changes.c: each needs the lock, as do those of the next two files. */
struct call_change {
    uintptr_t end;            /* where the call of the hook returns to */
    struct site *site;        /* for which it was taken out */
    struct module module;     /* that the call is in */
    struct code_store change; /* with no place for a trampoline's pointer */
    uint8_t original[sizeof(uintptr_t)];
    uint8_t tail[sizeof(uint32_t)]; /* the bytes before `end`, once it is made */
    bool is_unwanted;
};
struct call_changes {
    LAZY_ARRAY(struct call_change) items;
    uint32_t count;
};
/* Call it before the change is made. */
struct call_change call_change_at(struct site *site, uintptr_t end, struct code_store change);
bool call_changes_note(struct call_changes *list, struct call_change call);
/* Removes those for which `undo` returns true, and returns how many. */
uint32_t call_changes_remove(struct call_changes *list, bool (*undo)(struct call_change *call));
/* Whether it is in a library while a dlclose is under way. That sets hook_calls_await_unload. */
bool call_change_must_wait(const struct call_change *call);
bool call_change_is_loaded(const struct call_change *call);
/* Only over the runtime's own change: the library may have been loaded afresh, or patched since. */
bool call_change_undo(const struct call_change *call);

/* redirects.c */
/* Sends it to a bypass, if it can. */
bool hook_call_take_bypass(uintptr_t end);
/* Has generated code count the calls of a site in that column, in place of the hook, if it can. */
bool hook_call_start_counting(const struct site *site, uint32_t column);
/* Undoes those two for every call. One that is out of the code follows when it is put back. */
void hook_calls_leave_bypasses(void);
void redirects_undo_unwanted(void);

/* hook_calls.c */
/* False if the call that returns to `end` is still there. */
bool hook_call_take_out(struct site *site, uintptr_t end);
void hook_calls_take_out_patches(void);
/* Puts back those whose sites are no longer muted, and returns how many. */
uint32_t hook_calls_put_back(void);
/*
 * For a finished process. Gives each compiler's call its file's bytes again, and undoes each patch
 * that one store can undo. While hook_calls_await_unload is then set, call it again.
 */
void hook_calls_restore_all(void);
extern bool hook_calls_await_unload; /* some of them must wait for the end of a dlclose */
extern bool hook_calls_stay;         /* they have been restored, and none may change again */

/* listener.c */
/* Once the runtime's handlers are installed. */
void listener_start(void);
/* Call it at a traced call, and in a new child. False if a switch would not wake this process. */
bool listener_enrol(void);
/* Whether the signal that is being handled is the recorder's, and so only tells of a change. */
bool listener_take_wake(int signal);
/* The recorder sends no wake signal after any of these, until the process enrols again. */
/* Says whether the wake signal has the runtime's handler: false before a change, true after. */
void listener_set_handler(bool is_own);
/* 1 before an exec or the exit, and -1 after an exec that has failed. */
void listener_count_leaving(int change);
/* For good, as a filter may not allow a handler to return. */
void listener_enter_sandbox(void);

/* 0 unless its calls are counted. An exit hook may have the probe of an inlined entry. */
static inline uint32_t site_column(const struct site *site)
{
    return (uint8_t)site->tag == RECORD_EXIT_PAIRED ? 0 : pool_probe_column(site_probe(site));
}

/* Where the call of an entry's hook returns to. */
static inline uintptr_t site_hook_return(const struct site *site)
{
    return (uint8_t)site->tag == RECORD_ENTER_PAIRED
               ? paired_hook_return(site->caller, site_callee(site))
               : site_callee(site);
}

/* That takes system calls, which a sandbox may have forbidden. */
static inline bool can_change_code(void)
{
    return !shared_load(&hook_calls_stay) && !runtime.has_ended_in_sandbox &&
           !has_system_call(forbidden_calls, SYS_rt_sigprocmask);
}

#pragma GCC visibility pop

#endif
