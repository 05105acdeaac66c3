/*
 * Decides where a function's arguments and result really are. The calling convention says so only
 * where the compiler had to keep to it. Elsewhere a byte is known if DWARF or the code shows where
 * it is, and otherwise not at all.
 */
#ifndef FTR_CMD_RECORD_VALUES_VALUE_LOCATION_H
#define FTR_CMD_RECORD_VALUES_VALUE_LOCATION_H

#include "cmd/record/values/callers.h"

/* As the function starts, and as it returns. `parameters` has room for each. */
void locate_values(const struct subject_function *subject, const struct signature *signature,
                   struct placement *parameters, struct placement *result);

/* For following arguments from the function's start to its hook. Null if they are the same. */
struct prologue *subject_prologue(const struct subject_function *subject);

#endif
