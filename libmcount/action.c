/* The hooks come here for a site whose plan has actions: triggers, and values to record. */
#include "libmcount/capture.h"
#include "libmcount/counters.h"

/* Rounds up, and leaves room for the RECORD_DATA in front. */
static size_t records_for(size_t size)
{
    return 1 + (size + RECORD_SIZE - 1) / RECORD_SIZE;
}

void *payload_add(struct payload *payload, enum payload_part part, size_t size)
{
    struct part_header *header = (struct part_header *)payload->next;
    size_t whole = sizeof *header + (size + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;

    if (size > MAX_PAYLOAD_SIZE || whole > (size_t)(payload->end - payload->next))
        return NULL;
    *header = (struct part_header){part, size};
    payload->next += whole;
    return header + 1;
}

void payload_record(struct payload *payload, uint32_t tag, uintptr_t value)
{
    size_t size = payload->next - (unsigned char *)(payload->records + 1);

    if (!size) {
        ftr_record(tag, value);
        return;
    }
    payload->records[0] = record_make(payload->start_ticks, 0, record_tag(RECORD_DATA, size));
    ftr_record_with(tag, value, payload->records, records_for(size) * RECORD_SIZE);
}

struct payload payload_start(struct record *records, size_t count)
{
    return (struct payload){records, (unsigned char *)(records + 1),
                            (unsigned char *)(records + count), pool_ticks()};
}

/* A frame of its own, so that a plan without a payload needs little stack. */
static __attribute__((noinline)) void record_with_payload(const struct hooked_call *call)
{
    size_t count = records_for(call->plan.payload_size);
    struct record records[count];
    struct payload payload = payload_start(records, count);

    counters_add(&payload);
    capture_values(call, &payload);
    payload_record(&payload, call->tag, (uintptr_t)call->slot);
}

static void record_call(const struct hooked_call *call)
{
    if (call->plan.payload_size)
        record_with_payload(call);
    else
        ftr_record(call->tag, (uintptr_t)call->slot);
}

static struct hooked_call describe(uint32_t tag, uintptr_t *slot, bool is_entry,
                                   const struct arch_registers *registers)
{
    struct hooked_call call = {
        .tag = tag & ~TAG_ACTS, .slot = slot, .is_entry = is_entry, .registers = registers};

    call.plan = pool_plan(call.tag >> RECORD_DETAIL_SHIFT, &call.program);
    return call;
}

void ftr_entry_action(const struct site *site, uintptr_t *slot,
                      const struct arch_registers *registers)
{
    struct hooked_call call = describe(site->tag, slot, true, registers);
    uint32_t actions = call.plan.actions;

    call.hook_return = site_hook_return(site);
    if (actions & ACTION_FINISH)
        control_finish();
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch(!(actions & ACTION_TRACE_OFF));
    if (!ftr_is_off) {
        if ((uint8_t)call.tag != RECORD_ENTER_PAIRED)
            arch_divert_return(registers, slot, (uintptr_t)ftr_stubs + (site->stub & ~STUB_FLAGS));
        record_call(&call);
    }
    deadline_start(&call);
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_TRIGGER, call.tag >> RECORD_DETAIL_SHIFT);
}

void ftr_exit_action(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers)
{
    struct hooked_call call = describe(tag, slot, false, registers);

    if (!ftr_is_off)
        record_call(&call);
    deadline_check(&call);
}
