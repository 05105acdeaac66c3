#include "utils/catalog/lookup.h"

#include "utils/base/text.h"
#include "utils/symbol/pattern.h"

enum { MOST_LISTED = 8, SHORTEST_PART = 3 };

static const char *last_part(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon && colon > name && colon[-1] == ':' ? colon + 1 : name;
}

static bool is_called(const struct function *function, const char *typed)
{
    size_t length = strlen(typed);

    return is_label_of(function, typed) || same_text(function->name, typed) ||
           same_text(function->symbol, typed) ||
           (symbol_stem_length(function->symbol) == length && starts_with(function->symbol, typed));
}

static bool choose_by_own_name(struct function *const *functions, size_t count, const char *typed,
                               bool *chosen)
{
    bool found = false;

    for (size_t i = 0; *typed && i < count; i++)
        if (is_called(functions[i], typed))
            found = chosen[i] = true;
    return found;
}

/* As a filter would, but for expressions. */
static bool choose_by_any_name(struct function *const *functions, size_t count, const char *typed,
                               bool *chosen)
{
    struct pattern pattern;
    struct error ignored;
    bool found = false;

    if (!pattern_init(&pattern, typed, MATCH_NAME, &ignored))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct function *function = functions[i];
        struct function_names names;

        function_names_init(
            &names, (struct function_identity){
                        function->symbol, function->module_path, function->aliases, function->file,
                        .address = function->address, .offset = function->offset,
                        .is_fortran = function->is_fortran, .line = function->line});
        if (pattern_matches(&pattern, &names))
            found = chosen[i] = true;
        function_names_deinit(&names);
    }
    pattern_deinit(&pattern);
    return found;
}

/* Replay shows a call as "name()". */
static char *without_brackets(const char *name)
{
    size_t length = strlen(name);

    return copy_prefix(name,
                       length > 2 && same_text(name + length - 2, "()") ? length - 2 : length);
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
    AUTO_FREE char *name = trimmed_text(typed), *bare = without_brackets(name);
    struct suggestion suggestion = {.typed = bare};

    if (choose_by_own_name(functions, count, name, chosen) ||
        choose_by_own_name(functions, count, bare, chosen) ||
        choose_by_any_name(functions, count, name, chosen) ||
        choose_by_any_name(functions, count, bare, chosen))
        return true;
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
    return have_same_stem(a->symbol, b->symbol) && !same_text(a->symbol, b->symbol) &&
           same_text(a->module, b->module) &&
           (same_text(a->file, b->file) || !*a->file || !*b->file);
}

bool find_one_function(struct function *const *functions, size_t count, const char *typed,
                       bool *chosen, struct error *error)
{
    const char *labels[MOST_LISTED + 2] = {NULL};
    const struct function *first = NULL, *labelled = NULL;
    AUTO_FREE char *list = NULL;
    size_t found = 0;
    bool ambiguous = false;

    if (!find_functions(functions, count, typed, chosen, error))
        return false;
    /* A label can be a bare name that others share, if it alone has no file to add. */
    for (size_t i = 0; i < count; i++)
        if (same_text(functions[i]->label, typed))
            labelled = functions[i];
    for (size_t i = 0; i < count; i++) {
        if (labelled && functions[i] != labelled && !are_clones(labelled, functions[i]))
            chosen[i] = false;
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
