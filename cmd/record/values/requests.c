#include "cmd/record/values/requests.h"

#include <ctype.h>

#include "arch/contract/tool/values.h"
#include "utils/base/text.h"

enum { LAST_STACK_WORD = 4096 };

static const char *const spec_words[] = {"arg", "fparg", "retval"};

static bool take_number(const char **text, unsigned *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *number = MIN(strtoul(*text, &end, 10), UINT32_MAX);
    *text = end;
    return true;
}

static bool take_word(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;

    *text += found ? strlen(word) : 0;
    return found;
}

static bool parse_format(const char **text, struct value_spec *spec, struct error *error)
{
    bool has_size, is_float;

    if (isalpha((unsigned char)**text))
        spec->format = *(*text)++;
    has_size = take_number(text, &spec->bits);
    if ((!spec->format && !has_size) || (spec->format && !strchr("diuxocsSfp", spec->format)) ||
        (**text && **text != '%'))
        return fail(error, "after / comes one of d i u x o c s S f p, a size in bits, or both");
    if (spec->kind == SPEC_FLOAT_ARGUMENT && spec->format && spec->format != 'f')
        return fail(error, "an fparg takes only a size");
    is_float = spec->kind == SPEC_FLOAT_ARGUMENT || spec->format == 'f';
    if (!has_size)
        return true;
    if (is_float && spec->bits != 32 && spec->bits != 64 && spec->bits != 80)
        return fail(error, "the size of a float is 32, 64 or 80");
    if (!is_float && spec->bits != 8 && spec->bits != 16 && spec->bits != 32 && spec->bits != 64)
        return fail(error, "the size is 8, 16, 32 or 64");
    if (spec->format && strchr("sSp", spec->format) && spec->bits != 64)
        return fail(error, "/%c reads a pointer, which has 64 bits", spec->format);
    return true;
}

static bool parse_place(const char *text, struct value_spec *spec, struct error *error)
{
    int number = arch_argument_register(text);

    if (spec->kind == SPEC_RESULT)
        return fail(error, "a return value takes no %%place");
    spec->place = number >= 0 ? PLACE_REGISTER : PLACE_STACK;
    spec->where = number;
    if (number >= 0)
        return true;
    if (!take_word(&text, "stack"))
        return fail(error, "'%s' is neither a register that carries arguments nor stack+N", text);
    take_word(&text, "+");
    if (!take_number(&text, &spec->where) || *text || !spec->where || spec->where > LAST_STACK_WORD)
        return fail(error, "%%stack+N counts words from 1 to %d", LAST_STACK_WORD);
    return true;
}

static bool parse_spec(const char *text, struct value_spec *spec, struct error *error)
{
    *spec = (struct value_spec){0};
    while (spec->kind < COUNT_OF(spec_words) && !take_word(&text, spec_words[spec->kind]))
        spec->kind++;
    if (spec->kind == COUNT_OF(spec_words))
        return fail(error, "expected argN, fpargN or retval");
    if (spec->kind != SPEC_RESULT &&
        (!take_number(&text, &spec->position) || !spec->position || spec->position > LAST_POSITION))
        return fail(error, "%sN counts from 1 to %d", spec_words[spec->kind], LAST_POSITION);
    if (take_word(&text, "/") && !parse_format(&text, spec, error))
        return false;
    if (take_word(&text, "%"))
        return parse_place(text, spec, error);
    return !*text || fail(error, "expected /FORMAT or %%PLACE before '%s'", text);
}

/* Anything else is a module. A slip such as `agr1` should not be taken for one. */
static bool is_meant_as_spec(const char *item)
{
    AUTO_FREE char *word = copy_prefix(item, strcspn(item, "0123456789/%"));
    const char *rest = item + strlen(word);
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < COUNT_OF(spec_words); i++)
        suggestion_offer(&suggestion, spec_words[i]);
    if (strchr(item, '%'))
        return true;
    return suggestion.best &&
           (!suggestion.distance || *rest || suggestion.best == spec_words[SPEC_RESULT]);
}

static bool add_item(struct value_request *request, const char *item, struct error *error)
{
    AUTO_FREE char *name = NULL;
    struct error cause;

    if (is_meant_as_spec(item) || strchr(request->text, '@')) {
        AUTO_FREE char *spec = without_blanks(item);

        return parse_spec(spec, array_push(&request->specs), &cause) ||
               fail(error, "'%s': %s", spec, cause.text);
    }
    name = request->text;
    request->text = format_text("%s@%s", name, item);
    return true;
}

static bool add_request(struct value_requests *requests, enum request_source source, char *text,
                        struct error *error)
{
    char *name = strsep(&text, "@");
    texts_t items = {0};
    bool parsed = true;

    if (!name[strspn(name, " \t")])
        return fail(error, "name a function before the @; '.' stands for all");
    array_add(&requests->list, {.source = source, .text = copy_text(name)});
    while (text)
        split_list(strsep(&text, "@"), &items);
    array_for_each(item, &items)
        parsed = parsed && add_item(array_last(&requests->list), *item, error);
    texts_free(&items);
    return parsed;
}

/* As strsep at a semicolon, but Rust has one in [u8; 4]. */
static char *next_request(char **rest)
{
    char *start = *rest, *end = start;

    if (!start)
        return NULL;
    for (int depth = 0; *end && (*end != ';' || depth > 0); end++)
        depth += (*end == '[') - (*end == ']');
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return start;
}

bool value_requests_add(struct value_requests *requests, enum request_source source,
                        const char *text, struct error *error)
{
    AUTO_FREE char *copy = copy_text(text);
    size_t before = requests->list.count;

    for (char *rest = copy, *one; (one = next_request(&rest));)
        if (one[strspn(one, " \t")] && !add_request(requests, source, one, error))
            return false;
    return requests->list.count > before || fail(error, "name a function; '.' stands for all");
}

bool value_requests_add_argument(struct value_requests *requests, const char *pattern,
                                 unsigned position, struct error *error)
{
    if (!position || position > LAST_POSITION)
        return fail(error, "argN counts from 1 to %d", LAST_POSITION);
    array_add(&requests->list, {.source = ASKED_BY_FILTER, .text = copy_text(pattern)});
    array_add(&array_last(&requests->list)->specs, {.kind = SPEC_ARGUMENT, .position = position});
    return true;
}

bool value_requests_compile(struct value_requests *requests, enum match_style style,
                            struct error *error)
{
    struct error cause;

    array_for_each(request, &requests->list)
        if (!pattern_init(&request->pattern, request->text, style, &cause))
            return fail(error, "%s: %s", request_option(request), cause.text);
    return true;
}

void value_requests_deinit(struct value_requests *requests)
{
    array_for_each(request, &requests->list) {
        free(request->text);
        pattern_deinit(&request->pattern);
        array_free(&request->specs);
    }
    array_free(&requests->list);
}
