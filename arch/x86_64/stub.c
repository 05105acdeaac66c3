/* Writes the stub that layouts.h shows. */
#include "arch/contract/hooks.h"
#include "arch/x86_64/layouts.h"

static void aim(unsigned char *end, const void *target)
{
    int32_t displacement = (uintptr_t)target - (uintptr_t)end;

    __builtin_memcpy(end - sizeof displacement, &displacement, sizeof displacement);
}

void arch_write_stub(unsigned char *stub)
{
    /* The call, the jump and four traps; then the next stub's primer. */
    static const unsigned char code[SITE_SIZE] =
        "\xe8....\xff\x25....\xcc\xcc\xcc\xcc"
        "\xf6\x14\x24\x48\x8d\x64\x24\x10\xff\x64\x24\xf8\xe8...";

    __builtin_memcpy(stub, code, SITE_SIZE);
    aim(stub + STUB_CALL_SIZE, ftr_stub_exit);
    aim(stub + STUB_JUMP_END, stub + STUB_DISTANCE + SITE_CALLER);
    aim(stub + SITE_SIZE, stub + PRIMER_START);
}

_Static_assert(PRIMER_CALL + STUB_CALL_SIZE == SITE_SIZE, "the primer returns to the next stub");
