/* The options of `ftr import` that describe an Intel Processor Trace. */
#ifndef FTR_CMD_OPTIONS_INTEL_PT_H
#define FTR_CMD_OPTIONS_INTEL_PT_H

#include "cmd/options/table.h"
#include "utils/import/processor_trace.h"

struct pt_options {
    struct pt_request request;
    bool are_given;
    bool has_mtc_period;
};

extern const struct option_group pt_options;
void pt_options_deinit(struct pt_options *options);

#endif
