/*
 * A command's result, and the JSON in it, which is valid whatever bytes its texts hold. A result is
 * any number of tables. Around them a view may print sentences in text, and set keys of the
 * document, which is always there but is printed only as JSON.
 */
#ifndef FTR_CMD_VIEW_TABLE_JSON_H
#define FTR_CMD_VIEW_TABLE_JSON_H

#include <jansson.h>

#include "cmd/view/text/output.h"

/* The unit of a number. */
enum value_kind {
    VALUE_TEXT,
    VALUE_TIME,
    VALUE_COUNT,
    VALUE_ID, /* a number without separators */
    VALUE_PERCENT,
    VALUE_RATE, /* a count that may have a fraction */
    /* Numbers without a unit, which are written as they are. */
    VALUE_INTEGER,
    VALUE_REAL,
};

enum { REAL_DIGITS = 15 };

/* Wide enough for any 64-bit count or time, and for its negative. */
typedef long double number_t;

struct completeness {
    bool complete;
    uint64_t lost;
};

struct result {
    const struct output *output;
    enum format format;
    json_t *document;
    bool is_one_line;      /* in JSON; the view may set it */
    const char *open_list; /* the key of one whose start has been printed */
    bool has_printed_item;
};

/* The document starts with the keys that every command's has. */
struct result result_start(const struct output *output, enum format format,
                           struct completeness completeness);
void result_set_completeness(const struct result *result, struct completeness completeness);
/* Prints and removes the items so far of a list that is too long to hold. It comes first in JSON.
 */
void result_flush(struct result *result, const char *key);
void result_finish(const struct result *result);

/* "total-avg" of a time is "total_avg_ns" in CSV and JSON. The caller frees it. */
char *machine_key(const char *key, enum value_kind kind);
json_t *json_value(enum value_kind kind, number_t value);

/* An empty text is null. */
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_count(json_t *object, const char *key, uint64_t count);
/* Under the key that machine_key makes. */
void json_set_value(json_t *object, const char *key, enum value_kind kind, number_t value);
json_t *json_set_object(json_t *object, const char *key);
json_t *json_add_list(json_t *object, const char *key);
void json_add_text(json_t *list, const char *text);
json_t *json_add_object(json_t *list);

#endif
