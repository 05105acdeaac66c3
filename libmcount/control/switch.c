/* Turns tracing on and off, ends the recording, and asks for snapshots. */
#include "libmcount/abi/ring.h"
#include "libmcount/control/control.h"

enum {
    /* While off, a thread does more than count at one call in so many. */
    CALLS_IN_A_TURN = 64,
    /* Before the process is idle. Taking a hook out and putting it back costs about 16 turns. */
    LEAST_TURNS = 256,
    TURNS_FOR_A_HOOK = 128,
    SITES_FOR_A_TURN = 8, /* as putting any back looks at them all */
};

bool has_started;
bool has_finished;
bool is_idle;
static bool has_idle_sites;
static uint32_t turns_off;
static uint32_t turns_until_idle;

/* A new value makes each thread's filter start afresh, as the recorder's does after a switch. */
static void open_gate(void)
{
    static uint32_t last_gate;

    last_gate = last_gate % (GATE_OFF - 1) + 1;
    shared_store(&ftr_gate, runtime.settings.filter.is_used ? last_gate : 0);
    shared_store(&ftr_is_off, false);
}

static void close_gate(void)
{
    shared_store(&ftr_is_off, true);
    shared_store(&ftr_gate, GATE_OFF);
    bypasses_set_gate(GATE_OFF);
    /* No thread's epoch matches now, so a hook that is past the gate leaves its fast path. */
    shared_swap(&ftr_process.epoch, EPOCH_UNSET);
}

/* This needs no RECORD_OFF, as none of the program's calls is open in the trace. */
void control_start(bool on)
{
    (on ? open_gate : close_gate)();
}

void control_tell_idle(void)
{
    int pid = SYSCALL(getpid);

    if (shared_load(&has_idle_sites))
        pool_note_idle(runtime.pool, origin_is_foreign(pid) ? 0 : pid);
    else if (pool_may_be_idle(runtime.pool, pid) && !origin_is_foreign(pid))
        pool_note_not_idle(runtime.pool, pid);
}

void control_start_child(void)
{
    if (runtime.phase == PHASE_RECORDING && has_idle_sites) {
        control_tell_idle();
        /* A switch may have come before the recorder could know of this process. */
        if (changes_are_pending())
            changes_apply();
    }
}

/* Needs the lock. */
static void leave_idle(void)
{
    shared_store(&is_idle, false);
    if (has_idle_sites) {
        turns_until_idle = TURNS_FOR_A_HOOK * sites_apply_changes() + last_site / SITES_FOR_A_TURN;
        /* Last, so that a child which is forked half-way through does the rest. */
        shared_store(&has_idle_sites, false);
        control_tell_idle();
    }
    turns_until_idle = turns_until_idle > LEAST_TURNS ? turns_until_idle : LEAST_TURNS;
    shared_store(&turns_off, 0);
}

void control_leave_idle(void)
{
    if (runtime.phase == PHASE_RECORDING && shared_load(&has_idle_sites))
        with_tables_locked()
            leave_idle();
}

/* A hook that is out as tracing is off may have a trigger now. */
void control_set_filter(struct hook_filter_settings filter)
{
    /* It knows calls by their slots, so it cannot tell which are inside a Python function. */
    filter.is_used &= !runtime.has_python;
    runtime.settings.filter = filter;
    leave_idle();
    if (!ftr_is_off)
        open_gate();
}

/* The hooks come back first, so that no thread records only some of its calls. */
static void turn_on(void)
{
    leave_idle();
    open_gate();
}

static void note_switch(bool on)
{
    if (runtime.settings.has_duration)
        pool_note_switch(runtime.pool, on, clock_now_ns());
}

bool control_set(bool on)
{
    if (on != ftr_is_off || (on && has_finished))
        return false;
    (on ? turn_on : close_gate)();
    note_switch(on);
    return true;
}

void control_switch(bool on)
{
    bool has_switched;

    if (runtime.phase != PHASE_RECORDING || on != ftr_is_off)
        return;
    counters_mark(false);
    with_tables_locked()
        has_switched = control_set(on);
    if (has_switched && !on)
        stream_append(0, RECORD_OFF, 0, NULL, 0);
}

void control_note_recording(void)
{
    if (has_started && runtime.settings.has_duration && shared_load(&runtime.pool->off_since_ns))
        with_tables_locked()
            if (!ftr_is_off)
                note_switch(true);
}

void control_finish_process(void)
{
    if (shared_swap(&has_finished, true))
        return;
    control_switch(false);
    if (!can_change_code())
        return;
    with_tables_locked() {
        close_gate();
        hook_calls_take_out_patches();
        sites_apply_changes();
    }
}

static void finish(void)
{
    if (runtime.phase != PHASE_RECORDING || has_finished)
        return;
    control_switch(false);
    shared_store(&runtime.pool->finish_asked, 1);
    pool_ring_doorbell();
    control_finish_process();
}

void control_act(uint32_t actions)
{
    if (actions & ACTION_FINISH)
        finish();
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch(!(actions & ACTION_TRACE_OFF));
}

void control_switch_all(bool on)
{
    int pid = SYSCALL(getpid);

    pool_state_tracing(runtime.pool, on ? TRACING_ON : TRACING_OFF,
                       origin_is_foreign(pid) ? 0 : pid);
    changes_apply();
    pool_ring_doorbell();
}

void control_snapshot(enum snapshot_cause cause, uint32_t detail)
{
    if (runtime.phase == PHASE_RECORDING && runtime.settings.ring_chunks &&
        pool_ask_for_snapshot(runtime.pool, record_tag(cause, detail)))
        pool_ring_doorbell();
}

/* Taking out the site at each turn finds those that are called most, and leaves the rare ones. */
void control_call_while_off(struct site *site)
{
    if (++ftr_filter.skipped % CALLS_IN_A_TURN || runtime.phase != PHASE_RECORDING ||
        !pool_recorder_alive() ||
        (!shared_load(&is_idle) && shared_add(&turns_off, 1) < shared_load(&turns_until_idle)) ||
        !listener_enrol())
        return;
    with_tables_locked() {
        int wake_signal = runtime.settings.wake_signal;

        /* If every thread blocks that signal, only the hooks can tell the process of a switch. */
        if (!is_idle && wake_signal && guard.signal_mask >> (wake_signal - 1) & 1) {
            leave_idle();
        } else if (ftr_is_off) {
            if (!shared_swap(&has_idle_sites, true))
                control_tell_idle();
            shared_store(&is_idle, true);
            /* The recorder may have switched tracing on, and found no need to wake anyone. */
            if (!changes_are_pending())
                site_mute_while_idle(site);
        }
    }
}
