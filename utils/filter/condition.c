#include "utils/filter/condition.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "utils/base/text.h"

static const struct {
    const char *sign;
    bool holds[3];
} comparisons[] = {
    {"==", {false, true, false}}, {"!=", {true, false, true}}, {"<=", {true, true, false}},
    {">=", {false, true, true}},  {"<", {true, false, false}}, {">", {false, false, true}},
    {"=", {false, true, false}},
};

static bool parse_value(struct condition *condition, const char *text, struct error *error)
{
    const char *digits;
    char *end;

    condition->text = trimmed_text(text);
    digits = condition->text + (*condition->text == '-');
    condition->is_number = isdigit((unsigned char)*digits);
    if (!*condition->text)
        return fail(error, "the condition has no value; write it as in if:arg1==2");
    if (!condition->is_number)
        return condition->holds[0] == condition->holds[2] ||
               fail(error, "'%s' is not a number, so only == and != apply", condition->text);
    errno = 0;
    condition->number = strtoull(condition->text, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);
    return (!errno && !*end) ||
           fail(error, "'%s' is not a whole number of 64 bits", condition->text);
}

bool condition_parse(struct condition *condition, const char *text, struct error *error)
{
    unsigned position = 0;
    int length = 0;

    if (sscanf(text, " arg%3u %n", &position, &length) == 1 && position && position < 1000) {
        for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
            if (starts_with(text + length, comparisons[i].sign)) {
                condition->position = position;
                memcpy(condition->holds, comparisons[i].holds, sizeof condition->holds);
                return parse_value(condition, text + length + strlen(comparisons[i].sign), error);
            }
        }
    }
    return fail(
        error, "'%s' is not a condition: write it as in if:arg1==2, with == != < <= > or >=", text);
}

void condition_deinit(struct condition *condition)
{
    free(condition->text);
}

/* A shell takes the quotes off a string, so it matches without them too. */
static bool is_same_value(const char *shown, const char *typed)
{
    size_t length = strlen(typed);

    return same_text(shown, typed) ||
           (strlen(shown) == length + 2 && strchr("\"'", *shown) && starts_with(shown + 1, typed));
}

bool condition_holds(struct condition *condition, struct cursor arguments)
{
    struct field field;

    while (field_read(&arguments, &field)) {
        if (field.position != condition->position || same_text(field.text, "?") ||
            (condition->is_number && !field.is_number))
            continue;
        condition->has_seen_value = true;
        return condition->holds[condition->is_number ? 1 + COMPARE(field.number, condition->number)
                                                     : is_same_value(field.text, condition->text)];
    }
    return false;
}
