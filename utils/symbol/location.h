/* What DWARF says of where a parameter is when its function starts, or soonest after. */
#ifndef FTR_UTILS_SYMBOL_LOCATION_H
#define FTR_UTILS_SYMBOL_LOCATION_H

#include <elfutils/libdw.h>

#include "utils/symbol/signature.h"

/* Fills in the parameter's location, from its entry in `function`, which starts at `address`. */
void read_location(Dwarf_Die *function, uint64_t address, Dwarf_Die *entry,
                   struct parameter *parameter);

#endif
