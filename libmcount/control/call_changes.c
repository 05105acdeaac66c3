/* Lists of the changes to calls of hooks, each with the bytes that it has replaced. */
#include "libmcount/control/control.h"

struct call_change call_change_at(struct site *site, uintptr_t end, struct code_store change)
{
    struct call_change call = {
        .end = end, .site = site, .module = module_recall(end), .change = change};
    uintptr_t tail = end - sizeof call.tail;

    copy_bytes(call.original, (const void *)change.place, change.size);
    for (uintptr_t place = tail; place < end; place++)
        call.tail[place - tail] = place - change.place < change.size
                                      ? change.bytes[place - change.place]
                                      : *(const uint8_t *)place;
    return call;
}

/* A child that is forked meanwhile finds all of it, or no end. */
static void store_note(struct call_change *place, struct call_change call)
{
    uintptr_t end = call.end;

    shared_store(&place->end, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call.end = 0;
    *place = call;
    shared_store(&place->end, end);
}

/* A library that is loaded again and again takes no more room. */
bool call_changes_note(struct call_changes *list, struct call_change call)
{
    uint32_t index = call.module.permanent ? list->count : 0;
    struct call_change *place;

    while (index < list->count && lazy_item(&list->items, index)->end != call.end)
        index++;
    place = lazy_item(&list->items, index);
    if (!place)
        return false;
    store_note(place, call);
    if (index == list->count)
        shared_store(&list->count, index + 1);
    return true;
}

uint32_t call_changes_remove(struct call_changes *list, bool (*undo)(struct call_change *call))
{
    uint32_t before = list->count;

    for (uint32_t i = list->count; i-- > 0;) {
        struct call_change *call = lazy_item(&list->items, i);

        if (call->end && !undo(call))
            continue;
        store_note(call, *lazy_item(&list->items, list->count - 1));
        shared_store(&list->count, list->count - 1);
    }
    return before - list->count;
}

bool call_change_must_wait(const struct call_change *call)
{
    bool must_wait = unloads_under_way && !call->module.permanent;

    hook_calls_await_unload |= must_wait;
    return must_wait;
}

/* With no recorder to number the libraries, the code itself must show that it is the same one. */
bool call_change_is_loaded(const struct call_change *call)
{
    static struct dl_find_object found;
    uintptr_t tail = call->end - sizeof call->tail;

    if (call->module.permanent || pool_recorder_alive() || patch_is_trampoline(call->end))
        return module_is_loaded(call->module, call->end);
    return module_find(call->end, &found) &&
           (uintptr_t)found.dlfo_map_start == call->module.start && arch_is_readable(tail) &&
           has_bytes(tail, call->tail, sizeof call->tail);
}

bool call_change_undo(const struct call_change *call)
{
    return !has_bytes(call->change.place, call->change.bytes, call->change.size) ||
           live_code_store(call->change.place, call->original, call->change.size);
}
