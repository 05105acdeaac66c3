/*
 * Runs the start of a function on paper, keeping for each byte of the registers and the frame where
 * it came from. _mcount is a call like any other here, so compilers first put the arguments away.
 */
#include "arch/aarch64/frame_walk.h"
#include "arch/aarch64/tool/effects.h"

enum { REGISTERS = FIRST_VECTOR + VECTORS, LONGEST_PROLOGUE = 8192, LARGEST_FRAME = 1 << 29 };

/* x19 to x30. Of v8 to v15 only the low halves are kept. */
#define KEPT_BY_CALLS UINT64_C(0xff007ff80000)

struct stored_byte {
    int32_t address;
    struct origin origin;
};

struct prologue {
    const struct code *code;
    uint64_t start;
    struct frame_walk walk;
    struct origin registers[REGISTERS][VECTOR_SIZE];
    ARRAY(struct stored_byte) frame; /* in the order of the stores */
    bool has_branched;               /* so an instruction may have been skipped or repeated */
    bool goes_to_body;
    bool is_lost;
};

static struct origin frame_byte(const struct prologue *prologue, int64_t address)
{
    struct origin found =
        address >= 0 ? (struct origin){ORIGIN_STACK, 0, address} : (struct origin){0};

    array_for_each(byte, &prologue->frame)
        if (byte->address == address)
            found = byte->origin;
    return found;
}

static bool frame_address(const struct frame_walk *walk, unsigned base, int64_t offset,
                          int64_t *address)
{
    if (base > STACK_POINTER || !walk_knows_address(walk, base) ||
        walk->values[base] > LARGEST_FRAME || walk->values[base] < -LARGEST_FRAME)
        return false;
    *address = walk->values[base] + offset;
    return true;
}

static void forget(struct prologue *prologue, uint64_t registers)
{
    for (unsigned number = 0; number < REGISTERS; number++)
        if (registers & register_bit(number))
            memset(prologue->registers[number], 0, sizeof prologue->registers[number]);
}

static void move_bytes(struct prologue *prologue, struct transfer transfer, int64_t address)
{
    for (unsigned i = 0; i < transfer.count; i++) {
        unsigned number = transfer.registers[i];

        for (unsigned at = 0; at < MIN(transfer.size, VECTOR_SIZE); at++, address++) {
            struct origin *byte = &prologue->registers[number][at];

            if (!transfer.is_load)
                array_add(&prologue->frame,
                          {address, prologue->has_branched ? (struct origin){0} : *byte});
            else if (!prologue->has_branched && register_bit(number))
                *byte = frame_byte(prologue, address);
        }
    }
}

static void apply(struct prologue *prologue, struct effects effects)
{
    struct copy copy = effects.copy;
    struct origin source[VECTOR_SIZE];
    bool is_sound = copy.size && !prologue->has_branched && register_bit(copy.to) &&
                    MAX(copy.to_byte, copy.from_byte) + copy.size <= VECTOR_SIZE;

    memcpy(source, prologue->registers[copy.from], sizeof source);
    if (!is_sound || !copy.keeps_rest)
        forget(prologue, effects.written);
    if (is_sound)
        memcpy(prologue->registers[copy.to] + copy.to_byte, source + copy.from_byte,
               copy.size * sizeof *source);
}

static void step(struct prologue *prologue, uint32_t op)
{
    struct transfer transfer = decode_transfer(op);
    struct effects effects = effects_of(op);
    int64_t address;

    /* Before the body, `and w, w, #1` is how a bool is made ready for its place in the frame. */
    if (prologue->goes_to_body && op >> 10 == 0x12000000 >> 10)
        effects.copy.size = 1;
    apply(prologue, effects);
    if (transfer.count && frame_address(&prologue->walk, rn_of(op), transfer.offset, &address))
        move_bytes(prologue, transfer, address);
    if (!transfer.count && bits(op, 25, 3) == 7)
        walk_forget(&prologue->walk, effects.written);
    walk_step(&prologue->walk, op);
    if (is_call(op)) {
        forget(prologue, ~KEPT_BY_CALLS);
        walk_forget(&prologue->walk, ~((uint32_t)KEPT_BY_CALLS | 1U << STACK_POINTER));
    } else if (ends_run(op) || condition_offset_bits(op)) {
        prologue->has_branched = true;
    }
}

static struct prologue *run(const struct code *code, uint64_t start, uint64_t end,
                            bool goes_to_body)
{
    struct prologue *prologue = allocate(1, sizeof *prologue);
    uint64_t address = start;
    uint32_t op;

    *prologue = (struct prologue){
        .code = code, .start = start, .walk = FRAME_WALK_START, .goes_to_body = goes_to_body};
    for (unsigned number = 0; number < REGISTERS; number++)
        for (unsigned at = 0; at < arch_register_size(number); at++)
            prologue->registers[number][at] = (struct origin){ORIGIN_REGISTER, number, at};
    for (; address < MIN(end, start + LONGEST_PROLOGUE) && code_fetch(code, address, &op);
         address += INSTRUCTION_SIZE)
        step(prologue, op);
    prologue->is_lost = address != end;
    return prologue;
}

struct prologue *prologue_to_body(const struct code *code, uint64_t start, uint64_t size,
                                  uint64_t body)
{
    struct prologue *prologue = run(code, start, body, true);
    uint32_t op;

    /* clang counts from the finished frame even where it makes that later, on some paths only. */
    for (uint64_t at = body; at < start + size && code_fetch(code, at, &op);
         at += INSTRUCTION_SIZE) {
        struct frame_walk later = FRAME_WALK_START;

        walk_step(&later, op);
        if (later.values[STACK_POINTER] < 0)
            walk_forget(&prologue->walk, 1U << STACK_POINTER);
    }
    return prologue;
}

struct prologue *prologue_to_hook(const struct code *code, uint64_t start, uint64_t hook_return)
{
    return run(code, start, hook_return - INSTRUCTION_SIZE, false);
}

void prologue_destroy(struct prologue *prologue)
{
    if (prologue)
        array_free(&prologue->frame);
    free(prologue);
}

struct origin prologue_source_of(const struct prologue *prologue, struct origin now)
{
    int64_t address = now.offset;

    if (prologue->is_lost || (now.kind == ORIGIN_MEMORY &&
                              !frame_address(&prologue->walk, now.base, now.offset, &address)))
        return (struct origin){0};
    if (now.kind == ORIGIN_REGISTER)
        return (unsigned)now.offset < arch_register_size(now.base)
                   ? prologue->registers[now.base][now.offset]
                   : (struct origin){0};
    return now.kind == ORIGIN_MEMORY || now.kind == ORIGIN_STACK ? frame_byte(prologue, address)
                                                                 : now;
}

struct origin prologue_location_of(const struct prologue *prologue, struct origin start)
{
    struct origin now = start;

    if (start.kind != ORIGIN_REGISTER && start.kind != ORIGIN_STACK)
        return start;
    if (same_origin(prologue_source_of(prologue, now), start))
        return now;
    for (now.kind = ORIGIN_REGISTER, now.base = 0; now.base < REGISTERS; now.base++)
        for (now.offset = 0; now.offset < VECTOR_SIZE; now.offset++)
            if (same_origin(prologue_source_of(prologue, now), start))
                return now;
    array_for_each(byte, &prologue->frame) {
        now = (struct origin){ORIGIN_STACK, 0, byte->address};
        if (same_origin(byte->origin, start) &&
            same_origin(prologue_source_of(prologue, now), start))
            return now;
    }
    return (struct origin){0};
}

bool prologue_is_followed_by_use(const struct prologue *prologue, uint64_t end, int32_t offset,
                                 int64_t size)
{
    struct frame_walk walk = FRAME_WALK_START;
    uint32_t op;

    for (uint64_t at = prologue->start; at < end && code_fetch(prologue->code, at, &op);
         at += INSTRUCTION_SIZE) {
        struct transfer load = decode_transfer(op);
        int64_t first;

        if (load.count && load.is_load && rn_of(op) >= FRAME_POINTER &&
            frame_address(&walk, rn_of(op), load.offset, &first) && first < offset + size &&
            first + load.count * load.size > offset)
            return true;
        walk_step(&walk, op);
        /* What follows a way out starts from some other state. */
        if (ends_run(op) && !is_call(op))
            walk_forget(&walk, 1U << STACK_POINTER);
    }
    return false;
}
