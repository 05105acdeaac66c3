/* Runs a prologue on paper, to learn which registers point where in the frame. */
#ifndef FTR_ARCH_FRAME_WALK_H
#define FTR_ARCH_FRAME_WALK_H

#include "arch/aarch64/encoding.h"

/* A site's `frame` is the offset of the caller's stack pointer from x29, plus these; or 0. */
enum {
    FRAME_KEY = 3,     /* that has signed the return address */
    FRAME_FROM_SP = 4, /* the offset is from the stack pointer at the call of the hook */
    FRAME_FLAGS = 7,
};

/* Bit n is for register n. An address is counted from the caller's stack pointer. */
struct frame_walk {
    uint32_t addresses;
    uint32_t constants;
    int64_t values[STACK_POINTER + 1];
};

#define FRAME_WALK_START                                                                           \
    {                                                                                              \
        .addresses = 1U << STACK_POINTER                                                           \
    }

static inline bool walk_knows_address(const struct frame_walk *walk, unsigned number)
{
    return walk->addresses >> number & 1;
}

static inline void walk_forget(struct frame_walk *walk, uint32_t registers)
{
    walk->addresses &= ~registers;
    walk->constants &= ~registers;
}

static inline void walk_set(struct frame_walk *walk, unsigned number, int64_t value,
                            bool is_address, bool is_constant)
{
    walk_forget(walk, 1U << number);
    walk->addresses |= (uint32_t)is_address << number;
    walk->constants |= (uint32_t)is_constant << number;
    walk->values[number] = value;
}

/* movn, movz and movk. */
static inline void walk_wide_move(struct frame_walk *walk, uint32_t op)
{
    enum { INVERT, ZERO = 2, KEEP };
    unsigned to = rd_of(op), shift = 16 * bits(op, 21, 2), kind = bits(op, 29, 2);
    uint64_t value = (uint64_t)bits(op, 5, 16) << shift;

    if (kind == KEEP)
        value |= walk->values[to] & ~(UINT64_C(0xffff) << shift);
    value = kind == INVERT ? ~value : value;
    walk_set(walk, to, op >> 31 ? value : (uint32_t)value, false,
             kind != KEEP || walk->constants >> to & 1);
}

static inline void walk_step(struct frame_walk *walk, uint32_t op)
{
    unsigned to = rd_of(op), from = rn_of(op), other = rm_of(op);
    struct transfer transfer = decode_transfer(op);
    bool is_logical = (op & 0x1f800000) == 0x12000000;
    bool is_arithmetic = bits(op, 26, 3) == 4 || bits(op, 25, 3) == 5;
    bool adds_vector_length = (op & 0xffa0f800) == 0x04205000; /* SVE's addvl and addpl */
    int64_t added;

    if (transfer.count) {
        walk->values[from] += (uint64_t)transfer.step;
        for (unsigned i = 0; transfer.is_load && i < transfer.count; i++)
            if (transfer.registers[i] < STACK_POINTER)
                walk_forget(walk, 1U << transfer.registers[i]);
    } else if (adds_constant(op, &added)) {
        walk_set(walk, to, walk->values[from] + (uint64_t)added, walk_knows_address(walk, from),
                 false);
    } else if ((op & 0xbfe0fc00) == 0x8b206000 ||
               ((op & 0xbfe0fc00) == 0x8b000000 && to != STACK_POINTER && from != STACK_POINTER)) {
        uint64_t term = walk->values[other];

        walk_set(walk, to, walk->values[from] + (bits(op, 30, 1) ? -term : term),
                 walk_knows_address(walk, from) && walk->constants >> other & 1, false);
    } else if ((op & 0xffe0ffff) == 0xeb2063ff) {
        /* cmp sp, xN: a loop that probes a large frame ends when they are equal. */
        walk_set(walk, STACK_POINTER, walk->values[other], walk_knows_address(walk, other), false);
    } else if ((op & 0x1f800000) == 0x12800000 && to != STACK_POINTER) {
        walk_wide_move(walk, op);
    } else if (is_logical && bits(op, 29, 2) != 3) {
        walk_set(walk, to, logical_constant(op), false,
                 bits(op, 29, 2) == 1 && from == STACK_POINTER && logical_constant(op));
    } else if (adds_vector_length || (is_arithmetic && to != STACK_POINTER)) {
        walk_forget(walk, 1U << to);
    }
}

#endif
