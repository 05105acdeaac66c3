/* Numbers the probes for all processes, without a lock, and reads their plans. */
#include "libmcount/transport/transport.h"

uint32_t pool_plan_word(uint32_t probe)
{
    const uint32_t *word = lazy_item(&pool_arrays.plans, pool_hook_probe(probe));

    return word ? shared_load(word) : 0;
}

bool pool_probes_share_function(uint32_t one, uint32_t other)
{
    const struct probe *a = lazy_item(&pool_arrays.probes, pool_hook_probe(one));
    const struct probe *b = lazy_item(&pool_arrays.probes, pool_hook_probe(other));

    return a && b && a->offset == b->offset && a->binary == b->binary;
}

struct plan pool_plan(uint32_t probe, const unsigned char **program)
{
    uint32_t offset = pool_plan_word(probe) & -PLAN_ALIGNMENT;
    uint32_t room = PLAN_BLOCK - offset % PLAN_BLOCK;
    const unsigned char *place;
    struct plan plan;

    if (!offset || offset >= PLAN_SPACE || room < sizeof plan)
        return (struct plan){0};
    place = (const unsigned char *)lazy_item(&pool_arrays.plan_space, offset / PLAN_BLOCK);
    if (!place)
        return (struct plan){0};
    place += offset % PLAN_BLOCK;
    plan = *(const volatile struct plan *)place;
    if (plan.payload_size > MAX_PAYLOAD_SIZE || plan.program_size > room - sizeof plan)
        return (struct plan){0};
    *program = place + sizeof plan;
    return plan;
}

/* Every process stops recording, and the recorder reports the change to this word as damage. */
static void abandon_damaged_pool(void)
{
    shared_store(&runtime.pool->recorder_alive, 0);
    runtime.phase = PHASE_DETACHED;
}

static bool can_reach_probe(uint32_t id)
{
    return lazy_item(&pool_arrays.probes, id) && lazy_item(&pool_arrays.probe_links, id) &&
           lazy_item(&pool_arrays.plans, id) &&
           (!runtime.settings.counts_calls || lazy_item(&pool_arrays.probe_columns, id));
}

static bool is_inner_frame(struct probe probe)
{
    return probe.form == SITE_OF_FRAME && probe.hook != NO_CALLER && !probe.distance;
}

static uint32_t create_probe(struct probe probe, enum loss_cause *cause)
{
    uint32_t id;

    /* Past the limit on frames, a stack can still have its innermost one. */
    if (probe.hook && shared_load(&runtime.pool->last_probe) >=
                          (is_inner_frame(probe) ? LAST_FRAME_PROBE : LAST_SITE_PROBE))
        return 0;
    id = shared_add(&runtime.pool->last_probe, 1);
    if (!id || id >= MAX_PROBES) {
        *cause = LOSS_TABLE_FULL;
        return 0;
    }
    if (!can_reach_probe(id))
        return 0;
    *lazy_item(&pool_arrays.probes, id) = probe;
    return id;
}

static uint64_t place_of(struct probe probe)
{
    return probe.offset | (uint64_t)probe.binary << 32 | (uint64_t)probe.distance << 48;
}

static bool is_same_probe(struct probe a, struct probe b)
{
    return place_of(a) == place_of(b) && a.hook == b.hook && (!a.hook || a.form == b.form);
}

/* Its top bits are well mixed. */
static uint64_t probe_path(struct probe probe)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);

    return (place_of(probe) * golden_ratio + probe.hook) * golden_ratio;
}

/* Probes are shared, so that a thousand runs of one program need no more of them than one run. */
uint32_t pool_probe(struct probe probe, enum loss_cause *cause)
{
    uint64_t path = probe_path(probe);
    uint32_t found = 0, created = 0;

    *cause = LOSS_NO_MEMORY;
    for (int shift = 62; shift >= 0; shift -= 2) {
        uint32_t *link =
            &(*lazy_item(&pool_arrays.probe_links, found))[(path >> shift) % PROBE_LINKS];

        /* A probe is filled in before it is linked. If it loses a race, it tries further down. */
        if (!shared_load(link)) {
            if (!created && !(created = create_probe(probe, cause)))
                return 0;
            if (shared_replace(link, 0, created))
                return created;
        }
        found = shared_load(link);
        if (found >= MAX_PROBES || found > shared_load(&runtime.pool->last_probe))
            break;
        if (!can_reach_probe(found))
            return 0;
        if (found && is_same_probe(*lazy_item(&pool_arrays.probes, found), probe))
            return found;
    }
    /* The tree names only probes that exist, and never so many on one path. */
    abandon_damaged_pool();
    return 0;
}
