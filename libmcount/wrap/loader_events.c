/*
 * Hears of libraries as they come and go, from the function that the loader calls for debuggers.
 * The loader holds its lock then, so only one thread at a time is here.
 */
#include "libmcount/wrap/wrap.h"

static bool is_consistent(void)
{
    const struct r_debug *state = loader_state();

    while (state && state->r_state == RT_CONSISTENT)
        state = next_namespace(state);
    return !state;
}

static void on_loader_event(void)
{
    uint64_t start, start_ns;

    if (runtime.phase != PHASE_RECORDING || !is_consistent())
        return;
    start = pool_ticks();
    with_guard() {
        start_ns = clock_now_ns();
        namespaces_follow_loader();
        if (patches_forget_unloaded())
            sites_follow_unload(0);
        patches_add_loaded();
        pool_tell_delay(start_ns);
    }
    record_stall(start);
}

bool loader_watch(bool may_be_running)
{
    static bool is_watched;
    const struct r_debug *state = loader_state();
    struct code_edit edit = {.offset = state->r_brk - state->r_ldbase};
    struct extent loader;

    if (is_watched || !may_make_code() || !extent_read(&loader, state->r_ldbase) ||
        !arch_divert_empty_function((const uint8_t *)state->r_brk, on_loader_event, &edit))
        return is_watched;
    if (may_be_running) {
        /* The function is aligned, so one store changes all of the instruction. */
        uintptr_t *code = (uintptr_t *)state->r_brk, word = *code;

        copy_bytes(&word, edit.after, edit.size);
        is_watched = state->r_brk % sizeof word == 0 && module_store(loader.start, code, word);
    } else {
        is_watched = extent_edit(&loader, &edit, 1) == PATCH_APPLIED;
    }
    return is_watched;
}
