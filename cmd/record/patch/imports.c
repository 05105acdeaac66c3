#include "cmd/record/patch/choice.h"

#include <fnmatch.h>

#include "utils/symbol/program.h"

static const char *const left_alone[] = {
    /* Instrumentation, ours and others'. */
    "__cyg_profile_func_exit", "__return__", "ftr_*", "__*san_*", "__sanitizer_*",
    /* The compiler's start-up and shut-down code, and its access to thread-local variables. */
    "__libc_start_main", "__gmon_start__", "__monstartup", "_mcleanup", "__cxa_atexit",
    "__cxa_finalize", "_ITM_*", "__tls_get_addr", "_dl_*",
    /* These act on their return address, where they would find the exit stub. */
    "dlopen", "dlmopen", "dlsym", "dlvsym", "_Unwind_*", "*getcontext", "unw_*", "_U*_init_local*",
    "__morestack*", "__splitstack_*"};

static bool is_left_alone(const struct dynamic_symbol *symbol)
{
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        if (fnmatch(left_alone[i], symbol->name, 0) == 0)
            return true;
    return is_entry_hook(symbol->name) || same_text(symbol->version, "GLIBC_PRIVATE");
}

static bool is_sanitizer_option(const char *name)
{
    return same_text(name, "__sanitizer_symbolize_code");
}

/* To look for leaks it freezes threads, perhaps inside a hook, and then makes library calls. */
static bool contains_sanitizer(const struct linkage *linkage)
{
    const struct dynamic_symbol part = {.name = "__sanitizer_set_report_path", .version = ""};
    struct dynamic_symbol found;

    return linkage_imports(linkage, is_sanitizer_option) ||
           (linkage_find(linkage, &part, &found) && found.is_defined);
}

const char *find_library_calls(struct numbered_binary *binary, struct disassembler *code,
                               imports_t *imports, slot_uses_t *uses)
{
    size_t kept = 0;

    if (!binary->file.sections.count)
        return "it has no section headers";
    if (binary->linkage.relocates_code)
        return "the loader changes its code (text relocations)";
    if (contains_sanitizer(&binary->linkage))
        return "a sanitizer's runtime is linked into it";
    arch_find_imports(&binary->linkage, imports);
    array_for_each(import, imports)
        if (!is_left_alone(&import->symbol))
            imports->items[kept++] = *import;
    imports->count = kept;
    arch_find_slot_uses(code, imports, (struct function_finder){numbered_function_at, binary},
                        uses);
    /* Such as by a vector load, or in the large code model by the slot's offset. */
    array_for_each(import, imports)
        import->escapes |=
            import->is_address && import->symbol.type == STT_FUNC && !import->is_called;
    return NULL;
}
