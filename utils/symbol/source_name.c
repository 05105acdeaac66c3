#include "utils/symbol/source_name.h"

#include <ctype.h>
#include <strings.h>

#include "utils/base/bytes.h"

/* The first `word` outside angle brackets, or the bracket that closes the one before `text`. */
static const char *find_at_top(const char *text, const char *word)
{
    for (int depth = 0; *text; text++) {
        if (!depth && (*text == '>' || starts_with(text, word)))
            break;
        if (starts_with(text, "->"))
            text++;
        else
            depth += (*text == '<') - (*text == '>');
    }
    return text;
}

static void add_method(texts_t *names, const char *owner, const char *end, const char *method)
{
    static const char *const prefixes[] = {"&", "mut ", "dyn "};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(owner, prefixes[i]))
            owner += strlen(prefixes[i]);
    if (owner < end)
        texts_add(names, "%.*s%s", (int)(end - owner), owner, method);
}

/* Of the text up to `end`; what follows stays whole. */
static char *without_paths(const char *text, const char *end)
{
    bytes_t name = {0};

    for (; text < end; text++) {
        if (!starts_with(text, "::")) {
            *array_push(&name) = *text;
            continue;
        }
        while (name.count && (isalnum(*array_last(&name)) || *array_last(&name) == '_'))
            name.count--;
        text++;
    }
    bytes_put_text(&name, end);
    return bytes_as_text(&name);
}

/* The forms are <Type>, <Type as Trait>, module::<impl Type> and module::<impl Trait for Type>. */
void add_rust_names(const char *short_name, texts_t *names)
{
    const char *block = strstr(short_name, "<impl "), *word = block ? " for " : " as ";
    const char *open = block ?: short_name, *first, *middle, *close;

    if (*open != '<')
        return;
    first = open + strlen(block ? "<impl " : "<");
    middle = find_at_top(first, word);
    close = find_at_top(middle, ">");
    if (!starts_with(close, ">::"))
        return;
    add_method(names, first, middle, close + 1);
    if (middle < close)
        add_method(names, middle + strlen(word), close, close + 1);
    array_add(names, without_paths(open, close));
}

const char *rust_trait_of(const char *name)
{
    const char *middle = *name == '<' ? find_at_top(name + 1, " as ") : "";

    return starts_with(middle, " as ") ? middle + strlen(" as ") : NULL;
}

char *nested_function_name(const char *symbol)
{
    const char *dot = strchr(symbol, '.');

    return dot && dot > symbol && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")]
               ? copy_prefix(symbol, dot - symbol)
               : NULL;
}

char *fortran_name(const char *symbol, bool is_known_as_fortran)
{
    const char *mark = starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    size_t length = strlen(symbol);

    if (mark)
        return format_text("%.*s::%s", (int)(mark - symbol - 2), symbol + 2,
                           mark + strlen("_MOD_"));
    if (!is_known_as_fortran || !islower((unsigned char)*symbol))
        return NULL;
    return symbol[length - 1] == '_' ? copy_prefix(symbol, length - 1)
                                     : nested_function_name(symbol);
}

bool is_fortran_file(const char *name)
{
    static const char *const endings[] = {".f",   ".for", ".ftn", ".fpp", ".f77",
                                          ".f90", ".f95", ".f03", ".f08"};
    const char *dot = strrchr(name, '.');

    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0)
            return true;
    return false;
}
