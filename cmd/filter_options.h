/* The filters and triggers, which recording and every reading command spell alike. */
#ifndef FTR_CMD_FILTER_OPTIONS_H
#define FTR_CMD_FILTER_OPTIONS_H

#include <argp.h>

#include "utils/analysis/rules.h"

/* Its input is a struct filters, which is compiled once all the options are known. */
extern const struct argp filter_argp;

/* As -F, -N, -H, -C and --snapshot-over do. */
void add_trigger(const struct argp_state *state, struct filters *filters, const char *option,
                 const char *text, struct function_rule rule);
/* The effect of one of trace_on, trace_off, finish and snapshot. */
uint32_t option_signal_effect(const struct argp_state *state, const char *action);

#endif
