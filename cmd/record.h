/* The options of recording, which `live` shares. */
#ifndef FTR_CMD_RECORD_H
#define FTR_CMD_RECORD_H

#include "cmd/options.h"
#include "cmd/record/recording.h"

/* Its input is a struct record_options. Parse with ARGP_IN_ORDER: the rest is the program's. */
extern const struct argp record_argp;

void record_options_free(struct record_options *options);

#endif
