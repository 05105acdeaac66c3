/*
 * Takes one unit out of a .dwp file, as the .dwo file that it came from. The index is that of
 * DWARF 5, section 7.3.5, or the GNU extension to DWARF 4 that it grew from.
 */
#ifndef FTR_UTILS_SYMBOL_DWARF_PACKAGE_H
#define FTR_UTILS_SYMBOL_DWARF_PACKAGE_H

#include "utils/symbol/mapped_file.h"

/* Makes the bytes of an ELF file. False if the package has no such unit. */
bool dwarf_package_extract(Elf *package, uint64_t unit_id, bytes_t *image);
/* The same for all of a .dwo file, whose sections have been unpacked. */
void dwarf_object_copy(Elf *elf, bytes_t *image);

#endif
