/*
 * A value in a row of an SQL table. Texts that recur, such as the names of functions, are numbered,
 * so that rows can be compared, grouped and stored by numbers alone.
 */
#ifndef FTR_CMD_VIEW_QUERY_DATUM_H
#define FTR_CMD_VIEW_QUERY_DATUM_H

#include <stdint.h>

#include "utils/base/array.h"
#include "utils/base/rb_tree.h"

enum { MOST_COLUMNS = 20 };
/* A bit for each column of a table. */
typedef uint32_t column_set_t;
#define COLUMN_BIT(column) ((column_set_t)1 << (column))

enum datum_type { DATUM_NULL, DATUM_INTEGER, DATUM_REAL, DATUM_NAME, DATUM_TEXT };

struct datum {
    enum datum_type type;
    union {
        int64_t number; /* or that of the name */
        double real;
        const char *text;
    };
};

struct name {
    struct rb_node node;
    char *text;
    uint32_t length;
    uint32_t number;
};

/* Each text once. All zero is an empty set. */
struct name_set {
    ARRAY(struct name *) by_number;
    struct rb_tree by_text;
};

/* Returns its number. */
uint32_t name_set_add(struct name_set *names, const char *text);
void name_set_deinit(struct name_set *names);

static inline struct datum integer_datum(int64_t number)
{
    return (struct datum){DATUM_INTEGER, .number = number};
}

static inline struct datum name_datum(uint32_t number)
{
    return (struct datum){DATUM_NAME, .number = number};
}

/* Null for a null text. */
static inline struct datum text_datum(const char *text)
{
    return (struct datum){text ? DATUM_TEXT : DATUM_NULL, .text = text};
}

/* Null for an empty text. */
static inline struct datum known_text_datum(const char *text)
{
    return text_datum(*text ? text : NULL);
}

static inline struct datum datum_if(bool is_known, struct datum datum)
{
    return is_known ? datum : (struct datum){.type = DATUM_NULL};
}

#define NULL_KEY INT64_MIN
int64_t rare_datum_key(const struct datum *datum);

/* Equal values have equal keys, and a larger number never has a smaller one. */
static inline int64_t datum_key(const struct datum *datum)
{
    return likely(datum->type == DATUM_INTEGER || datum->type == DATUM_NAME)
               ? datum->number
               : rare_datum_key(datum);
}

#endif
