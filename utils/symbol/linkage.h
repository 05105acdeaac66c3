/* What an ELF file takes from others through the loader, and what it offers them. */
#ifndef FTR_UTILS_SYMBOL_LINKAGE_H
#define FTR_UTILS_SYMBOL_LINKAGE_H

#include <gelf.h>
#include <stdbool.h>

#include "utils/base/array.h"

/* Texts live as long as the Elf does. */
struct linkage {
    Elf *elf;
    Elf_Data *symbols;
    size_t symbol_section;
    size_t name_section;
    Elf_Data *gnu_hash;
    Elf_Data *symbol_versions;
    Elf_Data *plt_relocations;
    ARRAY(const char *) versions; /* by index */
    uint64_t got;                 /* what the large code model counts offsets from */
    bool relocates_code;
};

struct dynamic_symbol {
    const char *name;
    const char *version; /* empty for none */
    uint64_t address;
    uint64_t size;
    unsigned char type; /* STT_FUNC and so on */
    bool is_defined;
    bool is_hidden; /* an old version, which only a reference to that version finds */
};

struct relocation {
    uint64_t address;
    uint32_t type;
    int64_t addend;
    struct dynamic_symbol symbol; /* with an empty name if there is none */
};
typedef ARRAY(struct relocation) relocations_t;

void linkage_init(struct linkage *linkage, Elf *elf);
void linkage_deinit(struct linkage *linkage);

/* False past the last one. */
bool linkage_symbol(const struct linkage *linkage, size_t index, struct dynamic_symbol *symbol);
/* The symbol of a PLT's slot, in constant time. False for any other address. */
bool linkage_slot_symbol(const struct linkage *linkage, uint64_t slot,
                         struct dynamic_symbol *symbol);
/* Adds those of a type, by address. */
void linkage_relocations(const struct linkage *linkage, uint32_t type, relocations_t *found);
/*
 * What the loader would bind a reference to. In a position-dependent program that may be an
 * undefined symbol, whose address is the PLT entry that stands for the function everywhere.
 */
bool linkage_find(const struct linkage *linkage, const struct dynamic_symbol *reference,
                  struct dynamic_symbol *found);
bool linkage_imports(const struct linkage *linkage, bool (*is_wanted)(const char *name));

#endif
