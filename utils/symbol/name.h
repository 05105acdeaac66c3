/*
 * The names of functions. A short name is the demangled one without its bracketed parts:
 * template arguments, parameters and ABI tags. Parts are put back, one by one, to tell functions
 * apart: `vector<int>::push_back`, `area(double)`.
 */
#ifndef FTR_UTILS_SYMBOL_NAME_H
#define FTR_UTILS_SYMBOL_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The symbol of a Python function is this, and then its name. */
#define PYTHON_PREFIX "py::"
/* Null for any other symbol. */
const char *python_name(const char *symbol);

/* All results are for the caller to free. A symbol that is not mangled is its own name. */
char *full_name(const char *symbol);
char *short_name(const char *symbol);
char *name_of_stripped_code(const char *module, uint64_t offset);

/* `typed`, which has no spaces, is a full name or its last scopes, with any of its parts left out.
 */
bool name_is_spelled_as(const char *name, const char *typed);

/* Gives each of the symbols, which share a short name, the shortest name that sets it apart. */
void distinct_names(const char *const *symbols, size_t count, char **names);

/* The length of a symbol without suffixes such as .isra.0, which differ from build to build. */
size_t symbol_stem_length(const char *symbol);
/* False if they are empty. */
bool have_same_stem(const char *one, const char *other);

#endif
