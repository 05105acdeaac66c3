/*
 * Sums calls by a value, exactly and in bounded memory. A table holds the first few thousand
 * values. The calls of any others go to temporary files, shared out by a hash, and each file is
 * then summed in the same way. So each group is complete before it is ranked, and either kept or
 * merged with the rest.
 */
#ifndef FTR_UTILS_ANALYSIS_VALUES_VALUE_GROUPS_H
#define FTR_UTILS_ANALYSIS_VALUES_VALUE_GROUPS_H

#include "utils/analysis/profile/stats.h"
#include "utils/base/array.h"
#include "utils/base/error.h"
#include "utils/base/rb_tree.h"

/* A diff has two sides, and a report has only the first. */
enum { GROUP_SIDES = 2 };
enum group_timing { AS_SHOWN, AS_MEASURED, GROUP_TIMINGS };

struct grouped_call {
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t sleep_ns;
    uint64_t preempted_ns;
    uint64_t nested_ns; /* the part of its total that a caller of the same group has too */
    uint64_t nested_sleep_ns;
    uint64_t nested_preempted_ns;
    uint32_t run; /* counted over both sides */
    uint8_t side;
    uint8_t timing; /* AS_MEASURED adds only to the run's times */
};

/* Each call counts in full. */
struct group_run {
    uint64_t calls;
    uint64_t asleep_ns[GROUP_TIMINGS];
    uint64_t working_ns[GROUP_TIMINGS];
};

struct value_group {
    struct rb_node node;
    uint64_t hash;
    char *text;      /* as replay shows it; empty for the calls that have no such value */
    uint64_t merged; /* if not 0, it stands for so many values */
    struct function_stats sides[GROUP_SIDES];
    struct group_run *runs;
};

struct group_table;

/* Set the first four members, and the rest to zero. */
struct value_groups {
    size_t most; /* that are kept */
    /* Negative if `a` comes first. Two values are never the same. */
    int (*compare)(const struct value_group *a, const struct value_group *b, const void *context);
    const void *context;
    size_t run_count; /* 0 if no sums by run are wanted */

    struct group_table *table;
    bool has_failed;
    struct error error;
    /* Once it is finished. */
    ARRAY(struct value_group *) kept; /* in order */
    struct value_group *rest;         /* null if all are kept */
    bool has_cut_text;
};

uint64_t value_hash(const char *text, size_t length);
void value_groups_add(struct value_groups *groups, const char *text, size_t length,
                      const struct grouped_call *call);
/* Fails if a temporary file did. */
bool value_groups_finish(struct value_groups *groups, struct error *error);
void value_groups_deinit(struct value_groups *groups);

#endif
