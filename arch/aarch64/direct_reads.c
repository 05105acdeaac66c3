/* No system call is diverted here, so the kernel does all of the reading. */
#include "arch/direct_reads.h"

const char arch_copy_sequence[1];

bool arch_divert_system_call(const uint8_t *code, struct call_site site, call_handler_t *handler,
                             /* NOLINTNEXTLINE(readability-non-const-parameter) */
                             uint8_t *veneer, struct code_edit *edit)
{
    (void)code, (void)site, (void)handler, (void)veneer, (void)edit;
    return false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool arch_copy_directly(void *to, uintptr_t from, size_t size, uint64_t stamp, uint32_t *reading)
{
    (void)to, (void)from, (void)size, (void)stamp, (void)reading;
    return false;
}
