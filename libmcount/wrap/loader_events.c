/*
 * Hears of libraries as they come and go, from the function that the loader calls for debuggers.
 * The loader holds its lock then, so only one thread at a time is here.
 */
#include "libmcount/wrap/wrap.h"

enum { MOST_WAITS = 10000 };

static bool is_watched;
static uintptr_t unwatched_word; /* at the start of that function */
static bool is_unloading;

static bool has_state(int wanted)
{
    for (const struct r_debug *state = loader_state(); state; state = next_namespace(state))
        if ((int)shared_load(&state->r_state) == wanted)
            return true;
    return false;
}

static bool is_consistent(void)
{
    return !has_state(RT_ADD) && !has_state(RT_DELETE);
}

static void follow_loader(void)
{
    uint64_t start, start_ns;

    if (runtime.is_copy && is_unloading != has_state(RT_DELETE)) {
        is_unloading = !is_unloading;
        sites_follow_unload(is_unloading ? 1 : -1);
        if (runtime.phase == PHASE_RECORDING && shared_load(&hook_calls_await_unload))
            changes_apply();
    }
    if (runtime.phase != PHASE_RECORDING || !is_consistent())
        return;
    start = pool_ticks();
    start_ns = clock_now_ns();
    namespaces_follow_loader();
    if (patches_forget_unloaded())
        sites_follow_unload(0);
    patches_add_loaded();
    pool_tell_delay(start_ns);
    record_stall(start);
}

static void on_loader_event(void)
{
    if (runtime.has_ended_in_sandbox)
        return;
    with_guard() {
        shared_store(&ftr_process.loader_waits, true);
        with_lock(loader) {
            shared_store(&ftr_process.loader_waits, false);
            follow_loader();
        }
    }
}

bool loader_watch(bool may_be_running)
{
    const struct r_debug *state = loader_state();
    struct code_edit edit = {.offset = state->r_brk - state->r_ldbase};
    struct extent loader;

    if (is_watched || !may_make_code() || !extent_read(&loader, state->r_ldbase) ||
        !arch_divert_empty_function((const uint8_t *)state->r_brk, on_loader_event, &edit))
        return is_watched;
    copy_bytes(&unwatched_word, (const void *)state->r_brk, sizeof unwatched_word);
    if (may_be_running) {
        /* The function is aligned, so one store changes all of the instruction. */
        uintptr_t word = unwatched_word;

        copy_bytes(&word, edit.after, edit.size);
        is_watched = state->r_brk % sizeof word == 0 &&
                     module_store(loader.start, (uintptr_t *)state->r_brk, word);
    } else {
        is_watched = extent_edit(&loader, &edit, 1) == PATCH_APPLIED;
    }
    return is_watched;
}

void loader_unwatch(void)
{
    const struct r_debug *state = loader_state();

    if (unwatched_word && state->r_brk % sizeof unwatched_word == 0 &&
        module_store(state->r_ldbase, (uintptr_t *)state->r_brk, unwatched_word))
        is_watched = false;
}

/* It announces a library before it relocates it, and writes to the library until then. */
static bool is_at_rest(void)
{
    for (const struct r_debug *state = loader_state(); state; state = next_namespace(state))
        for (const struct link_map *map = state->r_map; map; map = map->l_next)
            if (!is_consistent() || (!running_module(map).end && map->l_addr != state->r_ldbase))
                return false;
    return is_consistent();
}

enum helper_outcome loader_hold(void)
{
    bool can_hold;

    lock(&ftr_process.loader_lock);
    with_lock(tables)
        can_hold = loader_watch(true);
    for (int i = 0; can_hold && i < MOST_WAITS; i++) {
        bool loader_waits = shared_load(&ftr_process.loader_waits);

        if (!is_unloading && !shared_load(&unloads_under_way) &&
            (loader_waits ? !has_state(RT_DELETE) : is_at_rest()))
            return HELPER_DONE;
        /* A library that is on its way out must go first. */
        if (loader_waits)
            loader_release();
        sleep_briefly();
        if (loader_waits)
            lock(&ftr_process.loader_lock);
    }
    return can_hold ? HELPER_LOADER_BUSY : HELPER_NOT_ALLOWED;
}

void loader_release(void)
{
    unlock(&(uint32_t *){&ftr_process.loader_lock});
}
