/*
 * Which calls a timeline has room for. Each call gets a score: the share of the screen that it
 * would take when a slowest call around it is in view, or its best callee's score.
 */
#ifndef FTR_CMD_VIEW_HTML_SCORES_H
#define FTR_CMD_VIEW_HTML_SCORES_H

#include "cmd/view/html/timeline.h"

/* The scale of the narrowest view from then on; 0 for none. */
struct scale_change {
    uint64_t from_ns;
    uint64_t scale_ns;
};
typedef ARRAY(struct scale_change) scale_changes_t;

struct scoring {
    const struct timeline *timeline;
    scale_changes_t *changes; /* of each thread, in order from time 0 */
    /* By function of the trace. */
    uint64_t *least_noted_ns; /* no shorter call is among its slowest */
    uint64_t *group_limits_ns;
    uint64_t least_score; /* of a call that is kept */
};

/* It reads the blocks around the slowest calls, to find the least score. */
void scoring_init(struct scoring *scoring, const struct timeline *timeline);
void scoring_deinit(struct scoring *scoring);
/* For groups of the calls that are sure to score less. */
struct group_rules scoring_group_rules(const struct scoring *scoring);

/* The call among its function's slowest that this is, or is the first piece of. */
struct noted_call *noted_as(const struct scoring *scoring, const struct call_event *leave);
/* Without its callees' scores. */
uint64_t own_score(const struct scoring *scoring, const struct call_event *leave,
                   uint64_t length_ns, bool is_slowest);

#endif
