/* The one place where the changes of abi/changes.h take effect. */
#include "libmcount/control/control.h"

static bool has_started;
/* The pool's `changes` and `tracing`, as they were last applied. */
static uint32_t applied_changes;
static uint32_t applied_tracing;

void changes_start(void)
{
    applied_tracing = shared_load(&runtime.pool->tracing);
    /* This needs no RECORD_OFF, as none of the program's calls is open in the trace. */
    ftr_is_off = tracing_of(applied_tracing) != TRACING_ON;
    if (ftr_is_off)
        ftr_process.epoch = 0;
    has_started = true;
}

bool changes_are_pending(void)
{
    return has_started && shared_load(&runtime.pool->changes) != shared_load(&applied_changes);
}

bool site_is_to_be_muted(const struct site *site)
{
    return has_finished || tracing_of(shared_load(&applied_tracing)) == TRACING_HOOKS_OUT ||
           pool_plan_word(site_probe(site)) & PLAN_MUTED;
}

/* A tail call's choice of stub depends on the plan of the call that it replaces, too. */
static bool may_be_out_of_date(const struct site *site)
{
    bool has_plan = pool_plan_word(site_probe(site)) >= PLAN_ALIGNMENT;

    return has_plan != !!(site->tag & TAG_ACTS) ||
           ((uint8_t)site->tag == RECORD_ENTER_TAIL && stub_site(site->caller)->tag & TAG_ACTS);
}

void site_apply_changes(struct site *site)
{
    /* Before the start there is no pool, and nothing has been stated. */
    bool is_muted = runtime.phase != PHASE_EARLY && site_is_to_be_muted(site);
    bool was_out = site->stub & STUB_HOOK_OUT;
    /* A hidden site's code may be gone. If it is not, its next call comes here again. */
    bool goes_out = is_muted && !(site->callee & SITE_HIDDEN);
    int32_t stub = site->stub & (~STUB_FLAGS | STUB_LEFT_ALONE);

    if (is_muted || stub & STUB_LEFT_ALONE)
        stub |= STUB_SPECIAL | STUB_MUTED;
    stub |= (site->tag & TAG_ACTS ? STUB_SPECIAL : 0) | (goes_out ? STUB_HOOK_OUT : 0);
    /* Each needless store would take the cache line from the threads that are calling there. */
    if (stub != site->stub)
        shared_store(&site->stub, stub);
    capture_follow_plan(site_probe(site));
    if (goes_out && !was_out)
        hook_call_take_out(site);
}

/* Two threads can be here with different words, so each goes on until it has applied the latest. */
static void apply_tracing(void)
{
    uint32_t stated = shared_load(&runtime.pool->tracing), done = stated;

    while (shared_swap(&applied_tracing, stated) != stated || done != stated) {
        control_switch(tracing_of(stated) == TRACING_ON);
        done = stated;
        stated = shared_load(&runtime.pool->tracing);
    }
}

void changes_apply(void)
{
    /* Read before what it counts, so that a change which comes meanwhile stays pending. */
    uint32_t changes = shared_load(&runtime.pool->changes);

    /* A recorder that has left needs no RECORD_OFF, but its last statement still holds. */
    pool_recorder_alive();
    apply_tracing();
    with_tables_locked() {
        for (uint32_t number = 1; number <= last_site; number++) {
            struct site *site = site_numbered(number);

            if (!site->tag)
                continue;
            site_apply_changes(site);
            if (may_be_out_of_date(site))
                site_hide(site);
        }
        hook_calls_put_back();
        /* Stored last, so that a child which is forked half-way through does the rest. */
        shared_store(&applied_changes, changes);
    }
}
