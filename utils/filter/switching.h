/* Works out, for a trace that is being read, when its triggers turn each process on and off. */
#ifndef FTR_UTILS_FILTER_SWITCHING_H
#define FTR_UTILS_FILTER_SWITCHING_H

#include "utils/filter/rules.h"
#include "utils/trace/read/trace.h"

struct switch_point {
    uint64_t time_ns;
    bool on;
};

/* The changes of one process, in order. It is on before the first. */
typedef ARRAY(struct switch_point) switch_points_t;

/* Fills a map from each pid of the run to its switch_points_t. `rules` are the run's. */
void switching_find(struct map *processes, const struct trace *trace, uint32_t run,
                    const struct rule_table *rules);
void switching_free(struct map *processes);

#endif
