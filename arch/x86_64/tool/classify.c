/* Parameter passing, by section 3.2.3 of the System V psABI for x86-64. */
#include <strings.h>

#include "arch/contract/tool/values.h"
#include "arch/x86_64/dwarf_registers.h"

enum { EIGHTBYTE = 8, INTEGER_REGISTERS = 6, VECTOR_REGISTERS = 8, FIRST_CONFORMING_CLANG = 18 };

/* Where two meet in an eightbyte the later one wins, but for the cases in merge(). */
enum class { NO_CLASS, SSEUP, SSE, X87, X87UP, INTEGER, MEMORY, UNCLASSIFIED };

struct classes {
    enum class of[2];
};

struct assignment {
    unsigned integers;
    unsigned vectors;
    uint64_t stack;
    /* clang before 18 passes an __int128 as two longs, but counts registers as if it did not. */
    bool splits_int128;
    bool last_integer_taken;
};

static const struct {
    const char *name;
    uint8_t number;
} integer_registers[INTEGER_REGISTERS] = {{"rdi", RDI}, {"rsi", RSI}, {"rdx", RDX},
                                          {"rcx", RCX}, {"r8", R8},   {"r9", R9}};

int arch_argument_register(const char *name)
{
    for (int i = 0; i < INTEGER_REGISTERS; i++)
        if (strcasecmp(name, integer_registers[i].name) == 0)
            return integer_registers[i].number;
    if (strncasecmp(name, "xmm", 3) == 0 && name[3] >= '0' && name[3] <= '7' && !name[4])
        return XMM0 + name[3] - '0';
    return -1;
}

static int integer_rank(unsigned number)
{
    for (int i = 0; i < INTEGER_REGISTERS; i++)
        if (number == integer_registers[i].number)
            return i;
    return -1;
}

bool arch_is_argument_register(unsigned number)
{
    return integer_rank(number) >= 0 || number - XMM0 < VECTOR_REGISTERS;
}

bool arch_is_filled_before(unsigned number, unsigned other)
{
    if (number >= XMM0)
        return other >= XMM0 && number < other;
    return other < XMM0 && integer_rank(number) < integer_rank(other);
}

unsigned arch_register_size(unsigned number)
{
    if (number <= R15)
        return number == RSP ? 0 : EIGHTBYTE;
    return number >= XMM0 && number <= ST1 ? 2 * EIGHTBYTE : 0;
}

bool arch_is_passed_by_address(const struct type *type)
{
    return type->passing == PASS_BY_ADDRESS;
}

static void merge(struct classes *classes, uint64_t offset, enum class added)
{
    enum class *into = &classes->of[MIN(offset / EIGHTBYTE, 1)];
    enum class low = MIN(*into, added), high = MAX(*into, added);

    *into = (high == X87 || high == X87UP) && low != NO_CLASS && low != high ? MEMORY : high;
}

static void classify_part(const struct type *type, uint64_t offset, struct classes *classes);

static void classify_members(const struct type *type, uint64_t offset, struct classes *classes)
{
    for (size_t i = 0; i < type->count; i++) {
        const struct member *member = &type->members[i];

        if (member->bit_size) {
            merge(classes, offset + member->bit_offset / 8, INTEGER);
            merge(classes, offset + (member->bit_offset + member->bit_size - 1) / 8, INTEGER);
        } else {
            classify_part(member->type, offset + member->bit_offset / 8, classes);
        }
    }
}

static void classify_part(const struct type *type, uint64_t offset, struct classes *classes)
{
    bool is_wide = type->size > EIGHTBYTE;

    if (type->kind == TYPE_UNKNOWN || offset + type->size > 2 * EIGHTBYTE) {
        merge(classes, 0, UNCLASSIFIED);
    } else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type->kind == TYPE_STRING) {
        classify_members(type, offset, classes);
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_COMPLEX) {
        for (size_t i = 0; i < type->count; i++)
            classify_part(type->target, offset + i * type->target->size, classes);
    } else if (offset % type->alignment) {
        merge(classes, 0, MEMORY);
    } else if (type->kind == TYPE_LONG_DOUBLE) {
        merge(classes, offset, X87);
        merge(classes, offset + EIGHTBYTE, X87UP);
    } else if (type->kind == TYPE_FLOAT || type->kind == TYPE_VECTOR) {
        /* The compilers disagree on the vectors that the psABI does not name. */
        bool is_odd = type->kind == TYPE_VECTOR && (type->size < EIGHTBYTE || type->count < 2);

        merge(classes, offset, is_odd ? UNCLASSIFIED : SSE);
        merge(classes, offset + EIGHTBYTE, is_wide ? SSEUP : NO_CLASS);
    } else {
        merge(classes, offset, INTEGER);
        merge(classes, offset + EIGHTBYTE, is_wide ? INTEGER : NO_CLASS);
    }
}

/* Such a value is in a register or in memory, depending on the compiler's flags. */
static bool is_wide_vector(const struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return type->count == 1 && is_wide_vector(type->target);
    if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)
        for (size_t i = 0; i < type->count; i++)
            if (type->members[i].type->size == type->size && is_wide_vector(type->members[i].type))
                return true;
    return type->kind == TYPE_VECTOR;
}

/* MEMORY and UNCLASSIFIED come in the first eightbyte. */
static struct classes classify(const struct type *type)
{
    struct classes classes = {{NO_CLASS, NO_CLASS}};

    if (type->passing == PASS_UNKNOWN)
        return (struct classes){{UNCLASSIFIED}};
    if (type->size > 2 * EIGHTBYTE)
        return (struct classes){{is_wide_vector(type) ? UNCLASSIFIED : MEMORY}};
    classify_part(type, 0, &classes);
    if (classes.of[1] >= MEMORY || (classes.of[1] == X87UP && classes.of[0] != X87))
        classes.of[0] = MAX(classes.of[0], MAX(classes.of[1], MEMORY));
    if (classes.of[1] == SSEUP && classes.of[0] != SSE)
        classes.of[1] = SSE;
    return classes;
}

static void place_in_register(struct placement *placement, uint64_t at, uint64_t size,
                              unsigned number)
{
    place_bytes(placement, at, size, (struct origin){ORIGIN_REGISTER, number, 0});
}

static void place_on_stack(struct assignment *assignment, struct placement *placement, uint64_t at,
                           uint64_t size, uint64_t alignment)
{
    assignment->stack = roundup(assignment->stack, MAX(alignment, EIGHTBYTE));
    if (assignment->stack < INT32_MAX / 2)
        place_bytes(placement, at, size, (struct origin){ORIGIN_STACK, 0, assignment->stack});
    assignment->stack += size;
}

static void place_integer(struct assignment *assignment, struct placement *placement, uint64_t at)
{
    unsigned index = assignment->integers;

    if (index < INTEGER_REGISTERS - (unsigned)assignment->last_integer_taken)
        place_in_register(placement, at, EIGHTBYTE, integer_registers[index].number);
    else
        place_on_stack(assignment, placement, at, EIGHTBYTE, EIGHTBYTE);
    assignment->integers = MIN(index + 1, INTEGER_REGISTERS);
}

static void place_split_int128(struct assignment *assignment, struct placement *placement)
{
    unsigned counted = assignment->integers;

    place_integer(assignment, placement, 0);
    place_integer(assignment, placement, EIGHTBYTE);
    assignment->last_integer_taken = true;
    assignment->integers = counted;
}

static bool place_parameter(struct assignment *assignment, const struct type *type,
                            struct placement *placement)
{
    struct classes classes = classify(type);
    unsigned integers = (classes.of[0] == INTEGER) + (classes.of[1] == INTEGER);
    unsigned vectors = (classes.of[0] == SSE) + (classes.of[1] == SSE);
    bool fits = assignment->integers + integers <= INTEGER_REGISTERS &&
                assignment->vectors + vectors <= VECTOR_REGISTERS;

    if (type->passing == PASS_BY_ADDRESS) {
        placement->indirect = true;
        place_integer(assignment, placement, 0);
    } else if (classes.of[0] == UNCLASSIFIED) {
        return false;
    } else if (!fits && integers == 2 && !is_aggregate(type) && assignment->splits_int128) {
        place_split_int128(assignment, placement);
    } else if (!fits || classes.of[0] == MEMORY || classes.of[0] == X87) {
        place_on_stack(assignment, placement, 0, type->size, type->alignment);
    } else {
        for (int i = 0; i < 2; i++) {
            if (classes.of[i] == INTEGER)
                place_integer(assignment, placement, i * EIGHTBYTE);
            else if (classes.of[i] == SSE)
                place_in_register(placement, i * EIGHTBYTE,
                                  classes.of[1] == SSEUP ? 2 * EIGHTBYTE : EIGHTBYTE,
                                  XMM0 + assignment->vectors++);
        }
    }
    return true;
}

static bool place_result(struct assignment *assignment, const struct type *type,
                         struct placement *placement)
{
    struct classes classes = classify(type);
    unsigned integer = RAX, vector = XMM0;

    if (type->kind == TYPE_COMPLEX && type->target->kind == TYPE_LONG_DOUBLE) {
        place_in_register(placement, 0, 2 * EIGHTBYTE, ST0);
        place_in_register(placement, 2 * EIGHTBYTE, 2 * EIGHTBYTE, ST1);
    } else if (type->passing == PASS_BY_ADDRESS || classes.of[0] == MEMORY) {
        /* The caller passes the address as a hidden first argument, and gets it back. */
        placement->indirect = true;
        place_in_register(placement, 0, EIGHTBYTE, RAX);
        assignment->integers++;
    } else if (classes.of[0] == UNCLASSIFIED) {
        return false;
    } else if (classes.of[0] == X87 || classes.of[1] == SSEUP) {
        place_in_register(placement, 0, 2 * EIGHTBYTE, classes.of[0] == X87 ? ST0 : vector);
    } else {
        for (int i = 0; i < 2; i++)
            if (classes.of[i] != NO_CLASS)
                place_in_register(placement, i * EIGHTBYTE, EIGHTBYTE,
                                  classes.of[i] == INTEGER ? integer++ : vector++);
    }
    return true;
}

void arch_place_call(const struct signature *signature, struct placement *parameters,
                     struct placement *result)
{
    struct assignment assignment = {.splits_int128 =
                                        signature->compiler == COMPILER_CLANG &&
                                        signature->compiler_version < FIRST_CONFORMING_CLANG};

    if (signature->result && !place_result(&assignment, signature->result, result))
        return;
    array_for_each(parameter, &signature->parameters)
        if (!place_parameter(&assignment, parameter->type, parameters++))
            return;
}
