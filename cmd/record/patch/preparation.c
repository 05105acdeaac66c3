#include "cmd/record/patch/preparation.h"

#include "cmd/record/symbols/loaded_modules.h"

static uint32_t ask(struct patcher *patcher, enum patch_step step,
                    const struct numbered_binary *binary, const binary_list_t *scope)
{
    struct patch_request request = {step, .binary = binary->number};

    if (step == PATCH_ASK_SET)
        for (size_t i = 0; i < MIN(scope->count, MAX_PATCH_SCOPE); i++)
            request.set.scope[request.set.scope_size++] = scope->items[i]->number;
    patcher_answer(patcher, &request, NULL);
    return request.answer;
}

bool patcher_prepare(struct patcher *patcher, pid_t pid)
{
    binary_list_t modules = {0};
    uint32_t needs;
    bool has_hooks = false;

    identify_loaded_modules(patcher->binaries, pid, &modules);
    if (!modules.count)
        return true;
    needs = ask(patcher, PATCH_ASK_NEEDS, *modules.items, &modules);
    array_for_each(module, &modules) {
        uint32_t set =
            needs & (module == modules.items ? PATCH_NEEDS_PROGRAM : PATCH_NEEDS_LIBRARIES)
                ? ask(patcher, PATCH_ASK_SET, *module, &modules)
                : 0;
        const struct numbered_binary *code = binaries_get(patcher->binaries, set);

        has_hooks |= (*module)->has_hooks || code->trampolines.count || code->sdt_hooks.count;
        if (needs & PATCH_NEEDS_SCAN)
            ask(patcher, PATCH_ASK_CALLS, *module, &modules);
    }
    patcher->prepared_binaries = patcher->binaries->all.count;
    array_free(&modules);
    return has_hooks;
}
