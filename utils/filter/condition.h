/*
 * A test of a call's values, as in `len>=100 && (req->method=="GET" || retval<0)`. A comparison
 * with a value that is not known is neither true nor false, as in SQL, and nor is its negation.
 */
#ifndef FTR_UTILS_FILTER_CONDITION_H
#define FTR_UTILS_FILTER_CONDITION_H

#include "utils/trace/value_name.h"

enum constant_kind { CONSTANT_TEXT, CONSTANT_WHOLE, CONSTANT_REAL };

struct comparison {
    struct value_name name;
    bool holds[3]; /* where the value is below, at and above the constant */
    enum constant_kind kind;
    int64_t whole;
    long double real;
    char *text;
    bool has_seen_value;
};

/* All zero is no condition. */
struct condition {
    char *text;
    ARRAY(struct comparison) comparisons;
    bytes_t steps; /* in postfix order */
    bool needs_result;
    bool has_given_up; /* on a call that was too long to wait for its result */
};

/* Call condition_deinit even if this fails. */
bool condition_parse(struct condition *condition, const char *text, struct error *error);
void condition_deinit(struct condition *condition);
bool condition_holds(struct condition *condition, struct cursor arguments, struct cursor result);
/* How many of its comparisons no call has had a value for. */
size_t condition_unseen_values(const struct condition *condition);

#endif
