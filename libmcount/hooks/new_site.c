/* Adds a site the first time that a hook sees it. */
#include "libmcount/hooks/hooks.h"

enum { REFUSALS_PER_RETRY = 256, MOST_PAIRED_CALLERS = MAX_SITES / 8 };

bool has_paired_sites;
static uint32_t refusals_left; /* before the next request for memory */

static void *give_up(enum loss_cause cause)
{
    if (runtime.phase == PHASE_RECORDING)
        pool_count_loss(cause, 1);
    else if (runtime.phase == PHASE_EARLY)
        early_count_loss();
    if (cause == LOSS_NO_MEMORY && !shared_load(&refusals_left))
        shared_store(&refusals_left, REFUSALS_PER_RETRY);
    return NULL;
}

/* A new inlined copy of a muted function would have an entry, but no exit. */
static bool has_muted_exit(const struct site_key *key)
{
    const struct site *exit = key->kind == RECORD_ENTER_PAIRED ? site_find(0, key->callee) : NULL;

    return exit && pool_plan_word(site_probe(exit)) & PLAN_MUTED;
}

static bool needs_plan(const struct site_key *key)
{
    /* Only the plan tells the filter whether it is an inlined copy. */
    return runtime.settings.asks_for_plans || has_muted_exit(key) ||
           (runtime.settings.filter.is_used && key->kind == RECORD_ENTER_PAIRED);
}

static struct probe probe_in_binary(const struct site_key *key, bool *permanent)
{
    struct module module = module_at(key->callee);
    struct probe probe = {.offset = key->callee - module.start, .binary = module.binary};
    uintptr_t hook_return = paired_hook_return(key->caller, key->callee);

    if (key->kind == RECORD_ENTER_PAIRED || key->kind == RECORD_EXIT_PAIRED)
        probe.distance =
            hook_return - key->callee < PROBE_FAR ? hook_return - key->callee : PROBE_FAR;
    /* An inlined copy can be in another module than its function. */
    *permanent =
        module.permanent && (key->kind != RECORD_ENTER_PAIRED || module_at(hook_return).permanent);
    return probe;
}

/* Returns 0, having counted the loss, if there is no room. */
static uint32_t make_tag(const struct site_key *key, bool *permanent)
{
    struct probe probe = key->probe ? (struct probe){0} : probe_in_binary(key, permanent);
    enum loss_cause cause;
    uint32_t id;

    /* Such a site is only there to have its hook taken out. */
    if (has_finished)
        return record_tag(key->kind, 0);
    id = key->probe ?: pool_probe(probe, &cause);
    if (!id) {
        give_up(cause);
        return 0;
    }
    if (!sites_are_own && !(pool_plan_word(id) & PLAN_MADE) && needs_plan(key))
        pool_exchange(REQUEST_PLAN, &(uint32_t){id}, sizeof id);
    if (!sites_are_own && key->kind != RECORD_EXIT_PAIRED && !key->probe)
        id = caller_probe(key, id, permanent);
    return record_tag(key->kind, id) | (pool_plan_word(id) >= PLAN_ALIGNMENT ? TAG_ACTS : 0);
}

static struct site *obtain(const struct site_key *key, uint32_t tag, int32_t stub)
{
    enum loss_cause cause;

    return site_obtain(key, tag, stub, &cause) ?: give_up(cause);
}

/* Another thread may have added it while this one waited for the lock. */
static struct site *find_or_add(const struct site_key *key, int32_t stub)
{
    struct site *site = site_find(key->caller, key->callee);
    bool permanent = true;
    uint32_t tag;

    if (site)
        return site;
    /* Until there is a pool, a site's own number stands in for its probe. */
    if (runtime.phase == PHASE_EARLY && last_site + 1 == BLOCK_SITES)
        return give_up(LOSS_BEFORE_START);
    tag = runtime.phase == PHASE_EARLY ? record_tag(key->kind, last_site + 1)
                                       : make_tag(key, &permanent);
    site = tag ? obtain(key, tag, stub) : NULL;
    if (!site)
        return NULL;
    if (key->kind == RECORD_ENTER && !has_finished &&
        caller_reads_return_address(key->caller, site_probe(site)))
        site->stub |= STUB_LEFT_ALONE;
    /* Once so that no hook sees the wrong flags, and again to take out a muted hook's call. */
    site_apply_changes(site);
    site_publish(site, permanent);
    site_apply_changes(site);
    return site;
}

/* A tail call finds a stub as its return address. It swaps that for the stub of a plain call. */
static __attribute__((noinline)) struct site *find_or_add_tail(const struct site_key *key)
{
    const struct site *replaced = stub_site(key->caller);
    struct site_key plain = {replaced->caller, key->callee, RECORD_ENTER, .frame = key->frame};
    const struct site *site = find_or_add(&plain, 0);

    if (site && capture_needs_exit_of(site_probe(replaced), site_probe(site)))
        site = replaced;
    /* The call that is replaced may be a timed one, which must still be seen to end. */
    else if (site && replaced->tag & TAG_ACTS)
        site = obtain(&plain, site->tag | TAG_ACTS, 0);
    return site ? find_or_add(key, site->stub & ~STUB_FLAGS) : NULL;
}

static struct site *add_site(const struct site_key *key)
{
    uint64_t start = runtime.phase == PHASE_RECORDING ? pool_ticks() : 0;
    uint32_t refusals = shared_load(&refusals_left);
    struct site *site;

    /* Without memory, each call would block signals and ask the kernel again. */
    if (refusals) {
        give_up(LOSS_NO_MEMORY);
        shared_replace(&refusals_left, refusals, refusals - 1);
        return NULL;
    }
    with_tables_locked()
        site = key->kind == RECORD_ENTER_TAIL ? find_or_add_tail(key) : find_or_add(key, 0);
    if (!sites_are_own)
        listener_enrol();
    if (site)
        record_stall(start);
    follow_changes();
    return site;
}

static bool can_add_sites(void)
{
    if (runtime.phase == PHASE_DETACHED)
        follow_changes();
    return runtime.phase != PHASE_DETACHED || (has_finished && can_change_code());
}

const struct site *ftr_entry_site(uintptr_t callee, const uintptr_t *slot, bool after_prologue)
{
    struct site_key key = {*slot, callee,
                           .kind = is_stub(*slot) ? RECORD_ENTER_TAIL : RECORD_ENTER};

    if (!can_add_sites())
        return NULL;
    if (after_prologue)
        key.frame = arch_entry_frame(callee, slot);
    return add_site(&key);
}

const struct site *ftr_paired_site(uintptr_t function, uintptr_t hook_return,
                                   uintptr_t return_address, const uintptr_t *stack,
                                   const uintptr_t *frame)
{
    struct site_key key = {hook_return, function,
                           .kind = hook_return ? RECORD_ENTER_PAIRED : RECORD_EXIT_PAIRED};
    uintptr_t caller = hook_return ? paired_caller(function, hook_return, return_address) : 0;
    /* The site for all callers has the frame. In a crowded table, it takes the further callers. */
    const struct site *shared = caller != hook_return ? site_find(hook_return, function) : NULL;
    bool has_room = shared_load(&last_site) < MOST_PAIRED_CALLERS;

    if (shared && !has_room)
        return shared;
    if (!can_add_sites())
        return NULL;
    has_paired_sites |= !sites_are_own;
    if (hook_return)
        key.frame = shared ? shared->frame : arch_paired_frame(return_address, stack, frame);
    shared = shared ?: add_site(&key);
    if (!shared || caller == hook_return || !has_room)
        return shared;
    key.caller = caller;
    return add_site(&key);
}

struct site *site_for_probe(uintptr_t caller, uintptr_t callee, uint32_t probe)
{
    return add_site(&(struct site_key){caller, callee, RECORD_ENTER_PAIRED, .probe = probe});
}

struct site *site_for_mark(uintptr_t caller, uintptr_t callee)
{
    return add_site(&(struct site_key){caller, callee, .kind = RECORD_MARK});
}

/* There is only one thread yet, so these tags can still change. */
void sites_resolve_early(void)
{
    for (uint32_t index = 1; index <= last_site; index++) {
        struct site *site = &ftr_sites[index];
        struct site_key key = {site->caller, site->callee, .kind = (uint8_t)site->tag};
        bool permanent;

        site->tag = make_tag(&key, &permanent);
        if (site->tag)
            site_apply_changes(site);
        else
            site->stub |= STUB_SPECIAL | STUB_MUTED;
    }
}
