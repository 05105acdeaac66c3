/* The hooks come here for a site whose plan has actions: triggers, and values to record. */
#include "libmcount/hooks/hooks.h"

/* Member by member: clearing or copying the whole would cost as much as the rest of a call. */
static inline void describe(struct hooked_call *call, uint32_t tag, uintptr_t *slot,
                            const struct arch_registers *registers)
{
    call->tag = tag & ~TAG_ACTS;
    call->is_entry = false;
    call->slot = slot;
    call->registers = registers;
    call->hook_return = 0;
    call->program = NULL;
    call->plan = tag & TAG_ACTS ? pool_plan(call->tag >> RECORD_DETAIL_SHIFT, &call->program)
                                : (struct plan){0};
}

void follow_while_off(struct site *site)
{
    follow_changes();
    if (ftr_is_off && site)
        control_call_while_off(site);
}

static void enter(const struct hooked_call *call, const struct site *site)
{
    enum verdict verdict = shared_load(&ftr_gate)              ? filter_enter(call, site)
                           : call->plan.actions & ACTION_EVERY ? filter_without_frames(call)
                                                               : CALL_RECORDED;

    if (verdict != CALL_SKIPPED && (uint8_t)call->tag != RECORD_ENTER_PAIRED)
        arch_divert_return(call->registers, call->slot, site_stub(site));
    if (verdict == CALL_RECORDED)
        capture_record(call);
    else if (verdict == CALL_PASSED_OVER)
        filter_record_passed_over(call->tag, (uintptr_t)call->slot);
}

void ftr_entry_action(struct site *site, uintptr_t *slot, const struct arch_registers *registers)
{
    struct hooked_call call;
    uint32_t actions;

    if (ftr_is_off) {
        follow_while_off(site);
        if (ftr_is_off && !(site->stub & STUB_HAS_RULE))
            return;
    }
    describe(&call, site->tag, slot, registers);
    call.is_entry = true;
    call.hook_return = site_callee(site);
    actions = call.plan.actions;
    /* First, so that the call which turns tracing on is in the trace, and that which ends it is
     * not. */
    if (actions & (ACTION_FINISH | ACTION_TRACE_ON | ACTION_TRACE_OFF)) {
        /* An earlier switch that is still pending must not undo this one. */
        follow_changes();
        control_act(actions);
    }
    if (!ftr_is_off && actions & ACTION_WATCH)
        watch_variables();
    if (!ftr_is_off)
        enter(&call, site);
    /* After the record, so that a snapshot has this call, and its time excludes the capture. */
    deadline_start(&call);
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_TRIGGER, call.tag >> RECORD_DETAIL_SHIFT);
}

void ftr_exit_action(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers)
{
    struct hooked_call call;

    describe(&call, tag, slot, registers);
    if (ftr_is_off && (uint8_t)tag == RECORD_EXIT_PAIRED && registers)
        follow_while_off(site_find(0, arch_paired_function(registers)));
    if (!ftr_is_off && call.plan.actions & ACTION_WATCH)
        watch_variables();
    if (!ftr_is_off && (!shared_load(&ftr_gate) || filter_exit(&call)))
        capture_record(&call);
    deadline_check(&call);
}
