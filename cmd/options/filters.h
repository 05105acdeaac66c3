/* The filters and triggers, which recording and every reading command spell alike. */
#ifndef FTR_CMD_OPTIONS_FILTERS_H
#define FTR_CMD_OPTIONS_FILTERS_H

#include "cmd/options/convert.h"
#include "utils/filter/rules.h"

/* Its input is a struct filters, which is compiled once all the options are known. */
extern const struct option_group filter_options;
/* Those of them that apply to the paths of allocations and locks. */
extern const struct option_group path_filter_options;
/* One of those, for the commands that read both calls and allocations. */
extern const struct option_group library_option;

/* As -F, -N, -H, -C and --snapshot-over do. */
void add_trigger(const struct parser *parser, struct filters *filters, const char *option,
                 const char *text, struct function_rule rule);
/* As --tid does. */
void add_tids(const struct parser *parser, const char *list, selectors_t *tids);
/* The effect of one of trace_on, trace_off, finish and snapshot. */
uint32_t option_signal_effect(const struct parser *parser, const char *action);

#endif
