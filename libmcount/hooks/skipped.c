/* The hooks come here from calls that they skip: to count them, or to have them made cheaper. */
#include "libmcount/hooks/hooks.h"

void ftr_muted_exit(struct site *site, uintptr_t hook_return)
{
    static uint32_t failures;
    const uint32_t most_failures = 1024;
    uint64_t start = runtime.phase == PHASE_RECORDING ? pool_ticks() : 0;

    if (!can_change_code()) {
        ftr_exit_calls_stay = true;
        return;
    }
    with_tables_locked() {
        /* Another thread may have been first, so one failure is no reason to stop. */
        if (site->stub & STUB_MUTED && module_at(hook_return).end &&
            hook_call_take_out(site, hook_return))
            failures = 0;
        else if (++failures == most_failures)
            ftr_exit_calls_stay = true;
        live_code_close();
    }
    record_stall(start);
}

/* Each call that cannot be changed, and each switch, makes the next try come later. */
static uint32_t failed_tries;

static bool is_time_to_try(void)
{
    static uint32_t chances;

    return ++chances % (1 + failed_tries) == 0;
}

static void note_failed_try(void)
{
    const uint32_t most_failures = 256;

    failed_tries += failed_tries < most_failures;
}

void ftr_often_skipped(struct site *site)
{
    uint64_t start;

    if (runtime.phase != PHASE_RECORDING || !site->tag || !is_time_to_try())
        return;
    start = pool_ticks();
    with_tables_locked() {
        if (site->stub & STUB_MUTED && !(site->stub & STUB_LEFT_ALONE))
            site_take_hook_out(site);
        else if (!runtime.settings.filter.is_used || site->stub & STUB_HAS_RULE ||
                 !hook_call_take_bypass(site_callee(site)))
            note_failed_try();
        bypasses_set_gate(ftr_gate ?: GATE_OFF);
    }
    record_stall(start);
}

static __attribute__((noinline)) void start_counting(const struct site *site, uint32_t column)
{
    uint64_t start = pool_ticks();
    bool has_changed = false;

    if (!can_change_code() || !is_time_to_try())
        return;
    with_tables_locked() {
        has_changed = hook_call_start_counting(site, column);
        if (!has_changed)
            note_failed_try();
        live_code_close();
    }
    if (has_changed)
        record_stall(start);
}

void ftr_count_call(struct site *site)
{
    /* As the hooks choose one in 1,024, so that no loop keeps in step with it. */
    const uint16_t scatter = 0x9e37, chosen = 64;
    uint32_t column = site_column(site);

    if (column) {
        if (ftr_is_off)
            follow_while_off(site);
        if (ftr_is_off)
            return;
        stream_count_call(column);
        /* That may have opened a chunk, which has no notice. */
        follow_changes();
    }
    if ((uint16_t)(++ftr_filter.skipped * scatter) >= chosen)
        return;
    if (column)
        start_counting(site, column);
    else
        ftr_often_skipped(site);
}
