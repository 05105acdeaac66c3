/*
 * Types from DWARF. Only the pointer that is asked about gets a target, so reading one type never
 * reads all that can be reached from it. Names point into the DWARF, which must outlive the types.
 */
#ifndef FTR_UTILS_SYMBOL_DWARF_TYPE_H
#define FTR_UTILS_SYMBOL_DWARF_TYPE_H

#include <elfutils/libdw.h>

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

/* These look through DW_AT_abstract_origin and DW_AT_specification. */
bool entry_flag(Dwarf_Die *entry, unsigned attribute);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t absent);
/* Empty if it has none. */
const char *entry_name(Dwarf_Die *entry);
/* A constant in any form of up to 64 bits. */
bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value);
bool is_cxx(int language);
/* Whether a member function of this name constructs the class. */
bool names_constructor(const char *function, const char *class_name);

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name that is being declared. */
#define for_each_child(child, parent)                                                              \
    for (Dwarf_Die child##_storage,                                                                \
         *child = dwarf_child(parent, &child##_storage) ? NULL : &child##_storage;                 \
         child; child = dwarf_siblingof(child, child) ? NULL : child)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
