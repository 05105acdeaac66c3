/* What `record` says when a run is over. */
#ifndef FTR_CMD_RECORD_SUMMARY_H
#define FTR_CMD_RECORD_SUMMARY_H

#include "cmd/record/drain/drain.h"
#include "cmd/record/output/record_filter.h"
#include "utils/symbol/program.h"

struct run_summary {
    const struct record_options *options;
    const struct program_traits *traits;
    enum untraced_cause untraced; /* of the program itself */
    const struct drain *drain;
    const struct record_filter *filter;
    const char *place; /* where the trace is, or null if it is not kept */
    uint64_t elapsed_ns;
    bool was_stopped;
    const struct run_end *end;
};

void summarise(const struct run_summary *summary);

#endif
