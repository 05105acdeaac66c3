/* The options of `ftr import` that describe an Intel Processor Trace. */
#ifndef FTR_CMD_PT_OPTIONS_H
#define FTR_CMD_PT_OPTIONS_H

#include <argp.h>

#include "utils/trace/import/processor_trace.h"

struct pt_options {
    struct pt_request request;
    bool are_given;
    bool has_mtc_period;
};

extern const struct argp pt_argp;
void pt_options_deinit(struct pt_options *options);

#endif
