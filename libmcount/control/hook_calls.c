/*
 * Takes muted hooks out of the code, where the system allows that, and puts them back. Many sites
 * can share one call of a hook. The first to take it out notes what was there.
 *
 * A trampoline first gets another pointer to call, which always works. Then the edits that lead to
 * it are undone, where that can be done.
 */
#include "libmcount/control/control.h"

bool hook_calls_await_unload;
bool hook_calls_stay;
static struct call_changes removed;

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

static bool is_calling_hook(uintptr_t trampoline)
{
    hook_t *called = shared_load(arch_hook_pointer(trampoline));

    return called == ftr_patched_entry || is_bypass((uintptr_t)called);
}

bool hook_call_take_out(struct site *site, uintptr_t end)
{
    bool is_trampoline = patch_is_trampoline(end);
    struct code_store change = {0};

    if (hook_calls_stay || patch_has_moved_call(end))
        return false;
    /* Code that is in no binary is the program's own making, and may change at any moment. */
    if (module_recall(end).end && !is_trampoline)
        change = arch_disable_call(end);
    if (is_trampoline ? !is_calling_hook(end) : !change.place)
        return false;
    /* What could not be put back is not taken out. */
    if (!call_changes_note(&removed, call_change_at(site, end, change)))
        return false;
    if (is_trampoline)
        take_out_trampoline(site, end);
    return is_trampoline || live_code_store(change.place, change.bytes, change.size);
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

static bool put_back_if_unmuted(struct call_change *call)
{
    if (site_is_to_be_muted(call->site) || call_change_must_wait(call))
        return false;
    if (call_change_is_loaded(call) &&
        !(call->change.place ? call_change_undo(call) : put_back_trampoline(call->end)))
        pool_count_loss(LOSS_NO_STUB, 1);
    return true;
}

uint32_t hook_calls_put_back(void)
{
    uint32_t count;

    hook_calls_await_unload = false;
    count = call_changes_remove(&removed, put_back_if_unmuted);
    redirects_undo_unwanted();
    return count;
}

/* A patched function has its own bytes while its trampoline is out. */
static bool restore(struct call_change *call)
{
    return !call->change.place || (!call_change_must_wait(call) &&
                                   (!call_change_is_loaded(call) || call_change_undo(call)));
}

void hook_calls_restore_all(void)
{
    shared_store(&hook_calls_stay, true);
    hook_calls_await_unload = false;
    hook_calls_take_out_patches();
    call_changes_remove(&removed, restore);
    hook_calls_leave_bypasses();
}
