/* The report: a row for each function, or each thread, with the chosen columns. */
#ifndef FTR_CMD_VIEW_REPORT_REPORT_TABLE_H
#define FTR_CMD_VIEW_REPORT_REPORT_TABLE_H

#include "cmd/view/metrics/column_choice.h"

typedef ARRAY(struct profile_row) profile_rows_t;

/* The first `most` in the chosen order. Ties stay in the profile's order. */
profile_rows_t report_rows(const struct column_choice *choice, const struct catalog *catalog,
                           const struct profile *profile, size_t most);

/* Returns whether it has marked a row as mostly the tracer's cost. */
bool print_report(const struct result *result, const struct column_choice *choice,
                  const struct catalog *catalog, const struct profile *profile);

#endif
