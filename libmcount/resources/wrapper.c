/* Where a wrapped function enters the runtime's C code. */
#include "libmcount/resources/resources.h"

void ftr_wrap(struct wrapped_call *call, const struct wrapped_function *function)
{
    if (function->role <= WRAP_FREE)
        wrap_allocator(call, function);
    else
        wrap_lock_function(call, function);
}
