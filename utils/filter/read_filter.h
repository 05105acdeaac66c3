/*
 * The filter as a stage of reading. It gives blocks like those of the file, so no view knows of it.
 * The range and compensation come after it, since how long a call lasts, and what it leads to, can
 * be told only from the whole thread.
 */
#ifndef FTR_UTILS_FILTER_READ_FILTER_H
#define FTR_UTILS_FILTER_READ_FILTER_H

#include "utils/filter/muted.h"
#include "utils/filter/rules.h"

/* About 100 million calls. If a filter keeps more, it runs again in each pass. */
enum { FILTER_CACHE_BYTES = 64 << 20 };

/*
 * The last step of opening a trace. The `hidden` functions are as under -H. `filters` notes what it
 * has matched, and must last as long as the trace.
 */
void trace_add_filter(struct trace *trace, struct filters *filters, const struct muted_set *hidden,
                      size_t cache_bytes);

#endif
