/* One excerpt of a running recording, added up for `top`. */
#ifndef FTR_CMD_VIEW_TOP_INTERVAL_H
#define FTR_CMD_VIEW_TOP_INTERVAL_H

#include "cmd/view/metrics/column_choice.h"
#include "utils/analysis/diff/runs.h"
#include "utils/analysis/profile/spanning_calls.h"

struct interval {
    struct trace trace;
    struct run_set set;  /* without runs */
    uint64_t start_ns;   /* from that of the first interval */
    uint64_t skipped_ns; /* since the one before */
};

/* What one interval passes on to the next. */
struct interval_reader {
    const char *name; /* of what is being watched */
    enum name_style names;

    struct spanning_calls calls;
    uint64_t origin_ns;
};

/* Takes the descriptor. Null on failure. */
struct interval *interval_read(struct interval_reader *reader, int descriptor, uint64_t skipped_ns,
                               bool is_last, struct error *error);
void interval_destroy(struct interval *interval);

/* "12.000 s to 13.000 s: 1,234 calls a second, ...". The caller frees it. */
char *interval_text(const struct interval *interval);
/* A table in text, or rows of CSV, or a line of JSON. */
bool print_interval(const struct output *output, const struct interval *interval,
                    const struct table_request *request, bool is_first, struct error *error);

#endif
