/*
 * Finds where the frame of a hook's caller starts. The frame record can lie anywhere in a frame, so
 * only the prologue can tell. It is read once for each site.
 */
#include "arch/aarch64/frame_walk.h"
#include "arch/contract/hooks.h"

/* In instructions. An inlined copy's hook can be anywhere in the function. */
enum { LONGEST_PROLOGUE = 512, LONGEST_FUNCTION = 1 << 20 };

struct frame_offsets {
    int64_t saved_link; /* all three from the caller's stack pointer; 0 if not known */
    int64_t frame_pointer;
    int64_t stack_pointer;
    enum key key;
};

static bool has_previous(const uint32_t *code)
{
    return (uintptr_t)code % ARCH_PAGE_SIZE || arch_is_readable((uintptr_t)(code - 1));
}

/* Its offset from the stack pointer, if the instruction stores x30 there. */
static bool saves_link(uint32_t op, int64_t *offset)
{
    struct transfer store = decode_transfer(op);

    for (unsigned i = 0; i < store.count; i++) {
        *offset = store.offset + i * store.size;
        if (store.registers[i] == LINK && !store.is_load && rn_of(op) == STACK_POINTER)
            return true;
    }
    return false;
}

/* The nearest store of x30 before `code`, or null. */
static const uint32_t *find_save(const uint32_t *code, const uint32_t *limit)
{
    int64_t offset;

    while (code > limit && has_previous(code))
        if (saves_link(*--code, &offset))
            return code;
    return NULL;
}

/* The function before ends with a branch, and so does any early way out of this one. */
static const uint32_t *find_start(const uint32_t *save)
{
    const uint32_t *code = save;

    while (save - code < LONGEST_PROLOGUE && has_previous(code) && !ends_run(code[-1]))
        code--;
    return code;
}

/* Goes on to the first call, which at the latest is the hook's. */
static struct frame_offsets read_prologue(const uint32_t *save, const uint32_t *end)
{
    const uint32_t *code = find_start(save);
    struct frame_offsets frame = {0};
    struct frame_walk walk = FRAME_WALK_START;
    int64_t offset;

    for (; code < end && !ends_run(*code); code++) {
        if (code == save && saves_link(*code, &offset) && walk_knows_address(&walk, STACK_POINTER))
            frame.saved_link = walk.values[STACK_POINTER] + offset;
        if (signing_key(*code))
            frame.key = signing_key(*code);
        walk_step(&walk, *code);
        if (walk_knows_address(&walk, FRAME_POINTER) && frame.saved_link &&
            walk.values[FRAME_POINTER] + 8 == frame.saved_link) {
            frame.frame_pointer = walk.values[FRAME_POINTER];
            break;
        }
    }
    if (walk_knows_address(&walk, STACK_POINTER))
        frame.stack_pointer = walk.values[STACK_POINTER];
    return frame;
}

static int32_t encode(int64_t base, int flags)
{
    return base < 0 && base > -INT32_MAX && base % 8 == 0 ? -base | flags : 0;
}

int32_t arch_entry_frame(uintptr_t callee, const uintptr_t *slot)
{
    const uint32_t *end = (const uint32_t *)callee, *save = find_save(end, end - LONGEST_PROLOGUE);
    struct frame_offsets frame = save ? read_prologue(save, end) : (struct frame_offsets){0};

    (void)slot;
    return encode(frame.frame_pointer, frame.key);
}

/* With -pg as well, a stub has taken its place. */
static bool holds_return_address(uintptr_t place, uintptr_t return_address)
{
    uintptr_t saved = arch_is_readable(place) ? *(const uintptr_t *)place & ADDRESS_MASK : 0;

    return saved == (return_address & ADDRESS_MASK) || is_stub(saved);
}

/* x30 also serves as a plain register, so a store of it counts only if the stack agrees. */
int32_t arch_paired_frame(uintptr_t return_address, const uintptr_t *stack, const uintptr_t *frame)
{
    const uint32_t *end = (const uint32_t *)*stack, *save = end;
    const uint32_t *limit = *stack > LONGEST_FUNCTION * sizeof *end ? end - LONGEST_FUNCTION : NULL;

    while ((save = find_save(save, limit))) {
        struct frame_offsets found = read_prologue(save, end);

        if (found.frame_pointer)
            return holds_return_address((uintptr_t)(frame + 1), return_address)
                       ? encode(found.frame_pointer, 0)
                       : 0;
        if (found.saved_link && found.stack_pointer &&
            holds_return_address((uintptr_t)(stack + 1) - found.stack_pointer + found.saved_link,
                                 return_address))
            return encode(found.stack_pointer, FRAME_FROM_SP);
    }
    return 0;
}
