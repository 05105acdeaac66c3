/* Reads the registers that a hook was called with. The runtime never changes the floating ones. */
#include "arch/contract/values.h"
#include "arch/x86_64/dwarf_registers.h"

enum { WIDE = 16 };

#define READ_XMM(index)                                                                            \
    case index:                                                                                    \
        __asm__ volatile("movups %%xmm" #index ", (%0)" : : "r"(to) : "memory");                   \
        break
#define READ_FOUR(a, b, c, d)                                                                      \
    READ_XMM(a);                                                                                   \
    READ_XMM(b);                                                                                   \
    READ_XMM(c);                                                                                   \
    READ_XMM(d)

static void read_vector(unsigned index, void *to)
{
    switch (index) {
        READ_FOUR(0, 1, 2, 3);
        READ_FOUR(4, 5, 6, 7);
        READ_FOUR(8, 9, 10, 11);
        READ_FOUR(12, 13, 14, 15);
    }
}

/* fxsave changes no flag, and does not trap where the x87 stack turns out to be empty. */
static __attribute__((noinline)) bool read_x87(unsigned index, unaligned_word *to)
{
    struct {
        _Alignas(WIDE) uint16_t control;
        uint16_t status;
        uint8_t in_use; /* by physical register */
        _Alignas(2 * sizeof(uint64_t)) unsigned char last_instruction[WIDE];
        uint64_t stack[8][2];
        unsigned char rest[352];
    } state;

    _Static_assert(sizeof state == 512, "fxsave's layout");
    __asm__ volatile("fxsave64 %0" : "=m"(state));
    to[0] = state.stack[index][0];
    to[1] = state.stack[index][1];
    return state.in_use >> ((state.status >> 11) + index) % 8 & 1;
}

bool arch_read_register(const struct arch_registers *registers, unsigned number, void *to,
                        size_t size)
{
    if (number <= R15 && size == sizeof(uint64_t))
        *(unaligned_word *)to = ((const unaligned_word *)registers)[number];
    else if (number >= XMM0 && number <= XMM15 && size == WIDE)
        read_vector(number - XMM0, to);
    else
        return number >= ST0 && number <= ST1 && size == WIDE && read_x87(number - ST0, to);
    return true;
}
