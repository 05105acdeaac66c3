/* Which library calls are recorded. */
#ifndef FTR_CMD_RECORD_PATCH_IMPORTS_H
#define FTR_CMD_RECORD_PATCH_IMPORTS_H

#include "arch/contract/tool/patching.h"
#include "cmd/record/symbols/binaries.h"

/*
 * Leaves out the imports whose calls must not be recorded, or are of no interest. Returns null, or
 * why that is all of them.
 */
const char *find_library_calls(struct numbered_binary *binary, struct disassembler *code,
                               imports_t *imports, slot_uses_t *uses);
/* A function_finder_t for a numbered binary, whose symbols it reads only when it is called. */
struct symbol numbered_function_at(void *binary, uint64_t address);

#endif
