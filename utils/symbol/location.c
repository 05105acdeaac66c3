/* Follows the expressions that only name a place or a constant. Any other leaves bytes unknown. */
#include "utils/symbol/location.h"

#include <dwarf.h>

#include "utils/symbol/dwarf_entry.h"

struct expression {
    Dwarf_Attribute *attribute;
    const Dwarf_Op *next;
    const Dwarf_Op *end;
    uint64_t function;
    struct origin frame_base;
};

/* The one value on the expression's stack: the `valid` low bytes of `origin`, or `constant`. */
struct location_term {
    struct origin origin;
    uint64_t constant;
    uint64_t valid;
    bool is_address; /* not what is at `origin`, but where that is */
};

static struct origin make_origin(enum origin_kind kind, uint64_t base, int64_t offset)
{
    bool fits = base <= UINT8_MAX && offset > INT32_MIN / 2 && offset < INT32_MAX / 2;

    return fits ? (struct origin){kind, base, offset} : (struct origin){0};
}

static bool names_register(const Dwarf_Op *step, struct origin *origin)
{
    if (step->atom != DW_OP_regx && (step->atom < DW_OP_reg0 || step->atom > DW_OP_reg31))
        return false;
    *origin = make_origin(
        ORIGIN_REGISTER, step->atom == DW_OP_regx ? step->number : step->atom - DW_OP_reg0 + 0U, 0);
    return true;
}

static bool pushes_constant(const Dwarf_Op *step, uint64_t *constant)
{
    bool literal = step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31;

    *constant = literal ? step->atom - DW_OP_lit0 + 0U : step->number;
    return literal || (step->atom >= DW_OP_const1u && step->atom <= DW_OP_consts);
}

static struct location_term first_term(const struct expression *expression, const Dwarf_Op *step)
{
    struct location_term term = {.valid = POINTER_SIZE};

    if (pushes_constant(step, &term.constant)) {
        term.origin.kind = ORIGIN_CONSTANT;
    } else if (step->atom == DW_OP_addr) {
        term.origin = make_origin(ORIGIN_ADDRESS, 0, step->number - expression->function);
    } else if (step->atom == DW_OP_fbreg) {
        term.origin = make_origin(expression->frame_base.kind, expression->frame_base.base,
                                  expression->frame_base.offset + step->number);
        term.is_address = true;
    } else if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31) {
        term.origin = make_origin(ORIGIN_MEMORY, step->atom - DW_OP_breg0, step->number);
        term.is_address = true;
    }
    return term;
}

/* A register plus nothing is that register. */
static struct location_term as_value(struct location_term term)
{
    if (term.is_address) {
        term.origin = term.origin.kind == ORIGIN_MEMORY && !term.origin.offset
                          ? make_origin(ORIGIN_REGISTER, term.origin.base, 0)
                          : (struct origin){0};
        term.is_address = false;
    }
    return term;
}

static void place_constant(struct placement *placement, uint64_t at, uint64_t size,
                           const uint8_t *bytes)
{
    for (uint64_t i = 0; i < size && at + i < MOST_VALUE_BYTES; i++)
        placement->bytes[at + i] = (struct origin){ORIGIN_CONSTANT, 0, bytes[i]};
}

static void place_term(struct placement *placement, uint64_t at, uint64_t size,
                       struct location_term term)
{
    size = MIN(size, term.valid);
    if (term.origin.kind == ORIGIN_CONSTANT) {
        place_constant(placement, at, size, (const uint8_t *)&term.constant);
    } else if (term.origin.kind == ORIGIN_ADDRESS) {
        for (; term.origin.base < size; term.origin.base++)
            place_bytes(placement, at + term.origin.base, 1, term.origin);
    } else if (term.origin.kind != ORIGIN_UNKNOWN) {
        place_bytes(placement, at, size, term.origin);
    }
}

/* Takes the steps that keep the low bytes: clang widens small integers and bools with these. */
static bool keeps_low_bytes(struct expression *expression, struct location_term *term, bool is_bool)
{
    const Dwarf_Op *step = expression->next;
    uint64_t mask;

    if (is_bool && (step->atom == DW_OP_convert || step->atom == DW_OP_GNU_convert)) {
        *term = as_value(*term);
        return true;
    }
    if (step + 1 == expression->end || !pushes_constant(step, &mask) || step[1].atom != DW_OP_and)
        return false;
    *term = as_value(*term);
    if (~mask && !(is_bool && mask & 1))
        term->valid = MIN(term->valid, __builtin_ctzll(~mask) / 8U);
    expression->next++;
    return true;
}

/* Reads all of `expression`, which describes `size` bytes at `at`. */
static void read_piece(struct expression expression, uint64_t at, uint64_t size,
                       struct parameter *parameter)
{
    const Dwarf_Op *first = expression.next;
    struct placement *placement = &parameter->location;
    struct origin named;
    Dwarf_Block block;
    struct location_term term;

    if (first + 1 == expression.end && names_register(first, &named)) {
        place_bytes(placement, at, size, named);
        return;
    }
    if (first + 1 == expression.end && first->atom == DW_OP_implicit_value) {
        if (dwarf_getlocation_implicit_value(expression.attribute, first, &block) == 0)
            place_constant(placement, at, MIN(size, block.length), block.data);
        return;
    }
    term = first_term(&expression, expression.next++);
    for (; expression.next < expression.end; expression.next++) {
        const Dwarf_Op *step = expression.next;

        if ((step->atom == DW_OP_deref || step->atom == DW_OP_deref_size) && term.is_address) {
            term.is_address = false;
            term.valid = step->atom == DW_OP_deref ? POINTER_SIZE : MIN(step->number, POINTER_SIZE);
        } else if (step->atom == DW_OP_stack_value && step + 1 == expression.end) {
            place_term(placement, at, size, as_value(term));
            return;
        } else if (!keeps_low_bytes(&expression, &term, parameter->type->kind == TYPE_BOOL)) {
            return;
        }
    }
    /*
     * Without DW_OP_stack_value the result is an address. If that had to be loaded, the parameter
     * is behind a pointer, and what is placed is the pointer.
     */
    if (term.is_address) {
        place_bytes(placement, at, size, term.origin);
    } else if (size == UINT64_MAX) {
        placement->indirect = true;
        place_term(placement, 0, POINTER_SIZE, term);
    }
}

/*
 * DW_OP_piece ends the expression for one part of a value, and a part without an expression was
 * optimised away. With no piece at all, the expression is for the whole value, of any size.
 */
static void read_pieces(struct expression whole, struct parameter *parameter)
{
    struct expression piece = whole;
    uint64_t bit = 0;

    for (piece.end = whole.next; piece.end < whole.end; piece.end++) {
        const Dwarf_Op *step = piece.end;
        uint64_t bits = step->atom == DW_OP_piece ? 8 * step->number : step->number;

        if (step->atom != DW_OP_piece && step->atom != DW_OP_bit_piece)
            continue;
        if (piece.next < step && bit % 8 == 0 && (step->atom == DW_OP_piece || !step->number2))
            read_piece(piece, bit / 8, bits / 8, parameter);
        bit += bits;
        piece.next = step + 1;
    }
    if (piece.next == whole.next && whole.next < whole.end)
        read_piece(whole, 0, UINT64_MAX, parameter);
}

static struct origin read_frame_base(Dwarf_Die *function)
{
    struct origin origin = {0};
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;

    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &steps, &count) ||
        count != 1)
        return origin;
    if (steps->atom == DW_OP_call_frame_cfa)
        origin.kind = ORIGIN_STACK;
    else if (names_register(steps, &origin))
        origin.kind = ORIGIN_MEMORY;
    return origin;
}

static void read_constant(Dwarf_Attribute *attribute, struct parameter *parameter)
{
    uint64_t words[2] = {0};
    Dwarf_Block block;

    if (dwarf_formblock(attribute, &block) == 0) {
        place_constant(&parameter->location, 0, block.length, block.data);
    } else if (attribute_constant(attribute, words)) {
        words[1] = dwarf_whatform(attribute) != DW_FORM_udata && (int64_t)words[0] < 0 ? ~0UL : 0;
        /* The sign of a wider value is plain only if the form has one. */
        place_constant(&parameter->location, 0,
                       words[1] && dwarf_whatform(attribute) == DW_FORM_data8 ? 8 : 16,
                       (const uint8_t *)words);
    }
}

void read_location(Dwarf_Die *function, uint64_t address, Dwarf_Die *entry,
                   struct parameter *parameter)
{
    Dwarf_Attribute attribute;
    struct expression earliest = {&attribute, NULL, NULL, address, read_frame_base(function)};
    Dwarf_Addr base, start, end;
    Dwarf_Op *steps;
    size_t count;

    if (dwarf_attr(entry, DW_AT_const_value, &attribute))
        read_constant(&attribute, parameter);
    if (!dwarf_attr(entry, DW_AT_location, &attribute))
        return;
    /* Where the first statement changes a parameter, gcc's first range is empty, and right. */
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &steps, &count)) > 0;) {
        /* libdw gives a single expression as one range that has no end. */
        parameter->has_fixed_location = end == (Dwarf_Addr)-1;
        start = parameter->has_fixed_location ? address : start;
        if (start < address || (parameter->located_from && start >= parameter->located_from))
            continue;
        parameter->located_from = start;
        earliest.next = steps;
        earliest.end = steps + count;
    }
    if (parameter->located_from)
        read_pieces(earliest, parameter);
}
