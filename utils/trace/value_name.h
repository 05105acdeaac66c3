/*
 * How a user names one of a call's values: `len`, `arg2`, `fparg1` or `retval`, and then perhaps a
 * path to a member, as in `c->argv[1].kind`. Specs, conditions and --group-by all use these names.
 */
#ifndef FTR_UTILS_TRACE_VALUE_NAME_H
#define FTR_UTILS_TRACE_VALUE_NAME_H

#include "utils/base/error.h"
#include "utils/trace/note.h"

enum { LAST_POSITION = 64, MOST_PATH_STEPS = 16 };

struct value_name {
    char *text;        /* without blanks */
    const char *path;  /* the end of that, after the parameter; may be empty */
    char *format;      /* as in a spec, with its slash; may be empty. It is no part of the name */
    uint32_t position; /* as in a field; 0 for a parameter's name and for the result */
    bool is_result;
};

/* Takes one from the start of the text. Call value_name_deinit even if this fails. */
bool value_name_take(struct value_name *name, const char **text, struct error *error);
/* The same, of all the text. */
bool value_name_parse(struct value_name *name, const char *text, struct error *error);
void value_name_deinit(struct value_name *name);

/* "argN" or "fpargN", for a field that has no name. */
struct position_name {
    char text[sizeof "fparg4294967295"];
};
struct position_name position_name(uint32_t position);

struct path_step {
    const char *member; /* null for an element; it is not ended by a NUL */
    size_t length;
    uint64_t index;
};

/* False at the end. `->` and `.` are the same step. */
bool path_next(const char **path, struct path_step *step);

/* A field's value, or a member in its text. */
struct shown_value {
    const char *text; /* not ended by a NUL */
    size_t length;
    bool is_number;
    int64_t number;
};

/* `fields` are the call's arguments, or its result if that is what is named. */
bool value_find(const struct value_name *name, struct cursor fields, struct shown_value *value);

static inline bool value_is_unknown(struct shown_value value)
{
    return value.length && *value.text == '?';
}

static inline bool value_has_text(struct shown_value value, const char *text)
{
    return strlen(text) == value.length && memcmp(value.text, text, value.length) == 0;
}

/* "-A 'FUNCTION@NAME'", the option that records it. The caller frees it. */
char *value_option(const struct value_name *name, const char *function);

#endif
