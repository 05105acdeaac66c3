/* The work of diff, which `report --diff` shares. */
#ifndef FTR_CMD_DIFF_H
#define FTR_CMD_DIFF_H

#include "cmd/options/columns.h"

/* Returns the exit status. */
int diff_traces(const struct table_options *options, const char *old, const char *new);

#endif
