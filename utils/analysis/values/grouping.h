/*
 * Reads one function's calls into groups, by the value that each has. Only a call whose entry is
 * in the trace counts, as the others have no arguments.
 */
#ifndef FTR_UTILS_ANALYSIS_VALUES_GROUPING_H
#define FTR_UTILS_ANALYSIS_VALUES_GROUPING_H

#include "utils/analysis/values/value_groups.h"
#include "utils/base/text.h"
#include "utils/trace/read/trace.h"
#include "utils/trace/value_name.h"

/* FUNC@ARG. All zero is none. */
struct group_by {
    char *function;
    struct value_name value;
};

/* Call group_by_deinit even if this fails. */
bool group_by_parse(struct group_by *by, const char *text, struct error *error);
void group_by_deinit(struct group_by *by);

/* The text of a call's group, which is empty if it has no such value. */
struct shown_value group_of_call(const struct value_name *name, struct cursor arguments,
                                 struct cursor result);

struct group_source {
    const struct trace *trace;
    const uint32_t *indexes;
    const bool *chosen; /* by index in the catalog */
    const struct value_name *value;
    uint32_t first_run;
    uint8_t side;
    enum group_timing timing;
};

/* What was met on the way. Start with zero, and free the names. */
struct group_findings {
    uint64_t calls;
    bool has_value;
    bool repeats_time; /* a call was inside another, whose result was not yet known */
    texts_t names;     /* of the values that a call has instead */
};

void read_value_groups(struct value_groups *groups, const struct group_source *source,
                       struct group_findings *findings);

#endif
