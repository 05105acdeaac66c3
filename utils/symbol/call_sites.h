/* What DWARF says of the calls that a function makes. Compilers list only some of the arguments. */
#ifndef FTR_UTILS_SYMBOL_CALL_SITES_H
#define FTR_UTILS_SYMBOL_CALL_SITES_H

#include <stdbool.h>
#include <stdint.h>

#include "utils/base/array.h"

struct source_index;

struct call_site {
    uint64_t address;   /* some byte of the instruction */
    const char *callee; /* its name, which lives as long as the index; empty through a pointer */
    const char *symbol; /* the callee's, if that is not its name; else null */
    bool is_tail;
    uint32_t registers; /* a bit for each that has an argument, by its DWARF number */
};
typedef ARRAY(struct call_site) call_sites_t;

/* Adds those of the function that starts at `address`. */
void call_sites_read(struct source_index *index, uint64_t address, call_sites_t *sites);

#endif
