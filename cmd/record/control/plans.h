/*
 * A plan is what the runtime does at a probe besides recording it: a filter, a trigger, values,
 * counters, or nothing at all if the function is muted. The runtime asks for it at the probe's
 * first call. It is made once, stored in the pool's plan space, and shared by all processes. This
 * is where the recorder states plans and muting, by abi/changes.h.
 */
#ifndef FTR_CMD_RECORD_CONTROL_PLANS_H
#define FTR_CMD_RECORD_CONTROL_PLANS_H

#include "cmd/record/control/columns.h"
#include "cmd/record/values/values.h"
#include "libmcount/abi/changes.h"
#include "utils/filter/rules.h"

struct plans {
    struct pool *pool;
    struct probes *probes;
    const struct rule_table *rules;
    const struct timebase *timebase;
    struct values *values;
    struct hook_filter_settings filter;
    bool marks_wanted_calls;
    size_t counters_size; /* the room that they take in a payload */

    ARRAY(uint32_t) planned; /* by probe: a copy of `plans` that the program cannot change */
    ARRAY(uint32_t) counted; /* the functions that `every` applies to */
    struct map captures;     /* by probe: what it takes of values, which no filter changes */
    struct map events;       /* the offsets of their plans, by probe */
    struct count_columns columns;
    uint32_t space_used;
    bool ran_out;
};

/* The runtime's actions for these effects. */
uint32_t actions_for(uint32_t effects);
/* The part of the filters that the hooks can apply. `sees_kernel` is for -k. */
struct hook_filter_settings hook_filter_for(const struct filters *filters, bool sees_kernel);
/* Mutes the probes of the functions that the rules have muted since. */
void plans_follow_rules(struct plans *plans);
/* Makes the plans again, for new rules. The caller publishes them. */
void plans_renew(struct plans *plans);
void plans_answer(struct plans *plans, uint32_t probe);
void plans_deinit(struct plans *plans);

#endif
