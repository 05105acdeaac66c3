#include "utils/symbol/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>

/* Compiling a regular expression can take time and memory far beyond its length. */
enum { LONGEST_PATTERN = 4096 };

/* What only a demangler writes: no expression has a use for these. */
static bool has_mark_of_name(const char *name)
{
    static const char *const marks[] = {
        "{lambda", "{unnamed", "{closure", "{shim", "::{", "$_", "(anonymous namespace)"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

/* `operator*` and `area(char *)` are names, though they would compile as patterns. */
static bool is_surely_a_name(const char *name)
{
    const char *word = strstr(name, "operator"), *bracket = strchr(name, '(');

    if (*name == '^' || strstr(name, ".*") || strchr(name, '\\') || name[strlen(name) - 1] == '$')
        return false;
    if (has_mark_of_name(name) && !strpbrk(name, "|?"))
        return true;
    if (strstr(name, "([") || strstr(name, "$|") || strstr(name, "$)"))
        return false;
    if (word && *(word += strlen("operator")) && strchr(" +-*/%^&|~!=<>,([\"", *word))
        return true;
    if (strpbrk(name, "|^?"))
        return false;
    return strchr(name, '<') || (bracket && bracket > name && isalnum((unsigned char)bracket[-1]));
}

static bool compile(struct pattern *pattern, enum match_style style, struct error *error)
{
    const char *name = pattern->name;
    char reason[128];
    int failure;

    if (style == MATCH_NAME ||
        (is_surely_a_name(name) && (style == MATCH_REGEX || !strchr(name, '<'))))
        return true;
    if (strlen(name) > LONGEST_PATTERN)
        return starts_with(name, "_Z") || starts_with(name, "_R") || strstr(name, "::") ||
               fail(error, "a pattern may have at most %d characters", LONGEST_PATTERN);
    pattern->is_glob = style == MATCH_GLOB;
    /* The dot of a clone, as in foo.part.1, is part of its name. */
    if (pattern->is_glob ||
        !strpbrk(name,
                 symbol_stem_length(name) < strlen(name) ? "*+?[](){}|^$\\" : ".*+?[](){}|^$\\"))
        return true;
    pattern->regex = allocate(1, sizeof *pattern->regex);
    failure = regcomp(pattern->regex, name, REG_EXTENDED | REG_NOSUB);
    if (!failure)
        return true;
    regerror(failure, pattern->regex, reason, sizeof reason);
    free(pattern->regex);
    pattern->regex = NULL;
    if (pattern->details.count || has_mark_of_name(name))
        return true;
    return fail(error, "'%s' is not a regular expression (%s)%s", name, reason,
                *name == '*' ? "; for a glob, add --match glob" : "");
}

/* Takes " [parser.c] [0x1139]" off the end of a label. */
static void split_details(struct pattern *pattern)
{
    char *bare = pattern->bare = copy_text(pattern->name);

    for (size_t end = strlen(bare); end && bare[end - 1] == ']';) {
        size_t open = end - 1;

        while (open && !starts_with(bare + open, " ["))
            open--;
        if (!open || open + 3 >= end)
            break;
        array_add(&pattern->details, copy_prefix(bare + open + 2, end - open - 3));
        bare[end = open] = '\0';
    }
}

bool pattern_init(struct pattern *pattern, const char *text, enum match_style style,
                  struct error *error)
{
    const char *at = strchr(text, '@');
    AUTO_FREE char *name = copy_prefix(text, at ? (size_t)(at - text) : SIZE_MAX);

    *pattern = (struct pattern){.typed = copy_text(text),
                                .name = trimmed_text(name + (starts_with(name, "::") ? 2 : 0)),
                                .module = at ? trimmed_text(basename(at + 1)) : NULL};
    split_details(pattern);
    if (!*pattern->name)
        error_set(error, "'%s' names no function; '%s' matches every one", text,
                  style == MATCH_GLOB ? "*" : ".");
    else if (pattern->module && !*pattern->module)
        error_set(error, "'%s' names no module after the @", text);
    else if (compile(pattern, style, error))
        return true;
    pattern_deinit(pattern);
    return false;
}

struct pattern pattern_copy(const struct pattern *pattern)
{
    struct pattern copy;
    struct error error;

    pattern_init(&copy, pattern->typed,
                 pattern->regex     ? MATCH_REGEX
                 : pattern->is_glob ? MATCH_GLOB
                                    : MATCH_NAME,
                 &error);
    return copy;
}

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->regex)
        regfree(pattern->regex);
    free(pattern->regex);
    free(pattern->typed);
    free(pattern->name);
    free(pattern->bare);
    texts_free(&pattern->details);
    free(pattern->only_stem);
    free(pattern->module);
    free(pattern->other_module);
    for (size_t i = 0; i < NEAREST_NAMES; i++)
        free(pattern->nearest[i].name);
    *pattern = (struct pattern){0};
}

bool pattern_is_for_all_modules(const struct pattern *pattern)
{
    return pattern->module && same_text(pattern->module, "*");
}

bool pattern_fits_module(const struct pattern *pattern, const char *module_path)
{
    const char *module = basename(module_path), *rest;

    if (!pattern->module || pattern_is_for_all_modules(pattern))
        return true;
    if (!starts_with(module, pattern->module))
        return false;
    rest = module + strlen(pattern->module);
    return !*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1]));
}

static bool has_details(const struct pattern *pattern, const struct function_names *names)
{
    array_for_each(detail, &pattern->details)
        if (!function_has_detail(names, *detail))
            return false;
    return true;
}

static bool is_exact(const struct pattern *pattern, const struct function_names *names)
{
    if (pattern->only_stem)
        return same_text(names->stem, pattern->only_stem) && has_details(pattern, names);
    return function_is_named(names, pattern->name) ||
           (pattern->details.count && function_is_named(names, pattern->bare) &&
            has_details(pattern, names));
}

static bool fits(const struct pattern *pattern, const char *name)
{
    if (pattern->is_shown_name)
        return false;
    if (pattern->is_glob)
        return fnmatch(pattern->name, name, 0) == 0;
    return pattern->regex && regexec(pattern->regex, *name ? name : "?", 0, NULL, 0) == 0;
}

/* For a pattern with parameters or a return type, the overloads of its name are the nearest. */
static void remember_if_near(struct pattern *pattern, const struct function_names *names)
{
    size_t length = strcspn(pattern->name, "("), place = 0;
    AUTO_FREE char *head = copy_prefix(pattern->name, length);
    const char *colon = strrchr(names->brief, ':'), *space = strrchr(head, ' ');
    const char *name = pattern->name[length] ? names->full : names->brief;
    struct suggestion suggestion = {.typed = space && space[1] ? space + 1 : head};
    struct near_name *nearest = pattern->nearest;

    suggestion_offer(&suggestion, names->brief);
    if (colon)
        suggestion_offer(&suggestion, colon + 1);
    if (!suggestion.best && !(length > 2 && strcasestr(names->brief, head)))
        return;
    if (!suggestion.best)
        suggestion.distance = strlen(name);
    for (; place < NEAREST_NAMES && nearest[place].name &&
           nearest[place].distance <= suggestion.distance;
         place++)
        if (same_text(nearest[place].name, name))
            return;
    if (place == NEAREST_NAMES)
        return;
    free(nearest[NEAREST_NAMES - 1].name);
    memmove(&nearest[place + 1], &nearest[place], (NEAREST_NAMES - 1 - place) * sizeof *nearest);
    nearest[place] = (struct near_name){copy_text(name), suggestion.distance};
}

bool pattern_matches(struct pattern *pattern, const struct function_names *names)
{
    const char *symbol = names->identity.symbol;
    bool named = is_exact(pattern, names) || fits(pattern, names->brief) ||
                 (!same_text(names->stem, symbol) && same_text(names->stem, names->brief) &&
                  fits(pattern, symbol));

    /* An old version of a function is NAME@VERSION. */
    if (pattern->module && same_text(symbol, pattern->typed))
        return pattern->has_matched = true;
    if (named && pattern_fits_module(pattern, names->module))
        return pattern->has_matched = true;
    if (named && !pattern->other_module)
        pattern->other_module = copy_text(names->module);
    if (!pattern->has_matched && !named && strlen(pattern->name) <= LONGEST_PATTERN)
        remember_if_near(pattern, names);
    return false;
}

bool pattern_matches_any_name(const struct pattern *pattern)
{
    return pattern->is_glob ? same_text(pattern->name, "*")
                            : pattern->regex && same_text(pattern->name, ".");
}

void pattern_set_meaning(struct pattern *pattern, bool is_shown_name, const char *only_symbol)
{
    free(pattern->only_stem);
    pattern->only_stem =
        only_symbol ? copy_prefix(only_symbol, symbol_stem_length(only_symbol)) : NULL;
    pattern->is_shown_name = is_shown_name;
}

char *pattern_complaint(const struct pattern *pattern, const char *option, const char *what)
{
    const char *names[NEAREST_NAMES + 1] = {NULL};
    AUTO_FREE char *list = NULL;

    if (pattern->other_module)
        return format_text("%s '%s' matches no %s; the name matches in %s", option, pattern->typed,
                           what, pattern->other_module);
    for (size_t i = 0; i < NEAREST_NAMES; i++)
        names[i] = pattern->nearest[i].name;
    list = join_list(names);
    if (strchr(pattern->name, ',') && !strpbrk(pattern->name, "(<[{"))
        return format_text("%s '%s' matches no %s; repeat %s for each name", option, pattern->typed,
                           what, option);
    return format_text("%s '%s' matches no %s; %s%s", option, pattern->typed, what,
                       *list ? "the nearest: " : "check the name, and that it was not inlined",
                       list);
}
