/* Where a wrapped function enters the runtime, and how its events are recorded. */
#include "libmcount/resources/resources.h"

bool resources_are_recorded(void)
{
    /* With no hook running, nothing else would notice that tracing is to be switched on. */
    if (ftr_is_off && runtime.phase == PHASE_RECORDING && !is_helper())
        follow_changes();
    return !ftr_is_off && runtime.phase == PHASE_RECORDING && !is_helper();
}

void record_resource(enum resource_event_kind kind, unsigned detail, uint32_t frame,
                     uintptr_t address, uint64_t value)
{
    uint32_t tag = record_tag(record_kind_of(kind, detail), frame);

    if (value) {
        struct number_payload payload = {{.tag = record_tag(RECORD_DATA, RECORD_SIZE)},
                                         {PART_NUMBER, .size = sizeof value},
                                         value};

        ftr_record_with(tag, address, &payload.head, sizeof payload);
    } else {
        ftr_record(tag, address);
    }
}

void ftr_wrap(struct wrapped_call *call, const struct wrapped_function *function)
{
    (function->role <= WRAP_FREE ? wrap_allocator : wrap_lock_function)(call, function);
}
