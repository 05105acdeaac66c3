/* Finds the SDT probes of a binary that -E asks for, and tells of those that are not recorded. */
#ifndef FTR_CMD_RECORD_PATCH_SDT_SITES_H
#define FTR_CMD_RECORD_PATCH_SDT_SITES_H

#include "cmd/record/patch/patcher.h"

/* Whether it has any. */
bool find_sdt_sites(const struct patcher *patcher, struct patch_info *info);
/* Once its functions and its wrapped ones have been chosen. */
void judge_sdt_sites(struct patch_info *info);
void report_sdt_sites(const struct patcher *patcher, struct losses *losses);

#endif
