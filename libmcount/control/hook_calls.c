/*
 * Takes the calls of muted hooks out of the code, where the system allows that, and puts them back.
 * Many sites can share one call. The first to take it out notes what was there.
 */
#include <sys/mman.h>

#include "libmcount/control/control.h"

struct removed_call {
    struct site *site;         /* null if it has none out; stored last, for a fork's sake */
    struct module module;      /* that the call is in */
    struct code_change change; /* with no place for a trampoline */
    code_unit_t original;
};

bool hook_calls_await_unload;
/* By the number of the site, so that a library which is loaded again and again takes no more. */
static LAZY_ARRAY(struct removed_call) removed;
static uint32_t removed_end;

/* A trampoline calls this in place of the hook. It changes no register. */
static void skip_muted_hook(void)
{
}

/* The page stays executable throughout, since other threads may be running on it. */
static bool store_code(code_unit_t *place, code_unit_t value)
{
    uintptr_t page = (uintptr_t)place & -ARCH_PAGE_SIZE;
    /* A program that has made its own code writable must find it so afterwards. */
    bool was_writable = SYSCALL(madvise, page, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE) == 0;

    /* Where the advice is refused even for our own data, there is no telling. */
    if (!was_writable && SYSCALL(madvise, &ftr_process, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE))
        return false;
    if (was_writable && is_emulated()) {
        /* The emulator checks a buffer before the descriptor. Without its word, leave the code. */
        if (SYSCALL(read, -1, page, 1) != -EFAULT)
            return false;
        was_writable = false;
    }
    if (!was_writable &&
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    shared_store(place, value);
    __builtin___clear_cache((char *)place, (char *)(place + 1));
    if (!was_writable)
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC);
    return true;
}

static uintptr_t end_of_call(const struct site *site)
{
    return (uint8_t)site->tag == RECORD_ENTER_PAIRED ? site->caller : site_callee(site);
}

void hook_call_take_out(struct site *site)
{
    uintptr_t end = end_of_call(site);
    uint32_t number = site_number(site);
    /* An exit hook may be reached by a jump. And what could not be put back is not taken out. */
    struct removed_call *call =
        (uint8_t)site->tag == RECORD_EXIT_PAIRED ? NULL : lazy_item(&removed, number);
    bool is_trampoline = patch_is_trampoline(end);
    struct code_change change = {0};
    struct module module;

    if (!call)
        return;
    module = module_recall(end);
    /* Code that is in no binary is the program's own making, and may change at any moment. */
    if (module.binary && !is_trampoline)
        change = arch_disable_call(end);
    /* A call that is out already keeps its note. If it is in, any old note is of another load. */
    if (is_trampoline ? shared_load(arch_hook_pointer(end)) != ftr_patched_entry : !change.place)
        return;
    *call = (struct removed_call){NULL, module, change, is_trampoline ? 0 : *change.place};
    if (number >= removed_end)
        removed_end = number + 1;
    shared_store(&call->site, site);
    if (is_trampoline)
        shared_store(arch_hook_pointer(end), skip_muted_hook);
    else if (!store_code(change.place, change.value))
        call->site = NULL;
}

/* Only over the runtime's own change: the library may have been loaded afresh, or patched since. */
static void put_back(const struct removed_call *call)
{
    uintptr_t end = end_of_call(call->site);

    if (!module_is_loaded(call->module, end))
        return;
    if (!call->change.place)
        shared_replace(arch_hook_pointer(end), skip_muted_hook, ftr_patched_entry);
    else if (*call->change.place == call->change.value &&
             !store_code(call->change.place, call->original))
        pool_count_loss(LOSS_NO_STUB, 1);
}

void hook_calls_put_back(void)
{
    hook_calls_await_unload = false;
    for (uint32_t i = 0; i < removed_end; i++) {
        struct removed_call *call = lazy_item(&removed, i);

        if (!call || !call->site || site_is_to_be_muted(call->site))
            continue;
        if (unloads_under_way && !call->module.permanent) {
            hook_calls_await_unload = true;
            continue;
        }
        put_back(call);
        shared_store(&call->site->stub, call->site->stub & ~STUB_HOOK_OUT);
        call->site = NULL;
    }
}
