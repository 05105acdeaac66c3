/* The traced processes, each under its parent, with their threads. */
#ifndef FTR_CMD_VIEW_REPORT_PROCESS_TREE_H
#define FTR_CMD_VIEW_REPORT_PROCESS_TREE_H

#include "cmd/view/table/json.h"
#include "utils/analysis/profile/profile.h"

void print_process_tree(const struct result *result, const struct catalog *catalog,
                        const struct profile *profile);

#endif
