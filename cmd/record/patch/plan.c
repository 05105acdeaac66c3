#include "cmd/record/patch/plan.h"

#include "arch/decoder.h"
#include "cmd/record/patch/functions.h"
#include "cmd/record/patch/imports.h"
#include "utils/symbol/language.h"

/* In place of a binary's number: the import gets no trampoline. */
enum { NOT_RECORDED = MAX_BINARIES };

struct study *study_of(struct patcher *patcher, uint32_t number)
{
    struct numbered_binary *binary = binaries_get(patcher->binaries, number);
    struct study **study;

    if (!binary || !numbered_is_intact(binary))
        return NULL;
    array_extend(&patcher->studies, number + 1);
    study = &patcher->studies.items[number];
    if (!*study) {
        *study = allocate(1, sizeof **study);
        (*study)->binary = binary;
        (*study)->is_named = is_same_inode(&binary->mapped->status, &patcher->named_program);
        (*study)->hazard = language_hazard(&binary->linkage);
    }
    return *study;
}

static void plan_destroy(struct patch_plan *plan)
{
    free(plan->bindings);
    array_for_each(trampoline, &plan->trampolines)
        if (trampoline->import)
            free((char *)trampoline->symbol.name);
    array_free(&plan->trampolines);
    array_free(&plan->image.bytes);
    array_free(&plan->image.fixups);
    free(plan);
}

void study_destroy(struct study *study)
{
    if (!study)
        return;
    array_for_each(plan, &study->plans)
        plan_destroy(*plan);
    disassembler_destroy(study->code);
    array_free(&study->plans);
    array_free(&study->functions);
    array_free(&study->imports);
    array_free(&study->uses);
    array_free(&study->call_sites);
    array_free(&study->filter_calls);
    free(study);
}

struct disassembler *code_of(struct study *study)
{
    if (!study->code)
        study->code = disassembler_create(&study->binary->file, &study->binary->linkage);
    return study->code;
}

/* A stripped program that the user did not name is a helper, such as a shell. */
static bool takes_plain_patterns(const struct patcher *patcher, struct study *study)
{
    struct numbered_binary *binary = study->binary;

    return binary->module.is_program && patcher->choice->wanted.compiled.count &&
           numbered_symbols(binary) && (study->is_named || !binary_is_stripped(binary->symbols));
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

static void study_functions(struct patcher *patcher, struct study *study)
{
    bool is_chosen;

    if (study->has_functions)
        return;
    study->has_functions = true;
    is_chosen = takes_plain_patterns(patcher, study);
    if (!patterns_reach(patcher->choice, study->binary, is_chosen))
        return;
    study->hazard = study->hazard ?: hazard_by_symbols(study->binary);
    choose_functions(patcher->choice, study, is_chosen, code_of(study));
    array_for_each(function, &study->functions)
        study->patchable += !function->refusal;
}

bool is_traced_program(struct patcher *patcher, struct study *program)
{
    study_functions(patcher, program);
    return program->is_named || program->binary->has_hooks || program->patchable ||
           patcher->choice->traces_helpers;
}

static bool traces_function(struct study *library, uint64_t address, uint64_t size)
{
    size_t before = array_count_up_to(&library->functions, symbol.address, address);
    const struct candidate *function = before ? &library->functions.items[before - 1] : NULL;

    if (function && function->symbol.address == address && !function->refusal)
        return true;
    return library->binary->has_hooks && arch_is_instrumented(code_of(library), address, size);
}

static bool traces_every_choice(struct study *library, const struct dynamic_symbol *resolver)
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

static bool traces_itself(struct patcher *patcher, struct study *library,
                          const struct dynamic_symbol *symbol)
{
    /* A program's PLT entry, which has a trampoline of its own. */
    if (!symbol->is_defined)
        return true;
    study_functions(patcher, library);
    return symbol->type == STT_GNU_IFUNC ? traces_every_choice(library, symbol)
                                         : traces_function(library, symbol->address, symbol->size);
}

/* Those of glibc that mind are left alone by name. setjmp and its kin only return there later. */
static bool sees_caller(const struct study *caller, struct study *library,
                        const struct dynamic_symbol *symbol)
{
    /* Such a language calls C, and is called from C, in the usual way. */
    if (caller->hazard && library->hazard)
        return true;
    return !starts_with(symbol->version, "GLIBC_") &&
           arch_may_load_return_address(&library->binary->file, &library->binary->linkage,
                                        symbol->address, symbol->size);
}

static bool defines(const struct study *library, const struct import *import,
                    struct dynamic_symbol *found)
{
    return linkage_find(&library->binary->linkage, &import->symbol, found) &&
           (found->is_defined || import->is_address);
}

static uint32_t bind(struct patcher *patcher, const struct study *caller, struct import *import,
                     const scope_t *scope)
{
    struct dynamic_symbol found;

    if (!import->is_called)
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

bool bind_late(struct patcher *patcher, const struct study *caller, struct trampoline *trampoline,
               struct study *library)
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

static void assemble(struct patcher *patcher, struct patch_plan *plan)
{
    struct study *study = plan->study;
    struct assembler *assembler =
        assembler_create(code_of(study), &study->uses, study->imports.count + study->patchable);

    for (size_t i = 0; i < study->imports.count; i++) {
        struct import *import = &study->imports.items[i];

        import->cell = 0;
        if (plan->bindings[i] == NOT_RECORDED)
            continue;
        array_add(&plan->trampolines,
                  {.callee = assembler_add_library_call(assembler, import),
                   .kind = FUNCTION_LIBRARY,
                   .symbol = {.name = copy_text(import->symbol.name), .file = ""},
                   .import = import});
        set_definition(array_last(&plan->trampolines),
                       binaries_get(patcher->binaries, plan->bindings[i]));
        plan->awaits_library |= !plan->bindings[i];
    }
    array_for_each(function, &study->functions)
        if (!function->refusal)
            array_add(&plan->trampolines,
                      {assembler_add_function(assembler, function), FUNCTION_PATCHED, study->binary,
                       function->symbol, NULL});
    plan->image = assembler_finish(assembler);
    plan->image.layout.has_functions =
        plan->trampolines.count && array_last(&plan->trampolines)->kind == FUNCTION_PATCHED;
}

static bool records_library_calls(struct patcher *patcher, struct study *study,
                                  const scope_t *scope)
{
    return !patcher->choice->filters->no_library_calls &&
           (study == scope->items[0] || patcher->choice->nested_library_calls) &&
           is_traced_program(patcher, scope->items[0]);
}

struct patch_plan *plan_for(struct patcher *patcher, struct study *study, const scope_t *scope)
{
    bool has_calls = records_library_calls(patcher, study, scope);
    AUTO_FREE uint32_t *bindings = NULL;
    struct patch_plan *plan;
    uint32_t number;

    study_functions(patcher, study);
    if (!has_calls && !study->functions.count)
        return NULL;
    /* Even where they are not recorded, so that the imports are the same for all of its plans. */
    if (!study->has_imports && !patcher->choice->filters->no_library_calls &&
        (study->binary->module.is_program || patcher->choice->nested_library_calls))
        study->why_no_imports =
            find_library_calls(study->binary, code_of(study), &study->imports, &study->uses);
    study->has_imports = true;
    bindings = allocate(study->imports.count + 1, sizeof *bindings);
    for (size_t i = 0; i < study->imports.count; i++)
        bindings[i] =
            has_calls ? bind(patcher, study, &study->imports.items[i], scope) : NOT_RECORDED;
    array_for_each(known, &study->plans)
        if (memcmp((*known)->bindings, bindings, study->imports.count * sizeof *bindings) == 0)
            return *known;
    number = binaries_add_generated(patcher->binaries);
    if (!number)
        return NULL;
    plan = allocate(1, sizeof *plan);
    *plan = (struct patch_plan){.number = number, .study = study, .bindings = bindings};
    bindings = NULL;
    assemble(patcher, plan);
    array_add(&study->plans, plan);
    array_extend(&patcher->plans, number + 1);
    return patcher->plans.items[number] = plan;
}
