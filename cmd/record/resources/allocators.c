/* --allocator: finds a program's own allocators, and which of their arguments matter. */
#include "cmd/record/resources/request.h"

#include "cmd/record/values/value_location.h"
#include "utils/base/units.h"
#include "utils/symbol/dwarf_entry.h"
#include "utils/symbol/source.h"

enum { LAST_REGISTER = 31, REGISTER_ARGUMENTS = 6 };

/* Where an argument is as the function starts. */
struct found_argument {
    uint8_t number; /* as struct wrapped_function has it; 0 for a constant */
    uint8_t size;
    uint32_t constant;
};

struct subject_allocator {
    const struct allocator *allocator;
    const char *name;
    struct signature signature;
    struct placement *placements; /* null without DWARF */
    struct error error;
};

/* The colon that is not a part of a C++ name. */
static const char *find_separator(const char *text)
{
    for (; *text; text += strspn(text, ":") ?: 1)
        if (strspn(text, ":") % 2)
            return text;
    return NULL;
}

static char *copy_trimmed(const char *text, size_t length)
{
    AUTO_FREE char *part = copy_prefix(text, length);

    return trimmed_text(part);
}

static bool parse_side(struct allocator_function *side, const char *text, size_t length,
                       size_t most_arguments, struct error *error)
{
    AUTO_FREE char *whole = copy_prefix(text, length);
    AUTO_FREE char *name = copy_trimmed(whole, strcspn(whole, "@"));
    const char *next = strchr(whole, '@');

    for (size_t i = 0; next; next = strchr(next + 1, '*'), i++) {
        if (i == most_arguments)
            return fail(error, "'%s' names too many arguments", whole);
        side->arguments[i] = copy_trimmed(next + 1, strcspn(next + 1, "*"));
        if (!*side->arguments[i])
            return fail(error, "'%s' lacks the name of an argument", whole);
    }
    return *name ? pattern_init(&side->pattern, name, MATCH_NAME, error)
                 : fail(error, "name both functions, as in pool_alloc:pool_free");
}

bool resource_request_add_allocator(struct resource_request *request, const char *text,
                                    struct error *error)
{
    const char *separator = find_separator(text);
    struct allocator *allocator;

    if (!separator || find_separator(separator + 1))
        return fail(error, "'%s' is not ALLOC:FREE, such as pool_alloc:pool_free", text);
    if (request->allocators.count + 1 == MOST_ALLOCATORS)
        return fail(error, "at most %d can be given", MOST_ALLOCATORS - 1);
    request->heap = true;
    array_add(&request->allocators, {.typed = text});
    allocator = array_last(&request->allocators);
    return parse_side(&allocator->allocate, text, separator - text, 2, error) &&
           parse_side(&allocator->free, separator + 1, strlen(separator + 1), 1, error);
}

static void side_deinit(struct allocator_function *side)
{
    pattern_deinit(&side->pattern);
    free(side->arguments[0]);
    free(side->arguments[1]);
}

void resource_request_deinit(struct resource_request *request)
{
    array_for_each(allocator, &request->allocators) {
        side_deinit(&allocator->allocate);
        side_deinit(&allocator->free);
    }
    array_free(&request->allocators);
    texts_free(&request->complaints);
}

static bool is_integer(const struct type *type)
{
    return type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED;
}

/* How likely a parameter is to be the size, or the block. 0 if it cannot be. */
static int rank(const struct parameter *parameter, bool is_block)
{
    const struct type *type = parameter->type;
    const char *name = parameter->name;

    if (!type || parameter->is_artificial)
        return 0;
    if (is_block)
        return type->kind == TYPE_POINTER || type->kind == TYPE_TEXT ? 1 + !type->target : 0;
    if (!is_integer(type) || strcasestr(name, "align") || strcasestr(name, "flag") ||
        strcasestr(name, "line"))
        return 0;
    return 1 + (type->size == POINTER_SIZE) +
           2 * (strcasestr(name, "size") || strcasestr(name, "bytes") || strcasestr(name, "len"));
}

/* A context comes before the block. Two sizes could be an old and a new one, or factors. */
static bool guess_parameter(struct subject_allocator *subject, bool is_block, size_t *index)
{
    size_t candidates = 0, ties = 0;
    int best = 0;

    array_for_each(parameter, &subject->signature.parameters) {
        int own = rank(parameter, is_block);

        candidates += own > 0 && parameter->type->size == POINTER_SIZE;
        if (!own || own < best)
            continue;
        ties = own == best ? ties + 1 : 0;
        best = own;
        *index = parameter - subject->signature.parameters.items;
    }
    if (best && (is_block || (!ties && candidates < 2)))
        return true;
    return fail(&subject->error,
                "it is not clear which argument of %s is the %s; name it, as in %s@%s",
                subject->name, is_block ? "block" : "size", subject->name,
                is_block ? "arg2" : "arg2, or @arg1*arg2 for a product");
}

static bool find_parameter(struct subject_allocator *subject, const char *typed, bool is_block,
                           size_t *index)
{
    uint64_t number = 0;

    if (!typed && subject->placements)
        return guess_parameter(subject, is_block, index);
    for (*index = 0; typed && *index < subject->signature.parameters.count; ++*index)
        if (same_text(subject->signature.parameters.items[*index].name, typed))
            return true;
    if (typed && !(starts_with(typed, "arg") &&
                   parse_count(typed + strlen("arg"), &number, &subject->error) && number &&
                   number <= (subject->placements ? *index : REGISTER_ARGUMENTS)))
        return fail(&subject->error, "%s has no argument '%s'%s", subject->name, typed,
                    subject->placements ? "" : " that is known without debug information");
    *index = typed ? number - 1 : 0;
    return true;
}

static bool find_argument(struct subject_allocator *subject, const char *typed, bool is_block,
                          struct found_argument *found)
{
    const struct origin *bytes;
    size_t index = 0;

    if (!find_parameter(subject, typed, is_block, &index))
        return false;
    *found = (struct found_argument){index + 1, POINTER_SIZE, 0};
    if (!subject->placements)
        return true;
    bytes = subject->placements[index].bytes;
    found->size = MIN(subject->signature.parameters.items[index].type->size, POINTER_SIZE);
    found->number = bytes->kind == ORIGIN_REGISTER && arch_is_argument_register(bytes->base);
    for (unsigned other = 0; found->number && other <= LAST_REGISTER; other++)
        found->number +=
            arch_is_argument_register(other) && arch_is_filled_before(other, bytes->base);
    for (size_t i = MIN(found->size, sizeof found->constant); i-- > 0;)
        found->constant = found->constant << 8 | (uint8_t)bytes[i].offset;
    return found->number || (bytes->kind == ORIGIN_CONSTANT && !is_block) ||
           fail(&subject->error, "argument %zu of %s is in no register", index + 1, subject->name);
}

static bool find_size(struct subject_allocator *subject, struct wrapped_function *wrapped)
{
    char *const *typed = subject->allocator->allocate.arguments;
    struct found_argument size, count = {.constant = 1};

    if (!find_argument(subject, typed[0], false, &size) ||
        (typed[1] && !find_argument(subject, typed[1], false, &count)))
        return false;
    wrapped->size = size.number;
    wrapped->unused_size_bytes = POINTER_SIZE - size.size;
    wrapped->count = count.number;
    wrapped->unused_count_bytes = count.number ? POINTER_SIZE - count.size : 0;
    wrapped->factor = (size.number ? 1 : size.constant) * (count.number ? 1 : count.constant);
    return true;
}

static bool find_block(struct subject_allocator *subject, struct wrapped_function *wrapped)
{
    struct found_argument block = {0};
    bool is_found = find_argument(subject, subject->allocator->free.arguments[0], true, &block);

    wrapped->block = block.number;
    return is_found;
}

static void complain(struct resource_request *request, const struct allocator *allocator,
                     const char *text)
{
    texts_add(&request->complaints, "--allocator '%s': %s", allocator->typed, text);
}

/* A function that is on both sides resizes, as Lua's does. */
static bool describe(struct resource_request *request, const struct allocator *allocator,
                     struct subject_function function, const char *name, bool allocates, bool frees,
                     struct wrapped_function *wrapped)
{
    struct source_index *index = binary_debug_info(function.binary);
    struct subject_allocator subject = {allocator, .name = name};
    struct placement result;
    Dwarf_Die entry, unit;
    bool is_found;

    if (index && signature_read(index, function.symbol.address, &subject.signature)) {
        subject.placements = allocate(subject.signature.parameters.count + 1, sizeof result);
        locate_values(&function, &subject.signature, subject.placements, &result);
    }
    *wrapped = (struct wrapped_function){.role = allocates ? WRAP_ALLOCATE : WRAP_FREE,
                                         .detail = allocator - request->allocators.items + 1,
                                         .flags = WRAP_MAY_USE_STACK};
    is_found =
        (!allocates || find_size(&subject, wrapped)) && (!frees || find_block(&subject, wrapped));
    if (is_found && index && source_index_function(index, function.symbol.address, &entry, &unit) &&
        is_inlined_elsewhere(&entry))
        error_set(&subject.error,
                  "the compiler has inlined %s in some places, and those calls are not seen; mark "
                  "it noinline",
                  name);
    if (*subject.error.text)
        complain(request, allocator, subject.error.text);
    free(subject.placements);
    signature_deinit(&subject.signature);
    return is_found;
}

bool describe_own_allocator(struct resource_request *request, struct numbered_binary *binary,
                            const struct symbol *symbol, struct wrapped_function *wrapped)
{
    struct call_index calls = {0};
    struct function_names names;
    bool is_met = false, is_described = false;

    /* Such a piece of a function is only called by the rest of it. */
    if (!request->allocators.count || strstr(symbol->name, ".part."))
        return false;
    function_names_init_in(&names, binary->symbols, symbol, binary->module.path);
    array_for_each(allocator, &request->allocators) {
        bool allocates = pattern_matches(&allocator->allocate.pattern, &names);
        bool frees = pattern_matches(&allocator->free.pattern, &names);

        if ((allocates || frees) && !is_met)
            is_described = describe(request, allocator,
                                    (struct subject_function){binary->symbols, &calls, *symbol, 0},
                                    names.brief, allocates, frees, wrapped);
        is_met |= allocates || frees;
    }
    function_names_deinit(&names);
    array_free(&calls.calls);
    return is_described;
}

static void complain_if_unmet(const struct allocator_function *side, texts_t *complaints)
{
    AUTO_FREE char *complaint = pattern_complaint(&side->pattern, "--allocator", "function");

    if (!side->pattern.has_matched)
        texts_add(complaints, "%s; one that is inlined everywhere must be marked noinline",
                  complaint);
}

void resource_request_complain(struct resource_request *request, texts_t *complaints)
{
    array_for_each(text, &request->complaints)
        array_add(complaints, *text);
    array_free(&request->complaints);
    array_for_each(allocator, &request->allocators) {
        complain_if_unmet(&allocator->allocate, complaints);
        complain_if_unmet(&allocator->free, complaints);
    }
}
