#include "cmd/record/patch/choice.h"

#include <fnmatch.h>

#include "cmd/record/patch/jit.h"
#include "utils/symbol/standard_library.h"

#define USED_BY_HOOK "the hook depends on it"
#define OF_SANITIZER "it is part of a sanitizer"

/* Each is a whole name, or a glob with two underscores in a row. */
static const struct {
    const char *symbol;
    const char *reason;
} never_patched[] = {
    {"_dl_find_object", USED_BY_HOOK},
    {"pthread_setspecific", USED_BY_HOOK},
    {"__morestack*", "it moves its caller to another stack"},
    /* To look for leaks it freezes threads, perhaps inside a hook, and runs on in their place. */
    {"*__sanitizer*", OF_SANITIZER},
    {"*__[almt]san*", OF_SANITIZER},
    {"*__ubsan*", OF_SANITIZER},
    {"*__intercept[io][or]*", OF_SANITIZER},
};

static void patterns_deinit(struct patch_patterns *patterns)
{
    array_for_each(pattern, &patterns->compiled)
        pattern_deinit(pattern);
    array_free(&patterns->compiled);
}

void patch_choice_deinit(struct patch_choice *choice)
{
    patterns_deinit(&choice->wanted);
    patterns_deinit(&choice->excluded);
}

static bool applies(const struct pattern *pattern, const struct numbered_binary *binary,
                    bool is_chosen_program)
{
    if (pattern_is_for_all_modules(pattern))
        return binary->module.is_program ? is_chosen_program
                                         : !is_support_library(binary->module.path);
    return pattern->module ? pattern_fits_module(pattern, binary->module.path) : is_chosen_program;
}

bool patterns_reach(const struct patch_choice *choice, const struct numbered_binary *binary,
                    bool is_chosen_program)
{
    array_for_each(pattern, &choice->wanted.compiled)
        if (applies(pattern, binary, is_chosen_program))
            return true;
    return false;
}

bool patterns_name(const struct patch_choice *choice, const struct numbered_binary *binary)
{
    array_for_each(pattern, &choice->wanted.compiled)
        if (!pattern_is_for_all_modules(pattern) && applies(pattern, binary, false))
            return true;
    return false;
}

static bool has_match(struct patch_patterns *patterns, const struct function_names *names)
{
    bool found = false;

    array_for_each(pattern, &patterns->compiled)
        found |= pattern_matches(pattern, names);
    return found;
}

bool is_excluded(struct patch_choice *choice, const char *symbol, const char *module_path)
{
    struct function_names names;
    bool found;

    if (!choice->excluded.compiled.count)
        return false;
    function_names_init_in(&names, NULL, &(struct symbol){.name = symbol}, module_path);
    found = has_match(&choice->excluded, &names);
    function_names_deinit(&names);
    return found;
}

static bool has_suffix(const char *symbol, const char *suffix)
{
    const char *found = strstr(symbol, suffix);

    return found && (!found[strlen(suffix)] || found[strlen(suffix)] == '.');
}

/* As gcc, clang and BOLT name them. A number or another suffix may follow. */
bool is_fragment(const char *symbol)
{
    return has_suffix(symbol, ".cold") || has_suffix(symbol, ".warm") ||
           has_suffix(symbol, ".__part");
}

static const char *refusal_by_place(struct patch_info *info, uint64_t address)
{
    if (info->binary->linkage.relocates_code)
        return "the loader changes the code of its binary (text relocations)";
    if (info->hazard)
        return info->hazard;
    return is_jit_code(info->binary, address) ? "a JIT generated it" : NULL;
}

static const char *refusal_by_name(const char *symbol)
{
    /* fnmatch is slow. */
    bool is_reserved = strstr(symbol, "__");

    for (size_t i = 0; i < COUNT_OF(never_patched); i++)
        if (same_text(never_patched[i].symbol, symbol) ||
            (is_reserved && fnmatch(never_patched[i].symbol, symbol, 0) == 0))
            return never_patched[i].reason;
    return NULL;
}

/* Then no more names need be demangled. Each pattern must first know that it has matched. */
static bool wants_all_the_rest(const struct patch_choice *choice,
                               const struct numbered_binary *binary, bool is_chosen_program)
{
    bool wants_all = false;

    array_for_each(pattern, &choice->wanted.compiled) {
        if (!applies(pattern, binary, is_chosen_program))
            continue;
        if (!pattern->has_matched)
            return false;
        wants_all |= pattern_matches_any_name(pattern);
    }
    return wants_all && !choice->excluded.compiled.count;
}

/* A function is wanted, or not, by any of its names. */
static void match_name(struct patch_choice *choice, const struct numbered_binary *binary,
                       bool is_chosen_program, const struct symbol *symbol,
                       struct candidate *function)
{
    struct function_names names;

    if (!function || function->is_fragment)
        return;
    if (wants_all_the_rest(choice, binary, is_chosen_program)) {
        function->is_wanted = true;
        return;
    }
    function_names_init_in(&names, binary->symbols, symbol, binary->module.path);
    array_for_each(pattern, &choice->wanted.compiled)
        if (applies(pattern, binary, is_chosen_program))
            function->is_wanted |= pattern_matches(pattern, &names);
    if (has_match(&choice->excluded, &names))
        function->refusal = refusal_by_name(symbol->name) ?: "-U excludes it";
    function_names_deinit(&names);
}

static void add_function(struct patch_info *info, const struct symbol *symbol,
                         candidates_t *functions)
{
    const struct section *section = loadable_section_at(&info->binary->file, symbol->address);
    struct candidate *function;

    if (!section || !section->is_code || section->is_plt)
        return;
    if (!functions->count || array_last(functions)->symbol.address != symbol->address)
        array_add(functions, {.refusal = refusal_by_place(info, symbol->address)});
    function = array_last(functions);
    function->symbol = *symbol;
    function->is_fragment |= is_fragment(symbol->name);
    function->refusal = refusal_by_name(symbol->name) ?: function->refusal;
}

void list_functions(struct patch_info *info, candidates_t *functions)
{
    symbols_t unnamed = {0};
    size_t count;
    const struct symbol *named = binary_symbols(info->binary->symbols, &count);

    for (size_t i = 0; i < count; i++)
        add_function(info, &named[i], functions);
    binary_add_unnamed(info->binary->symbols, &unnamed);
    array_for_each(symbol, &unnamed)
        add_function(info, symbol, functions);
    array_free(&unnamed);
    array_sort_by(functions, symbol.address);
}

struct candidate *candidate_at(const candidates_t *functions, uint64_t address)
{
    struct candidate *function = array_at_or_below(functions, symbol.address, address);

    return function && function->symbol.address == address ? function : NULL;
}

void choose_functions(struct patch_choice *choice, struct patch_info *info, bool is_chosen_program,
                      struct disassembler *code)
{
    struct numbered_binary *binary = info->binary;
    candidates_t *functions = &info->functions;
    const struct symbol *named;
    size_t count, kept = 0;

    if (!numbered_symbols(binary))
        return;
    list_functions(info, functions);
    named = binary_symbols(binary->symbols, &count);
    for (size_t i = 0; i < count; i++)
        match_name(choice, binary, is_chosen_program, &named[i],
                   candidate_at(functions, named[i].address));
    array_for_each(function, functions)
        if (!*function->symbol.name)
            match_name(choice, binary, is_chosen_program, &function->symbol, function);
    array_for_each(function, functions)
        if (!function->refusal && function->symbol.size < choice->least_size)
            function->refusal = "it is smaller than -Z allows";
    arch_judge_candidates(code, functions);
    array_for_each(function, functions)
        if (function->is_wanted)
            functions->items[kept++] = *function;
    functions->count = kept;
}
