#include "cmd/record/values/value_location.h"

#include "utils/symbol/source.h"

enum { MOST_CALLERS_TRIED = 16, DEEPEST_CALLER = 2 };

enum convention {
    CONVENTION_KEPT,
    /* clang's callers pass nothing in the place of an argument that is never used. */
    CONVENTION_SKIPS_UNUSED,
    CONVENTION_UNKNOWN,
};

struct location_query {
    const struct subject_function *subject;
    const struct signature *signature;
    struct code code;
    uint64_t first_instruction; /* past any hook or room for one */
    struct prologue *prologue;  /* up to the body */
};

struct prologue *subject_prologue(const struct subject_function *subject)
{
    struct code code;

    if (!subject->hook_return)
        return NULL;
    code = subject_code(subject);
    return prologue_to_hook(&code, subject->symbol.address, subject->hook_return);
}

static enum convention convention_of(const struct location_query *query)
{
    const struct signature *signature = query->signature;
    const struct symbol *symbol = &query->subject->symbol;
    struct callers callers;

    if (!signature->is_standard || is_clone(symbol->name))
        return CONVENTION_UNKNOWN;
    if (signature->compiler != COMPILER_CLANG || !signature->is_optimised)
        return CONVENTION_KEPT;
    if (signature->is_external && !symbol->local)
        return CONVENTION_SKIPS_UNUSED;
    /* clang rewrites a local function in place, unless something calls it through a pointer. */
    callers = subject_callers(query->subject);
    return callers.count || callers.is_partial ? CONVENTION_UNKNOWN : CONVENTION_KEPT;
}

static size_t placed_size(const struct placement *placement, const struct type *type)
{
    return placement->indirect ? POINTER_SIZE : MIN(type->size, MOST_VALUE_BYTES);
}

static bool can_carry_argument(struct origin origin)
{
    if (origin.kind == ORIGIN_REGISTER)
        return arch_is_argument_register(origin.base) &&
               (unsigned)origin.offset < arch_register_size(origin.base);
    return origin.kind != ORIGIN_MEMORY;
}

/* DWARF's location, traced back to the function's start. */
static struct placement by_dwarf(const struct location_query *query,
                                 const struct parameter *parameter)
{
    struct placement location = parameter->location, found = {0};
    struct origin first = location.bytes[0];
    bool is_late = parameter->located_from > query->first_instruction;

    /* clang names a place on the stack only once it has made the frame that it counts from. */
    if (is_late && parameter->located_from > query->signature->body)
        return found;
    /* Memory that an argument register points at: the value is passed by its address. */
    if (!location.indirect && first.kind == ORIGIN_MEMORY && !first.offset &&
        arch_is_argument_register(first.base) && location.bytes[MOST_VALUE_BYTES - 1].kind) {
        location = (struct placement){.indirect = true};
        place_bytes(&location, 0, POINTER_SIZE, (struct origin){ORIGIN_REGISTER, first.base, 0});
    }
    /* Where clang passes members in the place of the address, its DWARF is not told. */
    if (!location.indirect && arch_is_passed_by_address(parameter->type) &&
        query->signature->compiler == COMPILER_CLANG)
        return found;
    found.indirect = location.indirect;
    for (size_t at = 0; at < placed_size(&location, parameter->type); at++) {
        struct origin origin = location.bytes[at];

        if (is_late && origin.kind != ORIGIN_MEMORY)
            continue;
        /* clang also gives a constant that the function assigns before it reads the parameter. */
        if ((origin.kind == ORIGIN_CONSTANT || origin.kind == ORIGIN_ADDRESS) &&
            query->signature->compiler != COMPILER_GCC)
            continue;
        if (origin.kind == ORIGIN_STACK || origin.kind == ORIGIN_MEMORY ||
            (origin.kind == ORIGIN_REGISTER && parameter->has_fixed_location))
            origin = prologue_source_of(query->prologue, origin);
        if (can_carry_argument(origin))
            found.bytes[at] = origin;
    }
    return found;
}

static bool is_passed(struct origin origin)
{
    return origin.kind == ORIGIN_REGISTER || origin.kind == ORIGIN_STACK;
}

static bool contradicts(const struct placement *seen, const struct placement *expected)
{
    for (int at = 0; at < MOST_VALUE_BYTES; at++)
        if (is_passed(seen->bytes[at]) && is_passed(expected->bytes[at]) &&
            (seen->indirect != expected->indirect ||
             !same_origin(seen->bytes[at], expected->bytes[at])))
            return true;
    return false;
}

static bool uses_register(const struct placement *placement, unsigned number)
{
    for (int at = 0; at < MOST_VALUE_BYTES; at++)
        if (placement->bytes[at].kind == ORIGIN_REGISTER && placement->bytes[at].base == number)
            return true;
    return false;
}

static void forget_register(struct placement *placement, unsigned number)
{
    for (int at = 0; at < MOST_VALUE_BYTES; at++)
        if (placement->bytes[at].kind == ORIGIN_REGISTER && placement->bytes[at].base == number)
            placement->bytes[at] = (struct origin){0};
}

/* A register's first byte, wherever in the value that comes. */
static bool starts_register(struct origin origin)
{
    return origin.kind == ORIGIN_REGISTER && origin.offset == 0;
}

static bool is_out_of_order(const struct placement *later, unsigned number, bool keeps_order)
{
    for (int at = 0; at < MOST_VALUE_BYTES; at++)
        if (later->bytes[at].kind == ORIGIN_REGISTER &&
            (later->bytes[at].base == number ||
             (keeps_order && arch_is_filled_before(later->bytes[at].base, number))))
            return true;
    return false;
}

/* If a function starts with `a = b` or a swap, clang's DWARF has a parameter in another's place. */
static void forget_reassigned(struct placement *seen, size_t count, bool keeps_order)
{
    AUTO_FREE bool *is_suspect = allocate(count + 1, sizeof *is_suspect);

    for (size_t i = 0; i < count; i++)
        for (int at = 0; at < MOST_VALUE_BYTES; at++)
            for (size_t later = i + 1; starts_register(seen[i].bytes[at]) && later < count; later++)
                if (is_out_of_order(&seen[later], seen[i].bytes[at].base, keeps_order))
                    is_suspect[i] = is_suspect[later] = true;
    for (size_t i = 0; i < count; i++)
        if (is_suspect[i])
            seen[i] = (struct placement){0};
}

/* Whether the function's code reads the register, or any of the stack's `size` bytes from here. */
static bool is_read(const struct location_query *query, struct origin origin, uint64_t size)
{
    const struct subject_function *subject = query->subject;
    uint64_t start = subject->symbol.address;

    if (origin.kind == ORIGIN_STACK)
        return prologue_is_followed_by_use(query->prologue, start + subject->symbol.size,
                                           origin.offset, size);
    /* Only clang's mcount is a call that changes registers. */
    start = subject->hook_return && query->signature->compiler == COMPILER_GCC
                ? subject->hook_return
                : query->first_instruction;
    return arch_register_use(&query->code, start, origin.base) == REGISTER_READ;
}

/* Each register or word of an argument is kept or dropped by itself, but for a struct in memory. */
static void forget_unused(const struct location_query *query, const struct parameter *parameter,
                          const struct placement *seen, struct placement *placement)
{
    if (!placement->indirect && parameter->type->size > 2 * POINTER_SIZE)
        return;
    for (size_t at = 0; at < placed_size(placement, parameter->type); at += POINTER_SIZE) {
        struct origin origin = placement->bytes[at];
        bool is_whole = parameter->type->size <= POINTER_SIZE;

        if (starts_register(origin) && !uses_register(seen, origin.base) &&
            !is_read(query, origin, POINTER_SIZE))
            forget_register(placement, origin.base);
        else if (origin.kind == ORIGIN_STACK && !same_origin(origin, seen->bytes[at]) &&
                 !(is_whole && parameter->located_from) && !is_read(query, origin, POINTER_SIZE))
            memset(&placement->bytes[at], 0, POINTER_SIZE * sizeof origin);
    }
}

/* A caller does not fill in its copy of an object if it can see that the copy is never read. */
static bool may_be_unmade(const struct location_query *query, const struct type *type,
                          const struct placement *placement)
{
    const struct signature *signature = query->signature;
    struct origin word = placement->bytes[0];
    uint64_t size = placement->indirect ? POINTER_SIZE : type->size;
    bool is_copy = placement->indirect ? is_passed(word)
                                       : signature->compiler == COMPILER_CLANG &&
                                             is_aggregate(type) && word.kind == ORIGIN_STACK;

    return is_copy && signature->is_optimised && !is_read(query, word, size) &&
           (query->subject->symbol.local || is_visible_to_caller(query->subject, signature));
}

static bool result_is_used(const struct location_query *query, unsigned number, int depth);

/* Whether the function around `address` is known to return something in that register. */
static bool caller_returns(const struct location_query *callee, uint64_t address, unsigned number,
                           int depth)
{
    struct subject_function subject = *callee->subject;
    struct source_index *index = binary_debug_info(subject.binary);
    struct signature signature;
    struct location_query query = {
        .subject = &subject, .signature = &signature, .code = callee->code};
    struct placement result = {0};

    subject.symbol = binary_function_at(subject.binary, address);
    if (!index || !signature_read(index, subject.symbol.address, &signature))
        return false;
    array_free(&signature.parameters);
    arch_place_call(&signature, NULL, &result);
    return uses_register(&result, number) && signature.is_standard &&
           (convention_of(&query) != CONVENTION_UNKNOWN ||
            (depth < DEEPEST_CALLER && result_is_used(&query, number, depth + 1)));
}

/* An optimiser drops a result only if no caller uses it. */
static bool result_is_used(const struct location_query *query, unsigned number, int depth)
{
    struct callers callers = subject_callers(query->subject);
    const struct direct_call *calls = callers.items;

    for (size_t i = 0; i < MIN(callers.count, MOST_CALLERS_TRIED); i++) {
        uint64_t next = query->code.start + calls[i].next;
        enum register_use use =
            calls[i].is_jump ? REGISTER_RETURNED : arch_register_use(&query->code, next, number);

        if (use == REGISTER_READ ||
            (use == REGISTER_RETURNED && caller_returns(query, next - 1, number, depth)))
            return true;
    }
    return false;
}

/* The parts of a result that are left move up, so all must be there for any to be known. */
static bool result_is_kept(const struct location_query *query, const struct placement *result)
{
    const struct signature *signature = query->signature;
    const struct symbol *symbol = &query->subject->symbol;

    if (!signature->is_standard && (is_aggregate(signature->result) || result->indirect))
        return false;
    for (int at = 0; at < MOST_VALUE_BYTES; at++) {
        struct origin origin = result->bytes[at];

        if (!starts_register(origin))
            continue;
        /* gcc's callers also keep values of their own in registers that a callee leaves alone. */
        if (!result_is_used(query, origin.base, 0) ||
            (signature->compiler == COMPILER_GCC && !query->subject->hook_return &&
             !arch_writes_register(&query->code, symbol->address, symbol->size, origin.base)))
            return false;
    }
    return true;
}

void locate_values(const struct subject_function *subject, const struct signature *signature,
                   struct placement *parameters, struct placement *result)
{
    struct location_query query = {
        .subject = subject, .signature = signature, .code = subject_code(subject)};
    enum convention convention = convention_of(&query);
    size_t count = signature->parameters.count;
    AUTO_FREE struct placement *seen = allocate(count + 1, sizeof *seen);
    /* Unoptimised, clang stores the arguments in their places only after it has called mcount. */
    uint64_t body = subject->hook_return > signature->body && !signature->is_optimised
                        ? signature->second_row
                        : signature->body;

    query.first_instruction = arch_skip_entry_hook(&query.code, subject->symbol.address);
    query.prologue =
        prologue_to_body(&query.code, subject->symbol.address, subject->symbol.size, body);
    arch_place_call(signature, parameters, result);
    for (size_t i = 0; i < count; i++) {
        seen[i] = by_dwarf(&query, &signature->parameters.items[i]);
        /* gcc's DWARF does not tell of ms_abi, nor of all that makes a class non-trivial. That of
         * optimised clang may be of a value that the first statement has assigned. */
        if ((signature->compiler != COMPILER_CLANG || !signature->is_optimised) &&
            !signature->is_incomplete && contradicts(&seen[i], &parameters[i]))
            convention = CONVENTION_UNKNOWN;
    }
    forget_reassigned(seen, count, signature->compiler == COMPILER_CLANG && signature->is_standard);
    for (size_t i = 0; i < count; i++) {
        if (convention == CONVENTION_UNKNOWN || signature->is_incomplete ||
            !is_placed(&parameters[i]))
            parameters[i] = seen[i];
        else if (convention == CONVENTION_SKIPS_UNUSED)
            forget_unused(&query, &signature->parameters.items[i], &seen[i], &parameters[i]);
        if (may_be_unmade(&query, signature->parameters.items[i].type, &parameters[i]))
            parameters[i] = (struct placement){0};
    }
    prologue_destroy(query.prologue);
    if (convention == CONVENTION_UNKNOWN && signature->result && !result_is_kept(&query, result))
        *result = (struct placement){0};
}
