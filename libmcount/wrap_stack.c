/*
 * Tells the recorder when the program leaves calls sideways or changes stack. These are only hints,
 * which make times exact: the program is safe without them.
 */
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <unwind.h>

#include "libmcount/peek.h"

enum { FRAMES_ON_STACK = 136 };

_Unwind_Reason_Code ftr_stub_personality(int version, _Unwind_Action actions,
                                         _Unwind_Exception_Class class,
                                         struct _Unwind_Exception *exception,
                                         struct _Unwind_Context *context)
{
    (void)version;
    (void)class;
    (void)exception;
    if (actions & _UA_CLEANUP_PHASE)
        stream_mark(RECORD_UNWIND, arch_unwound_slot(context));
    return _URC_CONTINUE_UNWIND;
}

void __longjmp_chk(jmp_buf buffer, int value) __attribute__((noreturn));

#define DEFINE_JUMP(name)                                                                          \
    EXPORT void name(jmp_buf buffer, int value)                                                    \
    {                                                                                              \
        stream_mark(RECORD_JUMP, arch_jump_stack(buffer));                                         \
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
        stream_mark(record_tag(kind, units), (uintptr_t)stack->ss_sp);
}

void *ftr_before_makecontext(const ucontext_t *context)
{
    mark_stack(RECORD_STACK, &context->uc_stack);
    return NEXT(makecontext);
}

void *ftr_before_setcontext(const ucontext_t *target)
{
    stream_mark(RECORD_SWITCH, arch_context_stack(target));
    return NEXT(setcontext);
}

void *ftr_before_swapcontext(ucontext_t *saved, const ucontext_t *target)
{
    if (saved != target)
        stream_mark(RECORD_SWITCH, arch_context_stack(target));
    return NEXT(swapcontext);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = NEXT(sigaltstack)(stack, old);

    if (result == 0 && stack)
        mark_stack(RECORD_SIGNAL_STACK, stack->ss_flags & SS_DISABLE ? &(stack_t){0} : stack);
    return result;
}

/* The unwinder sees a stub as a frame of its own, above nearly every real one; a trampoline too. */
EXPORT int backtrace(void **frames, int size)
{
    size_t room = size > 0 ? 2 * (size_t)size + 2 : 0, bytes = room * sizeof *frames;
    void *nearby[FRAMES_ON_STACK], **found = nearby;
    int count, kept = 0;

    if (room > FRAMES_ON_STACK) {
        long mapped = SYSCALL(mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        if (mapped > 0)
            found = (void **)mapped;
        else
            room = FRAMES_ON_STACK;
    }
    count = NEXT(backtrace)(found, room < INT32_MAX ? room : INT32_MAX);
    /* The first frame is this function's. */
    for (int i = 1; i < count && kept < size; i++)
        if (!is_stub((uintptr_t)found[i]) && !patch_is_trampoline((uintptr_t)found[i]))
            frames[kept++] = found[i];
    if (found != nearby)
        pages_unmap((uintptr_t)found, bytes);
    return kept;
}
