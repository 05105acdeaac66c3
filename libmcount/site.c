/*
 * Adds a site the first time a hook sees it. The hooks read the table without the lock, so a site
 * is complete before it is linked in, and it is never taken out.
 */
#include "libmcount/capture.h"
#include "libmcount/patch.h"

/* Set in a site's callee, this hides it from the hooks: the code there may have been unloaded. */
#define STALE ((uintptr_t)1 << 63)

enum { REFUSALS_PER_RETRY = 256 };

static uint32_t last_site; /* site 0 matches nothing, and ends every bucket */
static uint32_t own_sites;
static bool making_own;
static uint32_t mutings_seen;
static uint32_t refusals_left; /* before the next request for memory */
static uint32_t unloads_under_way;
static TABLE(struct site *) unloadable; /* the sites that the next dlclose must hide */
static uint32_t unloadable_count;

/* What a hook knows about the site that it could not find. */
struct sighting {
    uintptr_t caller;
    uintptr_t callee;
    uint32_t kind;
    int32_t frame;
};

bool sites_exist(void)
{
    return last_site != own_sites;
}

void sites_count_as_own(bool own)
{
    making_own = own;
    own_sites += own ? -last_site : last_site;
}

static int32_t site_offset(const struct site *site)
{
    return (uintptr_t)site - (uintptr_t)ftr_sites;
}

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

/* Returns 0, having counted the loss, if there is no room. */
static uint32_t make_tag(struct sighting *seen, bool *permanent)
{
    struct module module = module_at(seen->callee);
    struct probe probe = {.offset = seen->callee - module.start, .binary = module.binary};
    enum loss_cause cause;
    uint32_t id;

    if (seen->kind == RECORD_ENTER_PAIRED || seen->kind == RECORD_EXIT_PAIRED)
        probe.distance =
            seen->caller - seen->callee < PROBE_FAR ? seen->caller - seen->callee : PROBE_FAR;
    /* An inlined copy can be in another module than its function. */
    *permanent = module.permanent &&
                 (seen->kind != RECORD_ENTER_PAIRED || module_at(seen->caller).permanent);
    id = pool_probe(probe, &cause);
    if (!id)
        give_up(cause);
    return id ? record_tag(seen->kind, id) : 0;
}

/* With a tag, finds a stale site that can serve again; without, one that is in use. */
static struct site *find(const struct sighting *seen, uint32_t tag, int32_t stub)
{
    int32_t offset = ftr_site_buckets[site_bucket(seen->caller, seen->callee)];

    for (; offset; offset = site_at(offset)->next) {
        struct site *site = site_at(offset);

        if (site->caller != seen->caller || site->callee != (seen->callee | (tag ? STALE : 0)))
            continue;
        if (!tag || ((site->tag & ~TAG_ACTS) == tag && site->frame == seen->frame &&
                     (!stub || (site->stub & ~STUB_FLAGS) == stub)))
            return site;
    }
    return NULL;
}

static struct site *create_stale(const struct sighting *seen, uint32_t tag, int32_t stub)
{
    int32_t *bucket = &ftr_site_buckets[site_bucket(seen->caller, seen->callee)];
    /* A stub needs the one before it, so the first of each block is left out. */
    uint32_t number = last_site + 1 + ((last_site + 1) % BLOCK_SITES == 0);
    struct site *site;

    if (number >= MAX_SITES)
        return give_up(LOSS_TABLE_FULL);
    if (!stubs_make_room(number))
        return give_up(LOSS_NO_MEMORY);
    if (seen->kind == RECORD_ENTER && !stubs_write_up_to(number))
        return give_up(LOSS_NO_STUB);
    last_site = number;
    site = site_numbered(number);
    *site = (struct site){.caller = seen->caller,
                          .callee = seen->callee | STALE,
                          .tag = tag,
                          .next = *bucket,
                          .stub = stub ? stub : site_offset(site),
                          .frame = seen->frame};
    shared_store(bucket, site_offset(site));
    return site;
}

static void give_actions(struct site *site)
{
    shared_store(&site->stub, site->stub | STUB_SPECIAL);
    shared_store(&site->tag, site->tag | TAG_ACTS);
}

uintptr_t site_hook_return(const struct site *site)
{
    return site->callee & ~STALE;
}

static uint32_t probe_of(const struct site *site)
{
    return (site->tag & ~TAG_ACTS) >> RECORD_DETAIL_SHIFT;
}

static bool is_in_a_binary(const struct site *site)
{
    const struct probe *probe = table_item(&pool_tables.probes, probe_of(site) % MAX_PROBES);

    return probe && probe->binary;
}

static void mute(struct site *site)
{
    uint8_t kind = site->tag;

    shared_store(&site->stub, site->stub | STUB_FLAGS);
    /* Not in code that may be gone, or that the program makes itself. */
    if (kind != RECORD_EXIT_PAIRED && !(site->callee & STALE) && is_in_a_binary(site) &&
        !patch_take_out(site->callee))
        mute_hook_call(kind == RECORD_ENTER_PAIRED ? site->caller : site->callee);
}

/* Returns whether the site is to be muted. */
static bool follow_plan(struct site *site)
{
    uint32_t word;

    if (runtime.phase != PHASE_RECORDING || making_own)
        return false;
    word = pool_plan_word(probe_of(site));
    if (word >= PLAN_ALIGNMENT)
        give_actions(site);
    if (word & PLAN_MUTED)
        shared_store(&site->stub, site->stub | STUB_FLAGS);
    return word & PLAN_MUTED;
}

/* A new inlined copy of a muted function would have an entry, but no exit. */
static bool has_muted_exit(const struct sighting *seen)
{
    const struct site *exit = seen->kind == RECORD_ENTER_PAIRED
                                  ? find(&(struct sighting){.callee = seen->callee}, 0, 0)
                                  : NULL;

    return exit && exit->stub & STUB_MUTED;
}

static void mute_sites(bool all)
{
    tables_lock();
    for (uint32_t number = 1; number <= last_site; number++) {
        struct site *site = site_numbered(number);
        const uint32_t *plan = table_item(&pool_tables.plans, probe_of(site) % MAX_PROBES);

        if (site->tag && !(site->stub & STUB_MUTED) &&
            (all || (plan && shared_load(plan) & PLAN_MUTED)))
            mute(site);
    }
    tables_unlock();
}

void sites_follow_muting(void)
{
    uint32_t mutings = shared_load(&runtime.pool->mutings);

    if (shared_load(&mutings_seen) != mutings && shared_swap(&mutings_seen, mutings) != mutings)
        mute_sites(false);
}

void sites_mute_all(void)
{
    mute_sites(true);
}

static bool add_unloadable(struct site *site)
{
    struct site **place = table_item(&unloadable, unloadable_count);

    if (place) {
        *place = site;
        shared_store(&unloadable_count, unloadable_count + 1);
    }
    return place;
}

static struct site *find_or_add(struct sighting *seen, int32_t stub)
{
    struct site *site = find(seen, 0, 0);
    bool permanent = true, muted;
    uint32_t tag;

    if (site)
        return site;
    /* Until there is a pool, a site's own number stands in for its probe. */
    if (runtime.phase == PHASE_EARLY && last_site + 1 == BLOCK_SITES)
        return give_up(LOSS_BEFORE_START);
    tag = runtime.phase == PHASE_EARLY ? record_tag(seen->kind, last_site + 1)
                                       : make_tag(seen, &permanent);
    if (!tag)
        return NULL;
    site = find(seen, tag, stub);
    if (!site)
        site = create_stale(seen, tag, stub);
    if (site && seen->kind == RECORD_ENTER &&
        caller_reads_return_address(seen->caller, probe_of(site)))
        shared_store(&site->stub, site->stub | STUB_FLAGS);
    muted = site && (follow_plan(site) || has_muted_exit(seen));
    /* During a dlclose the site stays hidden, and each of its calls comes here. */
    if (!site || (!permanent && (unloads_under_way || !add_unloadable(site))))
        return site;
    shared_store(&site->callee, seen->callee);
    if (muted)
        mute(site);
    return site;
}

/* A tail call finds a stub as its return address. It swaps that for the stub of a plain call. */
static struct site *find_or_add_tail(struct sighting *seen)
{
    struct sighting plain = *seen;
    struct site *site;

    plain.caller = stub_site(seen->caller)->caller;
    plain.kind = RECORD_ENTER;
    site = find_or_add(&plain, 0);
    if (site && capture_needs_exit_of(probe_of(stub_site(seen->caller)), probe_of(site)))
        site = stub_site(seen->caller);
    /* The call that is replaced may be a timed one, which must still be seen to end. */
    if (site && stub_site(seen->caller)->tag & TAG_ACTS)
        give_actions(site);
    return site ? find_or_add(seen, site->stub & ~STUB_FLAGS) : NULL;
}

static const struct site *add_site(struct sighting *seen)
{
    uint64_t start = runtime.phase == PHASE_RECORDING ? pool_ticks() : 0;
    struct guard guard;
    uint32_t refusals = shared_load(&refusals_left);
    struct site *site;

    if (refusals) {
        give_up(LOSS_NO_MEMORY);
        shared_replace(&refusals_left, refusals, refusals - 1);
        return NULL;
    }
    signals_block(&guard);
    tables_lock();
    site = seen->kind == RECORD_ENTER_TAIL ? find_or_add_tail(seen) : find_or_add(seen, 0);
    tables_unlock();
    signals_restore(&guard);
    if (site)
        stream_mark_stall(start);
    return site;
}

const struct site *ftr_entry_site(uintptr_t callee, const uintptr_t *slot, bool after_prologue)
{
    struct sighting seen = {*slot, callee, is_stub(*slot) ? RECORD_ENTER_TAIL : RECORD_ENTER, 0};

    if (runtime.phase == PHASE_DETACHED)
        return NULL;
    if (after_prologue)
        seen.frame = arch_entry_frame(callee, slot);
    return add_site(&seen);
}

const struct site *ftr_paired_site(uintptr_t function, uintptr_t hook_return,
                                   uintptr_t return_address, const uintptr_t *stack,
                                   const uintptr_t *frame)
{
    struct sighting seen = {hook_return, function,
                            hook_return ? RECORD_ENTER_PAIRED : RECORD_EXIT_PAIRED, 0};

    if (runtime.phase == PHASE_DETACHED)
        return NULL;
    if (hook_return)
        seen.frame = arch_paired_frame(return_address, stack, frame);
    return add_site(&seen);
}

void sites_resolve_early(void)
{
    for (uint32_t index = 1; index <= last_site; index++) {
        struct site *site = &ftr_sites[index];
        struct sighting seen = {site->caller, site->callee, (uint8_t)site->tag, 0};
        bool permanent;

        site->tag = make_tag(&seen, &permanent);
        if (!site->tag)
            site->stub |= STUB_FLAGS;
        else if (follow_plan(site))
            mute(site);
    }
}

uint32_t sites_final_tag(uint32_t early_tag)
{
    uint32_t probe = probe_of(&ftr_sites[early_tag >> RECORD_DETAIL_SHIFT]);

    return probe ? record_tag((uint8_t)early_tag, probe) : 0;
}

static void count_unload(int change)
{
    struct guard guard;

    /* Even once detached, as another thread may be taking hooks out of this library. */
    if (runtime.phase == PHASE_EARLY || !runtime.pool)
        return;
    signals_block(&guard);
    tables_lock();
    unloads_under_way += change;
    for (; unloadable_count; unloadable_count--) {
        struct site *site = *table_item(&unloadable, unloadable_count - 1);

        shared_store(&site->callee, site->callee | STALE);
    }
    modules_forget_loaded(unloads_under_way > 0);
    tables_unlock();
    signals_restore(&guard);
}

void sites_before_unload(void)
{
    count_unload(1);
}

void sites_after_unload(void)
{
    count_unload(-1);
}
