/* Finds functions by a name as people type it. */
#ifndef FTR_UTILS_CATALOG_LOOKUP_H
#define FTR_UTILS_CATALOG_LOOKUP_H

#include "utils/catalog/catalog.h"

/*
 * Flags the named functions that have this label, name or symbol; failing that, those that a
 * filter would take it to name, as `parse` names `parser::parse`. A name brings its compiler clones
 * with it. Fails, with the nearest name, if there are none.
 */
bool find_functions(struct function *const *functions, size_t count, const char *typed,
                    bool *chosen, struct error *error);
/* The same, but fails if they are more than one function and its clones. */
bool find_one_function(struct function *const *functions, size_t count, const char *typed,
                       bool *chosen, struct error *error);

#endif
