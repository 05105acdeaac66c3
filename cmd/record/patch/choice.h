/* What the user wants patched: library calls, and the functions of -P. */
#ifndef FTR_CMD_RECORD_PATCH_CHOICE_H
#define FTR_CMD_RECORD_PATCH_CHOICE_H

#include "utils/filter/rules.h"

/* Patterns wait as text until --match is known. */
struct patch_patterns {
    ARRAY(const char *) typed;
    ARRAY(struct pattern) compiled;
};

struct patch_choice {
    struct filters *filters;        /* for --no-libcall, -Z and --match */
    bool nested_library_calls;      /* -l */
    bool traces_helpers;            /* --force */
    struct patch_patterns wanted;   /* -P */
    struct patch_patterns excluded; /* -U */
};

#endif
