/*
 * The table of sites that the hooks search, and their stubs: see arch/contract/hooks.h.
 *
 * The hooks take no lock, so a site is never unlinked or freed, and its addresses, tag and stub
 * never change while a recorder is there. It is made hidden, and published when it is complete. It
 * is hidden again if its code may have been unloaded, or its tag is out of date. The next call then
 * finds no site, and the same one is published again if it still fits. Whatever changes the table
 * needs the lock.
 */
#ifndef FTR_LIBMCOUNT_SITES_SITES_H
#define FTR_LIBMCOUNT_SITES_SITES_H

#include "libmcount/patch/patch.h"

#pragma GCC visibility push(hidden)

/* Set in a site's callee, this hides it from the hooks. */
#define SITE_HIDDEN ((uintptr_t)1 << 63)

/* What a hook knows about the site that it could not find. */
struct site_key {
    uintptr_t caller;
    uintptr_t callee;
    uint32_t kind;
    int32_t frame;
    uint32_t probe; /* 0 unless the function is in no binary */
};

static inline uintptr_t site_callee(const struct site *site)
{
    return site->callee & ~SITE_HIDDEN;
}

static inline uint32_t site_probe(const struct site *site)
{
    return (site->tag & ~TAG_ACTS) >> RECORD_DETAIL_SHIFT;
}

static inline void site_hide(struct site *site)
{
    shared_store(&site->callee, site->callee | SITE_HIDDEN);
}

/* site.c */
extern uint32_t last_site; /* they are numbered from 1 as they are made */
extern bool sites_are_own; /* those that are being made are the calibration's */
/* Whether the program has made a traced call, or a wrapped one, which the second notes. */
bool sites_exist(void);
void sites_note_use(void);
/* Finds such a site, hidden or not, or makes a hidden one. With a `stub` of 0 it has its own. */
struct site *site_obtain(const struct site_key *key, uint32_t tag, int32_t stub,
                         enum loss_cause *cause);
/* During a dlclose, a site that is not permanent stays hidden. */
void site_publish(struct site *site, bool permanent);
/* Addresses may now mean other functions. 1 and -1 bracket a dlclose; 0 is for one that is over. */
void sites_follow_unload(int change);
/* At the end, so that the exit of a call that is still open needs no pool. */
void sites_drop_plans(void);
/* With no thread in a hook. A stub keeps its caller, so only a site of that caller can reuse it. */
void sites_retire(void);

/* stubs.c */
extern unsigned char *stub_blocks[];
/* These two need the lock, and take the numbers in order. */
bool stubs_make_room(uint32_t number);
bool stubs_write_up_to(uint32_t number);
struct site *site_numbered(uint32_t number);
/* Whether `start` is in the runtime or a block. Moves `end` down to where that answer changes. */
bool stubs_own_range(uintptr_t start, uintptr_t *end);
/* As the loader would answer, were the blocks after the first its modules. */
bool stubs_find_object(void *address, struct dl_find_object *found);
/* Likewise for a copy of the runtime, with its first block. */
bool copy_find_object(void *address, struct dl_find_object *found);
int stubs_show_blocks(module_visitor_t *visit, void *context);

/* module.c */
extern uint32_t unloads_under_way;
extern uint32_t unload_count; /* it changes whenever a library may have gone */
void modules_start(void);
/* Needs the lock. */
struct module module_at(uintptr_t address);
/* The same, but zero unless it has been seen since the last dlclose. */
struct module module_recall(uintptr_t address);
/* The same for an address that may be garbage: zero unless it is permanent or has been seen. */
struct module module_known_at(uintptr_t address);
/* As _dl_find_object, but safe in a hook. Needs the lock. */
bool module_find(uintptr_t address, struct dl_find_object *found);
/* Whether it is still where it was. Needs the lock, and cannot tell during a dlclose. */
bool module_is_loaded(struct module module, uintptr_t address);
void modules_forget_loaded(void);

/* caller.c: both need the lock. */
/* The probe of a new site, or else that of its hook. It may clear `permanent`. */
uint32_t caller_probe(const struct site_key *key, uint32_t hook, bool *permanent);
/* Whether a call must keep its return address, and so go unrecorded. */
bool caller_reads_return_address(uintptr_t caller, uint32_t probe);

#pragma GCC visibility pop

#endif
