/*
 * Which of the bytes behind a pointer may not hold what the source says. A compiler that sees what
 * a function reads leaves out its callers' stores to the rest of an object, if nothing else reads
 * those before they are overwritten or the object ends. DWARF does not tell, so the code must.
 */
#ifndef FTR_CMD_RECORD_VALUES_DEAD_STORES_H
#define FTR_CMD_RECORD_VALUES_DEAD_STORES_H

#include "cmd/record/values/callers.h"

/* A bit for each of the first bytes that the parameter points to; for text, all or none. */
uint64_t unstored_bytes(const struct subject_function *subject, const struct signature *signature,
                        const struct type *type, const struct placement *placement);

#endif
