#include "cmd/record/values/dead_stores.h"

#include "cmd/record/values/pointer_flow.h"
#include "utils/base/text.h"
#include "utils/symbol/call_sites.h"

/* Past this, nothing is taken to be read, and everything to be left out. */
enum { DEEPEST_CALL = 64 };
enum { DEEPEST_TYPE = 16 };
#define ALL_BYTES UINT64_MAX

/* What a function, with its callees, does through a parameter. Each has a bit for a byte. */
struct usage {
    uint64_t read;
    uint64_t indexed; /* where reads at offsets that vary start */
    uint64_t passed;  /* to code that could read anything */
    uint64_t written;
};

struct parameter_facts {
    struct usage usage;
    bool has_usage;
    /* For an object, and for text. */
    uint64_t unstored[2];
    uint64_t sweep[2]; /* the last that came by, or 0 */
};

struct function {
    struct subject subject;
    struct signature signature; /* without its parameters; all zero if there is no DWARF */
    struct pointer_flow flow;
    struct parameter_facts parameters[CALL_REGISTERS];
    bool is_searched; /* for the next */
    bool calls_unknown_code;
};

static uint64_t shifted(uint64_t bytes, int64_t by)
{
    if (by <= -MOST_VALUE_BYTES || by >= MOST_VALUE_BYTES)
        return 0;
    return by < 0 ? bytes >> -by : bytes << by;
}

static uint64_t byte_range(int64_t offset, uint64_t size)
{
    return shifted(size < MOST_VALUE_BYTES ? (UINT64_C(1) << size) - 1 : ALL_BYTES, offset);
}

static int64_t distance(struct pointer from, struct pointer to)
{
    return (int64_t)((uint64_t)to.offset - from.offset);
}

/* DWARF also knows of the arguments that are passed on in the registers that they came in. */
static void read_debug_info(struct function *function, struct source_index *index)
{
    uint64_t address = function->subject.symbol.address;
    call_sites_t sites = {0};

    if (signature_read(index, address, &function->signature))
        signature_deinit(&function->signature);
    call_sites_read(index, address, &sites);
    array_for_each(site, &sites) {
        size_t up_to = array_count_up_to(&function->flow.calls, address, site->address);
        struct flow_call *call = up_to ? &function->flow.calls.items[up_to - 1] : NULL;

        if (call && site->address < call->next) {
            call->prepared |= site->registers;
            call->name = site->callee;
        }
    }
    array_free(&sites);
}

static struct function *function_at(const struct subject *any, uint64_t address)
{
    struct subject subject = {any->binary, any->calls, binary_function_at(any->binary, address), 0};
    struct function *function = map_get(&any->calls->functions, subject.symbol.address);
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

/* Not a call through the PLT or a pointer. */
static bool is_own_call(const struct function *caller, const struct flow_call *call)
{
    return call->target && *binary_function_at(caller->subject.binary, call->target).name;
}

/* gcc moves a function's rare paths to a symbol of their own, which starts with its state. */
static bool is_cold_part(const struct function *function)
{
    return strstr(function->subject.symbol.name, ".cold");
}

/* Null if the compiler did not know what the callee does. */
static struct function *callee_of(const struct function *caller, const struct flow_call *call)
{
    struct subject callee = caller->subject;

    if (!is_own_call(caller, call))
        return NULL;
    callee.symbol = binary_function_at(callee.binary, call->target);
    return is_in_sight(&callee, &caller->signature, call->address)
               ? function_at(&callee, call->target)
               : NULL;
}

/* The compiler's own calls, of its hooks for one, are not in DWARF. */
static bool is_through_pointer(const struct function *caller, const struct flow_call *call)
{
    return !call->target && call->name && !*call->name && !caller->subject.calls->is_partial;
}

/* Such code could read any object but a local one. The C library's is too well known to count. */
static bool calls_unknown_code(struct function *function, int depth)
{
    if (function->is_searched || depth > DEEPEST_CALL)
        return function->calls_unknown_code;
    function->is_searched = true;
    array_for_each(call, &function->flow.calls) {
        struct function *callee = callee_of(function, call);

        if (callee
                ? calls_unknown_code(callee, depth + 1)
                : is_through_pointer(function, call) || (call->name && is_own_call(function, call)))
            return function->calls_unknown_code = true;
    }
    return false;
}

static struct usage usage_of(struct function *function, uint32_t parameter, int depth);

static bool is_first_argument(unsigned number)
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

static struct usage usage_by_call(const struct function *caller, const struct flow_call *call,
                                  uint32_t number, int depth)
{
    struct function *callee = callee_of(caller, call);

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

static struct usage usage_of(struct function *function, uint32_t parameter, int depth)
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

static bool reads_any(struct usage usage)
{
    return usage.read || usage.indexed || usage.passed;
}

/* What the function's steps from `first` to `end` store in an object. */
static uint64_t stored_between(const struct function *function, struct pointer object,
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
static uint64_t replaced_after(const struct function *caller, const struct flow_call *site,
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

static bool may_allocate(const struct function *caller, const struct flow_call *call)
{
    const struct function *callee = callee_of(caller, call);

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
static bool is_local(const struct function *caller, struct pointer object)
{
    size_t up_to = array_count_up_to(&caller->flow.calls, step, object.id);

    return object.kind == BASE_FRAME ||
           (object.kind == BASE_RESULT && up_to &&
            may_allocate(caller, &caller->flow.calls.items[up_to - 1]));
}

/* Functions can call each other, so their callers are gone through until nothing changes. */
struct sweeps {
    uint64_t first;
    uint64_t current;
    bool has_changed;
};

struct question {
    uint32_t parameter;
    bool is_text;
    int depth; /* of callers */
    struct sweeps *sweeps;
};

static uint64_t unstored_by_callers(struct function *function, struct question question);

/* At the call that ends at `next`. */
static uint64_t unstored_at(struct function *callee, struct function *caller, uint64_t next,
                            struct question question)
{
    size_t up_to = array_count_up_to(&caller->flow.calls, next, next);
    const struct flow_call *site = up_to ? &caller->flow.calls.items[up_to - 1] : NULL;
    struct usage usage = usage_of(callee, question.parameter, 0);
    uint64_t replaced, above;
    struct pointer object;

    if (!site || site->next != next || question.parameter >= CALL_REGISTERS || is_cold_part(caller))
        return ALL_BYTES;
    object = site->arguments[question.parameter];
    /* A store that also serves the callee may be an earlier one, as when all is cleared first. */
    if (is_local(caller, object))
        return reads_any(usage) ? ALL_BYTES
                                : usage.written | ~stored_between(caller, object, 0, site->step);
    replaced =
        calls_unknown_code(callee, 0) ? 0 : usage.written | replaced_after(caller, site, object);
    if (object.kind != BASE_PARAMETER)
        return replaced;
    question.parameter = object.id;
    question.depth++;
    above = unstored_by_callers(caller, question);
    if (above && (object.varies || object.offset < 0 || object.offset >= MOST_VALUE_BYTES))
        return ALL_BYTES;
    /* What lies past the bytes that are followed is taken to be like the last of them. */
    return replaced | (above ? (uint64_t)((int64_t)above >> object.offset) : 0);
}

static bool may_read_all(const struct function *function, struct usage usage, bool is_text)
{
    /* LLVM knows only whether a function reads through a pointer at all. */
    if (function->signature.compiler != COMPILER_GCC)
        return reads_any(usage);
    return usage.passed == ALL_BYTES || (is_text && (usage.indexed || usage.passed));
}

static uint64_t unstored_by_callers(struct function *function, struct question question)
{
    struct parameter_facts spare = {0};
    struct parameter_facts *facts =
        question.parameter < CALL_REGISTERS ? &function->parameters[question.parameter] : &spare;
    uint64_t *bytes = &facts->unstored[question.is_text];
    const struct subject *subject = &function->subject;
    struct usage usage = usage_of(function, question.parameter, 0);
    uint64_t unread = ~(usage.read | usage.passed), start = subject_code(subject).start;
    struct callers callers = subject_callers(subject);
    uint64_t *sweep = &facts->sweep[question.is_text], before = *bytes;

    if ((*sweep && *sweep < question.sweeps->first) || *sweep == question.sweeps->current ||
        may_read_all(function, usage, question.is_text))
        return *bytes;
    if (question.depth > DEEPEST_CALL || callers.is_partial)
        return unread;
    *sweep = question.sweeps->current;
    for (size_t i = 0; i < callers.count && *bytes != unread; i++) {
        uint64_t next = start + callers.items[i].next;

        if (is_in_sight(subject, &function->signature, next - 1))
            *bytes |=
                unread & unstored_at(function, function_at(subject, next - 1), next, question);
    }
    question.sweeps->has_changed |= *bytes != before && facts != &spare;
    return *bytes;
}

static uint64_t find_unstored(struct function *function, uint32_t parameter, bool is_text)
{
    uint64_t *count = &function->subject.calls->sweeps, bytes;
    struct sweeps sweeps = {.first = *count + 1};

    do {
        sweeps.current = ++*count;
        sweeps.has_changed = false;
        bytes = unstored_by_callers(function, (struct question){parameter, is_text, 0, &sweeps});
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

uint64_t unstored_bytes(const struct subject *subject, const struct signature *signature,
                        const struct type *type, const struct placement *placement)
{
    bool is_pointer = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
    const struct type *target = placement->indirect ? type : is_pointer ? type->target : NULL;
    uint32_t parameter = parameter_at(placement);
    struct function *function;
    struct usage usage;
    uint64_t bytes;

    if (!subject->binary || !signature->is_optimised || parameter == UINT32_MAX ||
        (target ? target->size > MOST_VALUE_BYTES && !placement->indirect
                : type->kind != TYPE_TEXT) ||
        !has_caller_in_sight(subject, signature))
        return 0;
    function = function_at(subject, subject->symbol.address);
    usage = usage_of(function, parameter, 0);
    bytes = find_unstored(function, parameter, !target);
    if (!target)
        return bytes & (reads_any(usage) ? ALL_BYTES : 1) ? ALL_BYTES : 0;
    return round_to_members(target, 0, bytes, usage, 0);
}

static void function_destroy(void *item)
{
    struct function *function = item;

    pointer_flow_deinit(&function->flow);
    free(function);
}

void dead_stores_forget(struct call_index *index)
{
    map_clear(&index->functions, function_destroy);
}
