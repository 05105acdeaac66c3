#include "cmd/record/values/requests.h"

#include <ctype.h>

#include "arch/contract/tool/values.h"
#include "utils/base/text.h"

enum { LAST_STACK_WORD = 4096 };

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
        **text)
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
    const struct value_name *name = &spec->name;
    const char *format;

    *spec = (struct value_spec){0};
    if (!value_name_take(&spec->name, &text, error))
        return false;
    spec->position = name->position % FLOAT_POSITIONS;
    spec->kind = name->is_result                    ? SPEC_RESULT
                 : name->position > FLOAT_POSITIONS ? SPEC_FLOAT_ARGUMENT
                 : name->position                   ? SPEC_ARGUMENT
                                                    : SPEC_PARAMETER;
    format = name->format;
    if (take_word(&format, "/") && !parse_format(&format, spec, error))
        return false;
    if (!take_word(&text, "%"))
        return !*text || fail(error, "expected ->, ., [N], /FORMAT or %%PLACE before '%s'", text);
    if (spec->kind == SPEC_PARAMETER || *name->path)
        return fail(error, "only a plain argN or fpargN takes a %%place");
    return parse_place(text, spec, error);
}

/* Such slips as `agr1`, `arg1s` and `retvl` should not be taken for a module or a parameter. */
static bool is_mistyped(const char *item)
{
    static const char *const words[] = {"arg", "fparg", "retval"};
    AUTO_FREE char *word = copy_prefix(item, strcspn(item, "0123456789/%"));
    const char *number = item + strlen(word), *rest = number + strspn(number, "0123456789");
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        suggestion_offer(&suggestion, words[i]);
    if (suggestion.best == words[SPEC_RESULT])
        return suggestion.distance && strchr(word, 'v') && strchr(word, 'l');
    return suggestion.best && rest > number && strlen(word) == strlen(suggestion.best) &&
           (suggestion.distance || isalpha((unsigned char)*rest));
}

static bool may_be_module(const char *item)
{
    return !strpbrk(item, "<>[]/%&=") && !strstr(item, "..") && *item != '.' &&
           !strchr(".-", item[strlen(item) - 1]) && (*item != '*' || !item[1]);
}

static bool add_item(struct value_request *request, const char *item, struct error *error)
{
    AUTO_FREE char *text = without_blanks(item), *name = NULL;
    struct value_spec spec;
    struct error cause;
    bool is_spec = parse_spec(text, &spec, &cause);
    bool is_module = !spec.name.position && !spec.name.is_result && !strchr(request->text, '@') &&
                     may_be_module(item);

    is_spec &= !is_module || request->source == ASKED_ARGUMENTS;
    if (is_spec)
        array_add(&request->specs, spec);
    else
        value_name_deinit(&spec.name);
    if (is_mistyped(text))
        return fail(error, "'%s': expected argN, fpargN or retval", text);
    if (!is_module)
        return is_spec || fail(error, "syntax error in '%s': %s", text, cause.text);
    request->module_spec = is_spec ? request->specs.count : 0;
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

bool value_requests_add_value(struct value_requests *requests, const char *pattern,
                              const struct value_name *name, struct error *error)
{
    AUTO_FREE char *text = format_text("%s%s", name->text, name->format);

    array_add(&requests->list, {.source = ASKED_BY_FILTER, .text = copy_text(pattern)});
    return parse_spec(text, array_push(&array_last(&requests->list)->specs), error);
}

bool value_requests_compile(struct value_requests *requests, enum match_style style,
                            struct error *error)
{
    struct error cause;

    array_for_each(request, &requests->list) {
        AUTO_FREE char *name = copy_prefix(request->text, strcspn(request->text, "@"));

        if (!pattern_init(&request->pattern, request->text, style, &cause) ||
            (request->module_spec && !pattern_init(&request->in_any_module, name, style, &cause)))
            return fail(error, "%s: %s", request_option(request), cause.text);
    }
    return true;
}

void value_requests_deinit(struct value_requests *requests)
{
    array_for_each(pattern, &requests->watched)
        pattern_deinit(pattern);
    array_free(&requests->watched);
    array_free(&requests->typed_watched);
    texts_free(&requests->sdt_patterns);
    array_for_each(request, &requests->list) {
        free(request->text);
        pattern_deinit(&request->pattern);
        pattern_deinit(&request->in_any_module);
        free(request->complaint);
        array_for_each(spec, &request->specs)
            value_name_deinit(&spec->name);
        array_free(&request->specs);
    }
    array_free(&requests->list);
}
