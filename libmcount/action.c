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
    payload->records[0] =
        record_make(payload->start_ticks, payload->start_ticks != 0, record_tag(RECORD_DATA, size));
    ftr_record_with(tag, value, payload->records, records_for(size) * RECORD_SIZE);
}

static struct payload untimed_payload(struct record *records, size_t count)
{
    return (struct payload){records, (unsigned char *)(records + 1),
                            (unsigned char *)(records + count), 0};
}

struct payload payload_start(struct record *records, size_t count)
{
    struct payload payload = untimed_payload(records, count);

    payload.start_ticks = pool_ticks();
    return payload;
}

/* A frame of its own, so that a plan without a payload needs little stack. */
static __attribute__((noinline)) void record_with_payload(const struct hooked_call *call,
                                                          struct capture_program program)
{
    size_t count = records_for(call->plan.payload_size);
    struct record records[count];
    struct payload payload = untimed_payload(records, count);

    if (counter_count()) {
        payload.start_ticks = pool_ticks();
        counters_add(&payload);
    }
    capture_values(call, program, &payload);
    payload_record(&payload, call->tag, (uintptr_t)call->slot);
}

static void record_call(const struct hooked_call *call)
{
    struct capture_program program = capture_program_of(call);

    if (call->plan.payload_size && (program.steps || counter_count()))
        record_with_payload(call, program);
    else
        ftr_record(call->tag, (uintptr_t)call->slot);
}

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
    call.hook_return = site_hook_return(site);
    actions = call.plan.actions;
    if (actions & ACTION_FINISH)
        control_finish();
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch(!(actions & ACTION_TRACE_OFF));
    if (!ftr_is_off) {
        if ((uint8_t)call.tag != RECORD_ENTER_PAIRED)
            arch_divert_return(registers, slot, site_stub(site));
        record_call(&call);
    }
    deadline_start(&call);
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_TRIGGER, call.tag >> RECORD_DETAIL_SHIFT);
}

void ftr_exit_action(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers)
{
    struct hooked_call call;

    describe(&call, tag, slot, registers);
    if (!ftr_is_off)
        record_call(&call);
    deadline_check(&call);
}
