#include "utils/symbol/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>

#include "utils/symbol/name.h"

/* Compiling a regular expression can take time and memory far beyond its length. */
enum { LONGEST_PATTERN = 4096 };

static void replace_all(char *text, const char *old, const char *shorter)
{
    for (char *at = text; (at = strstr(at, old)); at += strlen(shorter)) {
        memmove(at + strlen(shorter), at + strlen(old), strlen(at + strlen(old)) + 1);
        memcpy(at, shorter, strlen(shorter)); /* NOLINT(bugprone-not-null-terminated-result) */
    }
}

/* Spells the commonest types as people do. */
static void shorten_types(char *name)
{
    replace_all(name,
                "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string");
    replace_all(name, "std::__cxx11::", "std::");
    replace_all(name, "unsigned int", "unsigned");
}

static const char *end_of_type(const char *type)
{
    for (int depth = 0; *type && (depth || !strchr("*&,)>", *type)); type++)
        depth += (*type == '<') - (*type == '>');
    return type;
}

/* Without spaces, and with `const` behind its type, where the demangler puts it. */
static char *as_demangled(const char *typed)
{
    AUTO_FREE char *name = copy_text(typed + (starts_with(typed, "::") ? 2 : 0));
    static const char behind[] = {' ', 'c', 'o', 'n', 's', 't'};
    const size_t length = sizeof behind;

    shorten_types(name);
    for (char *at = name; (at = strpbrk(at, "(,<"));) {
        at += 1 + strspn(at + 1, " ");
        if (starts_with(at, "const ")) {
            size_t type_length = end_of_type(at + length) - (at + length);

            memmove(at, at + length, type_length);
            memcpy(at + type_length, behind, sizeof behind);
        }
    }
    return without_blanks(name);
}

void function_names_init(struct function_names *names, const char *symbol, const char *module_path)
{
    char *stem = copy_prefix(symbol, symbol_stem_length(symbol));

    *names = (struct function_names){symbol, basename(module_path), stem, short_name(stem),
                                     full_name(stem)};
    shorten_types(names->full);
}

void function_names_deinit(struct function_names *names)
{
    free(names->stem);
    free(names->brief);
    free(names->full);
}

/* `operator*` and `area(char *)` are names, though they would compile as patterns. */
static bool is_surely_a_name(const char *name)
{
    const char *word = strstr(name, "operator"), *bracket = strchr(name, '(');

    if (*name == '^' || strstr(name, ".*") || strstr(name, "([") || strpbrk(name, "\\$"))
        return false;
    if (word && *(word += strlen("operator")) && strchr(" +-*/%^&|~!=<>,([", *word))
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

    if (is_surely_a_name(name) && (style == MATCH_REGEX || !strchr(name, '<')))
        return true;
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
    return fail(error, "'%s' is not a regular expression (%s)%s", name, reason,
                *name == '*' ? "; for a glob, add --match glob" : "");
}

bool pattern_init(struct pattern *pattern, const char *text, enum match_style style,
                  struct error *error)
{
    const char *at = strchr(text, '@');
    AUTO_FREE char *name = copy_prefix(text, at ? (size_t)(at - text) : SIZE_MAX);

    if (strlen(text) > LONGEST_PATTERN)
        return fail(error, "a pattern may have at most %d characters", LONGEST_PATTERN);
    *pattern = (struct pattern){.typed = copy_text(text),
                                .name = trimmed_text(name + (starts_with(name, "::") ? 2 : 0)),
                                .squeezed = as_demangled(name),
                                .module = at ? trimmed_text(basename(at + 1)) : NULL};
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

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->regex)
        regfree(pattern->regex);
    free(pattern->regex);
    free(pattern->typed);
    free(pattern->name);
    free(pattern->squeezed);
    free(pattern->module);
    free(pattern->other_module);
    for (size_t i = 0; i < NEAREST_NAMES; i++)
        free(pattern->nearest[i].name);
    *pattern = (struct pattern){0};
}

bool pattern_fits_module(const struct pattern *pattern, const char *module_path)
{
    const char *module = basename(module_path), *rest;

    if (!pattern->module)
        return true;
    if (!starts_with(module, pattern->module))
        return false;
    rest = module + strlen(pattern->module);
    return !*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1]));
}

/* The name, or its last parts: `ns::parser::parse` ends in `parser::parse`. */
static bool ends_in(const char *name, size_t length, const char *typed, size_t typed_length)
{
    const char *tail = name + length - MIN(typed_length, length);

    return length >= typed_length && memcmp(tail, typed, typed_length) == 0 &&
           (tail == name || (tail - name > 2 && starts_with(tail - 2, "::")));
}

/* Template arguments or parameters were typed, with whatever spaces. */
static bool is_full_name(const struct pattern *pattern, const struct function_names *names)
{
    AUTO_FREE char *full = without_blanks(names->full);
    size_t length = strlen(pattern->squeezed);

    for (const char *at = full; (at = strstr(at, pattern->squeezed)); at++) {
        /* Count the letters before it, to find the same place among the spaces. */
        const char *place = names->full;
        int depth = 0;

        for (size_t letters = at - full; letters || isblank((unsigned char)*place); place++) {
            letters -= !isblank((unsigned char)*place);
            depth += (*place == '<' || *place == '(') - (*place == '>' || *place == ')');
        }
        if (depth <= 0 && (place == names->full || place[-1] == ':') &&
            (!at[length] || strchr("(&", at[length]) || starts_with(at + length, "const")))
            return true;
    }
    return false;
}

static bool is_exact(const struct pattern *pattern, const struct function_names *names)
{
    size_t length = strlen(pattern->name), brief_length = strlen(names->brief);

    if (same_text(names->symbol, pattern->name) || same_text(names->stem, pattern->name) ||
        ends_in(names->brief, brief_length, pattern->name, length))
        return true;
    /* replay shows every call as "name()". */
    if (length > 2 && same_text(pattern->name + length - 2, "()") &&
        ends_in(names->brief, brief_length, pattern->name, length - 2))
        return true;
    return strpbrk(pattern->name, "<([ ") && is_full_name(pattern, names);
}

static bool fits(const struct pattern *pattern, const char *name)
{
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
    bool named = is_exact(pattern, names) || fits(pattern, names->brief) ||
                 (!same_text(names->stem, names->symbol) && same_text(names->stem, names->brief) &&
                  fits(pattern, names->symbol));

    if (named && pattern_fits_module(pattern, names->module))
        return pattern->has_matched = true;
    if (named && !pattern->other_module)
        pattern->other_module = copy_text(names->module);
    if (!pattern->has_matched && !named)
        remember_if_near(pattern, names);
    return false;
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
