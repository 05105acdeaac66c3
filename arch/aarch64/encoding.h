/* The few A64 instructions that the runtime and the recorder both have to recognise. */
#ifndef FTR_ARCH_ENCODING_H
#define FTR_ARCH_ENCODING_H

#include <stdbool.h>
#include <stdint.h>

/* By their DWARF numbers. In an instruction, 31 is either the stack pointer or zero. */
enum { FRAME_POINTER = 29, LINK = 30, STACK_POINTER = 31, FIRST_VECTOR = 64, VECTORS = 32 };
enum { INSTRUCTION_SIZE = 4, VECTOR_SIZE = 16 };

#define OP_NOP 0xd503201fU
#define OP_BTI_C 0xd503245fU
#define OP_B 0x14000000U
#define OP_BL 0x94000000U
#define OP_BR 0xd61f0000U
#define OP_RET 0xd65f03c0U
#define OP_BRK 0xd4200000U

/* All of an address but its signature. */
#define ADDRESS_MASK UINT64_C(0xffffffffffff)

enum key { KEY_NONE, KEY_A, KEY_B };

static inline uint32_t bits(uint32_t op, int low, int count)
{
    return op >> low & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t op, int low, int count)
{
    return (int32_t)(op << (32 - low - count)) >> (32 - count);
}

static inline unsigned rd_of(uint32_t op)
{
    return bits(op, 0, 5);
}

static inline unsigned rn_of(uint32_t op)
{
    return bits(op, 5, 5);
}

static inline unsigned rm_of(uint32_t op)
{
    return bits(op, 16, 5);
}

static inline bool is_b(uint32_t op)
{
    return (op & 0xfc000000) == OP_B;
}

static inline bool is_bl(uint32_t op)
{
    return (op & 0xfc000000) == OP_BL;
}

/* br, blr and ret, with or without authentication. */
static inline bool is_register_branch(uint32_t op)
{
    return (op & 0xfe000000) == 0xd6000000;
}

/* br and blr. */
static inline bool is_plain_register_branch(uint32_t op)
{
    return (op & 0xffdffc1f) == OP_BR;
}

static inline bool is_call(uint32_t op)
{
    return is_bl(op) || (is_register_branch(op) && bits(op, 21, 3) == 1);
}

static inline bool is_return(uint32_t op)
{
    return is_register_branch(op) && bits(op, 21, 4) == 2;
}

/* Whether the next instruction is not simply the next to run, whatever the conditions. */
static inline bool ends_run(uint32_t op)
{
    return is_b(op) || is_bl(op) || is_register_branch(op) || (op & 0xffe0001f) == OP_BRK ||
           op >> 16 == 0;
}

/* The width of the offset in b.cond, cbz, tbz and their opposites; else 0. */
static inline int condition_offset_bits(uint32_t op)
{
    if ((op & 0xff000000) == 0x54000000 || (op & 0x7e000000) == 0x34000000)
        return 19;
    return (op & 0x7e000000) == 0x36000000 ? 14 : 0;
}

/* Of b, bl or a conditional branch; else 0. */
static inline uint64_t branch_target(uint32_t op, uint64_t address)
{
    int width = condition_offset_bits(op);

    if (is_b(op) || is_bl(op))
        return address + INSTRUCTION_SIZE * signed_bits(op, 0, 26);
    return width ? address + INSTRUCTION_SIZE * signed_bits(op, 5, width) : 0;
}

static inline bool is_adr_or_adrp(uint32_t op)
{
    return (op & 0x1f000000) == 0x10000000;
}

static inline bool is_adrp(uint32_t op)
{
    return is_adr_or_adrp(op) && op >> 31;
}

static inline uint64_t adr_value(uint32_t op, uint64_t address)
{
    int64_t offset = 4 * signed_bits(op, 5, 19) + bits(op, 29, 2);

    return is_adrp(op) ? (address & ~UINT64_C(0xfff)) + offset * 0x1000 : address + offset;
}

/* ldr of 64 bits, at a constant offset from its base. */
static inline bool is_pointer_load(uint32_t op)
{
    return (op & 0xffc00000) == 0xf9400000;
}

/* The address that `load` reads a pointer from, if its base is what `adrp` has set; else 0. */
static inline uint64_t loaded_address(uint32_t adrp, uint64_t address, uint32_t load)
{
    return is_adrp(adrp) && is_pointer_load(load) && rn_of(load) == rd_of(adrp)
               ? adr_value(adrp, address) + 8 * bits(load, 10, 12)
               : 0;
}

/* Whether it is add or sub of a constant to 64 bits, as in a move to or from the stack pointer. */
static inline bool adds_constant(uint32_t op, int64_t *added)
{
    *added = (int64_t)(bits(op, 10, 12) << 12 * bits(op, 22, 1)) * (bits(op, 30, 1) ? -1 : 1);
    return (op & 0xbf800000) == 0x91000000;
}

/* With which key it signs x30 against the stack pointer. */
static inline enum key signing_key(uint32_t op)
{
    if (op == 0xd503233f || op == 0xdac103fe)
        return KEY_A;
    return op == 0xd503237f || op == 0xdac107fe ? KEY_B : KEY_NONE;
}

/* A load or a store of one or two registers, at a constant offset from a base. */
struct transfer {
    unsigned count; /* 0 for any other instruction */
    unsigned registers[2];
    unsigned size; /* of each, in memory */
    bool is_load;
    int64_t offset;
    int64_t step; /* what it adds to the base */
};

static inline struct transfer decode_transfer(uint32_t op)
{
    enum { POST_INDEX = 1 };
    unsigned is_vector = bits(op, 26, 1), first = is_vector ? FIRST_VECTOR : 0, mode = 0;
    struct transfer found = {.registers = {first + rd_of(op), first + bits(op, 10, 5)}};

    if ((op & 0x3a000000) == 0x28000000) {
        found.count = 2;
        found.size = 4 << (is_vector ? bits(op, 30, 2) : bits(op, 31, 1));
        found.is_load = bits(op, 22, 1);
        found.offset = signed_bits(op, 15, 7) * found.size;
        mode = bits(op, 23, 2);
    } else if ((op & 0x3a000000) == 0x38000000 && (bits(op, 24, 1) || !bits(op, 21, 1))) {
        found.count = 1;
        found.size = is_vector && bits(op, 23, 1) ? VECTOR_SIZE : 1 << bits(op, 30, 2);
        found.is_load = bits(op, 22, is_vector ? 1 : 2);
        found.offset = bits(op, 24, 1) ? bits(op, 10, 12) * found.size : signed_bits(op, 12, 9);
        mode = bits(op, 24, 1) ? 0 : bits(op, 10, 2);
    }
    found.step = mode & 1 ? found.offset : 0;
    if (mode == POST_INDEX)
        found.offset = 0;
    return found;
}

/* The constant of a 64-bit and, orr or eor, if it is one run of ones and not a pattern; else 0. */
static inline uint64_t logical_constant(uint32_t op)
{
    unsigned width = op >> 31 ? 64 : 32, turn = bits(op, 16, 6), ones = bits(op, 10, 6) + 1;
    uint64_t run;

    if (bits(op, 22, 1) != op >> 31 || ones >= width || turn >= width)
        return 0;
    run = (UINT64_C(1) << ones) - 1;
    return (run >> turn | run << (width - turn) % width) & UINT64_MAX >> (64 - width);
}

#endif
