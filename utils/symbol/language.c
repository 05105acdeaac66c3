#include "utils/symbol/language.h"

#include "utils/base/text.h"
#include "utils/symbol/sections.h"

#define READS(whose) whose " runtime reads return addresses"
#define HASKELL "Haskell's code keeps its return addresses on a stack of its own"

struct language_sign {
    const char *name;
    const char *hazard;
};

static const struct language_sign sections[] = {
    {".go.buildinfo", READS("Go's")},
    {".note.go.buildid", READS("Go's")},
    {".svm_heap", READS("GraalVM's")},
    {"__managedcode", READS(".NET's")},
    {".llvm_stackmaps", "its stack maps show that its runtime reads return addresses"},
};

static const struct language_sign symbols[] = {
    {"caml_program", READS("OCaml's")},
    {"caml_start_program", READS("OCaml's")},
    {"caml_plugin_header", READS("OCaml's")},
    {"hs_init_ghc", HASKELL},
};

const char *language_hazard_of_symbol(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (same_text(name, symbols[i].name))
            return symbols[i].hazard;
    return NULL;
}

static const char *hazard_of_sections(Elf *elf)
{
    for (struct elf_section each = {.elf = elf}; section_next(&each);)
        for (size_t i = 0; i < COUNT_OF(sections); i++)
            if (same_text(each.name, sections[i].name))
                return sections[i].hazard;
    return NULL;
}

static bool is_of_haskell_runtime(const char *name)
{
    return starts_with(name, "stg_") && strstr(name, "_info");
}

const char *language_hazard(const struct linkage *linkage)
{
    struct dynamic_symbol wanted = {.version = ""}, found;

    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        wanted.name = symbols[i].name;
        if (linkage_find(linkage, &wanted, &found))
            return symbols[i].hazard;
    }
    return linkage_imports(linkage, is_of_haskell_runtime) ? HASKELL
                                                           : hazard_of_sections(linkage->elf);
}
