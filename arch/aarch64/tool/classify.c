/* Parameter passing, by the Procedure Call Standard for the Arm 64-bit Architecture (AAPCS64). */
#include "arch/aarch64/encoding.h"
#include "arch/contract/tool/values.h"

enum { WORD = 8, ARGUMENT_REGISTERS = 8, MOST_ELEMENTS = 4 };

struct assignment {
    unsigned integers;
    unsigned vectors;
    uint64_t stack;
};

/* What a type is made of, to tell a homogeneous aggregate. */
struct elements {
    const struct type *first;
    bool is_mixed;
    bool is_unclear; /* the compilers differ, or DWARF does not say */
};

int arch_argument_register(const char *name)
{
    if (!*name || name[1] < '0' || name[1] >= '0' + ARGUMENT_REGISTERS || name[2])
        return -1;
    if (strchr("xwXW", *name))
        return name[1] - '0';
    return strchr("vqdsVQDS", *name) ? FIRST_VECTOR + name[1] - '0' : -1;
}

bool arch_is_argument_register(unsigned number)
{
    return number < ARGUMENT_REGISTERS || number - FIRST_VECTOR < ARGUMENT_REGISTERS;
}

bool arch_is_filled_before(unsigned number, unsigned other)
{
    return (number < FIRST_VECTOR) == (other < FIRST_VECTOR) && number < other;
}

unsigned arch_register_size(unsigned number)
{
    if (number < FRAME_POINTER)
        return WORD;
    return number - FIRST_VECTOR < VECTORS ? VECTOR_SIZE : 0;
}

static void gather(const struct type *type, struct elements *elements)
{
    bool is_short_vector = type->kind == TYPE_VECTOR && (type->size == WORD || type->size == 16);

    if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
        for (size_t i = 0; i < type->count; i++)
            gather(type->members[i].type, elements);
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_COMPLEX) {
        elements->is_mixed |= !type->count;
        gather(type->target, elements);
    } else if (is_floating(type) || is_short_vector) {
        elements->first = elements->first ? elements->first : type;
        elements->is_mixed |= elements->first->size != type->size ||
                              is_floating(elements->first) != is_floating(type);
    } else {
        elements->is_mixed = true;
        elements->is_unclear |=
            type->kind == TYPE_UNKNOWN || (type->kind == TYPE_VECTOR && type->size < WORD);
    }
}

/* How many vector registers it takes; or 0. */
static unsigned count_elements(const struct type *type, const struct elements *elements)
{
    uint64_t size = elements->first && !elements->is_mixed ? elements->first->size : 0;

    return size && type->size % size == 0 && type->size / size <= MOST_ELEMENTS ? type->size / size
                                                                                : 0;
}

/* What is asked of an aggregate as a whole does not count: only its members' alignment does. */
static uint64_t natural_alignment(const struct type *type)
{
    uint64_t alignment = 1;

    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return type->alignment;
    for (size_t i = 0; i < type->count; i++)
        alignment = MAX(alignment, type->members[i].type->alignment);
    return MIN(alignment, type->alignment);
}

static bool has_data(const struct type *type)
{
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return true;
    for (size_t i = 0; i < type->count; i++)
        if (has_data(type->members[i].type))
            return true;
    return false;
}

static void place_on_stack(struct assignment *assignment, uint64_t size, uint64_t alignment,
                           struct placement *placement)
{
    assignment->stack = roundup(assignment->stack, alignment > WORD ? 2 * WORD : WORD);
    place_bytes(placement, 0, size, (struct origin){ORIGIN_STACK, 0, assignment->stack});
    assignment->stack += size;
}

/* Once a value has not fitted, no later one of its kind goes in a register. */
static bool place_in_registers(unsigned *next, unsigned first, unsigned count, uint64_t each,
                               struct placement *placement)
{
    bool fits = *next + count <= ARGUMENT_REGISTERS;

    for (unsigned i = 0; fits && i < count; i++)
        place_bytes(placement, i * each, each,
                    (struct origin){ORIGIN_REGISTER, first + *next + i, 0});
    *next = MIN(*next + count, ARGUMENT_REGISTERS);
    return fits;
}

bool arch_is_passed_by_address(const struct type *type)
{
    struct elements elements = {0};

    gather(type, &elements);
    return type->passing == PASS_BY_ADDRESS ||
           (type->size > 2 * WORD && !count_elements(type, &elements));
}

static bool place_value(struct assignment *assignment, const struct type *type,
                        struct placement *placement)
{
    uint64_t size = type->size, alignment = natural_alignment(type);
    struct elements elements = {0};
    unsigned vectors;

    gather(type, &elements);
    vectors = count_elements(type, &elements);
    if (type->passing == PASS_UNKNOWN || (elements.is_unclear && size <= MOST_VALUE_BYTES))
        return false;
    if (arch_is_passed_by_address(type)) {
        placement->indirect = true;
        size = alignment = WORD;
    } else if (vectors) {
        if (!place_in_registers(&assignment->vectors, FIRST_VECTOR, vectors, size / vectors,
                                placement))
            place_on_stack(assignment, size, alignment, placement);
        return true;
    } else if (!has_data(type) && size > WORD) {
        return false;
    }
    if (alignment > WORD)
        assignment->integers = roundup(assignment->integers, 2);
    if (!place_in_registers(&assignment->integers, 0, howmany(size, WORD), WORD, placement))
        place_on_stack(assignment, size, alignment, placement);
    return true;
}

void arch_place_call(const struct signature *signature, struct placement *parameters,
                     struct placement *result)
{
    struct assignment assignment = {0}, returned = {0};

    /* A result in memory has its address in x8, which the function need not keep. */
    if (signature->result && place_value(&returned, signature->result, result) && result->indirect)
        *result = (struct placement){0};
    array_for_each(parameter, &signature->parameters)
        if (!place_value(&assignment, parameter->type, parameters++))
            return;
}
