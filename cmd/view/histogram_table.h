/* How a function's calls are spread over durations. */
#ifndef FTR_CMD_VIEW_HISTOGRAM_TABLE_H
#define FTR_CMD_VIEW_HISTOGRAM_TABLE_H

#include "cmd/view/json.h"
#include "utils/analysis/catalog.h"
#include "utils/analysis/stats.h"

void print_histogram(const struct output *output, enum format format,
                     const struct function *function, const struct function_stats *stats,
                     struct completeness completeness);

#endif
