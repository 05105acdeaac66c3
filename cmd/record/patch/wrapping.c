/* Finds the functions of one binary that are to be wrapped, and tells of those that cannot be. */
#include "cmd/record/patch/wrapping.h"

#include "cmd/base/message.h"
#include "cmd/record/patch/patch_set.h"
#include "utils/symbol/name.h"

/* Keeps only those that are wanted. False if any of them is refused. */
static bool judge(struct patch_info *info, const candidates_t *wanted, bool decodes_all)
{
    candidates_t *functions = &info->wrapped;
    bool are_accepted = true;
    size_t kept = 0;

    functions->count = 0;
    list_functions(info, functions);
    array_for_each(each, wanted) {
        struct candidate *function = candidate_at(functions, each->symbol.address);

        /* Of one function's several names, that of --allocator says most. */
        if (function && each->wrapped.detail >= function->wrapped.detail) {
            function->symbol.name = each->symbol.name;
            function->wrapped = each->wrapped;
        }
    }
    array_for_each(function, functions)
        function->is_wanted = function->wrapped.role || (decodes_all && !function->is_fragment);
    arch_judge_candidates(code_of(info), functions);
    array_for_each(function, functions) {
        if (function->wrapped.role) {
            are_accepted &= !function->refusal;
            functions->items[kept++] = *function;
        }
    }
    functions->count = kept;
    return are_accepted;
}

void choose_wrapped(const struct patcher *patcher, struct patch_info *info)
{
    struct numbered_binary *binary = info->binary;
    const struct symbol *symbols;
    candidates_t wanted = {0};
    size_t count = 0;

    if (info->has_wrapped || !patcher->wrapping.describe || !numbered_symbols(binary))
        return;
    info->has_wrapped = true;
    symbols = binary_symbols(binary->symbols, &count);
    for (size_t i = 0; i < count; i++) {
        struct candidate function = {.symbol = symbols[i]};

        if (!is_fragment(symbols[i].name) &&
            patcher->wrapping.describe(patcher->wrapping.context, binary, &symbols[i],
                                       &function.wrapped))
            array_add(&wanted, function);
    }
    /* In code that is not decoded, any bytes that look like a jump into a patch rule it out. */
    if (wanted.count && !judge(info, &wanted, false))
        judge(info, &wanted, true);
    array_free(&wanted);
}

static struct wrapped_function *description_at(struct patch_image *image, uint32_t offset)
{
    return (struct wrapped_function *)(image->bytes.items + offset);
}

void link_attempts(struct patch_image *image)
{
    array_for_each(one, &image->wrapped) {
        struct wrapped_function *lock = description_at(image, *one);

        array_for_each(other, &image->wrapped) {
            const struct wrapped_function *attempt = description_at(image, *other);

            if (lock->role == WRAP_LOCK && attempt->role == WRAP_TRY_LOCK &&
                lock->detail == attempt->detail && lock->flags == attempt->flags)
                lock->attempt = *other - *one;
        }
    }
}

static const char *option_for(const struct candidate *function)
{
    return function->wrapped.role <= WRAP_FREE ? "--heap" : "--locks";
}

/* Its calls are the allocations or the locks that the user has asked for, so this is a loss. */
void report_unwrapped(const struct patcher *patcher, struct losses *losses)
{
    array_for_each(each, &patcher->infos) {
        const struct patch_info *info = *each;
        const struct candidate *first = NULL;
        AUTO_FREE char *name = NULL, *others = NULL;
        size_t count = 0;

        for (size_t i = 0; info && info->outcomes && i < info->wrapped.count; i++)
            if ((info->wrapped.items[i].refusal || info->outcomes != 1 << PATCH_APPLIED) &&
                !count++)
                first = &info->wrapped.items[i];
        if (!first)
            continue;
        name = short_name(first->symbol.name);
        others = format_text(" and %zu more", count - 1);
        losses_report(losses, format_text("%s could not see the calls of %s%s in %s: %s",
                                          option_for(first), name, count > 1 ? others : "",
                                          basename(info->binary->module.path),
                                          first->refusal ?: "it could not be patched"));
    }
}

bool has_wrapped_any(const struct patcher *patcher)
{
    array_for_each(info, &patcher->infos)
        if (*info && (*info)->outcomes && (*info)->wrapped.count)
            return true;
    return false;
}
