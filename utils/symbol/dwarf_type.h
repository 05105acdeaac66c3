/*
 * Types from DWARF. Only the pointer that is asked about gets a target, so reading one type never
 * reads all that can be reached from it. Names point into the DWARF, which must outlive the types.
 */
#ifndef FTR_UTILS_SYMBOL_DWARF_TYPE_H
#define FTR_UTILS_SYMBOL_DWARF_TYPE_H

#include <elfutils/libdw.h>

#include "utils/base/error.h"
#include "utils/base/map.h"
#include "utils/symbol/definitions.h"
#include "utils/symbol/type.h"

/* All zero is an empty one. */
struct type_store {
    struct map by_entry;
    struct map units; /* by entry: a bool, whether it describes types */
    struct definitions definitions;
    ARRAY(void *) memory;
};

void type_store_deinit(struct type_store *store);
/* -g1 and -gline-tables-only name a unit's functions, which all seem to be `void f(void)`. */
bool type_store_covers(struct type_store *store, Dwarf_Die *unit);
/* The type of a parameter, or the result of a function. Null for void. */
const struct type *type_store_read(struct type_store *store, Dwarf_Die *owner);
/* The same pointer or reference, with its target. */
const struct type *type_with_target(const struct type *pointer);
/* What it points to, even if its unit only declares that. The error is to follow its name. */
const struct type *type_pointee(const struct type *pointer, struct error *error);

#endif
