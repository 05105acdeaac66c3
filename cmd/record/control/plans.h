/* Tells the runtime what to do at each probe besides recording it. */
#ifndef FTR_CMD_RECORD_CONTROL_PLANS_H
#define FTR_CMD_RECORD_CONTROL_PLANS_H

#include "cmd/record/host/timebase.h"
#include "cmd/record/recording.h"
#include "cmd/record/symbols/probes.h"
#include "cmd/record/values/values.h"

struct plans {
    const struct record_options *options;
    const struct rulebook *rules;
    struct probes *probes;
    const struct timebase *timebase;
    struct values *values;   /* null if none are asked for */
    ARRAY(uint32_t) planned; /* by probe: what the pool's `plans` should hold, plus PLAN_MADE */
    uint32_t space_used;
    bool ran_out;
};

/* Whether the runtime must ask about each new probe. */
bool plans_are_needed(const struct record_options *options);
/* The runtime's actions for these effects. */
uint32_t actions_for(uint32_t effects);
/* Mutes the probes of the functions that the rules have muted since. */
void plans_follow_rules(struct plans *plans);
void plans_answer(struct plans *plans, uint32_t probe);
void plans_deinit(struct plans *plans);

#endif
