/* Small questions about an entry of DWARF, which libdw takes several calls to answer. */
#ifndef FTR_UTILS_SYMBOL_DWARF_ENTRY_H
#define FTR_UTILS_SYMBOL_DWARF_ENTRY_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* These look through DW_AT_abstract_origin and DW_AT_specification. */
bool entry_flag(Dwarf_Die *entry, unsigned attribute);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t absent);
/* Empty if it has none. */
const char *entry_name(Dwarf_Die *entry);
/* A constant in any form of up to 64 bits. */
bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value);
/* Of a function that has code: whether the compiler has also inlined it. */
bool is_inlined_elsewhere(Dwarf_Die *function);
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
