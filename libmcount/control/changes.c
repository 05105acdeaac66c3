/* The one place where the changes of abi/changes.h take effect. */
#include "libmcount/control/control.h"

static uint32_t first_image;
/* The pool's words, as they were last applied. */
static uint32_t applied_changes;
static uint64_t applied_tracing;
static uint32_t applied_cuts;
static uint32_t applied_filters;
static bool has_replaced_filters; /* so a site may be from before plans were asked for */

void changes_start(void)
{
    applied_tracing = shared_load(&runtime.pool->tracing);
    control_start(tracing_of(applied_tracing) == TRACING_ON);
    has_finished = tracing_of(applied_tracing) == TRACING_FINISHED;
    first_image = origin_image();
    /* The program that this one has replaced may have been idle. */
    control_tell_idle();
    has_started = true;
}

bool changes_are_pending(void)
{
    return has_started && !has_finished &&
           (runtime.phase == PHASE_DETACHED ||
            shared_load(&runtime.pool->tracing) != shared_load(&applied_tracing) ||
            shared_load(&runtime.pool->changes) != shared_load(&applied_changes));
}

static uint32_t actions_of(const struct site *site)
{
    const unsigned char *program;

    return pool_plan(site_probe(site), &program).actions;
}

/* In this order, as the column is stated first. */
bool site_is_muted_by_plan(const struct site *site)
{
    return pool_plan_word(site_probe(site)) & PLAN_MUTED && !site_column(site);
}

bool site_is_to_be_muted(const struct site *site)
{
    return has_finished || site_is_muted_by_plan(site) || (is_idle && site->stub & STUB_HOOK_OUT);
}

/* A tail call's choice of stub depends on the plan of the call that it replaces, too. */
static bool may_be_out_of_date(const struct site *site)
{
    bool has_plan = pool_plan_word(site_probe(site)) >= PLAN_ALIGNMENT;

    return has_plan != !!(site->tag & TAG_ACTS) ||
           (has_replaced_filters && runtime.settings.asks_for_plans &&
            !(pool_plan_word(site_probe(site)) & PLAN_MADE)) ||
           ((uint8_t)site->tag == RECORD_ENTER_TAIL && stub_site(site->caller)->tag & TAG_ACTS);
}

/* Most forked children are too brief to gain by changing their code, which copies its pages. */
static bool goes_out_at_once(const struct site *site)
{
    return !has_started || first_image == origin_image() || has_finished ||
           (uint8_t)site->tag == RECORD_ENTER_PAIRED || (uint8_t)site->tag == RECORD_EXIT_PAIRED;
}

static void apply_to(struct site *site, bool is_muted, bool is_hot)
{
    bool was_out = site->stub & STUB_HOOK_OUT;
    /* A hidden site's code may be gone. If it is not, its next call comes here again. */
    bool goes_out =
        is_muted && !(site->callee & SITE_HIDDEN) && (was_out || is_hot || goes_out_at_once(site));
    int32_t stub = site->stub & (~STUB_FLAGS | STUB_LEFT_ALONE);

    if (is_muted || stub & STUB_LEFT_ALONE || site_column(site))
        stub |= STUB_SPECIAL | STUB_MUTED;
    if (site->tag & TAG_ACTS)
        stub |= STUB_SPECIAL | (actions_of(site) ? STUB_HAS_RULE : 0);
    stub |= goes_out ? STUB_HOOK_OUT : 0;
    /* Each needless store would take the cache line from the threads that are calling there. */
    if (stub != site->stub)
        shared_store(&site->stub, stub);
    capture_follow_plan(site_probe(site));
    /* The calls of an exit hook are not known until each comes to ftr_muted_exit. */
    if (goes_out && !was_out && (uint8_t)site->tag != RECORD_EXIT_PAIRED)
        hook_call_take_out(site, site_hook_return(site));
}

void site_apply_changes(struct site *site)
{
    /* Before the start there is no pool, and nothing has been stated. */
    apply_to(site, runtime.phase != PHASE_EARLY && site_is_to_be_muted(site), false);
    live_code_close();
}

void site_take_hook_out(struct site *site)
{
    apply_to(site, site_is_to_be_muted(site), true);
    live_code_close();
}

void site_mute_while_idle(struct site *site)
{
    const uint32_t acting_while_off =
        ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH | ACTION_SNAPSHOT | ACTION_TIMED;

    if (!(actions_of(site) & acting_while_off))
        apply_to(site, true, true);
    live_code_close();
}

uint32_t sites_apply_changes(void)
{
    uint32_t count;

    for (uint32_t number = 1; number <= last_site; number++) {
        struct site *site = site_numbered(number);

        if (!site->tag)
            continue;
        apply_to(site, site_is_to_be_muted(site), false);
        if (!has_finished && may_be_out_of_date(site))
            site_hide(site);
    }
    count = hook_calls_put_back();
    live_code_close();
    return count;
}

static void take_new_filters(void)
{
    const struct pool_settings *stated = &runtime.pool->settings;

    runtime.settings.asks_for_plans = stated->asks_for_plans;
    runtime.settings.has_wanted_calls = stated->has_wanted_calls;
    bypasses_set_gate(GATE_OFF);
    hook_calls_leave_bypasses();
    has_replaced_filters = true;
    sites_apply_changes();
    /* After the sites, so that no call of a function with a rule is skipped. */
    control_set_filter(stated->filter);
}

/* Needs the lock. Returns whether it has turned tracing off. */
static bool apply_stated(void)
{
    /* Read before what it counts, so that a change which comes meanwhile stays pending. */
    uint32_t changes = shared_load(&runtime.pool->changes), cuts = shared_load(&runtime.pool->cuts);
    uint32_t filters = shared_load(&runtime.pool->filter_changes);
    uint64_t tracing = shared_load(&runtime.pool->tracing);
    bool is_stated = tracing != applied_tracing, on = tracing_of(tracing) == TRACING_ON;
    bool has_stopped;

    /* That has come just now, and stays pending. */
    if (tracing_of(tracing) == TRACING_FINISHED)
        return false;
    has_stopped = is_stated && !on && control_set(false);
    /* Counts and filters share their words of TLS. */
    if (filters != applied_filters && !runtime.settings.counts_calls)
        take_new_filters();
    else
        sites_apply_changes();
    /* Each thread then starts with a RECORD_RESUME. */
    if (cuts != applied_cuts)
        shared_swap(&ftr_process.epoch, 0);
    if (is_stated && on)
        control_set(true);
    /* Last, so that other threads wait for the lock, and a child forked now does the rest. */
    applied_filters = filters;
    applied_cuts = cuts;
    shared_store(&applied_tracing, tracing);
    shared_store(&applied_changes, changes);
    return has_stopped;
}

void changes_apply(void)
{
    uint64_t tracing = shared_load(&runtime.pool->tracing);
    bool has_stopped = false;

    /* A recorder that has left needs no RECORD_OFF. */
    if (!pool_recorder_alive() || tracing_of(tracing) == TRACING_FINISHED) {
        control_finish_process();
        return;
    }
    if (tracing != shared_load(&applied_tracing))
        counters_mark(false);
    with_tables_locked()
        has_stopped = apply_stated();
    /* If tracing is on again already, it would end calls that are still open. */
    if (has_stopped && ftr_is_off)
        stream_append(0, RECORD_OFF, 0, NULL, 0);
}
