#include "arch/aarch64/tool/effects.h"

static uint64_t vector_bit(unsigned index)
{
    return register_bit(FIRST_VECTOR + index);
}

static unsigned width_of(uint32_t op)
{
    return op >> 31 ? 8 : 4;
}

/* sbfm, bfm and ubfm, which are also the shifts, extensions and insertions. */
static struct copy bit_field_copy(uint32_t op)
{
    unsigned turn = bits(op, 16, 6), end = bits(op, 10, 6) + 1, width = width_of(op);
    struct copy copy = {.to = rd_of(op), .from = rn_of(op), .keeps_rest = bits(op, 29, 2) == 1};

    if (turn % 8 || end % 8 || end > 8 * width || turn >= 8 * width)
        return (struct copy){0};
    if (end > turn) {
        copy.size = (end - turn) / 8;
        copy.from_byte = turn / 8;
    } else {
        copy.size = end / 8;
        copy.to_byte = width - turn / 8;
    }
    return copy;
}

static struct effects of_immediate(uint32_t op)
{
    enum { LOGICAL = 4, WIDE_MOVE, BIT_FIELD, EXTRACT };
    struct effects effects = {.written = register_bit(rd_of(op))};
    unsigned kind = bits(op, 23, 3);

    if (!is_adr_or_adrp(op) && kind != WIDE_MOVE)
        effects.read = register_bit(rn_of(op)) | (kind == EXTRACT ? register_bit(rm_of(op)) : 0);
    if (kind == BIT_FIELD)
        effects.copy = bit_field_copy(op);
    if (kind == LOGICAL && bits(op, 29, 2) == 0)
        effects.copy = (struct copy){
            .size = __builtin_ctzll(~logical_constant(op)) / 8, .to = rd_of(op), .from = rn_of(op)};
    return effects;
}

static struct effects of_register(uint32_t op)
{
    bool is_comparison = (op & 0x1fe00000) == 0x1a400000;
    bool is_unary = (op & 0x5fe00000) == 0x5ac00000 || (is_comparison && bits(op, 11, 1));
    struct effects effects = {register_bit(rn_of(op)) | (is_unary ? 0 : register_bit(rm_of(op))),
                              is_comparison ? 0 : register_bit(rd_of(op)),
                              {0}};

    if ((op & 0x1f000000) == 0x1b000000)
        effects.read |= register_bit(bits(op, 10, 5));
    if ((op & 0x7fe0ffe0) == 0x2a0003e0)
        effects.copy = (struct copy){.size = width_of(op), .to = rd_of(op), .from = rm_of(op)};
    return effects;
}

static struct effects of_memory(uint32_t op)
{
    struct transfer transfer = decode_transfer(op);
    unsigned first = transfer.registers[0];
    struct effects effects = {.read = register_bit(rn_of(op))};

    if (transfer.count) {
        *(transfer.is_load ? &effects.written : &effects.read) |=
            register_bit(first) | register_bit(transfer.registers[transfer.count - 1]);
        effects.written |= transfer.step ? register_bit(rn_of(op)) : 0;
    } else if ((op & 0x3b000000) == 0x18000000) { /* a literal */
        effects = (struct effects){.written = register_bit(first)};
    } else if ((op & 0x3b200c00) == 0x38200800) { /* indexed by a register */
        effects.read |= register_bit(rm_of(op));
        *(bits(op, 22, first < FIRST_VECTOR ? 2 : 1) ? &effects.written : &effects.read) |=
            register_bit(first);
    } else if (first >= FIRST_VECTOR) { /* up to four vectors, and perhaps a step */
        for (unsigned i = 0; bits(op, 22, 1) && i < 4; i++)
            effects.written |= vector_bit((rd_of(op) + i) % VECTORS);
        effects.written |= bits(op, 23, 1) ? register_bit(rn_of(op)) : 0;
    } else { /* atomic */
        effects.written =
            register_bit(first) | register_bit(rm_of(op)) | register_bit(bits(op, 10, 5));
    }
    return effects;
}

/* Of half, single or double precision. */
static unsigned scalar_size(uint32_t op)
{
    static const unsigned sizes[] = {4, 8, 0, 2};

    return sizes[bits(op, 22, 2)];
}

static struct effects moving(unsigned to, unsigned from, struct copy copy)
{
    copy.to = to;
    copy.from = from;
    return (struct effects){register_bit(from), register_bit(to), copy};
}

static struct effects of_scalar(uint32_t op)
{
    enum { SIGNED_TO_FLOAT = 2, UNSIGNED_TO_FLOAT, MOVE_OUT = 6, MOVE_IN };
    unsigned to = FIRST_VECTOR + rd_of(op), from = FIRST_VECTOR + rn_of(op), kind = bits(op, 16, 3);
    uint64_t both = register_bit(from) | vector_bit(rm_of(op));
    struct copy whole = {.size = scalar_size(op)};

    if (bits(op, 24, 1)) /* fused */
        return (struct effects){both | vector_bit(bits(op, 10, 5)), register_bit(to), {0}};
    if (!bits(op, 21, 1) || !bits(op, 10, 6)) { /* to or from an integer */
        struct copy copy = kind >= MOVE_OUT && !bits(op, 19, 2) ? whole : (struct copy){0};
        bool to_float = kind == SIGNED_TO_FLOAT || kind == UNSIGNED_TO_FLOAT || kind == MOVE_IN;

        return to_float ? moving(to, rn_of(op), copy) : moving(rd_of(op), from, copy);
    }
    if (bits(op, 10, 5) == 0x10) /* of one operand */
        return moving(to, from, bits(op, 15, 6) ? (struct copy){0} : whole);
    if (bits(op, 10, 4) == 8 || bits(op, 10, 2) == 1) /* a comparison, perhaps with zero */
        return (struct effects){.read =
                                    bits(op, 10, 2) || !bits(op, 3, 1) ? both : register_bit(from)};
    return (struct effects){bits(op, 10, 2) ? both : 0, register_bit(to), {0}};
}

/* dup, ins, smov and umov. */
static struct effects of_element(uint32_t op)
{
    enum { DUPLICATE, DUPLICATE_GENERAL, INSERT_GENERAL = 3 };
    unsigned size = rm_of(op) & -rm_of(op), byte = (rm_of(op) - size) / 2, kind = bits(op, 11, 4);
    unsigned to = FIRST_VECTOR + rd_of(op), from = FIRST_VECTOR + rn_of(op);
    struct copy extraction = {.size = size, .from_byte = byte};
    struct copy insertion = {.size = size, .to_byte = byte, .keeps_rest = true};

    if (bits(op, 29, 1)) {
        insertion.from_byte = kind & -size;
        return moving(to, from, insertion);
    }
    if (kind == INSERT_GENERAL)
        return moving(to, rn_of(op), insertion);
    if (kind == DUPLICATE_GENERAL)
        return moving(to, rn_of(op), (struct copy){.size = size});
    return moving(kind == DUPLICATE ? to : rd_of(op), from, extraction);
}

static struct effects of_vector(uint32_t op)
{
    if ((op & 0x5e000000) == 0x1e000000)
        return of_scalar(op);
    if ((op & 0x8fe08400) == 0x0e000400)
        return of_element(op);
    if ((op & 0xbfe0fc00) == 0x0ea01c00 && rn_of(op) == rm_of(op))
        return moving(FIRST_VECTOR + rd_of(op), FIRST_VECTOR + rn_of(op),
                      (struct copy){.size = bits(op, 30, 1) ? VECTOR_SIZE : VECTOR_SIZE / 2});
    /* The others name registers only to fill lanes too often for that to show a use. */
    return (struct effects){.written = vector_bit(rd_of(op))};
}

static struct effects of_control(uint32_t op)
{
    if ((op & 0x7c000000) == 0x34000000) /* cbz, tbz */
        return (struct effects){.read = register_bit(rd_of(op))};
    if (is_register_branch(op))
        return (struct effects){.read = register_bit(rn_of(op))};
    if ((op & 0xffe00000) == 0xd5200000) /* mrs */
        return (struct effects){.written = register_bit(rd_of(op))};
    return (struct effects){.written = (op & 0xff000000) == 0xd4000000 ? register_bit(0) : 0};
}

struct effects effects_of(uint32_t op)
{
    if (bits(op, 26, 3) == 4)
        return of_immediate(op);
    if (bits(op, 26, 3) == 5)
        return of_control(op);
    if (bits(op, 25, 3) == 5)
        return of_register(op);
    if (bits(op, 25, 3) == 7)
        return of_vector(op);
    if (bits(op, 27, 1))
        return of_memory(op);
    /* SVE. */
    return (struct effects){.written = register_bit(rd_of(op)) | vector_bit(rd_of(op))};
}

bool code_fetch(const struct code *code, uint64_t address, uint32_t *op)
{
    uint64_t at = address - code->start;

    if (at >= code->size || code->size - at < sizeof *op)
        return false;
    memcpy(op, code->bytes + at, sizeof *op);
    return true;
}
