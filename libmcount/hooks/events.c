/*
 * The program's own events: its SDT probes, and changes of the variables that -W watches. Each has
 * a probe whose plan captures its values, and is recorded as a mark.
 */
#include "libmcount/hooks/hooks.h"

/* In place of a return address, in the key of a site. */
enum { SDT_CALLER = 2 };

struct watched {
    const volatile unsigned char *bytes;
    uint32_t size;
    uint32_t probe;
    uint64_t seen; /* a hash of what it last held; 0 at first */
};

static struct watched watched[MOST_WATCHED];
static uint32_t watched_count;
static bool has_found_watched;

/* CAPTURE_ADDRESS counts from `address`. */
static void record_event(uint32_t probe, uintptr_t address, const struct arch_registers *registers)
{
    struct hooked_call call = {record_tag(RECORD_MARK, probe), true, __builtin_frame_address(0),
                               registers, .hook_return = address};

    call.plan = pool_plan(probe, &call.program);
    /* No hook could run its steps by itself. */
    call.plan.actions = ACTION_WANTED;
    filter_count_span(0);
    if (call.plan.program_size)
        capture_record(&call);
}

void ftr_sdt_event(uintptr_t hook_return, const struct arch_registers *registers)
{
    const struct site *site;

    if (ftr_is_off)
        follow_changes();
    if (ftr_is_off || !has_started || is_helper())
        return;
    site = site_find(SDT_CALLER, hook_return) ?: site_for_mark(SDT_CALLER, hook_return);
    if (site)
        record_event(site_probe(site), patch_set_at(hook_return).module_start, registers);
}

static void find_watched_in(struct module module)
{
    /* Static, as the lock is held and a hook's stack may be small. */
    static struct watch_request request;
    enum loss_cause cause;

    request.binary = module.binary;
    if (!pool_exchange(REQUEST_WATCHED, &request, sizeof request))
        return;
    for (uint32_t i = 0; i < request.count && watched_count < MOST_WATCHED; i++) {
        uint32_t offset = request.variables[i].offset, size = request.variables[i].size;
        uint32_t probe = pool_probe((struct probe){offset, .binary = module.binary}, &cause);

        if (!probe || size > MOST_WATCHED_BYTES ||
            (uint64_t)offset + size > module.end - module.start)
            continue;
        pool_exchange(REQUEST_PLAN, &(uint32_t){probe}, sizeof probe);
        watched[watched_count++] =
            (struct watched){(void *)(module.start + offset), size, probe, 0};
    }
}

/* Only in the modules that are never unloaded, so that reading them is always safe. */
static __attribute__((noinline)) void find_watched(void)
{
    uint64_t start = pool_ticks();

    with_tables_locked() {
        for (const struct link_map *map = runtime.last_permanent; map && !has_found_watched;
             map = map->l_prev)
            /* The vDSO has no file. */
            if (map->l_ld != _DYNAMIC && (!map->l_prev || text_contains(map->l_name, "/")))
                find_watched_in(module_at((uintptr_t)map->l_ld));
        shared_store(&has_found_watched, true);
    }
    record_stall(start);
}

void watch_variables(void)
{
    if (!shared_load(&has_found_watched))
        find_watched();
    for (struct watched *each = watched; each < watched + watched_count; each++) {
        uint64_t hash = HASH_START;

        for (uint32_t i = 0; i < each->size; i++)
            hash = hash_byte(hash, each->bytes[i]);
        /* Of the threads that see a change, one records it. */
        if (shared_load(&each->seen) != hash && shared_swap(&each->seen, hash) != hash)
            record_event(each->probe, (uintptr_t)each->bytes, NULL);
    }
}
