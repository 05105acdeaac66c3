#include "utils/trace/value_name.h"

#include <ctype.h>
#include <stdio.h>

#include "utils/base/text.h"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           text[length] & 0x80)
        length++;
    return length;
}

static void take_word(bytes_t *out, const char **text)
{
    size_t length = word_length(*text);

    bytes_put(out, *text, length);
    *text = skip_blanks(*text + length);
}

static bool take_sign(bytes_t *out, const char **text, const char *sign)
{
    if (!starts_with(*text, sign))
        return false;
    bytes_put_text(out, sign);
    *text = skip_blanks(*text + strlen(sign));
    return true;
}

static bool take_path(bytes_t *out, const char **text, struct error *error)
{
    const size_t most_digits = 9;

    for (int steps = 0; steps <= MOST_PATH_STEPS; steps++) {
        if (take_sign(out, text, "->") || take_sign(out, text, ".")) {
            if (!word_length(*text))
                return fail(error, "expected a member's name after '%s'", bytes_as_text(out));
            take_word(out, text);
        } else if (take_sign(out, text, "[")) {
            size_t digits = strspn(*text, "0123456789");

            if (!digits || digits > most_digits || *skip_blanks(*text + digits) != ']')
                return fail(error, "expected a number and ] after '%s'", bytes_as_text(out));
            take_word(out, text);
            take_sign(out, text, "]");
        } else {
            return true;
        }
    }
    return fail(error, "a path has at most %d steps", MOST_PATH_STEPS);
}

/* Such a word as `arg` or `argv` is a parameter's own name. */
static bool read_position(const char *word, uint32_t *position, struct error *error)
{
    bool is_float = strncasecmp(word, "fp", strlen("fp")) == 0;
    const char *digits = word + (is_float ? strlen("fp") : 0);
    unsigned long number;
    char *end;

    if (strncasecmp(digits, "arg", strlen("arg")) != 0)
        return true;
    digits += strlen("arg");
    number = strtoul(digits, &end, 10);
    if (end == digits || *end)
        return true;
    *position = MIN(MAX(number, 1), LAST_POSITION) + (is_float ? FLOAT_POSITIONS : 0);
    return (number && number <= LAST_POSITION) ||
           fail(error, "%sargN counts from 1 to %d", is_float ? "fp" : "", LAST_POSITION);
}

bool value_name_take(struct value_name *name, const char **text, struct error *error)
{
    bytes_t out = {0}, format = {0};
    size_t root_length;
    bool is_valid;

    *name = (struct value_name){0};
    *text = skip_blanks(*text);
    take_word(&out, text);
    root_length = out.count;
    name->is_result = strcasecmp(bytes_as_text(&out), "retval") == 0;
    if (!root_length || isdigit(*out.items))
        is_valid = fail(error, "expected a parameter's name, argN, fpargN or retval");
    else
        is_valid = read_position(bytes_as_text(&out), &name->position, error) &&
                   take_path(&out, text, error);
    if (take_sign(&format, text, "/"))
        take_word(&format, text);
    name->text = bytes_as_text(&out);
    name->path = name->text + root_length;
    name->format = bytes_as_text(&format);
    return is_valid;
}

bool value_name_parse(struct value_name *name, const char *text, struct error *error)
{
    return value_name_take(name, &text, error) &&
           (!*text || fail(error, "expected ->, . or [ before '%s'", text));
}

void value_name_deinit(struct value_name *name)
{
    free(name->text);
    free(name->format);
    *name = (struct value_name){0};
}

struct position_name position_name(uint32_t position)
{
    bool is_float = position > FLOAT_POSITIONS;
    struct position_name name;

    snprintf(name.text, sizeof name.text, "%sarg%u", is_float ? "fp" : "",
             position - (is_float ? FLOAT_POSITIONS : 0));
    return name;
}

bool path_next(const char **path, struct path_step *step)
{
    char *end;

    *step = (struct path_step){0};
    if (**path == '[') {
        step->index = strtoull(*path + 1, &end, 10);
        *path = end + (*end == ']');
    } else if (**path == '.' || starts_with(*path, "->")) {
        step->member = *path + (**path == '.' ? 1 : 2);
        step->length = word_length(step->member);
        *path = step->member + step->length;
    } else {
        return false;
    }
    return true;
}

/* Gives what is left of `path` after the steps of `start`, or null if it has others. */
static const char *path_after(const char *path, const char *start)
{
    struct path_step a, b;

    while (path_next(&start, &a))
        if (!path_next(&path, &b) || !a.member != !b.member || a.index != b.index ||
            a.length != b.length || (a.member && memcmp(a.member, b.member, a.length) != 0))
            return NULL;
    return *start ? NULL : path;
}

/* Of one item in "{a=1, b={2, 3}}". */
static const char *item_end(const char *next, const char *end)
{
    char quote = 0;

    for (int depth = 0; next < end; next++) {
        if (quote && *next == '\\' && next + 1 < end)
            next++;
        else if (quote)
            quote = *next == quote ? '\0' : quote;
        else if (*next == '"' || *next == '\'')
            quote = *next;
        else if (!depth && (*next == ',' || *next == '}'))
            break;
        else
            depth += (*next == '{') - (*next == '}');
    }
    return next;
}

static struct shown_value member_value(const char *text, const char *end)
{
    static const char *const words[] = {"NULL", "false", "true"};
    struct shown_value value = {.text = text, .length = end - text};
    char *digits_end;

    value.number = strtoull(text, &digits_end, starts_with(text, "0x") ? 16 : 10);
    value.is_number = digits_end > text && digits_end == end;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (value_has_text(value, words[i]))
            return (struct shown_value){text, value.length, true, same_text(words[i], "true")};
    return value;
}

/* A small struct is recorded whole, as "{a=1, b=2}", or behind its address. */
static bool enter_step(struct shown_value *value, struct path_step step)
{
    const char *end = value->text + value->length, *next = value->text;

    if (step.member && starts_with(next, "0x"))
        next += strspn(next, "0123456789abcdefx ");
    if (next >= end || *next++ != '{')
        return false;
    for (uint64_t index = 0; next < end && !starts_with(next, "..."); index++) {
        const char *last = item_end(next, end);
        size_t length = word_length(next);
        bool is_named = next + length < last && next[length] == '=';

        if (step.member ? is_named && length == step.length && !memcmp(next, step.member, length)
                        : !is_named && index == step.index) {
            *value = member_value(is_named ? next + length + 1 : next, last);
            return true;
        }
        if (last + strlen(", ") >= end)
            break;
        next = last + strlen(", ");
    }
    return false;
}

static bool find_in_field(const struct value_name *name, const struct field *field,
                          struct shown_value *value)
{
    size_t length = word_length(field->name);
    const char *rest;

    if (!name->is_result && (!name->position || name->position != field->position) &&
        (length != (size_t)(name->path - name->text) ||
         memcmp(field->name, name->text, length) != 0))
        return false;
    rest = path_after(name->path, field->name + length);
    *value =
        (struct shown_value){field->text, strlen(field->text), field->is_number, field->number};
    for (struct path_step step; rest && !value_is_unknown(*value) && path_next(&rest, &step);)
        if (!enter_step(value, step))
            return false;
    return rest;
}

bool value_find(const struct value_name *name, struct cursor fields, struct shown_value *value)
{
    struct shown_value found;
    bool has_found = false;

    for (struct field field; field_read(&fields, &field);) {
        if (!find_in_field(name, &field, &found))
            continue;
        /* A member that was asked for by its path may have been followed further. */
        if (!has_found || !value_is_unknown(found))
            *value = found;
        has_found = true;
        if (!*name->path && !value_is_unknown(found))
            break;
    }
    return has_found;
}

char *value_option(const struct value_name *name, const char *function)
{
    AUTO_FREE char *spec = format_text("%s@%s%s", function, name->text, name->format);
    AUTO_FREE char *quoted = shell_words((char *[]){spec, NULL});

    return format_text("%s %s", name->is_result ? "-R" : "-A", quoted);
}
