/*
 * Tells the recorder when the program leaves calls sideways or changes stack. These are only hints,
 * which make times exact: the program is safe without them.
 */
#include <signal.h>

#include "libmcount/wrap/wrap.h"

void __longjmp_chk(jmp_buf buffer, int value) __attribute__((noreturn));

static uint32_t probe_at(uintptr_t address)
{
    struct module module = module_recall(address);
    enum loss_cause cause;

    if (!module.end)
        with_tables_locked()
            module = module_at(address);
    return module.end
               ? pool_probe((struct probe){address - module.start, .binary = module.binary}, &cause)
               : 0;
}

/* Calls that are inlined share a frame, so only the jump's target tells whether they end. */
static void mark_jump(const struct __jmp_buf_tag *buffer)
{
    uintptr_t stack_pointer = arch_jump_stack(buffer);
    bool is_in_skipped_call = filter_doubt(stack_pointer);
    uint32_t probe = 0;

    if (has_paired_sites && !is_in_skipped_call && runtime.phase == PHASE_RECORDING) {
        uintptr_t target = arch_jump_target(buffer);

        /* The call of setjmp may have been traced itself. */
        probe = probe_at(is_stub(target) ? stub_site(target)->caller : target);
    }
    record_hint(record_tag(RECORD_JUMP, probe), stack_pointer);
}

#define DEFINE_JUMP(name)                                                                          \
    EXPORT void name(jmp_buf buffer, int value)                                                    \
    {                                                                                              \
        mark_jump(buffer);                                                                         \
        NEXT(name)(buffer, value);                                                                 \
        __builtin_unreachable();                                                                   \
    }

DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk)

static void mark_stack(uint32_t kind, const stack_t *stack)
{
    size_t units = stack->ss_size / RECORD_STACK_UNIT;

    if (units >> (32 - RECORD_DETAIL_SHIFT) == 0)
        record_hint(record_tag(kind, units), (uintptr_t)stack->ss_sp);
}

void *ftr_before_makecontext(const ucontext_t *context)
{
    mark_stack(RECORD_STACK, &context->uc_stack);
    return NEXT(makecontext);
}

static void mark_switch(const ucontext_t *target)
{
    filter_switch_stacks();
    record_hint(RECORD_SWITCH, arch_context_stack(target));
}

void *ftr_before_setcontext(const ucontext_t *target)
{
    mark_switch(target);
    return NEXT(setcontext);
}

void *ftr_before_swapcontext(ucontext_t *saved, const ucontext_t *target)
{
    if (saved != target)
        mark_switch(target);
    return NEXT(swapcontext);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = NEXT(sigaltstack)(stack, old);

    if (result == 0 && stack) {
        stack_t used = stack->ss_flags & SS_DISABLE ? (stack_t){0} : *stack;

        filter_set_signal_stack((uintptr_t)used.ss_sp, used.ss_size);
        mark_stack(RECORD_SIGNAL_STACK, &used);
    }
    return result;
}
