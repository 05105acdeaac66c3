/* What the runtime knows of the unwinder's work on a thread. */
#ifndef FTR_LIBMCOUNT_UNWIND_H
#define FTR_LIBMCOUNT_UNWIND_H

#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

struct unwinding {
    uint64_t lookup_ticks; /* when it last looked for a table, until the next record; else 0 */
    uintptr_t *slot;       /* of the call whose stub was taken out, or null */
    uintptr_t stub;
};

/* That call's slot if it has ended by now, else 0. */
uintptr_t unwinding_take_ended(struct unwinding *unwinding);

#pragma GCC visibility pop

#endif
