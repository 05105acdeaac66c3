/* Writes the stub that layouts.h shows. */
#include "arch/contract/hooks.h"
#include "arch/x86_64/layouts.h"

enum { CALL = 0xe8, TRAP = 0xcc };

static unsigned char *put_displacement(unsigned char *code, const void *target)
{
    uint32_t displacement = (uintptr_t)target - (uintptr_t)(code + 4);

    for (int byte = 0; byte < 4; byte++)
        *code++ = displacement >> 8 * byte;
    return code;
}

void arch_write_stub(unsigned char *stub)
{
    static const unsigned char primer[PRIMER_CALL - PRIMER_START] = {
        0xf6, 0x14, 0x24, 0x48, 0x8d, 0x64, 0x24, 0x10, 0xff, 0x64, 0x24, 0xf8};
    unsigned char *code = stub;

    *code++ = CALL;
    code = put_displacement(code, ftr_stub_exit);
    *code++ = 0xff;
    *code++ = 0x25;
    code = put_displacement(code, stub + STUB_DISTANCE + SITE_CALLER);
    while (code < stub + PRIMER_START)
        *code++ = TRAP;
    for (size_t i = 0; i < sizeof primer; i++)
        *code++ = primer[i];
    *code++ = CALL;
    put_displacement(code, stub + PRIMER_START);
}

_Static_assert(PRIMER_CALL + STUB_CALL_SIZE == SITE_SIZE, "the primer returns to the next stub");
