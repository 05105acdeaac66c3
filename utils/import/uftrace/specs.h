/*
 * Which values uftrace saved with a function's calls. The records do not say, not even their size:
 * it follows from the -A, -R and -a options, by the rules that uftrace applied when recording.
 */
#ifndef FTR_UTILS_IMPORT_UFTRACE_SPECS_H
#define FTR_UTILS_IMPORT_UFTRACE_SPECS_H

#include "utils/import/uftrace/info.h"
#include "utils/import/uftrace/modules.h"

/* One item, such as "arg2/x32%rsi". */
struct uftrace_value_spec {
    char name[16];  /* "arg2", "fparg1" or "retval" */
    char place[32]; /* its register or stack slot, else its name; a later item there replaces it */
    uint32_t position;
    char format; /* uftrace's letter, or 0 if none was given */
    uint32_t size;
    const char *enumerators; /* "A,B=5}", or null */
    bool is_exact;           /* it was asked for by name, not by a pattern */
};
typedef ARRAY(struct uftrace_value_spec) value_specs_t;

struct spec_rule;
typedef ARRAY(struct spec_rule) spec_rule_list_t;

struct spec_rules {
    spec_rule_list_t asked[VALUE_SIDES];
    spec_rule_list_t built_in[VALUE_SIDES]; /* for well-known library functions */
    texts_t enums;
    char *(*demangle)(const char *symbol);
    bool is_automatic;
    bool uses_globs;
};

void spec_rules_init(struct spec_rules *rules, const struct uftrace_info *info);
void spec_rules_deinit(struct spec_rules *rules);
/* In the order in which they are saved. */
value_specs_t specs_of(const struct spec_rules *rules, const struct uftrace_function *function,
                       enum value_side side);

#endif
