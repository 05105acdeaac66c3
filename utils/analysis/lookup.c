#include "utils/analysis/lookup.h"

#include "utils/base/text.h"
#include "utils/symbol/name.h"

enum { MOST_LISTED = 8, SHORTEST_PART = 3 };

static const char *last_part(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon && colon > name && colon[-1] == ':' ? colon + 1 : name;
}

static bool is_called(const struct function *function, const char *typed)
{
    size_t length = strlen(typed);

    return same_text(function->label, typed) || same_text(function->name, typed) ||
           same_text(function->symbol, typed) ||
           (symbol_stem_length(function->symbol) == length && starts_with(function->symbol, typed));
}

static bool ends_with_scope(const char *name, const char *typed)
{
    size_t length = strlen(name), typed_length = strlen(typed);

    return length > typed_length + 2 && same_text(name + length - typed_length, typed) &&
           starts_with(name + length - typed_length - 2, "::");
}

static bool is_also_called(const struct function *function, const char *typed)
{
    AUTO_FREE char *full = full_name(function->symbol), *brief = short_name(function->symbol);

    return same_text(full, typed) || same_text(brief, typed) || ends_with_scope(brief, typed) ||
           ends_with_scope(function->label, typed);
}

/* Without the spaces around it; and replay shows a call as "name()". */
static char *tidy(const char *typed, bool without_brackets)
{
    size_t length = strlen(typed += strspn(typed, " \t"));

    while (length && strchr(" \t", typed[length - 1]))
        length--;
    if (without_brackets && length > 2 && starts_with(typed + length - 2, "()"))
        length -= 2;
    return copy_prefix(typed, length);
}

static const char *shortest_containing(struct function *const *functions, size_t count,
                                       const char *part)
{
    const char *best = NULL;

    for (size_t i = 0; strlen(part) >= SHORTEST_PART && i < count; i++)
        if (strcasestr(functions[i]->name, part) &&
            (!best || strlen(functions[i]->name) < strlen(best)))
            best = functions[i]->name;
    return best;
}

bool find_functions(struct function *const *functions, size_t count, const char *typed,
                    bool *chosen, struct error *error)
{
    AUTO_FREE char *bare = tidy(typed, true);
    struct suggestion suggestion = {.typed = bare};

    for (int attempt = 0; attempt < 4; attempt++) {
        AUTO_FREE char *name = tidy(typed, attempt >= 2);
        bool found = false;

        for (size_t i = 0; *name && i < count; i++)
            if ((attempt % 2 ? is_also_called : is_called)(functions[i], name))
                found = chosen[i] = true;
        if (found)
            return true;
    }
    for (size_t i = 0; i < count; i++) {
        suggestion_offer(&suggestion, functions[i]->name);
        suggestion_offer(&suggestion, last_part(functions[i]->name));
    }
    if (!suggestion.best)
        suggestion.best = shortest_containing(functions, count, bare);
    if (suggestion.best)
        return fail(error, "no function '%s' was called; did you mean '%s'?", typed,
                    suggestion.best);
    return fail(error,
                "no function '%s' was called; 'ftr report' lists those that were, and an "
                "inlined one is not among them",
                typed);
}

static bool are_clones(const struct function *a, const struct function *b)
{
    size_t length = symbol_stem_length(a->symbol);

    return length == symbol_stem_length(b->symbol) && strncmp(a->symbol, b->symbol, length) == 0 &&
           !same_text(a->symbol, b->symbol) && same_text(a->module, b->module) &&
           (same_text(a->file, b->file) || !*a->file || !*b->file);
}

bool find_one_function(struct function *const *functions, size_t count, const char *typed,
                       bool *chosen, struct error *error)
{
    const char *labels[MOST_LISTED + 2] = {NULL};
    const struct function *first = NULL;
    AUTO_FREE char *list = NULL;
    size_t found = 0;
    bool ambiguous = false;

    if (!find_functions(functions, count, typed, chosen, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        ambiguous |= first && !are_clones(first, functions[i]);
        first = first ? first : functions[i];
        labels[MIN(found, MOST_LISTED)] = found < MOST_LISTED ? functions[i]->label : "...";
        found++;
    }
    if (!ambiguous)
        return true;
    list = join_list(labels);
    return fail(error, "'%s' is %zu functions; name one of %s", typed, found, list);
}
