/*
 * Finds a class that one unit only declares. clang describes a class only in the units that have
 * its constructors, and both compilers only in the one that has its virtual table.
 */
#ifndef FTR_UTILS_SYMBOL_DEFINITIONS_H
#define FTR_UTILS_SYMBOL_DEFINITIONS_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "utils/base/array.h"
#include "utils/base/error.h"

struct definition {
    uint64_t hash; /* of its qualified name */
    Dwarf_Die entry;
};

/* Filled from all units when it is first asked. */
struct definition_list {
    ARRAY(struct definition) classes;
    bool is_filled;
};

/* All zero is an empty one. */
struct definitions {
    struct definition_list of_cxx;
    struct definition_list of_any_language;
};

/* Replaces the declaration. False if no unit defines the class. */
bool definitions_find(struct definitions *definitions, Dwarf_Die *declaration);
/*
 * The same for a struct of C's. Two of one name need not be the same there, so this fails if those
 * that it finds differ. The error is to follow the name of a pointer to it.
 */
bool definitions_find_in_c(struct definitions *definitions, Dwarf_Die *declaration,
                           struct error *error);
void definitions_deinit(struct definitions *definitions);

#endif
