/*
 * Under -gsplit-dwarf a binary has only a skeleton of each unit. The rest is in BINARY.dwp, or in a
 * .dwo file beside the binary or where it was compiled.
 */
#ifndef FTR_UTILS_SYMBOL_SPLIT_DWARF_H
#define FTR_UTILS_SYMBOL_SPLIT_DWARF_H

#include <elfutils/libdw.h>

#include "utils/symbol/mapped_file.h"

/* Set the first two, which are borrowed. */
struct split_dwarf {
    struct mapped_file *skeletons; /* the binary, or its debug file */
    const char *binary_path;
    struct mapped_file *package;
    int shortage; /* an error number */
};

/* Replaces a skeleton with its split unit and returns null, or returns why not, to be freed. */
char *split_dwarf_open(struct split_dwarf *split, Dwarf_Die *unit);
void split_dwarf_deinit(struct split_dwarf *split);

#endif
