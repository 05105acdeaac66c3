/*
 * Decides whether a ring's threads may throw away the finished calls that -t and -C leave out
 * (libmcount/transport/compaction.c), so that those take no room.
 */
#ifndef FTR_CMD_RECORD_RING_SHORT_CALLS_H
#define FTR_CMD_RECORD_RING_SHORT_CALLS_H

#include "utils/filter/rules.h"

/*
 * A call that is shorter than this is surely left out, unless its function has WANTED_EFFECTS, or
 * that of a call inside it does. 0 if there is no such time.
 */
uint64_t short_call_ns(const struct filters *filters, bool has_kernel_events);

#endif
