/* What the runtime needs of an architecture to use the recorder's trampolines. */
#ifndef FTR_ARCH_TRAMPOLINES_H
#define FTR_ARCH_TRAMPOLINES_H

#include <stdbool.h>

#include "libmcount/abi/patch.h"

#pragma GCC visibility push(hidden)

typedef void hook_t(void);

/* Stands in for the hook of a trampoline that has been taken out. Changes no register. */
void arch_skip_hook(void);
/* The pointer through which a trampoline made the call that returns to `callee`. */
hook_t **arch_hook_pointer(uintptr_t callee);
/* Fills in the bytes that make a function which only returns go to `target` instead. */
bool arch_divert_empty_function(const uint8_t *function, hook_t *target, struct code_edit *edit);

#pragma GCC visibility pop

#endif
