/* Tells where a site's calls come from, and whether a JIT may read their return address. */
#include "libmcount/abi/caller.h"
#include "libmcount/sites/sites.h"

static uintptr_t caller_address(const struct site_key *key, uint32_t *form)
{
    uintptr_t address = key->caller % ((uintptr_t)1 << NEAR_HOOK_SHIFT);

    if (key->kind == RECORD_ENTER_TAIL) {
        *form = SITE_OF_JUMP;
        return site_callee(stub_site(address));
    }
    *form =
        key->kind == RECORD_ENTER_PAIRED && address == key->caller ? SITE_OF_HOOK : SITE_OF_CALL;
    return is_stub(address) ? stub_site(address)->caller : address;
}

uint32_t caller_probe(const struct site_key *key, uint32_t hook, bool *permanent)
{
    struct probe probe = {.hook = hook};
    uintptr_t address = caller_address(key, &probe.form);
    struct module module = module_recall(address);
    /* Static, as the lock is held and a hook's stack may be small. */
    static struct dl_find_object found;
    enum loss_cause cause;

    if (!module.end && address && module_find(address, &found))
        module = module_at(address);
    if (!module.end)
        return hook;
    /* Another library may come to have that address. */
    *permanent &= module.permanent;
    probe.offset = address - module.start;
    probe.binary = module.binary;
    return pool_probe(probe, &cause) ?: hook;
}

bool caller_reads_return_address(uintptr_t caller, uint32_t probe)
{
    struct caller_request request = {.probe = pool_hook_probe(probe)};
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
