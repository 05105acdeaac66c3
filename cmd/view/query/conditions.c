#include "cmd/view/query/conditions.h"

#include <sqlite3.h>

static bool matches(struct name_pattern *pattern, int64_t number)
{
    const char *name = pattern->names->by_number.items[number]->text;
    uint8_t *verdict;

    array_extend(&pattern->verdicts, (size_t)number + 1);
    verdict = &pattern->verdicts.items[number];
    if (*verdict == NAME_UNTRIED)
        *verdict = (pattern->is_glob ? sqlite3_strglob(pattern->text, name)
                                     : sqlite3_strlike(pattern->text, name, 0))
                       ? NAME_DIFFERS
                       : NAME_MATCHES;
    return *verdict == NAME_MATCHES;
}

bool passes_rare_tests(const struct key_condition *condition, int64_t wanted)
{
    const struct listed_key *nearest;

    if (condition->pattern)
        return wanted != NULL_KEY && matches(condition->pattern, wanted);
    nearest = array_at_or_below(&condition->list, key, wanted);
    return nearest && nearest->key == wanted;
}

bool conditions_allow(const conditions_t *conditions, int column, int64_t key)
{
    array_for_each(condition, conditions)
        if (condition->column == column && !condition_allows(condition, key))
            return false;
    return true;
}

struct key_range conditions_range(const conditions_t *conditions, int column)
{
    struct key_range range = EVERY_KEY;

    array_for_each(condition, conditions)
        if (condition->column == column)
            range = (struct key_range){MAX(range.low, condition->range.low),
                                       MIN(range.high, condition->range.high)};
    return range;
}

int64_t conditions_next_key(const conditions_t *conditions, int column, int64_t from)
{
    array_for_each(condition, conditions) {
        if (condition->column != column)
            continue;
        if (from <= condition->range.low) {
            from = condition->range.low;
        } else if (condition->list.count) {
            size_t below = array_count_up_to(&condition->list, key, from - 1);

            from = below < condition->list.count ? condition->list.items[below].key : from;
        }
    }
    return from;
}

void conditions_clear(conditions_t *conditions)
{
    array_for_each(condition, conditions) {
        array_free(&condition->list);
        if (condition->pattern) {
            free(condition->pattern->text);
            array_free(&condition->pattern->verdicts);
            free(condition->pattern);
        }
    }
    conditions->count = 0;
}
