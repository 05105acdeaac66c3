#include "libmcount/sites/sites.h"

uint32_t last_site; /* site 0 matches nothing, and ends every bucket */
bool sites_are_own;
static uint32_t own_sites;
static LAZY_ARRAY(struct site *) unloadable; /* the sites that the next dlclose must hide */
static uint32_t unloadable_count;

bool sites_exist(void)
{
    return last_site != own_sites;
}

void sites_count_as_own(bool own)
{
    sites_are_own = own;
    own_sites += own ? -last_site : last_site;
}

static struct site *create(const struct site_key *key, uint32_t tag, int32_t stub,
                           enum loss_cause *cause)
{
    int32_t *bucket = &ftr_site_buckets[site_bucket(key->caller, key->callee)], offset;
    /* A stub needs the one before it, so the first of each block is left out. */
    uint32_t number = last_site + 1 + ((last_site + 1) % BLOCK_SITES == 0);
    struct site *site;

    *cause = number >= MAX_SITES ? LOSS_TABLE_FULL : LOSS_NO_MEMORY;
    if (number >= MAX_SITES || !stubs_make_room(number))
        return NULL;
    *cause = LOSS_NO_STUB;
    if (key->kind == RECORD_ENTER && !stubs_write_up_to(number))
        return NULL;
    last_site = number;
    site = site_numbered(number);
    offset = (uintptr_t)site - (uintptr_t)ftr_sites;
    *site = (struct site){.caller = key->caller,
                          .callee = key->callee | SITE_HIDDEN,
                          .tag = tag,
                          .next = *bucket,
                          .stub = stub ? stub : offset,
                          .frame = key->frame};
    shared_store(bucket, offset);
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
