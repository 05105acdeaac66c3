#include "cmd/record/patch/patch_set.h"

#include "arch/contract/tool/decoder.h"
#include "cmd/record/patch/python.h"
#include "cmd/record/patch/sdt_sites.h"
#include "cmd/record/patch/wrapping.h"
#include "utils/symbol/language.h"

/* In place of a binary's number: the import gets no trampoline. */
enum { NOT_RECORDED = MAX_BINARIES };

struct patch_info *patch_info_of(struct patcher *patcher, uint32_t number)
{
    struct numbered_binary *binary = binaries_get(patcher->binaries, number);
    struct patch_info **info;

    if (!binary || !numbered_is_intact(binary))
        return NULL;
    array_extend(&patcher->infos, number + 1);
    info = &patcher->infos.items[number];
    if (!*info) {
        *info = allocate(1, sizeof **info);
        (*info)->binary = binary;
        (*info)->is_named = is_same_inode(&binary->mapped->status, &patcher->named_program);
        (*info)->hazard = language_hazard(&binary->linkage);
    }
    return *info;
}

static void set_destroy(struct patch_set *set)
{
    free(set->bindings);
    array_for_each(trampoline, &set->code->trampolines)
        if (trampoline->import)
            free((char *)trampoline->symbol.name);
    array_free(&set->code->trampolines);
    array_free(&set->image.bytes);
    array_free(&set->image.fixups);
    array_free(&set->image.moves);
    array_free(&set->image.wrapped);
    array_free(&set->image.sdt_hooks);
    set->code->sdt_hooks = set->image.sdt_hooks;
    free(set);
}

void patch_info_destroy(struct patch_info *info)
{
    if (!info)
        return;
    array_for_each(set, &info->sets)
        set_destroy(*set);
    disassembler_destroy(info->code);
    array_free(&info->sets);
    array_free(&info->functions);
    array_free(&info->wrapped);
    sdt_probes_free(&info->sdt_probes);
    array_free(&info->sdt_sites);
    array_free(&info->sdt_patches);
    array_free(&info->imports);
    array_free(&info->uses);
    array_free(&info->mapping_calls.sites);
    array_free(&info->filter_calls.sites);
    free(info);
}

struct disassembler *code_of(struct patch_info *info)
{
    if (!info->code)
        info->code = disassembler_create(&info->binary->file, &info->binary->linkage);
    return info->code;
}

bool is_chosen_program(struct patch_info *program)
{
    return numbered_symbols(program->binary) &&
           (program->is_named || !binary_is_stripped(program->binary->symbols));
}

static bool takes_plain_patterns(const struct patcher *patcher, struct patch_info *info)
{
    struct numbered_binary *binary = info->binary;
    const struct patch_choice *choice = patcher->choice;

    return binary->module.is_program && choice->wanted.compiled.count &&
           !(choice->is_implied &&
             (binary->has_hooks || (!choice->no_python && is_python_itself(binary)))) &&
           is_chosen_program(info);
}

static const char *hazard_by_symbols(struct numbered_binary *binary)
{
    size_t count = 0;
    const struct symbol *symbols =
        numbered_symbols(binary) ? binary_symbols(binary->symbols, &count) : NULL;
    const char *hazard = NULL;

    for (size_t i = 0; i < count && !hazard; i++)
        hazard = language_hazard_of_symbol(symbols[i].name);
    return hazard;
}

static void analyse_functions(struct patcher *patcher, struct patch_info *info)
{
    bool is_chosen;

    if (info->has_functions)
        return;
    info->has_functions = true;
    is_chosen = takes_plain_patterns(patcher, info);
    if (!patterns_reach(patcher->choice, info->binary, is_chosen))
        return;
    info->hazard = info->hazard ?: hazard_by_symbols(info->binary);
    choose_functions(patcher->choice, info, is_chosen, code_of(info));
    array_for_each(function, &info->functions)
        info->patchable += !function->refusal;
}

bool is_traced_program(struct patcher *patcher, struct patch_info *program)
{
    analyse_functions(patcher, program);
    /* Whoever asks only for allocations or locks does not pay for library calls. */
    return (program->is_named &&
            (!patcher->wrapping.describe || patcher->choice->nested_library_calls)) ||
           program->binary->has_hooks || program->patchable || patcher->choice->traces_helpers;
}

static bool traces_function(struct patch_info *library, uint64_t address, uint64_t size)
{
    const struct candidate *function = candidate_at(&library->functions, address);

    if (function && !function->refusal)
        return true;
    return library->binary->has_hooks && arch_is_instrumented(code_of(library), address, size);
}

static bool traces_every_choice(struct patch_info *library, const struct dynamic_symbol *resolver)
{
    addresses_t choices = {0};
    bool found;

    if (!library->binary->symbols || !(library->binary->has_hooks || library->patchable))
        return false;
    arch_find_choices(code_of(library), resolver->address, resolver->size, &choices);
    /* Without a decoder, a call that is missed is better than one that counts twice. */
    found = choices.count || arch_decoder_failure();
    array_for_each(choice, &choices)
        found &= traces_function(library, *choice,
                                 binary_function_at(library->binary->symbols, *choice).size);
    array_free(&choices);
    return found;
}

static bool traces_itself(struct patcher *patcher, struct patch_info *library,
                          const struct dynamic_symbol *symbol)
{
    /* A program's PLT entry, which has a trampoline of its own. */
    if (!symbol->is_defined)
        return true;
    analyse_functions(patcher, library);
    return symbol->type == STT_GNU_IFUNC ? traces_every_choice(library, symbol)
                                         : traces_function(library, symbol->address, symbol->size);
}

/* Those of glibc that mind are left alone by name. setjmp and its kin only return there later. */
static bool sees_caller(const struct patch_info *caller, struct patch_info *library,
                        const struct dynamic_symbol *symbol)
{
    /* Such a language calls C, and is called from C, in the usual way. */
    if (caller->hazard && library->hazard)
        return true;
    return !starts_with(symbol->version, "GLIBC_") &&
           arch_may_load_return_address(&library->binary->file, &library->binary->linkage,
                                        symbol->address, symbol->size);
}

static bool defines(const struct patch_info *library, const struct import *import,
                    struct dynamic_symbol *found)
{
    return linkage_find(&library->binary->linkage, &import->symbol, found) &&
           (found->is_defined || import->is_address);
}

enum library_calls { NO_CALLS, CALLS_OF_EXTENSION, ALL_CALLS };

static bool leaves_extension(const struct import *import, const scope_t *scope)
{
    struct dynamic_symbol found;

    if (import->symbol.is_defined)
        return false;
    array_for_each(each, scope)
        if (defines(*each, import, &found))
            return is_worth_showing_in_python((*each)->binary);
    return false;
}

/* Most do not, and need not be disassembled. */
static bool extension_calls_out(struct patch_info *info, const scope_t *scope)
{
    imports_t imports = {0};
    bool found = false;

    arch_find_imports(&info->binary->linkage, &imports);
    array_for_each(import, &imports)
        found = found || leaves_extension(import, scope);
    array_free(&imports);
    return found;
}

static uint32_t bind(struct patcher *patcher, const struct patch_info *caller,
                     struct import *import, const scope_t *scope, enum library_calls calls)
{
    struct dynamic_symbol found;

    if (calls == NO_CALLS || !import->is_called ||
        (calls == CALLS_OF_EXTENSION && !leaves_extension(import, scope)))
        return NOT_RECORDED;
    array_for_each(each, scope) {
        struct numbered_binary *library = (*each)->binary;

        if (*each == caller || !defines(*each, import, &found))
            continue;
        if (is_excluded(patcher->choice, import->symbol.name, library->module.path) ||
            traces_itself(patcher, *each, &found))
            return NOT_RECORDED;
        if (!sees_caller(caller, *each, &found))
            return library->number;
        import->sees_caller = true;
        return NOT_RECORDED;
    }
    return is_excluded(patcher->choice, import->symbol.name, "") ? NOT_RECORDED : 0;
}

/* An ifunc's symbol is its resolver, which says nothing of the function that is called. */
static void set_definition(struct trampoline *trampoline, struct numbered_binary *library)
{
    struct dynamic_symbol found;

    trampoline->binary = library;
    if (library->number && linkage_find(&library->linkage, &trampoline->import->symbol, &found) &&
        found.type != STT_GNU_IFUNC) {
        trampoline->symbol.address = found.address;
        trampoline->symbol.size = found.size;
    }
}

bool bind_late(struct patcher *patcher, const struct patch_info *caller,
               struct trampoline *trampoline, struct patch_info *library)
{
    struct dynamic_symbol found;

    if (!defines(library, trampoline->import, &found))
        return false;
    if (traces_itself(patcher, library, &found) || sees_caller(caller, library, &found))
        return true;
    if (!trampoline->binary->number)
        set_definition(trampoline, library->binary);
    return false;
}

static void add_function(struct patch_set *set, struct assembler *assembler,
                         const struct candidate *function, bool is_traced)
{
    array_add(&set->code->trampolines,
              {assembler_add_function(assembler, function, is_traced), FUNCTION_PATCHED,
               set->info->binary, function->symbol, NULL});
}

/* A function has one patch, which may serve both to trace it and to wrap it. */
static void add_functions(struct patch_set *set, struct assembler *assembler)
{
    const struct patch_info *info = set->info;

    array_for_each(function, &info->functions) {
        const struct candidate *wrapped = candidate_at(&info->wrapped, function->symbol.address);

        if (wrapped && !wrapped->refusal)
            function->wrapped = wrapped->wrapped;
        if (!function->refusal)
            add_function(set, assembler, function, true);
    }
    array_for_each(function, &info->wrapped) {
        const struct candidate *traced = candidate_at(&info->functions, function->symbol.address);

        if (!function->refusal && (!traced || traced->refusal))
            add_function(set, assembler, function, false);
    }
}

static void assemble(struct patcher *patcher, struct patch_set *set)
{
    struct patch_info *info = set->info;
    struct assembler *assembler = assembler_create(
        code_of(info), &info->uses,
        info->imports.count + info->patchable + info->wrapped.count + info->sdt_patches.count,
        patcher->counts_calls);

    for (size_t i = 0; i < info->imports.count; i++) {
        struct import *import = &info->imports.items[i];

        import->cell = 0;
        if (set->bindings[i] == NOT_RECORDED)
            continue;
        array_add(&set->code->trampolines,
                  {.callee = assembler_add_library_call(assembler, import),
                   .kind = FUNCTION_LIBRARY,
                   .symbol = {.name = copy_text(import->symbol.name), .file = ""},
                   .import = import});
        set_definition(array_last(&set->code->trampolines),
                       binaries_get(patcher->binaries, set->bindings[i]));
        set->awaits_library |= !set->bindings[i];
    }
    assembler_set_sdt_sites(assembler, &info->sdt_sites);
    add_functions(set, assembler);
    array_for_each(patch, &info->sdt_patches)
        assembler_add_function(assembler, patch, false);
    set->image = assembler_finish(assembler);
    set->code->sdt_hooks = set->image.sdt_hooks;
    link_attempts(&set->image);
    set->image.layout.has_functions =
        info->sdt_patches.count || (set->code->trampolines.count &&
                                    array_last(&set->code->trampolines)->kind == FUNCTION_PATCHED);
}

bool follows_python_rules(const struct patcher *patcher)
{
    return !patcher->choice->no_library_calls && !patcher->choice->nested_library_calls &&
           !patcher->wrapping.describe;
}

static enum library_calls library_calls_of(struct patcher *patcher, struct patch_info *info,
                                           const scope_t *scope, bool has_python)
{
    const struct patch_choice *choice = patcher->choice;

    if (has_python && follows_python_rules(patcher)) {
        if (is_python_extension(info->binary))
            return extension_calls_out(info, scope) ? CALLS_OF_EXTENSION : NO_CALLS;
        if (is_python_itself(info->binary) && !choice->traces_helpers)
            return NO_CALLS;
    }
    return !choice->no_library_calls && (info == scope->items[0] || choice->nested_library_calls) &&
                   is_traced_program(patcher, scope->items[0])
               ? ALL_CALLS
               : NO_CALLS;
}

struct patch_set *patch_set_for(struct patcher *patcher, struct patch_info *info,
                                const scope_t *scope, bool has_python)
{
    enum library_calls calls = library_calls_of(patcher, info, scope, has_python);
    AUTO_FREE uint32_t *bindings = NULL;
    struct patch_set *set;
    struct numbered_binary *code;

    choose_wrapped(patcher, info);
    /* `@*` leaves a helper's libraries alone. */
    if (!find_sdt_sites(patcher, info) && info != scope->items[0] &&
        !patterns_name(patcher->choice, info->binary) && !has_python &&
        !is_traced_program(patcher, scope->items[0]) &&
        !(patcher->wrapping.describe &&
          (info->wrapped.count || is_chosen_program(scope->items[0]))))
        return NULL;
    analyse_functions(patcher, info);
    judge_sdt_sites(info);
    if (calls == NO_CALLS && !info->functions.count && !info->wrapped.count &&
        !info->sdt_sites.count)
        return NULL;
    /* Even where they are not recorded, so that the imports are the same for all of its sets. */
    if (!info->has_imports && !patcher->choice->no_library_calls &&
        (info->binary->module.is_program || patcher->choice->nested_library_calls ||
         is_python_extension(info->binary)))
        info->why_no_imports =
            find_library_calls(info->binary, code_of(info), &info->imports, &info->uses);
    info->has_imports = true;
    bindings = allocate(info->imports.count + 1, sizeof *bindings);
    for (size_t i = 0; i < info->imports.count; i++)
        bindings[i] = bind(patcher, info, &info->imports.items[i], scope, calls);
    array_for_each(known, &info->sets)
        if (memcmp((*known)->bindings, bindings, info->imports.count * sizeof *bindings) == 0)
            return *known;
    code = binaries_add_generated(patcher->binaries, info->binary);
    if (!code)
        return NULL;
    set = allocate(1, sizeof *set);
    *set = (struct patch_set){.code = code, .info = info, .bindings = bindings};
    bindings = NULL;
    assemble(patcher, set);
    array_add(&info->sets, set);
    array_extend(&patcher->sets, code->number + 1);
    return patcher->sets.items[code->number] = set;
}
