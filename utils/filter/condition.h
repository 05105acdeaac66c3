/* A test of one argument of a call, as in `arg1==2` or `arg2!="GET"`. */
#ifndef FTR_UTILS_FILTER_CONDITION_H
#define FTR_UTILS_FILTER_CONDITION_H

#include "utils/base/error.h"
#include "utils/trace/note.h"

/* All zero is no condition. */
struct condition {
    uint32_t position;
    bool holds[3]; /* where the argument is below, at and above the value */
    bool is_number;
    int64_t number;
    char *text;
    bool has_seen_value;
};

bool condition_parse(struct condition *condition, const char *text, struct error *error);
void condition_deinit(struct condition *condition);
/* False too if the value is not known. */
bool condition_holds(struct condition *condition, struct cursor arguments);

#endif
