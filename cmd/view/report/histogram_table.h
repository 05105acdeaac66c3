/* How a function's calls are spread over durations. */
#ifndef FTR_CMD_VIEW_REPORT_HISTOGRAM_TABLE_H
#define FTR_CMD_VIEW_REPORT_HISTOGRAM_TABLE_H

#include "cmd/view/table/json.h"
#include "utils/analysis/profile/stats.h"
#include "utils/catalog/catalog.h"

void print_histogram(const struct result *result, const struct function *function,
                     const struct function_stats *stats);

#endif
