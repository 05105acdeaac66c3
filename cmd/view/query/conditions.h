/*
 * The conditions of a WHERE or an ON clause on one table, in terms of its values' keys. They only
 * save work: a row that fails them is not wanted, and SQLite tests those that pass again.
 */
#ifndef FTR_CMD_VIEW_QUERY_CONDITIONS_H
#define FTR_CMD_VIEW_QUERY_CONDITIONS_H

#include "cmd/view/query/datum.h"

/* Both ends are included, so it is empty if `low` is above `high`. */
struct key_range {
    int64_t low;
    int64_t high;
};
#define EVERY_KEY ((struct key_range){INT64_MIN, INT64_MAX})
#define NO_KEY ((struct key_range){INT64_MAX, INT64_MIN})

enum name_verdict { NAME_UNTRIED, NAME_MATCHES, NAME_DIFFERS };

/* Of LIKE or GLOB. It is tried once on each name. */
struct name_pattern {
    char *text;
    bool is_glob;
    const struct name_set *names;
    ARRAY(uint8_t) verdicts;
};

struct listed_key {
    int64_t key;
};

struct key_condition {
    int column;
    struct key_range range;
    ARRAY(struct listed_key) list; /* of IN, sorted; if it has any, the key must be among them */
    struct name_pattern *pattern;  /* may be null */
};
typedef ARRAY(struct key_condition) conditions_t;

bool passes_rare_tests(const struct key_condition *condition, int64_t key);

static inline bool condition_allows(const struct key_condition *condition, int64_t key)
{
    return key >= condition->range.low && key <= condition->range.high &&
           (likely(!condition->list.count && !condition->pattern) ||
            passes_rare_tests(condition, key));
}

static inline bool conditions_allow_row(const conditions_t *conditions, const struct datum *row)
{
    array_for_each(condition, conditions)
        if (!condition_allows(condition, datum_key(&row[condition->column])))
            return false;
    return true;
}

/* Whether all those on this column allow the key. */
bool conditions_allow(const conditions_t *conditions, int column, int64_t key);
/* It has all the keys that they allow in this column. */
struct key_range conditions_range(const conditions_t *conditions, int column);
/* No key from `from` to just below the result is allowed in this column. */
int64_t conditions_next_key(const conditions_t *conditions, int column, int64_t from);
/* Keeps the array's memory. */
void conditions_clear(conditions_t *conditions);

#endif
