/* Sections by name, and the kinds of compression that libelf does not undo. */
#ifndef FTR_UTILS_SYMBOL_SECTIONS_H
#define FTR_UTILS_SYMBOL_SECTIONS_H

#include <gelf.h>

#include "utils/symbol/mapped_file.h"

#define CANNOT_UNPACK "the DWARF in %s is damaged, or compressed by neither zlib nor zstd"

/* Set `elf`, and section_next goes through the sections whose headers can be read. */
struct elf_section {
    Elf *elf;
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name; /* empty if it has none */
};
bool section_next(struct elf_section *section);

/* The first of that type, and of that name unless it is null. */
Elf_Scn *find_section(Elf *elf, GElf_Word type, const char *name);
/* The contents of a section of data, which are empty if there is none. */
struct cursor section_bytes(Elf *elf, const char *name);
bool has_zstd_sections(Elf *elf);
/* Makes the file's sections that zstd compressed read as ordinary ones. False if one cannot. */
bool unpack_debug_sections(struct mapped_file *file);
bool unpack_xz_section(Elf *elf, const char *name, bytes_t *contents);

#endif
