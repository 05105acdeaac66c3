/* The options of recording that bound its cost: muting, the ring, limits, and signals. */
#ifndef FTR_CMD_BOUND_OPTIONS_H
#define FTR_CMD_BOUND_OPTIONS_H

#include <argp.h>

#include "cmd/record/recording.h"

/* Its input is a struct record_options. */
extern const struct argp bound_argp;

/* A size that a trace can be held to. */
uint64_t option_file_size(const struct argp_state *state, const char *option, const char *value);

#endif
