/* For an architecture that diverts no system call: the kernel then reads through all pointers. */
#include "arch/contract/patching.h"
#include "arch/contract/values.h"

const char arch_copy_sequence[1], arch_capture_sequence[1];

/* Nor does it patch an SDT probe. */
void ftr_sdt_hook(void)
{
}

uint8_t arch_compile_capture(const volatile struct capture_step *steps, size_t count,
                             struct compiled_capture *compiled)
{
    (void)steps, (void)count, (void)compiled;
    return COMPILED_NEVER;
}

bool arch_divert_system_call(const uint8_t *code, struct system_call call, call_handler_t *handler,
                             /* NOLINTNEXTLINE(readability-non-const-parameter) */
                             uint8_t *veneer, struct code_edit *edit)
{
    (void)code, (void)call, (void)handler, (void)veneer, (void)edit;
    return false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool arch_copy_directly(void *to, uintptr_t from, size_t size, uint64_t stamp, uint32_t *reading)
{
    (void)to, (void)from, (void)size, (void)stamp, (void)reading;
    return false;
}
