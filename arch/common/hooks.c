#include "arch/common/hooks.h"

void ftr_record(uint32_t tag, uintptr_t value)
{
    ftr_record_slowly(tag, value);
}

void ftr_record_with(uint32_t tag, uintptr_t value, const struct record *data, size_t size)
{
    ftr_record_slowly_with(tag, value, data, size);
}

void hook_enter(const struct site *site, uintptr_t *slot, const struct arch_registers *registers)
{
    int32_t stub = shared_load(&site->stub);

    if (stub & STUB_MUTED) {
        if (stub & (STUB_HOOK_OUT | STUB_LEFT_ALONE))
            return;
        if (ftr_counts_calls)
            ftr_count_call((struct site *)site);
        else if (site->tag && ++ftr_filter.skipped % 1024 == 0)
            ftr_often_skipped((struct site *)site);
        return;
    }
    if (stub & STUB_SPECIAL || shared_load(&ftr_gate)) {
        ftr_entry_action((struct site *)site, slot, registers);
    } else {
        arch_divert_return(registers, slot, site_stub(site));
        ftr_record(site->tag, (uintptr_t)slot);
    }
}

static void leave(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers)
{
    if (tag & TAG_ACTS || shared_load(&ftr_gate))
        ftr_exit_action(tag, slot, registers);
    else
        ftr_record(tag, (uintptr_t)slot);
}

void hook_stub_exit(uintptr_t *slot, const struct arch_registers *registers)
{
    const struct site *site = stub_site(*slot);

    leave(site->tag + RECORD_EXIT - RECORD_ENTER, slot, registers);
    *slot = site->caller;
}

void hook_paired_exit(uintptr_t function, uintptr_t *stack, const struct arch_registers *registers)
{
    const struct site *site = site_find(0, function) ?: ftr_paired_site(function, 0, 0, NULL, NULL);

    if (site && !(shared_load(&site->stub) & STUB_MUTED))
        leave(site->tag, stack, registers);
    else if (site && !ftr_exit_calls_stay && *stack != arch_paired_call_site(registers))
        ftr_muted_exit((struct site *)site, *stack);
}
