/*
 * Filters a trace for reading. The calls that are kept go to a temporary file, which takes the
 * place of the trace's own, so no view knows of filters and each can still read on every core.
 */
#ifndef FTR_UTILS_FILTER_FILTERED_TRACE_H
#define FTR_UTILS_FILTER_FILTERED_TRACE_H

#include "utils/filter/muted.h"
#include "utils/filter/rules.h"

/* The lens applies to what is left. The `hidden` functions are as under -H. */
bool trace_filter(struct trace *trace, struct filters *filters, const struct muted_set *hidden,
                  struct error *error);

#endif
