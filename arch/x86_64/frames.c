/* Finds a function's return address. */
#include "arch/contract/hooks.h"

enum {
    REX_B = 0x41,
    PUSH = 0x50,
    R10 = 2,
    R12 = 4,
    R13 = 5,
    R15 = 7,
    LONGEST_PROLOGUE = 256,
    /* From the copying of the return address to the setting of the frame pointer. */
    LONGEST_SETUP = 24,
};

/* The `mov %rsp, %rbp` that every function has before it calls mcount. */
static const unsigned char *find_frame_setup(const unsigned char *hook_return)
{
    for (const unsigned char *code = hook_return - 8; hook_return - code < LONGEST_PROLOGUE; code--)
        if (code[0] == 0x48 && code[1] == 0x89 && code[2] == 0xe5)
            return code;
    return NULL;
}

/* The register of a `push -8(%r10)` or `push -8(%r13)` just before the setup, or 0. */
static int find_argument_pointer(const unsigned char *setup)
{
    uintptr_t page = (uintptr_t)setup & -ARCH_PAGE_SIZE, first = (uintptr_t)setup - LONGEST_SETUP;

    if (first < page && !arch_is_readable(first))
        first = page;
    for (const unsigned char *code = setup - 5; (uintptr_t)code >= first; code--)
        if (code[0] == REX_B && code[1] == 0xff && code[3] == 0xf8 &&
            (code[2] == (0x70 | R10) || code[2] == (0x70 | R13)))
            return code[2] & 7;
    return 0;
}

/*
 * When gcc realigns a frame that also has a variable size, it copies the return address to the new
 * frame, and saves a pointer to the old one among the pushed registers. Gives that pointer's offset
 * from the frame pointer, or 0 for an ordinary frame.
 */
int32_t arch_entry_frame(uintptr_t callee, const uintptr_t *slot)
{
    const unsigned char *end = (const unsigned char *)callee, *setup = find_frame_setup(end);
    int pointer = setup ? find_argument_pointer(setup) : 0, pushes = 0;

    if (!pointer)
        return 0;
    for (const unsigned char *code = setup + 3; code + 1 < end; code++) {
        int pushed = code[1] - PUSH;

        if (code[0] != REX_B || (pushed != pointer && (pushed < R12 || pushed > R15)))
            continue;
        pushes++;
        if (pushed == pointer) {
            const uintptr_t *real = (const uintptr_t *)slot[-1 - pushes] - 1;

            return real > slot && arch_is_readable((uintptr_t)real) && *real == *slot ? -8 * pushes
                                                                                      : 0;
        }
    }
    return 0;
}

static bool holds(const uintptr_t *place, uintptr_t value)
{
    return arch_is_readable((uintptr_t)place) && *place == value;
}

/* Where a `mov` shortly before the hook's call has read the return address; or null. */
static const uintptr_t *find_loaded_slot(uintptr_t return_address, const uintptr_t *stack,
                                         const uintptr_t *frame)
{
    const unsigned char wide = 0x48, any_register = 0x04, load = 0x8b, mode_and_base = 0xc7;
    const unsigned char *end = (const unsigned char *)*stack - sizeof(uint64_t);
    const int reach = 48;

    if (!arch_is_readable(*stack - 1) || !arch_is_readable((uintptr_t)(end - reach)))
        return NULL;
    for (const unsigned char *code = end; code > end - reach; code--) {
        const uintptr_t *slot = NULL;
        int32_t offset;

        if ((code[0] & ~any_register) != wide || code[1] != load)
            continue;
        __builtin_memcpy(&offset, code + 4, sizeof offset);
        if ((code[2] & mode_and_base) == 0x45 && code[3] == sizeof *slot) /* 8(%rbp) */
            slot = frame + 1;
        else if ((code[2] & mode_and_base) == 0x44 && code[3] == 0x24) /* a byte from %rsp */
            slot = stack + 1 + (int8_t)offset / (int)sizeof *slot;
        else if ((code[2] & mode_and_base) == 0x84 && code[3] == 0x24)
            slot = stack + 1 + offset / (int)sizeof *slot;
        if (slot > stack && holds(slot, return_address))
            return slot;
    }
    return NULL;
}

/* A frame's unused words may hold a copy from an earlier call, so this is the second choice. */
static const uintptr_t *find_first_copy(uintptr_t return_address, const uintptr_t *stack)
{
    for (const uintptr_t *slot = stack + 1;; slot++) {
        /* A program that calls the hook itself may pass anything. */
        if ((uintptr_t)slot % ARCH_PAGE_SIZE == 0 && !arch_is_readable((uintptr_t)slot))
            return NULL;
        /* Both calls were made with the stack aligned alike. */
        if (*slot == return_address && ((slot - stack) % 2 == 0 || (uintptr_t)stack % 16 != 8))
            return slot;
    }
}

/*
 * Gives the slot's offset from the hook's stack pointer; or -1 if it is just above the frame
 * pointer; or what arch_entry_frame gives for a realigned frame.
 */
int32_t arch_paired_frame(uintptr_t return_address, const uintptr_t *stack, const uintptr_t *frame)
{
    const uintptr_t *slot =
        find_loaded_slot(return_address, stack, frame) ?: find_first_copy(return_address, stack);
    int32_t realigned;

    if (slot != frame + 1)
        return slot ? (slot - stack) * (int32_t)sizeof *slot : 0;
    realigned = arch_entry_frame(*stack, slot);
    return realigned ? realigned : -1;
}
