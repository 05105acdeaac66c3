#include "cmd/record/values/usage.h"

#include "utils/base/text.h"
#include "utils/symbol/call_sites.h"

/* DWARF also knows of the arguments that are passed on in the registers that they came in. */
static void read_debug_info(struct function_facts *function, struct source_index *index)
{
    uint64_t address = function->subject.symbol.address;
    call_sites_t sites = {0};

    if (signature_read(index, address, &function->signature))
        signature_deinit(&function->signature);
    call_sites_read(index, address, &sites);
    array_for_each(site, &sites) {
        struct flow_call *call = array_at_or_below(&function->flow.calls, address, site->address);

        if (call && site->address < call->next) {
            call->prepared |= site->registers;
            call->name = site->callee;
        }
    }
    array_free(&sites);
}

struct function_facts *function_at(const struct subject_function *any, uint64_t address)
{
    struct subject_function subject = {any->binary, any->calls,
                                       binary_function_at(any->binary, address), 0};
    struct function_facts *function = map_get(&any->calls->functions, subject.symbol.address);
    struct source_index *index;
    struct code code;

    if (function)
        return function;
    function = allocate(1, sizeof *function);
    function->subject = subject;
    map_put(&any->calls->functions, subject.symbol.address, function);
    code = subject_code(&subject);
    if (code.bytes)
        pointer_flow_init(&function->flow, &code, subject.symbol.address, subject.symbol.size);
    if ((index = binary_debug_info(subject.binary)))
        read_debug_info(function, index);
    return function;
}

bool is_own_call(const struct function_facts *caller, const struct flow_call *call)
{
    return call->target && *binary_function_at(caller->subject.binary, call->target).name;
}

struct function_facts *callee_of(const struct function_facts *caller, const struct flow_call *call)
{
    struct subject_function callee = caller->subject;

    if (!is_own_call(caller, call))
        return NULL;
    callee.symbol = binary_function_at(callee.binary, call->target);
    return is_visible_at(&callee, &caller->signature, call->address)
               ? function_at(&callee, call->target)
               : NULL;
}

bool is_through_pointer(const struct function_facts *caller, const struct flow_call *call)
{
    return !call->target && call->name && !*call->name && !caller->subject.calls->is_partial;
}

bool calls_unknown_code(struct function_facts *function, int depth)
{
    if (function->is_searched || depth > DEEPEST_CALL)
        return function->calls_unknown_code;
    function->is_searched = true;
    array_for_each(call, &function->flow.calls) {
        struct function_facts *callee = callee_of(function, call);

        if (callee
                ? calls_unknown_code(callee, depth + 1)
                : is_through_pointer(function, call) || (call->name && is_own_call(function, call)))
            return function->calls_unknown_code = true;
    }
    return false;
}

bool is_first_argument(unsigned number)
{
    for (unsigned other = 0; other < CALL_REGISTERS; other++)
        if (arch_is_argument_register(other) && arch_is_filled_before(other, number))
            return false;
    return true;
}

/* The compiler knows that these do not read through their first argument. */
static bool is_overwriter(const char *name)
{
    static const char *const names[] = {"memset",  "memcpy", "memmove",         "strcpy",
                                        "strncpy", "free",   "operator delete", NULL};

    return name && starts_with_any(
                       name + (starts_with(name, "__builtin_") ? strlen("__builtin_") : 0), names);
}

struct usage usage_by_call(const struct function_facts *caller, const struct flow_call *call,
                           uint32_t number, int depth)
{
    struct function_facts *callee = callee_of(caller, call);

    if (callee)
        return usage_of(callee, number, depth + 1);
    /* In the large code model, there is no telling whether the compiler saw the callee. */
    if (!(call->prepared >> number & 1) || (!call->target && caller->subject.calls->is_partial))
        return (struct usage){0};
    return is_overwriter(call->name) && is_first_argument(number)
               ? (struct usage){.written = ALL_BYTES}
               : (struct usage){.passed = ALL_BYTES};
}

static void add_usage(struct usage *usage, struct usage part, struct pointer at)
{
    /* The element that it points to is somewhere from the offset on. */
    if (at.varies) {
        usage->indexed |=
            part.read || part.indexed || part.passed ? byte_range(MAX(at.offset, 0), 1) : 0;
    } else {
        usage->read |= shifted(part.read, at.offset);
        usage->indexed |= shifted(part.indexed, at.offset);
        usage->passed |= shifted(part.passed, at.offset);
    }
    usage->written |= shifted(part.written, at.offset);
}

struct usage usage_of(struct function_facts *function, uint32_t parameter, int depth)
{
    struct parameter_facts spare = {0};
    struct parameter_facts *facts =
        parameter < CALL_REGISTERS ? &function->parameters[parameter] : &spare;
    struct pointer base = {.kind = BASE_PARAMETER, .id = parameter};

    if (facts->has_usage || depth > DEEPEST_CALL)
        return facts->usage;
    facts->has_usage = true;
    array_for_each(access, &function->flow.accesses) {
        uint64_t bytes = byte_range(0, access->size);

        if (same_base(access->at, base))
            add_usage(&facts->usage,
                      access->is_store ? (struct usage){.written = bytes}
                                       : (struct usage){.read = bytes},
                      access->at);
    }
    array_for_each(call, &function->flow.calls)
        for (uint32_t i = 0; i < CALL_REGISTERS; i++)
            if (arch_is_argument_register(i) && same_base(call->arguments[i], base))
                add_usage(&facts->usage, usage_by_call(function, call, i, depth),
                          call->arguments[i]);
    return facts->usage;
}

static void function_destroy(void *item)
{
    struct function_facts *function = item;

    pointer_flow_deinit(&function->flow);
    free(function);
}

void usage_forget(struct call_index *index)
{
    map_clear(&index->functions, function_destroy);
}
