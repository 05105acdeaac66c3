/* What an instruction does to the registers, by its class in the A64 encoding. */
#ifndef FTR_ARCH_TOOL_EFFECTS_H
#define FTR_ARCH_TOOL_EFFECTS_H

#include "arch/aarch64/encoding.h"
#include "arch/contract/tool/values.h"

/* In a set, the vector registers follow the general ones. Neither sp nor zero is ever in one. */
static inline uint64_t register_bit(unsigned number)
{
    if (number - FIRST_VECTOR < VECTORS)
        return UINT64_C(1) << (number - FIRST_VECTOR + 32);
    return number < STACK_POINTER ? UINT64_C(1) << number : 0;
}

/* Bytes that go unchanged from one register to another. */
struct copy {
    unsigned size; /* 0 for none */
    unsigned to, to_byte;
    unsigned from, from_byte;
    bool keeps_rest;
};

struct effects {
    uint64_t read;    /* for certain */
    uint64_t written; /* possibly */
    struct copy copy;
};

struct effects effects_of(uint32_t op);
/* False outside the code. */
bool code_fetch(const struct code *code, uint64_t address, uint32_t *op);

#endif
