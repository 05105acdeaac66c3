/* The patcher's part in --heap and --locks: see libmcount/abi/wrapped.h. */
#ifndef FTR_CMD_RECORD_PATCH_WRAPPING_H
#define FTR_CMD_RECORD_PATCH_WRAPPING_H

#include "cmd/record/patch/patcher.h"

/* Fills in the binary's `wrapped`, once. */
void choose_wrapped(const struct patcher *patcher, struct patch_info *info);
/* Tells each lock function of the one that only tries. */
void link_attempts(struct patch_image *image);

/* At the end. */
void report_unwrapped(const struct patcher *patcher, struct losses *losses);
/* Whether any process has been given such functions. */
bool has_wrapped_any(const struct patcher *patcher);

#endif
