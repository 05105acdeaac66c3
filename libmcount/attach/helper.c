/* The helper thread, and the orders that it carries out. */
#include <linux/close_range.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>

#include "arch/contract/attaching.h"
#include "libmcount/attach/attach.h"

/* From runtime.ld. */
extern __attribute__((visibility("hidden"))) char ftr_state[], ftr_state_end[];

/* The calibration must take the path that the program's threads take. */
static void register_rseq(int flags)
{
    const size_t original_size = 32;

    if (__rseq_size)
        SYSCALL(rseq, ftr_injection.helper_pointer + __rseq_offset, original_size, flags,
                arch_rseq_signature);
}

/* The first attach: what it finds here holds for all. */
static enum helper_outcome make_blank_state(void)
{
    enum helper_outcome outcome;
    char *blank;

    runtime.is_copy = true;
    outcome = copy_bind();
    if (outcome != HELPER_DONE)
        return outcome;
    blank = map_private(ftr_state_end - ftr_state);
    if (!blank)
        return HELPER_NO_MEMORY;
    runtime_describe_program();
    runtime_detach();
    for (ptrdiff_t i = 0; i < ftr_state_end - ftr_state; i++)
        if (ftr_state[i])
            blank[i] = ftr_state[i];
    ftr_injection.blank_state = (uintptr_t)blank;
    return HELPER_DONE;
}

static enum helper_outcome edit_code(void)
{
    uint32_t is_done = false;

    if (ftr_injection.change_count && !pool_exchange(REQUEST_EDIT, &is_done, sizeof is_done))
        return HELPER_NO_RECORDER;
    return is_done || !ftr_injection.change_count ? HELPER_DONE : HELPER_NOT_EDITED;
}

static enum helper_outcome start_with_loader_held(void)
{
    struct system_calls filter_calls = {0};
    enum helper_outcome outcome;

    if (!runtime_connect())
        return HELPER_NO_RECORDER;
    register_rseq(0);
    runtime_start_recording();
    register_rseq(RSEQ_FLAG_UNREGISTER);
    outcome = wrappers_take_over();
    if (outcome != HELPER_DONE)
        return outcome;
    if (next_namespace(loader_state()))
        redirect_other_namespaces(runtime.program);
    namespaces_follow_loader();
    patches_plan_for_running(&filter_calls);
    /* They cannot be diverted now, and the runtime must read a filter before it is installed. */
    return filter_calls.count || filter_calls.effects ? HELPER_OWN_FILTER : edit_code();
}

static enum helper_outcome repatch(void)
{
    struct system_calls filter_calls;

    patches_plan_for_running(&filter_calls);
    return edit_code();
}

static enum helper_outcome with_loader_held(enum helper_outcome (*work)(void))
{
    enum helper_outcome outcome = loader_hold();

    if (outcome == HELPER_DONE) {
        ftr_injection.has_hidden_frames |= may_preempt_coroutines();
        outcome = work();
    }
    loader_release();
    return outcome;
}

static enum helper_outcome start(void)
{
    enum helper_outcome outcome = ftr_injection.blank_state ? HELPER_DONE : make_blank_state();
    int counter = PR_TSC_ENABLE;

    if (outcome != HELPER_DONE)
        return outcome;
    /* From version 2.41 on, glibc has the rseq area below all of the static TLS. */
    if (-__rseq_offset > ftr_injection.tls_depth) {
        ftr_injection.tls_depth = -__rseq_offset;
        return HELPER_NEEDS_TLS;
    }
    SYSCALL(prctl, PR_GET_TSC, &counter);
    if (counter != PR_TSC_ENABLE)
        return HELPER_NO_COUNTER;
    ftr_injection.stage = COPY_STARTED;
    runtime.session = ftr_injection.session;
    /* Before any lock is taken, so that a child does not inherit it. */
    guards_watch_forks();
    outcome = own_mappings_start() ? with_loader_held(start_with_loader_held) : HELPER_NO_MEMORY;
    /* The calls that were open may have changed the filters. */
    if (outcome == HELPER_DONE)
        changes_apply();
    return outcome;
}

/* A loader that never comes to rest has been stopped, or is that of a parent's other thread. */
static void undo_changes(void)
{
    const int most_tries = 100;
    bool is_done = false;

    for (int i = 0; !is_done && i < most_tries; i++) {
        is_done = loader_hold() != HELPER_DONE;
        ftr_injection.change_count = 0;
        ftr_injection.has_hidden_frames |= may_preempt_coroutines();
        if (runtime.is_copy)
            wrappers_give_back();
        with_lock(tables) {
            hook_calls_restore_all();
            sites_drop_plans();
            patches_list_for_undoing();
            is_done |= !hook_calls_await_unload;
        }
        loader_release();
    }
}

static enum helper_outcome undo(void)
{
    shared_store(&hook_calls_stay, true);
    shared_store(&has_finished, true);
    runtime_detach();
    threads_stop();
    if (runtime.pool)
        undo_changes();
    loader_unwatch();
    ftr_injection.stage = COPY_UNDONE;
    return HELPER_DONE;
}

static enum helper_outcome free_memory(void)
{
    sites_retire();
    own_mappings_unmap_all();
    ftr_injection.stage = COPY_BLANK;
    return HELPER_DONE;
}

static enum helper_outcome carry_out(enum helper_order order)
{
    /* A program that is just starting holds it, and counts on having one thread. */
    if (!runtime.is_copy && order != ORDER_START) {
        lock(&ftr_process.loader_lock);
        loader_release();
    }
    switch (order) {
    case ORDER_START:
        return start();
    case ORDER_UNDO:
        return undo();
    case ORDER_FREE:
        return free_memory();
    default:
        changes_apply();
        return order == ORDER_REPATCH && !has_finished ? with_loader_held(repatch) : HELPER_DONE;
    }
}

static _Noreturn void helper_main(enum helper_order order)
{
    uintptr_t memory = ftr_injection.helper_memory;
    size_t size = ftr_injection.helper_size;

    helper_take_profiling_signals();
    ftr_injection.changes = ftr_injection.change_count = ftr_injection.unmade_edits = 0;
    SYSCALL(prctl, PR_SET_NAME, HELPER_NAME);
    SYSCALL(madvise, memory, size, MADV_DONTFORK);
    /* A descriptor in the program's table would change the numbers that the program gets. */
    ftr_injection.outcome =
        SYSCALL(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) ? HELPER_NOT_ALLOWED : carry_out(order);
    helper_leave_profiling_signals();
    arch_unmap_and_exit(memory, size);
}

KEPT struct injection ftr_injection = {
    .helper_main = (uintptr_t)helper_main,
    .call_code = (uintptr_t)ftr_call_code,
    .call_code_end = (uintptr_t)ftr_call_code_end,
    .transfer_code = (uintptr_t)ftr_transfer_code,
    .transfer_code_end = (uintptr_t)ftr_transfer_code_end,
    .state = (uintptr_t)ftr_state,
    .state_end = (uintptr_t)ftr_state_end,
    .patched_entry = (uintptr_t)ftr_patched_entry,
    .open_guards = (uintptr_t)&open_guards,
    .stub_blocks = (uintptr_t)stub_blocks,
    .pool = (uintptr_t)&runtime.pool,
};
