/* Finds the calls whose return address a JIT may read: see abi/caller.h. */
#include "libmcount/abi/caller.h"
#include "libmcount/sites/sites.h"

bool caller_reads_return_address(uintptr_t caller, uint32_t probe)
{
    struct caller_request request = {.probe = probe};
    struct dl_find_object found;

    if (runtime.phase != PHASE_RECORDING)
        return false;
    if (module_find(caller, &found)) {
        struct module module;

        if (!found.dlfo_eh_frame ||
            !is_in_unwind_gap(found.dlfo_eh_frame, caller - (uintptr_t)found.dlfo_eh_frame))
            return false;
        module = module_at(caller);
        request.binary = module.binary;
        request.offset = caller - module.start;
    } else if (patch_is_trampoline(caller) || !arch_is_readable(caller)) {
        /* A coroutine's first function may have any number for a return address. */
        return false;
    }
    return !pool_exchange(REQUEST_CALLER, &request, sizeof request) || request.is_left_alone;
}
