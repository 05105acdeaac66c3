#include "cmd/record/values/dead_stores.h"

#include "cmd/record/values/usage.h"
#include "utils/base/text.h"

enum { DEEPEST_TYPE = 16, LEVELS_ABOVE = 2, MOST_CALLERS_ABOVE = 8 };

static int64_t distance(struct pointer from, struct pointer to)
{
    return (int64_t)((uint64_t)to.offset - from.offset);
}

/* gcc moves a function's rare paths to a symbol of their own, which starts with its state. */
static bool is_cold_part(const struct function_facts *function)
{
    return strstr(function->subject.symbol.name, ".cold");
}

/* What the function's steps from `first` to `end` store in an object. */
static uint64_t stored_between(const struct function_facts *function, struct pointer object,
                               uint32_t first, uint32_t end)
{
    uint64_t bytes = 0;

    array_for_each(access, &function->flow.accesses)
        if (access->is_store && access->step >= first && access->step < end &&
            same_base(access->at, object))
            bytes |= byte_range(distance(object, access->at), access->size);
    return bytes;
}

/* What may be overwritten or freed after a call. */
static uint64_t replaced_after(const struct function_facts *caller, const struct flow_call *site,
                               struct pointer object)
{
    uint64_t bytes = stored_between(caller, object, site->earliest_after, UINT32_MAX);

    array_for_each(call, &caller->flow.calls) {
        for (uint32_t i = 0; i < CALL_REGISTERS && call->step >= site->earliest_after; i++) {
            int64_t offset = distance(object, call->arguments[i]);
            struct usage usage;

            if (!arch_is_argument_register(i) || !same_base(call->arguments[i], object) ||
                (object.kind == BASE_CONSTANT && !shifted(ALL_BYTES, offset)))
                continue;
            usage = usage_by_call(caller, call, i, 0);
            if (usage.passed && !call->name && !is_own_call(caller, call) && is_first_argument(i) &&
                object.kind != BASE_CONSTANT)
                return ALL_BYTES;
            bytes |= usage.written == ALL_BYTES && offset < 0 ? ALL_BYTES
                                                              : shifted(usage.written, offset);
        }
    }
    return bytes;
}

static bool may_allocate(const struct function_facts *caller, const struct flow_call *call)
{
    const struct function_facts *callee = callee_of(caller, call);

    /* gcc finds wrappers of `malloc` by itself, if they do nothing with the memory. */
    if (callee) {
        array_for_each(access, &callee->flow.accesses)
            if (access->is_store && access->at.kind == BASE_RESULT)
                return false;
    }
    if (call->name && *call->name)
        return strstr(call->name, "alloc") || starts_with(call->name, "operator new");
    return !is_own_call(caller, call) && !is_through_pointer(caller, call);
}

/* One whose whole life the compiler may know: a variable, or what has just been allocated. */
static bool is_local(const struct function_facts *caller, struct pointer object)
{
    size_t up_to = array_count_up_to(&caller->flow.calls, step, object.id);

    return object.kind == BASE_FRAME ||
           (object.kind == BASE_RESULT && up_to &&
            may_allocate(caller, &caller->flow.calls.items[up_to - 1]));
}

/*
 * Stores that nothing reads show that the compiler did not look into the callee, as under `noipa`.
 * One that serves a reader shows nothing: it may have cleared the object before the lost one.
 */
static bool has_no_reader(const struct function_facts *caller, const struct function_facts *callee,
                          struct usage usage, struct pointer object)
{
    if (reads_any(usage) || usage.written || is_clone(callee->subject.symbol.name))
        return false;
    array_for_each(call, &caller->flow.calls)
        for (uint32_t i = 0; i < CALL_REGISTERS; i++)
            if (arch_is_argument_register(i) && same_base(call->arguments[i], object) &&
                shifted(ALL_BYTES, distance(object, call->arguments[i])) & 1 &&
                reads_any(usage_by_call(caller, call, i, 0)))
                return false;
    return true;
}

/* Before the call. gcc can keep a store ahead of a loop, and leave out a later one inside. */
static uint64_t stored_once(const struct function_facts *caller, const struct flow_call *site,
                            struct pointer object)
{
    return site->earliest_after < site->step
               ? 0
               : stored_between(caller, object, 0, site->step) &
                     ~stored_between(caller, object, site->step, UINT32_MAX);
}

/* Functions can call each other, so their callers are gone through until nothing changes. */
struct sweeps {
    uint64_t first;
    uint64_t current;
    bool has_changed;
};

struct store_query {
    uint32_t parameter;
    bool is_text;
    int depth; /* of callers */
    struct sweeps *sweeps;
};

/* Null if that code was not followed. */
static const struct flow_call *call_ending_at(const struct function_facts *caller, uint64_t next)
{
    size_t up_to = array_count_up_to(&caller->flow.calls, next, next);

    return up_to && caller->flow.calls.items[up_to - 1].next == next
               ? &caller->flow.calls.items[up_to - 1]
               : NULL;
}

/* A global variable need not be passed down for a function's callers to overwrite it. */
static uint64_t replaced_by_callers(struct function_facts *function, struct pointer global,
                                    int levels)
{
    struct callers callers = subject_callers(&function->subject);
    uint64_t start = subject_code(&function->subject).start, bytes = 0;

    for (size_t i = 0;
         levels && !calls_unknown_code(function, 0) && i < MIN(callers.count, MOST_CALLERS_ABOVE);
         i++) {
        uint64_t next = start + callers.items[i].next;
        struct function_facts *caller = function_at(&function->subject, next - 1);
        const struct flow_call *site = call_ending_at(caller, next);

        if (site && is_visible_at(&function->subject, &function->signature, next - 1))
            bytes |= replaced_after(caller, site, global) |
                     replaced_by_callers(caller, global, levels - 1);
    }
    return bytes;
}

static uint64_t unstored_by_callers(struct function_facts *function, struct store_query query);

/* At the call that ends at `next`. */
static uint64_t unstored_at(struct function_facts *callee, struct function_facts *caller,
                            uint64_t next, struct store_query query)
{
    const struct flow_call *site = call_ending_at(caller, next);
    struct usage usage = usage_of(callee, query.parameter, 0);
    uint64_t replaced, above;
    struct pointer object;

    if (!site || query.parameter >= CALL_REGISTERS || is_cold_part(caller))
        return ALL_BYTES;
    object = site->arguments[query.parameter];
    if (is_local(caller, object))
        return has_no_reader(caller, callee, usage, object) ? ~stored_once(caller, site, object)
                                                            : ALL_BYTES;
    replaced =
        calls_unknown_code(callee, 0) ? 0 : usage.written | replaced_after(caller, site, object);
    if (object.kind == BASE_CONSTANT && object.offset && !query.is_text)
        return replaced | replaced_by_callers(caller, object, LEVELS_ABOVE);
    if (object.kind != BASE_PARAMETER)
        return replaced;
    query.parameter = object.id;
    query.depth++;
    above = unstored_by_callers(caller, query);
    if (above && (object.varies || object.offset < 0 || object.offset >= MOST_VALUE_BYTES))
        return ALL_BYTES;
    /* What lies past the bytes that are followed is taken to be like the last of them. */
    return replaced | (above ? (uint64_t)((int64_t)above >> object.offset) : 0);
}

static bool may_read_all(const struct function_facts *function, struct usage usage, bool is_text)
{
    /* LLVM knows only whether a function reads through a pointer at all. */
    if (function->signature.compiler != COMPILER_GCC)
        return reads_any(usage);
    return usage.passed == ALL_BYTES || (is_text && (usage.indexed || usage.passed));
}

static uint64_t unstored_by_callers(struct function_facts *function, struct store_query query)
{
    struct parameter_facts spare = {0};
    struct parameter_facts *facts =
        query.parameter < CALL_REGISTERS ? &function->parameters[query.parameter] : &spare;
    uint64_t *bytes = &facts->unstored[query.is_text];
    const struct subject_function *subject = &function->subject;
    struct usage usage = usage_of(function, query.parameter, 0);
    uint64_t unread = ~(usage.read | usage.passed), start = subject_code(subject).start;
    struct callers callers = subject_callers(subject);
    uint64_t *sweep = &facts->sweep[query.is_text], before = *bytes;

    /* Settled by an earlier query, or met already in this sweep, as in a recursion. */
    if ((*sweep && *sweep < query.sweeps->first) || *sweep == query.sweeps->current ||
        may_read_all(function, usage, query.is_text))
        return *bytes;
    if (query.depth > DEEPEST_CALL || callers.is_partial)
        return unread;
    *sweep = query.sweeps->current;
    for (size_t i = 0; i < callers.count && *bytes != unread; i++) {
        uint64_t next = start + callers.items[i].next;

        if (is_visible_at(subject, &function->signature, next - 1))
            *bytes |= unread & unstored_at(function, function_at(subject, next - 1), next, query);
    }
    query.sweeps->has_changed |= *bytes != before && facts != &spare;
    return *bytes;
}

static uint64_t find_unstored(struct function_facts *function, uint32_t parameter, bool is_text)
{
    uint64_t *count = &function->subject.calls->sweeps, bytes;
    struct sweeps sweeps = {.first = *count + 1};

    do {
        sweeps.current = ++*count;
        sweeps.has_changed = false;
        bytes = unstored_by_callers(function, (struct store_query){parameter, is_text, 0, &sweeps});
    } while (sweeps.has_changed);
    return bytes;
}

/* gcc knows of members, where the code shows bytes. The object is at `offset`. */
static uint64_t round_to_members(const struct type *type, uint64_t offset, uint64_t unstored,
                                 struct usage usage, int depth)
{
    uint64_t whole = byte_range((int64_t)MIN(offset, MOST_VALUE_BYTES), type->size), bytes = 0;

    if ((type->kind == TYPE_ARRAY && usage.indexed & whole) ||
        (!is_aggregate(type) && usage.read & whole))
        return 0;
    if (type->kind != TYPE_STRUCT || !whole || depth > DEEPEST_TYPE)
        return unstored & whole;
    for (const struct member *member = type->members; member < type->members + type->count;
         member++) {
        uint64_t at = offset + member->bit_offset / 8;

        /* A bit-field is loaded with its neighbours, so that shows nothing. */
        if (member->bit_size && unstored)
            bytes |=
                ~usage.passed & byte_range((int64_t)MIN(at, MOST_VALUE_BYTES),
                                           howmany(member->bit_offset % 8 + member->bit_size, 8));
        else
            bytes |= round_to_members(member->type, at, unstored, usage, depth + 1);
    }
    return bytes;
}

static uint32_t parameter_at(const struct placement *placement)
{
    struct origin first = placement->bytes[0];

    if (first.kind == ORIGIN_REGISTER)
        return first.base;
    return first.kind == ORIGIN_STACK ? FLOW_REGISTERS + (uint32_t)first.offset : UINT32_MAX;
}

uint64_t unstored_bytes(const struct subject_function *subject, const struct signature *signature,
                        const struct type *type, const struct placement *placement)
{
    bool is_pointer = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
    const struct type *target = placement->indirect ? type : is_pointer ? type->target : NULL;
    uint32_t parameter = parameter_at(placement);
    struct function_facts *function;
    struct usage usage;
    uint64_t bytes;

    if (!subject->binary || !signature->is_optimised ||
        (target ? target->size > MOST_VALUE_BYTES && !placement->indirect
                : type->kind != TYPE_TEXT))
        return 0;
    /* A clone that was made for one address. For text, that is a literal's. */
    if (parameter == UINT32_MAX)
        return target ? ALL_BYTES : 0;
    if (!is_visible_to_caller(subject, signature))
        return 0;
    function = function_at(subject, subject->symbol.address);
    usage = usage_of(function, parameter, 0);
    bytes = find_unstored(function, parameter, !target);
    if (!target)
        return bytes & (reads_any(usage) ? ALL_BYTES : 1) ? ALL_BYTES : 0;
    return round_to_members(target, 0, bytes, usage, 0);
}
