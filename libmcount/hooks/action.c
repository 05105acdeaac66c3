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
    call->plan = pool_plan(call->tag >> RECORD_DETAIL_SHIFT, &call->program);
}

void ftr_entry_action(const struct site *site, uintptr_t *slot,
                      const struct arch_registers *registers)
{
    struct hooked_call call;
    uint32_t actions;

    describe(&call, site->tag, slot, registers);
    call.is_entry = true;
    call.hook_return = site_callee(site);
    actions = call.plan.actions;
    /* First, so that the call which turns tracing on is in the trace, and that which ends it is
     * not. */
    if (actions & (ACTION_FINISH | ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_act(actions);
    if (!ftr_is_off) {
        if ((uint8_t)call.tag != RECORD_ENTER_PAIRED)
            arch_divert_return(registers, slot, site_stub(site));
        capture_record(&call);
    }
    /* After the record, so that a snapshot has this call, and its time excludes the capture. */
    deadline_start(&call);
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_TRIGGER, call.tag >> RECORD_DETAIL_SHIFT);
}

void ftr_exit_action(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers)
{
    struct hooked_call call;

    describe(&call, tag, slot, registers);
    if (!ftr_is_off)
        capture_record(&call);
    deadline_check(&call);
}
