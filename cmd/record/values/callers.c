#include "cmd/record/values/callers.h"

#include "utils/symbol/source.h"

bool is_clone(const char *symbol)
{
    return strstr(symbol, ".isra.") || strstr(symbol, ".constprop.") || strstr(symbol, ".part.");
}

struct code subject_code(const struct subject_function *subject)
{
    struct code code = {0};

    if (subject->binary)
        code.bytes = binary_code(subject->binary, subject->symbol.address, &code.start, &code.size);
    return code.bytes ? code : (struct code){0};
}

static bool starts_function(void *binary, uint64_t address)
{
    struct symbol symbol = binary_function_at(binary, address);

    return symbol.address == address && symbol.size;
}

static int compare_targets(const void *a, const void *b)
{
    const struct direct_call *left = a, *right = b;

    return COMPARE(left->target, right->target) ?: COMPARE(left->next, right->next);
}

struct callers subject_callers(const struct subject_function *subject)
{
    struct call_index *index = subject->calls;
    struct code code = subject_code(subject);
    uint64_t target = subject->symbol.address - code.start;
    size_t first, count;

    if (!code.bytes)
        return (struct callers){.is_partial = true};
    if (index->code != code.bytes) {
        index->code = code.bytes;
        index->calls.count = 0;
        index->is_partial =
            !arch_find_calls(&code, starts_function, subject->binary, &index->calls);
        array_sort(&index->calls, compare_targets);
    }
    first = target ? array_count_up_to(&index->calls, target, target - 1) : 0;
    count = array_count_up_to(&index->calls, target, target) - first;
    return (struct callers){count ? &index->calls.items[first] : NULL, count, index->is_partial};
}

/* clang's DWARF does not tell of link-time optimisation, but that makes the symbol local. */
bool is_visible_at(const struct subject_function *subject, const struct signature *signature,
                   uint64_t address)
{
    struct source_index *index;

    if (signature->is_linked_whole || subject->symbol.local)
        return true;
    index = binary_debug_info(subject->binary);
    return index && source_index_same_unit(index, subject->symbol.address, address);
}

bool is_visible_to_caller(const struct subject_function *subject, const struct signature *signature)
{
    struct callers callers = subject_callers(subject);
    uint64_t start = subject_code(subject).start;

    for (size_t i = 0; i < callers.count; i++)
        if (is_visible_at(subject, signature, start + callers.items[i].next - 1))
            return true;
    return callers.is_partial;
}
