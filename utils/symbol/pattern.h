/*
 * Picks functions as people type them: an exact name, else a regular expression or a glob, with
 * `@module` to narrow it. Whether one function matches never depends on the others, so a pattern
 * means the same for a library that is loaded later. It remembers enough to say why it found none.
 */
#ifndef FTR_UTILS_SYMBOL_PATTERN_H
#define FTR_UTILS_SYMBOL_PATTERN_H

#include <regex.h>

#include "utils/symbol/function_names.h"

enum match_style { MATCH_REGEX, MATCH_GLOB, MATCH_NAME };
enum { NEAREST_NAMES = 3 };

struct near_name {
    char *name;
    size_t distance;
};

struct pattern {
    char *typed;
    char *name;
    char *bare;      /* the name without its details */
    texts_t details; /* what a label has in square brackets */
    char *only_stem; /* of the one symbol that is meant, or null */
    char *module;    /* null for any */
    regex_t *regex;  /* null for a glob or a plain name */
    bool is_glob;
    bool is_shown_name; /* so it is no expression */
    bool has_matched;
    char *other_module; /* where the name did match */
    struct near_name nearest[NEAREST_NAMES];
};

bool pattern_init(struct pattern *pattern, const char *text, enum match_style style,
                  struct error *error);
/* The copy has matched nothing yet. */
struct pattern pattern_copy(const struct pattern *pattern);
void pattern_deinit(struct pattern *pattern);
/* Whether it ends in `@*`. */
bool pattern_is_for_all_modules(const struct pattern *pattern);
/* `libfoo`, `libfoo.so` and `libfoo.so.1` all name libfoo.so.1.2. True if it names no module. */
bool pattern_fits_module(const struct pattern *pattern, const char *module_path);
bool pattern_matches(struct pattern *pattern, const struct function_names *names);
/* Whether it is `.`, or the glob `*`. */
bool pattern_matches_any_name(const struct pattern *pattern);
/* A reader knows all the functions, so it can say that the text is a name, and whose label. */
void pattern_set_meaning(struct pattern *pattern, bool is_shown_name, const char *only_symbol);
/* "-F 'prase' matches no WHAT; the nearest: parse, parser". The caller frees it. */
char *pattern_complaint(const struct pattern *pattern, const char *option, const char *what);

#endif
