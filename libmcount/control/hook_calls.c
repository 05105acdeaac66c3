/*
 * Takes muted hooks out of the code, where the system allows that, and puts them back. Many sites
 * can share one call of a hook. The first to take it out notes what was there.
 *
 * A trampoline first gets another pointer to call, which always works. Then the edits that lead to
 * it are undone, where that can be done.
 */
#include "libmcount/control/control.h"

struct removed_call {
    struct site *site;
    uintptr_t end;
    struct module module;     /* that the call is in */
    struct code_store change; /* with no place for a trampoline */
    code_unit_t original;
};

bool hook_calls_await_unload;
static LAZY_ARRAY(struct removed_call) removed;
static uint32_t removed_count;

/* A trampoline calls this in place of the hook. It changes no register. */
static void skip_muted_hook(void)
{
}

/* Once the recorder has left, nothing tells the runtime of a library that has gone. */
static bool can_edit(const struct applied_set *set)
{
    static struct dl_find_object found;

    return set->permanent ||
           (set->map && !unloads_under_way && module_find(set->module_start, &found) &&
            found.dlfo_link_map == set->map);
}

static const struct code_edit *first_edit_for(const struct applied_set *set, uint32_t hook)
{
    uint32_t low = 0, high = set->edit_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (set->edits[middle].hook < hook)
            low = middle + 1;
        else
            high = middle;
    }
    return set->edits + low;
}

#define for_each_edit_of(edit, set, pointer)                                                       \
    for (const struct code_edit *(edit) = first_edit_for(set, (pointer) - (set)->hooks);           \
         (edit) < (set)->edits + (set)->edit_count && (set)->hooks + (edit)->hook == (pointer);    \
         (edit)++)

static void take_out_trampoline(const struct site *site, uintptr_t end)
{
    struct applied_set set = patch_set_at(end);
    hook_t **pointer = arch_hook_pointer(end);
    enum undoing reason = has_finished                  ? UNDO_AT_END
                          : site_is_muted_by_plan(site) ? UNDO_TO_MUTE
                                                        : UNDO_WHILE_OFF;

    shared_store(pointer, skip_muted_hook);
    if (can_edit(&set))
        for_each_edit_of(edit, &set, pointer)
            edit_undo(set.module_start, edit, reason);
}

static void take_out_set(const struct applied_set *set)
{
    for (uint32_t i = 0; i < set->hook_count; i++)
        shared_store(&set->hooks[i], skip_muted_hook);
    for (uint32_t i = 0, count = can_edit(set) ? set->edit_count : 0; i < count; i++)
        edit_undo(set->module_start, &set->edits[i], UNDO_AT_END);
}

void hook_calls_take_out_patches(void)
{
    patches_visit_sets(take_out_set);
}

/* A child that is forked meanwhile finds all of it, or no site. */
static void store_note(struct removed_call *place, struct removed_call call)
{
    struct site *site = call.site;

    shared_store(&place->site, NULL);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call.site = NULL;
    *place = call;
    shared_store(&place->site, site);
}

/* A library that is loaded again and again takes no more room. */
static bool note_removal(struct removed_call call)
{
    uint32_t index = call.module.permanent ? removed_count : 0;
    struct removed_call *place;

    while (index < removed_count && lazy_item(&removed, index)->end != call.end)
        index++;
    place = lazy_item(&removed, index);
    if (!place)
        return false;
    store_note(place, call);
    if (index == removed_count)
        shared_store(&removed_count, index + 1);
    return true;
}

static bool is_calling_hook(uintptr_t trampoline)
{
    hook_t *called = shared_load(arch_hook_pointer(trampoline));

    return called == ftr_patched_entry || is_bypass((uintptr_t)called);
}

static enum hook_kind kind_to_bypass(uintptr_t end)
{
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
    struct code_store store;

    if (kind == HOOK_PATCHED)
        return shared_replace(arch_hook_pointer(end), ftr_patched_entry, (hook_t *)bypass);
    store = arch_can_replace_call(end) ? arch_take_bypass(end, bypass, jumps_back)
                                       : store_for_pad(end, bypass);
    return store.place && live_code_store(store.place, store.bytes, store.size);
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

    if (!arch_make_counting_trampoline(&made, end, column) ||
        has_bytes(made.place, made.code, made.head))
        return false;
    for (size_t i = made.head; i < made.size; i++)
        if (!live_code_store(made.place + i, made.code + i, 1))
            return false;
    /* Changing the page's rights interrupts the other CPUs, so none has fetched the old bytes. */
    live_code_close();
    return live_code_store(made.place, made.code, made.head);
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

bool hook_call_take_out(struct site *site, uintptr_t end)
{
    struct removed_call call = {site, end, module_recall(end), {0}, 0};
    bool is_trampoline = patch_is_trampoline(end);

    /* Code that is in no binary is the program's own making, and may change at any moment. */
    if (call.module.end && !is_trampoline)
        call.change = arch_disable_call(end);
    if (is_trampoline ? !is_calling_hook(end) : !call.change.place)
        return false;
    call.original = is_trampoline ? 0 : *(const code_unit_t *)call.change.place;
    /* What could not be put back is not taken out. */
    if (!has_finished && !note_removal(call))
        return false;
    if (is_trampoline)
        take_out_trampoline(site, end);
    return is_trampoline || live_code_store(call.change.place, call.change.bytes, call.change.size);
}

static bool put_back_trampoline(uintptr_t end)
{
    struct applied_set set = patch_set_at(end);
    hook_t **pointer = arch_hook_pointer(end);
    bool is_whole = true;

    if (shared_load(pointer) == skip_muted_hook && can_edit(&set))
        for_each_edit_of(edit, &set, pointer)
            is_whole &= edit_redo(set.module_start, edit);
    /* Last, so that a child which is forked half-way through does the rest. */
    shared_replace(pointer, skip_muted_hook, ftr_patched_entry);
    return is_whole;
}

/* Only over the runtime's own change: the library may have been loaded afresh, or patched since. */
static bool put_back(const struct removed_call *call)
{
    code_unit_t changed;

    if (!module_is_loaded(call->module, call->end))
        return true;
    if (!call->change.place)
        return put_back_trampoline(call->end);
    __builtin_memcpy(&changed, call->change.bytes, sizeof changed);
    return *(const code_unit_t *)call->change.place != changed ||
           live_code_store(call->change.place, &call->original, sizeof call->original);
}

uint32_t hook_calls_put_back(void)
{
    uint32_t before = removed_count;

    hook_calls_await_unload = false;
    for (uint32_t i = removed_count; i-- > 0;) {
        struct removed_call *call = lazy_item(&removed, i);

        if (!call->site || site_is_to_be_muted(call->site))
            continue;
        if (unloads_under_way && !call->module.permanent) {
            hook_calls_await_unload = true;
            continue;
        }
        if (!put_back(call))
            pool_count_loss(LOSS_NO_STUB, 1);
        store_note(call, *lazy_item(&removed, removed_count - 1));
        shared_store(&removed_count, removed_count - 1);
    }
    return before - removed_count;
}
