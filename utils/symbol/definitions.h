/*
 * Finds a class that one unit only declares. clang describes a class only in the units that have
 * its constructors, and both compilers only in the one that has its virtual table.
 */
#ifndef FTR_UTILS_SYMBOL_DEFINITIONS_H
#define FTR_UTILS_SYMBOL_DEFINITIONS_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "utils/base/array.h"

struct definition {
    uint64_t hash; /* of its qualified name */
    Dwarf_Die entry;
};

/* Filled from all units when it is first asked. All zero is an empty one. */
struct definitions {
    ARRAY(struct definition) classes;
    bool is_filled;
};

/* Replaces the declaration. False if no unit defines the class. */
bool definitions_find(struct definitions *definitions, Dwarf_Die *declaration);

#endif
