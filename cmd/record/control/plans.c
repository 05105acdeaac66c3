#include "cmd/record/control/plans.h"

uint32_t actions_for(uint32_t effects)
{
    return (effects & EFFECT_TRACE_ON ? ACTION_TRACE_ON : 0) |
           (effects & EFFECT_TRACE_OFF ? ACTION_TRACE_OFF : 0) |
           (effects & EFFECT_FINISH ? ACTION_FINISH : 0) |
           (effects & EFFECT_SNAPSHOT ? ACTION_SNAPSHOT : 0) |
           (effects & EFFECT_SNAPSHOT_OVER ? ACTION_TIMED : 0);
}

static bool may_be_wanted(const struct function_rule *rule)
{
    uint32_t effects = rule->effects;

    array_for_each(trigger, &rule->conditional)
        effects |= (*trigger)->rule.effects;
    return effects & WANTED_EFFECTS;
}

static uint8_t levels_for(uint32_t depth)
{
    return depth && depth <= MOST_LEVELS ? depth : ANY_LEVELS;
}

struct hook_filter_settings hook_filter_for(const struct filters *filters, bool sees_kernel)
{
    uint32_t effects = filters_effects(filters);
    bool counts_levels = effects & EFFECT_DEPTH || levels_for(filters->depth) != ANY_LEVELS;
    bool leaves_out = effects & (EFFECT_FILTER | EFFECT_NOTRACE) || counts_levels;

    /* A backtrace names the callers that are left out, and a kernel function must have one. */
    return (struct hook_filter_settings){
        leaves_out && !(effects & EFFECT_BACKTRACE) && !sees_kernel, !(effects & EFFECT_FILTER),
        levels_for(filters->depth), counts_levels};
}

/* Such as linux:schedule, which the recorder must know to be inside a call that is left out. */
static bool may_pick_kernel_side(const struct filters *filters)
{
    array_for_each(trigger, &filters->triggers)
        if (trigger->rule.effects & EFFECT_CALLER ||
            (trigger->rule.effects & (EFFECT_FILTER | EFFECT_EVERY)) == EFFECT_FILTER)
            return true;
    return false;
}

static uint32_t filter_actions(const struct function_rule *rule, const struct filters *filters)
{
    uint32_t effects = rule->effects;
    bool is_needed = effects & (EFFECT_NOTRACE | EFFECT_EVERY)
                         ? effects & EFFECT_HIDE || may_pick_kernel_side(filters)
                         : effects & (EFFECT_FILTER | EFFECT_DEPTH | EFFECT_TIME | EFFECT_CALLER);

    return (effects & EFFECT_FILTER ? ACTION_FILTER : 0) |
           (effects & EFFECT_NOTRACE ? ACTION_NOTRACE : 0) |
           (effects & EFFECT_HIDE ? ACTION_HIDE : 0) | (effects & EFFECT_DEPTH ? ACTION_DEPTH : 0) |
           (is_needed ? ACTION_KEEP : 0) |
           (rule->conditional.count ? ACTION_KEEP | ACTION_KEEP_ALL : 0);
}

/* All the probes of a function count together. */
static uint16_t count_for(struct plans *plans, uint32_t function)
{
    array_for_each(counted, &plans->counted)
        if (*counted == function)
            return counted - plans->counted.items;
    if (plans->counted.count == CALL_COUNTS) {
        plans->ran_out = true;
        return CALL_COUNTS - 1;
    }
    array_add(&plans->counted, function);
    return plans->counted.count - 1;
}

struct probe_capture {
    size_t payload_size;
    bytes_t program;
};

static const struct probe_capture *capture_at(struct plans *plans, uint32_t probe)
{
    struct probe_capture *capture = map_get(&plans->captures, probe);

    if (!capture) {
        map_put(&plans->captures, probe, capture = allocate(1, sizeof *capture));
        capture->payload_size = values_plan(plans->values, probe, &capture->program);
    }
    return capture;
}

static void capture_destroy(void *capture)
{
    array_free(&((struct probe_capture *)capture)->program);
    free(capture);
}

static bool is_stored(const struct plans *plans, uint32_t offset, const struct plan *plan,
                      const bytes_t *program)
{
    const unsigned char *place = plans->pool->plan_space + offset;

    return offset && sizeof *plan + program->count <= PLAN_SPACE - offset &&
           memcmp(place, plan, sizeof *plan) == 0 &&
           (!program->count || memcmp(place + sizeof *plan, program->items, program->count) == 0);
}

/* Returns its offset, or 0. */
static uint32_t store(struct plans *plans, struct plan plan, const bytes_t *program)
{
    uint32_t offset = MAX(plans->space_used, PLAN_ALIGNMENT);
    size_t size = roundup(sizeof plan + program->count, PLAN_ALIGNMENT);
    unsigned char *place;

    if (offset % PLAN_BLOCK + size > PLAN_BLOCK)
        offset = roundup(offset, PLAN_BLOCK);
    if (size > PLAN_BLOCK || size > PLAN_SPACE - offset) {
        plans->ran_out = true;
        return 0;
    }
    place = plans->pool->plan_space + offset;
    memcpy(place, &plan, sizeof plan);
    if (program->count)
        memcpy(place + sizeof plan, program->items, program->count);
    plans->space_used = offset + size;
    return offset;
}

static uint32_t make_plan(struct plans *plans, uint32_t probe)
{
    struct probe_meaning meaning = probes_resolve(plans->probes, probe);
    const struct function_rule *rule;
    const struct probe_capture *capture;
    uint32_t offset = plans->planned.items[probe] & -PLAN_ALIGNMENT;
    struct plan plan;

    if (!meaning.known)
        return 0;
    rule = &plans->rules->functions.items[meaning.function];
    columns_note_probe(&plans->columns, probe, meaning.function);
    /* A backtrace names hidden callers too. */
    if (rule_needs_no_calls(rule) &&
        (rule->effects & EFFECT_MUTED ? columns_state(&plans->columns, probe, meaning)
                                      : !(plans->rules->effects & EFFECT_BACKTRACE)))
        return PLAN_MUTED;
    plan = (struct plan){.actions = actions_for(rule->effects),
                         .limit_ticks = timebase_ticks(plans->timebase, rule->over_ns)};
    if (plans->filter.is_used) {
        plan.actions |= filter_actions(rule, plans->rules->filters);
        plan.levels = levels_for(rule->depth);
    }
    plan.actions |= plans->values->requests->watched.count ? ACTION_WATCH : 0;
    if (rule->effects & EFFECT_EVERY) {
        plan.actions |= ACTION_EVERY;
        plan.every = rule->every;
        plan.count = count_for(plans, meaning.function);
    }
    plan.payload_size += plans->counters_size;
    plan.actions |= plans->marks_wanted_calls && may_be_wanted(rule) ? ACTION_WANTED : 0;
    capture = capture_at(plans, probe);
    plan.payload_size += capture->payload_size;
    plan.program_size = capture->program.count;
    if (!is_stored(plans, offset, &plan, &capture->program))
        offset = plan.actions || plan.payload_size ? store(plans, plan, &capture->program) : 0;
    return offset | (meaning.inlined ? PLAN_INLINED : 0);
}

/* Gives the offset of its plan, or null unless it is an event's probe. No filter changes that. */
static const uint32_t *plan_event(struct plans *plans, uint32_t probe)
{
    uint32_t *offset = map_get(&plans->events, probe);
    bytes_t program = {0};
    size_t size = offset ? 0 : values_plan_event(plans->values, probe, &program);

    if (size) {
        offset = map_intern(&plans->events, probe, sizeof *offset);
        *offset = store(plans,
                        (struct plan){.payload_size = size + plans->counters_size,
                                      .program_size = program.count},
                        &program);
    }
    array_free(&program);
    return offset;
}

void plans_answer(struct plans *plans, uint32_t probe)
{
    const uint32_t *event;

    if (probe >= MAX_PROBES)
        return;
    array_extend(&plans->planned, probe + 1);
    if (!plans->planned.items[probe] && (event = plan_event(plans, probe))) {
        pool_state_plan(plans->pool, probe, *event);
        return;
    }
    if (!plans->planned.items[probe])
        plans->planned.items[probe] = make_plan(plans, probe) | PLAN_MADE;
    /* Whoever has a site for the probe has asked too, so there is nothing to publish. */
    pool_state_plan(plans->pool, probe, plans->planned.items[probe]);
}

/* The runtime asks for the others, if it needs them. */
void plans_renew(struct plans *plans)
{
    for (size_t probe = 0; probe < plans->planned.count; probe++) {
        if (!plans->planned.items[probe])
            continue;
        plans->planned.items[probe] = make_plan(plans, probe) | PLAN_MADE;
        pool_state_plan(plans->pool, probe, plans->planned.items[probe]);
    }
}

static bool is_known_hook(const struct probes *probes, uint32_t probe)
{
    return probes->meanings.items[probe].known && probes_hook_of(probes, probe) == probe;
}

void plans_follow_rules(struct plans *plans)
{
    const struct probes *probes = plans->probes;
    bool changed = false;

    array_extend(&plans->planned, probes->meanings.count);
    for (size_t probe = 0; plans->columns.table && probe < probes->meanings.count; probe++)
        if (is_known_hook(probes, probe))
            columns_note_probe(&plans->columns, probe, probes->meanings.items[probe].function);
    for (size_t probe = 0; probe < probes->meanings.count; probe++) {
        struct probe_meaning meaning = probes->meanings.items[probe];
        uint32_t *word = &plans->planned.items[probe];

        if (is_known_hook(probes, probe) && !(*word & PLAN_MUTED) &&
            plans->rules->functions.items[meaning.function].effects & EFFECT_MUTED &&
            columns_state(&plans->columns, probe, meaning)) {
            pool_state_plan(plans->pool, probe, *word |= PLAN_MUTED);
            changed = true;
        }
    }
    if (changed)
        pool_publish_changes(plans->pool);
}

void plans_deinit(struct plans *plans)
{
    array_free(&plans->planned);
    array_free(&plans->counted);
    map_clear(&plans->events, free);
    map_clear(&plans->captures, capture_destroy);
    columns_deinit(&plans->columns);
}
