/* Keeps dlopen and its kin working, and follows the libraries that come and go. */
#include "libmcount/wrap/wrap.h"

/*
 * The loader takes RUNPATH and the lookup scope from its return address. After a tail call that is
 * a stub, so the traced call ends here and the real address goes back.
 */
static void reveal_caller(uintptr_t *slot)
{
    const struct site *site;

    if (!is_stub(*slot))
        return;
    site = stub_site(*slot);
    *slot = site->caller;
    filter_doubt((uintptr_t)(slot + 1));
    ftr_record((site->tag & ~TAG_ACTS) - RECORD_ENTER + RECORD_EXIT, (uintptr_t)slot);
}

/* A generated plugin is often deleted as soon as it is loaded, before its first call. */
static void hold_library(const char *path)
{
    uint64_t start;

    if (runtime.phase != PHASE_RECORDING || !path || !text_contains(path, "/"))
        return;
    start = pool_ticks();
    with_guard()
        pool_ask(REQUEST_HOLD_PATH, path, 0);
    record_stall(start);
}

/* Each libc has its own dlerror. */
#define NEXT_FOR(caller, name) (function_of_other_libc(caller, #name) ?: (void *)NEXT(name))

void *ftr_before_dlopen(const char *path, int flags, uintptr_t *slot)
{
    reveal_caller(slot);
    hold_library(path);
    if (path && flags & RTLD_DEEPBIND)
        redirect_libc(path);
    return NEXT_FOR(*slot, dlopen);
}

void *ftr_before_dlmopen(long name_space, const char *path, uintptr_t *slot)
{
    reveal_caller(slot);
    hold_library(path);
    /* The flags are not at hand, so any may be RTLD_DEEPBIND. */
    if (path)
        (name_space == LM_ID_BASE ? redirect_libc : redirect_other_namespaces)(path);
    return NEXT_FOR(*slot, dlmopen);
}

static uintptr_t before_lookup(void *handle, uintptr_t *slot)
{
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
        reveal_caller(slot);
    return is_stub(*slot) ? stub_site(*slot)->caller : *slot;
}

void *ftr_before_dlsym(void *handle, const char *name, uintptr_t *slot)
{
    (void)name;
    return NEXT_FOR(before_lookup(handle, slot), dlsym);
}

void *ftr_before_dlvsym(void *handle, const char *name, uintptr_t *slot)
{
    (void)name;
    return NEXT_FOR(before_lookup(handle, slot), dlvsym);
}

EXPORT int dlclose(void *handle)
{
    int result;

    sites_follow_unload(1);
    result = NEXT(dlclose)(handle);
    sites_follow_unload(-1);
    if (runtime.phase == PHASE_RECORDING && shared_load(&hook_calls_await_unload))
        changes_apply();
    return result;
}
