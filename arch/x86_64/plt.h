/*
 * Follows a PLT entry, or a compiler's retpoline thunk, to where it takes its destination from.
 *
 * Linkers arrange the same few instructions in many ways, so this steps through them as the
 * processor would. It needs no disassembler: the runtime uses it too, and so do default options.
 */
#ifndef FTR_ARCH_PLT_H
#define FTR_ARCH_PLT_H

#include <stdbool.h>
#include <stdint.h>

enum { PLT_LONGEST_INSTRUCTION = 8, PLT_MOST_STEPS = 16, PLT_R11 = 11 };

enum plt_source { PLT_UNKNOWN, PLT_SLOT, PLT_REGISTER };

struct plt_destination {
    enum plt_source source;
    uint64_t slot;
    unsigned holder; /* the register, by its number in machine code */
};

/* Copies PLT_LONGEST_INSTRUCTION bytes of code, or fewer where it ends. False if there is none. */
typedef bool plt_reader_t(const void *context, uint64_t address, uint8_t *bytes);

struct plt_walk {
    uint64_t next; /* 0 at the end */
    unsigned calls;
    struct plt_destination r11; /* the only register that a stub may change */
    struct plt_destination stack_top;
    struct plt_destination found;
};

/* What the displacement that ends an instruction of this size stands for. */
static inline uint64_t plt_relative(const struct plt_walk *walk, const uint8_t *code, unsigned size)
{
    int32_t displacement;

    __builtin_memcpy(&displacement, code + size - 4, sizeof displacement);
    return walk->next + size + displacement;
}

static inline struct plt_destination plt_register(const struct plt_walk *walk, unsigned number)
{
    return number == PLT_R11 ? walk->r11
                             : (struct plt_destination){.source = PLT_REGISTER, .holder = number};
}

/* Returns the next instruction's address, or 0 for one that leaves or is not known. */
static inline uint64_t plt_step(struct plt_walk *walk, const uint8_t *code)
{
    bool has_rex = (code[0] & 0xf0) == 0x40;
    const uint8_t *op = code + has_rex;

    if (code[0] == 0xf2 || code[0] == 0x3e || code[0] == 0x90) /* bnd, notrack, nop */
        return walk->next + 1;
    if (code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa) /* endbr64 */
        return walk->next + 4;
    if (code[0] == 0x0f && code[1] == 0xae && code[2] == 0xe8) /* lfence */
        return walk->next + 3;
    if (code[0] == 0xeb) /* jmp */
        return walk->next + 2 + (int8_t)code[1];
    if (code[0] == 0xe9)
        return plt_relative(walk, code, 5);
    if (code[0] == 0xe8 && !walk->calls++) /* a retpoline's call */
        return plt_relative(walk, code, 5);
    if (code[0] == 0x41 && code[1] == 0xbb) { /* mov $index, %r11d */
        walk->r11.source = PLT_UNKNOWN;
        return walk->next + 6;
    }
    if (code[0] == 0x4c && code[1] == 0x8b && code[2] == 0x1d) { /* mov slot(%rip), %r11 */
        walk->r11 = (struct plt_destination){PLT_SLOT, plt_relative(walk, code, 7), 0};
        return walk->next + 7;
    }
    /* mov %reg, (%rsp) */
    if ((code[0] & ~4) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 0x04 && code[3] == 0x24) {
        walk->stack_top = plt_register(walk, (code[0] & 4) << 1 | code[2] >> 3);
        return walk->calls ? walk->next + 4 : 0;
    }
    if (code[0] == 0xc3) /* ret */
        walk->found = walk->stack_top;
    else if (!walk->calls && code[0] == 0xff && code[1] == 0x25) /* jmp *slot(%rip) */
        walk->found = (struct plt_destination){PLT_SLOT, plt_relative(walk, code, 6), 0};
    else if (!walk->calls && op[0] == 0xff && (op[1] & 0xf8) == 0xe0) /* jmp *%reg */
        walk->found = plt_register(walk, (has_rex && code[0] & 1) << 3 | (op[1] & 7));
    return 0;
}

static inline struct plt_destination plt_follow(uint64_t address, plt_reader_t *read,
                                                const void *context)
{
    struct plt_walk walk = {.next = address, .r11 = {PLT_REGISTER, 0, PLT_R11}};

    for (int steps = 0; walk.next && steps < PLT_MOST_STEPS; steps++) {
        uint8_t code[PLT_LONGEST_INSTRUCTION] = {0};

        walk.next = read(context, walk.next, code) ? plt_step(&walk, code) : 0;
    }
    return walk.found;
}

#endif
