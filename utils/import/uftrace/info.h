/* A recording's `info` file: a binary header, and then lines of "key:value". */
#ifndef FTR_UTILS_IMPORT_UFTRACE_INFO_H
#define FTR_UTILS_IMPORT_UFTRACE_INFO_H

#include <stdint.h>

#include "utils/base/text.h"

enum uftrace_feature {
    FEATURE_KERNEL = 1 << 2,
    FEATURE_RELATIVE_SYMBOLS = 1 << 5,
    FEATURE_ESTIMATED_RETURNS = 1 << 11,
    FEATURE_SYMBOL_SIZES = 1 << 12,
    KNOWN_FEATURES = (1 << 14) - 1,
};

struct uftrace_info {
    uint64_t features;
    uint32_t max_depth;
    texts_t lines;
};

bool uftrace_info_read(struct uftrace_info *info, const char *folder, struct error *error);
/* The rest of the line that starts so, as in "osinfo:kernel="; or empty. */
const char *uftrace_info_value(const struct uftrace_info *info, const char *start);

#endif
