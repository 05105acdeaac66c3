/* The options of recording, which `record` and `live` share. */
#ifndef FTR_CMD_OPTIONS_RECORDING_H
#define FTR_CMD_OPTIONS_RECORDING_H

#include "cmd/options/convert.h"
#include "cmd/record/recording.h"

/* The input of each is a struct record_options. The first has the others as its parts. */
extern const struct option_group recording_options, patch_options, value_options, kernel_options,
    counter_options, bound_options, profile_option, resource_options;

void record_options_deinit(struct record_options *options);

void parse_snapshot_over(const struct parser *parser, const char *value, struct filters *filters);
/* A size that a trace can be held to. */
uint64_t option_file_size(const struct parser *parser, const char *option, const char *value);

#endif
