#include "utils/filter/condition.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "utils/base/text.h"

enum { MOST_COMPARISONS = 64, DEEPEST_NESTING = 64 };
enum step { STEP_COMPARE, STEP_NOT, STEP_AND, STEP_OR };
/* In this order, `and` is the lesser of two and `or` the greater. */
enum truth { IS_FALSE, IS_UNKNOWN, IS_TRUE };

struct condition_parser {
    struct condition *condition;
    const char *next;
    int depth;
    int open_brackets;
    struct error *error;
};

static const struct {
    const char *sign;
    bool holds[3];
} signs[] = {
    {"==", {false, true, false}}, {"!=", {true, false, true}}, {"<=", {true, true, false}},
    {">=", {false, true, true}},  {"<", {true, false, false}}, {">", {false, false, true}},
    {"=", {false, true, false}},
};

static bool take(struct condition_parser *parser, const char *sign)
{
    parser->next += strspn(parser->next, " \t");
    if (!starts_with(parser->next, sign))
        return false;
    parser->next += strlen(sign);
    return true;
}

/* Null if the quote is not closed. A string that was cut is shown with dots after it. */
static const char *quoted_end(const char *text)
{
    const char *end = text + 1;

    for (; *end != *text; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return NULL;
    return end + 1 + (starts_with(end + 1, "...") ? strlen("...") : 0);
}

/* A shell takes the quotes off a string, so a constant without them may hold almost anything. */
static const char *plain_end(const struct condition_parser *parser)
{
    const char *end = parser->next;

    for (int depth = 0; *end && !starts_with(end, "&&") && !starts_with(end, "||"); end++) {
        depth += (*end == '(') - (*end == ')');
        if (depth < 0 && parser->open_brackets)
            break;
    }
    return end;
}

static bool parse_number(struct comparison *comparison, struct error *error)
{
    const char *text = comparison->text, *digits = text + strspn(text, "+-");
    bool is_hex = strncasecmp(digits, "0x", 2) == 0;
    char *end;

    errno = 0;
    comparison->kind = CONSTANT_WHOLE;
    comparison->whole = strtoull(text, &end, is_hex ? 16 : 10);
    if (!*end && errno)
        return fail(error, "'%s' is not a whole number of 64 bits", text);
    if (*end)
        comparison->kind = CONSTANT_REAL;
    comparison->real = strtold(text, &end);
    /* As C writes a float. */
    end += comparison->kind == CONSTANT_REAL && (*end == 'f' || *end == 'F');
    return !*end || fail(error,
                         "'%s' is not a number; put a string in quotes, and join "
                         "comparisons with && or ||",
                         text);
}

/* `a==x & b==y`, or `a==x and b==y`, would otherwise look for one long text. */
static bool looks_like_more(const char *text)
{
    return *text != '"' && *text != '\'' &&
           (*text == '=' || (strchr(text, ' ') && strpbrk(text, "=<>")));
}

static bool parse_constant(struct condition_parser *parser, struct comparison *comparison)
{
    const char *start = parser->next += strspn(parser->next, " \t"), *digits;
    const char *end = *start == '"' || *start == '\'' ? quoted_end(start) : plain_end(parser);
    AUTO_FREE char *text = copy_prefix(start, end ? end - start : 0);

    if (!end)
        return fail(parser->error, "the quote at %s is not closed", start);
    parser->next = end;
    comparison->text = trimmed_text(text);
    digits = comparison->text + (*start == '-' || *start == '+');
    if (!*comparison->text)
        return fail(parser->error, "the condition has no value; write it as in if:arg1==2");
    if (isdigit((unsigned char)digits[*digits == '.']))
        return parse_number(comparison, parser->error);
    if (looks_like_more(comparison->text))
        return fail(parser->error,
                    "'%s' is not one value; join comparisons with && or ||, or put "
                    "it in quotes",
                    comparison->text);
    return comparison->holds[0] == comparison->holds[2] ||
           fail(parser->error, "'%s' is not a number, so only == and != apply", comparison->text);
}

static bool parse_comparison(struct condition_parser *parser)
{
    struct condition *condition = parser->condition;
    struct comparison *comparison;
    struct error cause;

    if (condition->comparisons.count == MOST_COMPARISONS)
        return fail(parser->error, "a condition has at most %d comparisons", MOST_COMPARISONS);
    array_extend(&condition->comparisons, condition->comparisons.count + 1);
    comparison = array_last(&condition->comparisons);
    array_add(&condition->steps, STEP_COMPARE);
    if (!value_name_take(&comparison->name, &parser->next, &cause))
        return fail(parser->error, "'%s' is not a condition: %s", condition->text, cause.text);
    condition->needs_result |= comparison->name.is_result;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (take(parser, signs[i].sign)) {
            memcpy(comparison->holds, signs[i].holds, sizeof comparison->holds);
            return parse_constant(parser, comparison);
        }
    }
    return fail(parser->error,
                "'%s' is not a condition: after %s comes == != < <= > or >=, as in "
                "if:len>=2",
                condition->text, comparison->name.text);
}

static bool parse_list(struct condition_parser *parser, enum step step);

static bool parse_operand(struct condition_parser *parser)
{
    bool is_valid;

    if (++parser->depth > DEEPEST_NESTING)
        return fail(parser->error, "a condition is at most %d levels deep", DEEPEST_NESTING);
    if (take(parser, "!")) {
        is_valid = parse_operand(parser);
        array_add(&parser->condition->steps, STEP_NOT);
    } else if (take(parser, "(")) {
        parser->open_brackets++;
        is_valid = parse_list(parser, STEP_OR) &&
                   (take(parser, ")") || fail(parser->error, "'%s' has a ( that is not closed",
                                              parser->condition->text));
        parser->open_brackets--;
    } else {
        is_valid = parse_comparison(parser);
    }
    parser->depth--;
    return is_valid;
}

static bool parse_list(struct condition_parser *parser, enum step step)
{
    for (bool is_first = true; is_first || take(parser, step == STEP_OR ? "||" : "&&");
         is_first = false) {
        if (!(step == STEP_OR ? parse_list(parser, STEP_AND) : parse_operand(parser)))
            return false;
        if (!is_first)
            array_add(&parser->condition->steps, step);
    }
    return true;
}

bool condition_parse(struct condition *condition, const char *text, struct error *error)
{
    struct condition_parser parser = {condition, text, .error = error};

    *condition = (struct condition){.text = copy_text(text)};
    return parse_list(&parser, STEP_OR) &&
           (!*parser.next || fail(error, "expected && or || before '%s'", parser.next));
}

void condition_deinit(struct condition *condition)
{
    array_for_each(comparison, &condition->comparisons) {
        value_name_deinit(&comparison->name);
        free(comparison->text);
    }
    array_free(&condition->comparisons);
    array_free(&condition->steps);
    free(condition->text);
}

/* The quotes may be of either kind, or missing. */
static bool is_same_text(struct shown_value value, const char *typed)
{
    size_t length = strlen(typed);
    bool is_quoted = length > 1 && strchr("\"'", *typed) && typed[length - 1] == *typed;

    if (value_has_text(value, typed))
        return true;
    length -= 2 * is_quoted;
    if (value.length > 1 && strchr("\"'", *value.text) &&
        value.text[value.length - 1] == *value.text)
        value = (struct shown_value){value.text + 1, .length = value.length - 2};
    return value.length == length && memcmp(value.text, typed + is_quoted, length) == 0;
}

/* A float is compared as it is shown, so that one which shows as 0.1 equals 0.1. */
static bool read_real(struct shown_value value, long double *real)
{
    char *end;

    *real = strtold(value.text, &end);
    if (end > value.text && end == value.text + value.length)
        return true;
    *real = value.number;
    return value.is_number;
}

static enum truth compare(struct comparison *comparison, struct cursor fields)
{
    struct shown_value value;
    long double real;
    int place;

    if (!value_find(&comparison->name, fields, &value) || value_is_unknown(value))
        return IS_UNKNOWN;
    if (comparison->kind == CONSTANT_TEXT)
        place = is_same_text(value, comparison->text);
    else if (comparison->kind == CONSTANT_WHOLE && value.is_number)
        place = 1 + COMPARE(value.number, comparison->whole);
    else if (!read_real(value, &real))
        return IS_UNKNOWN;
    else if (isnan(real))
        place = -1;
    else
        place = 1 + COMPARE(real, comparison->real);
    comparison->has_seen_value = true;
    /* Of a NaN only != holds. */
    return (place < 0 ? comparison->holds[0] && comparison->holds[2] : comparison->holds[place])
               ? IS_TRUE
               : IS_FALSE;
}

bool condition_holds(struct condition *condition, struct cursor arguments, struct cursor result)
{
    struct comparison *next = condition->comparisons.items;
    uint8_t stack[MOST_COMPARISONS + 1] = {IS_UNKNOWN}, *top = stack;

    array_for_each(step, &condition->steps) {
        if (*step == STEP_COMPARE) {
            *++top = compare(next, next->name.is_result ? result : arguments);
            next++;
        } else if (*step == STEP_NOT) {
            *top = IS_TRUE - *top;
        } else if (top > stack) {
            top--;
            *top = *step == STEP_AND ? MIN(top[0], top[1]) : MAX(top[0], top[1]);
        }
    }
    return *top == IS_TRUE;
}

size_t condition_unseen_values(const struct condition *condition)
{
    size_t count = 0;

    array_for_each(comparison, &condition->comparisons)
        count += !comparison->has_seen_value;
    return count;
}
