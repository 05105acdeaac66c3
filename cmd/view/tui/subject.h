/*
 * What is being browsed: one trace, or the two sides of a diff. A lone trace is the new side. The
 * browser knows a function by the number of its pair.
 */
#ifndef FTR_CMD_VIEW_TUI_SUBJECT_H
#define FTR_CMD_VIEW_TUI_SUBJECT_H

#include "cmd/view/metrics/metrics.h"
#include "cmd/view/report/line_times.h"
#include "cmd/view/text/call_words.h"
#include "utils/analysis/diff/verdict.h"
#include "utils/analysis/profile/call_tree.h"

#define NO_FUNCTION UINT32_MAX

struct subject_side {
    /* By default sums are compensated, and single calls are as measured. */
    const struct trace *trace;
    struct trace for_calls;
    struct named_trace named; /* of that */
    uint32_t *pair_of;        /* by index in the set's catalog */
    uint32_t *pair_in_trace;  /* by a function's number in the trace */
    struct call_tree tree;    /* of pairs */
};

struct subject {
    enum side first_side;
    struct subject_side sides[SIDES];
    struct run_set sets[SIDES]; /* a lone trace's has no runs */
    struct judgement judgement; /* a lone trace's has only the pairs */
    const texts_t *warnings;    /* set by the caller */
    char *status;               /* likewise, for an interval of `top`; it is freed here */
    /* The lines are read when they are first wanted. */
    struct filters *filters;
    enum name_style names;
    struct line_times *lines;
};

/* Reads all the calls. `old` is null for a lone trace. */
void subject_init(struct subject *subject, const struct trace *old, const struct trace *new,
                  enum name_style names, struct filters *filters);
/* Of a lone trace whose profile has been made, and takes that. Its calls are not read yet. */
void subject_init_folded(struct subject *subject, const struct trace *trace, struct run_set *set,
                         enum name_style names);
/* Any page but a table needs this first. It does nothing if they have been read. */
void subject_read_calls(struct subject *subject);
void subject_deinit(struct subject *subject);

static inline bool subject_is_diff(const struct subject *subject)
{
    return subject->first_side == OLD;
}

static inline const struct function *subject_function(const struct subject *subject, uint32_t pair)
{
    return pair_function(&subject->judgement.pairs.items[pair]);
}

/* For the title of a page of single calls, if its clock is not that of the sums. */
const char *subject_clock_note(const struct subject *subject, enum side side);

/* Its function is null if the side has no calls of it. */
struct profile_row subject_row(const struct subject *subject, uint32_t pair, enum side side);
/* Null if there are none. */
struct line_times *subject_lines(struct subject *subject, struct error *error);
bool subject_is_estimated(const struct subject *subject, uint32_t pair);
/* Some of its calls were only counted or sampled, on either side. */
bool subject_lacks_durations(const struct subject *subject, uint32_t pair);
bool subject_is_muted(const struct subject *subject, uint32_t pair);
bool subject_is_mostly_tracer(const struct subject *subject, uint32_t pair);

#endif
