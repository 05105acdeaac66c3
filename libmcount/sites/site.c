#include <sys/mman.h>

#include "libmcount/sites/sites.h"

KEPT uint32_t last_site; /* site 0 matches nothing, and ends every bucket */
bool sites_are_own;
static bool has_program_sites;
static LAZY_ARRAY(struct site *) unloadable; /* the sites that the next dlclose must hide */
static uint32_t unloadable_count;
/* A list of the retired sites that had no stub. The others are in the buckets, with no callee. */
static KEPT int32_t free_sites;

bool sites_exist(void)
{
    return has_program_sites;
}

void sites_note_use(void)
{
    has_program_sites = true;
}

static int32_t offset_of(const struct site *site)
{
    return (uintptr_t)site - (uintptr_t)ftr_sites;
}

/* A hook that is passing it goes on in another bucket, finds nothing, and comes here. */
static struct site *take_retired(uintptr_t caller)
{
    for (int32_t *link = &ftr_site_buckets[site_bucket(caller, 0)]; *link;
         link = &site_at(*link)->next) {
        struct site *site = site_at(*link);

        if (site->caller == caller && site->callee == SITE_HIDDEN) {
            shared_store(link, site->next);
            return site;
        }
    }
    return NULL;
}

static struct site *take_unused(bool has_stub, enum loss_cause *cause)
{
    /* A stub needs the one before it, so the first of each block is left out. */
    uint32_t number = last_site + 1 + ((last_site + 1) % BLOCK_SITES == 0);
    struct site *site = site_at(free_sites);

    if (free_sites && !has_stub) {
        free_sites = site->next;
        return site;
    }
    *cause = number >= MAX_SITES ? LOSS_TABLE_FULL : LOSS_NO_MEMORY;
    if (number >= MAX_SITES || !stubs_make_room(number))
        return NULL;
    *cause = LOSS_NO_STUB;
    if (has_stub && !stubs_write_up_to(number))
        return NULL;
    last_site = number;
    return site_numbered(number);
}

static struct site *create(const struct site_key *key, uint32_t tag, int32_t stub,
                           enum loss_cause *cause)
{
    int32_t *bucket = &ftr_site_buckets[site_bucket(key->caller, key->callee)];
    bool has_stub = key->kind == RECORD_ENTER;
    struct site *site =
        (has_stub ? take_retired(key->caller) : NULL) ?: take_unused(has_stub, cause);

    if (!site)
        return NULL;
    /* Member by member, as an open call may be returning through a retired site's stub. */
    shared_store(&site->caller, key->caller);
    shared_store(&site->callee, key->callee | SITE_HIDDEN);
    shared_store(&site->tag, tag);
    shared_store(&site->next, *bucket);
    site->stub = stub ? stub : offset_of(site);
    site->frame = key->frame;
    shared_store(bucket, offset_of(site));
    has_program_sites |= !sites_are_own;
    return site;
}

struct site *site_obtain(const struct site_key *key, uint32_t tag, int32_t stub,
                         enum loss_cause *cause)
{
    int32_t offset = ftr_site_buckets[site_bucket(key->caller, key->callee)];

    for (; offset; offset = site_at(offset)->next) {
        struct site *site = site_at(offset);

        if (site->caller == key->caller && site_callee(site) == key->callee && site->tag == tag &&
            site->frame == key->frame && (!stub || (site->stub & ~STUB_FLAGS) == stub))
            return site;
    }
    return create(key, tag, stub, cause);
}

void site_publish(struct site *site, bool permanent)
{
    if (!permanent) {
        struct site **place = unloads_under_way ? NULL : lazy_item(&unloadable, unloadable_count);

        if (!place)
            return;
        *place = site;
        shared_store(&unloadable_count, unloadable_count + 1);
    }
    shared_store(&site->callee, site_callee(site));
}

void sites_follow_unload(int change)
{
    /* Even once detached, as another thread may be taking hooks out of this library. */
    if (runtime.phase == PHASE_EARLY || !runtime.pool)
        return;
    with_tables_locked() {
        unloads_under_way += change;
        for (; unloadable_count; unloadable_count--)
            site_hide(*lazy_item(&unloadable, unloadable_count - 1));
        modules_forget_loaded();
    }
}

void sites_drop_plans(void)
{
    for (uint32_t number = 1; number <= last_site; number++)
        if (site_numbered(number)->tag & TAG_ACTS)
            __atomic_and_fetch(&site_numbered(number)->tag, ~TAG_ACTS, __ATOMIC_SEQ_CST);
}

void sites_retire(void)
{
    if (!last_site)
        return;
    /* It fails for locked memory. */
    if (SYSCALL(madvise, ftr_site_buckets, SITE_BUCKETS * sizeof *ftr_site_buckets, MADV_DONTNEED))
        for (uint32_t i = 0; i < SITE_BUCKETS; i++)
            shared_store(&ftr_site_buckets[i], 0);
    free_sites = 0;
    for (uint32_t number = 1; number <= last_site; number++) {
        struct site *site = site_numbered(number);
        bool has_stub = (uint8_t)site->tag == RECORD_ENTER;
        int32_t *list = has_stub ? &ftr_site_buckets[site_bucket(site->caller, 0)] : &free_sites;

        if (number % BLOCK_SITES == 0)
            continue;
        shared_store(&site->callee, SITE_HIDDEN);
        shared_store(&site->tag, has_stub ? RECORD_ENTER : 0);
        site->stub = offset_of(site);
        site->next = *list;
        shared_store(list, offset_of(site));
    }
}
