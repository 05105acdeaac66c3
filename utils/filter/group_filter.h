/*
 * Lets one thread's filter use all the cores. What the filter makes of a group of calls depends
 * only on the group's *context*: what was judged of its caller, and the hook before it. A worker
 * works out the context from the block's open calls, and filters the group ahead. The thread's
 * filter then only copies the result, if it has come to the same context. If not, as under a
 * condition on arguments or after a switch, it takes the group's events itself. So the outcome is
 * the same with and without workers.
 */
#ifndef FTR_UTILS_FILTER_GROUP_FILTER_H
#define FTR_UTILS_FILTER_GROUP_FILTER_H

#include "utils/filter/filter.h"
#include "utils/trace/read/groups.h"

/* Whether its calls may be in a group. */
bool rule_allows_groups(const struct function_rule *rule);

/*
 * For a worker. It leaves the results in the block's `extra`. `model` is a filter that has been set
 * up for the block's thread and has taken nothing. `trace` has no timing.
 */
void filter_groups_ahead(const struct trace *trace, const struct thread_filter *model,
                         const struct calls_block *block);
void filtered_groups_destroy(void *extra);

/* Returns false, and takes nothing, if the worker's result does not apply. */
bool filter_take_group(struct thread_filter *filter, const struct grouped_block *block,
                       const struct call_group *group);

/* The operation that an event of a decoder was stored as. */
struct stored_event as_stored(struct call_event event, uint32_t first_function);

#endif
