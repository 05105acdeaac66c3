/*
 * A timeline of bounded size. It keeps the longest calls, and shorter ones around the slowest calls
 * of each function. A call that is kept has its callers kept, and the calls between kept ones are
 * merged, so every call is in exactly one span.
 */
#ifndef FTR_CMD_VIEW_HTML_TIMELINE_H
#define FTR_CMD_VIEW_HTML_TIMELINE_H

#include "cmd/view/html/survey.h"

#define NO_LANE UINT32_MAX

struct timeline_limits {
    size_t long_calls;
    size_t calls; /* with those around the slowest */
    size_t calls_with_values;
    size_t instants; /* of each kind */
};

/* A call, or merged calls of one caller with all that is inside them. */
struct span {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t total_ns;
    uint64_t self_ns; /* if merged: the total time of the longest */
    uint64_t merged;  /* how many calls; 0 for a single one */
    uint64_t off_cpu_ns;
    uint64_t kernel_ns;
    char *values;
    uint32_t lane;
    uint32_t function; /* in the trace; if merged, that of the longest */
    uint32_t order;
    uint16_t depth;
    uint8_t origin;
    uint8_t end;
};

struct instant {
    enum instant_kind kind;
    uint32_t lane;
    uint64_t time_ns;
    uint64_t count; /* with those that come too soon after it to be kept */
    char *text;
};

struct timeline {
    /* Set by the caller. */
    const struct export_job *job;
    struct survey *survey;
    struct timeline_limits limits;
    const uint32_t *lanes; /* of each thread */
    uint64_t lanes_ns;     /* the sum of their lengths */
    const bool *detailed;  /* the functions whose slowest calls get detail */

    ARRAY(struct span) spans; /* by lane, depth and time */
    ARRAY(struct instant) instants;
    uint64_t least_ns; /* every call this long is kept */
    uint64_t least_with_values_ns;
    uint64_t longest_merged_ns;
    uint64_t merged_calls;
    bool merges_instants;
};

void timeline_build(struct timeline *timeline);
void timeline_deinit(struct timeline *timeline);

#endif
