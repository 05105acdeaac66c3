/* Sends calls of hooks to bypasses, and notes what was there so that they can come back. */
#include "libmcount/control/control.h"

static struct call_changes redirected;
static bool has_unwanted;

/* What could not be undone is not done. */
static bool store_and_note(uintptr_t end, struct code_store store)
{
    return store.place && call_changes_note(&redirected, call_change_at(NULL, end, store)) &&
           live_code_store(store.place, store.bytes, store.size);
}

static enum hook_kind kind_to_bypass(uintptr_t end)
{
    if (hook_calls_stay || patch_has_moved_call(end))
        return HOOK_NONE;
    if (!patch_is_trampoline(end))
        return arch_kind_to_bypass(end);
    return shared_load(arch_hook_pointer(end)) == ftr_patched_entry ? HOOK_PATCHED : HOOK_NONE;
}

static struct code_store store_for_pad(uintptr_t end, uintptr_t bypass)
{
    struct call_pad pad;

    for (int attempt = 0; arch_make_call_pad(&pad, end, bypass, attempt); attempt++)
        if (landing_pad_place(pad.place, pad.code, sizeof pad.code))
            return pad.store;
    return (struct code_store){0};
}

static bool redirect(uintptr_t end, enum hook_kind kind, uintptr_t bypass, bool jumps_back)
{
    if (kind == HOOK_PATCHED)
        return call_changes_note(&redirected, call_change_at(NULL, end, (struct code_store){0})) &&
               shared_replace(arch_hook_pointer(end), ftr_patched_entry, (hook_t *)bypass);
    return store_and_note(end, arch_can_replace_call(end)
                                   ? arch_take_bypass(end, bypass, jumps_back)
                                   : store_for_pad(end, bypass));
}

bool hook_call_take_bypass(uintptr_t end)
{
    struct module module = module_recall(end);
    enum hook_kind kind = module.end ? kind_to_bypass(end) : HOOK_NONE;
    uintptr_t bypasses = kind < HOOK_PAIRED ? bypasses_near(module) : 0;

    return bypasses && redirect(end, kind, bypasses + (size_t)kind * BYPASS_SIZE, false);
}

static bool count_in_trampoline(uintptr_t end, uint32_t column)
{
    struct counting_trampoline made;
    struct code_store head;

    if (!arch_make_counting_trampoline(&made, end, column) ||
        has_bytes(made.place, made.code, made.head))
        return false;
    for (size_t i = made.head; i < made.size; i++)
        if (!live_code_store(made.place + i, made.code + i, 1))
            return false;
    /* Changing the page's rights interrupts the other CPUs, so none has fetched the old bytes. */
    live_code_close();
    head = (struct code_store){made.place, made.head, {0}};
    copy_bytes(head.bytes, made.code, made.head);
    return store_and_note(end, head);
}

bool hook_call_start_counting(const struct site *site, uint32_t column)
{
    uintptr_t end = site_hook_return(site), place;
    struct module module = module_at(end);
    struct counting_bypass bypass = {module.end ? kind_to_bypass(end) : HOOK_NONE, column,
                                     site_callee(site), 0};

    if (bypass.kind == HOOK_NONE || bypass.kind == HOOK_PATCHED)
        return bypass.kind == HOOK_PATCHED && count_in_trampoline(end, column);
    /* Two jumps cost half as much as a call and its return. */
    if (bypass.kind != HOOK_PAIRED && arch_can_replace_call(end))
        bypass.back = end;
    place = counting_bypass_near(module, bypass);
    return place && redirect(end, bypass.kind, place, bypass.back);
}

static bool undo_if_unwanted(struct call_change *call)
{
    if (!call->is_unwanted || call_change_must_wait(call)) {
        has_unwanted |= call->is_unwanted;
        return false;
    }
    if (!call_change_is_loaded(call))
        return true;
    if (!call->change.place) {
        hook_t **pointer = arch_hook_pointer(call->end), *called = shared_load(pointer);

        if (is_bypass((uintptr_t)called))
            shared_replace(pointer, called, ftr_patched_entry);
        return true;
    }
    /* A call that has been taken out since then must be put back first. */
    if (!has_bytes(call->change.place, call->change.bytes, call->change.size) &&
        !has_bytes(call->change.place, call->original, call->change.size)) {
        has_unwanted = true;
        return false;
    }
    call_change_undo(call);
    return true;
}

void redirects_undo_unwanted(void)
{
    if (!has_unwanted)
        return;
    has_unwanted = false;
    call_changes_remove(&redirected, undo_if_unwanted);
}

void hook_calls_leave_bypasses(void)
{
    for (uint32_t i = 0; i < redirected.count; i++)
        lazy_item(&redirected.items, i)->is_unwanted = true;
    has_unwanted = true;
    redirects_undo_unwanted();
    live_code_close();
}
