/* The report: a row for each function, or each thread, as the plan's columns say. */
#ifndef FTR_CMD_VIEW_REPORT_REPORT_TABLE_H
#define FTR_CMD_VIEW_REPORT_REPORT_TABLE_H

#include "cmd/view/table/table_plan.h"

typedef ARRAY(struct row) rows_t;

/* All of them, in the plan's order. */
rows_t report_rows(const struct table_plan *plan, const struct catalog *catalog,
                   const struct profile *profile);

/* Returns whether it has marked a row as mostly the tracer's cost. */
bool print_report(const struct output *output, const struct table_plan *plan,
                  const struct catalog *catalog, const struct profile *profile,
                  struct completeness completeness);

#endif
