/* What every architecture's patching reads from a file's relocations and dynamic symbols. */
#ifndef FTR_ARCH_COMMON_TOOL_IMPORTS_H
#define FTR_ARCH_COMMON_TOOL_IMPORTS_H

#include "arch/contract/tool/patching.h"

/* Null if no import has that GOT slot. */
struct import *import_at(const imports_t *imports, uint64_t slot);
/* Adds the ifunc resolvers, which run while the loader relocates. */
void find_resolvers(const struct linkage *linkage, addresses_t *resolvers);

#endif
