#include "utils/symbol/loadable.h"

#include <dwarf.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/symbol/sections.h"

static void read_sections(struct loadable *file)
{
    size_t size = 0;
    const uint8_t *contents = (const uint8_t *)elf_rawfile(file->elf, &size);

    for (struct elf_section each = {.elf = file->elf}; section_next(&each);) {
        GElf_Shdr header = each.header;

        if (!(header.sh_flags & SHF_ALLOC) || header.sh_type == SHT_NOBITS || !header.sh_size ||
            header.sh_offset > size || header.sh_size > size - header.sh_offset ||
            header.sh_addr < file->base || header.sh_addr > file->end ||
            header.sh_size > file->end - header.sh_addr)
            continue;
        array_add(&file->sections,
                  {header.sh_addr, header.sh_size, contents + header.sh_offset,
                   header.sh_flags & SHF_EXECINSTR, starts_with(each.name, ".plt")});
    }
    array_sort_by(&file->sections, address);
}

bool loadable_init(struct loadable *file, Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    *file = (struct loadable){.elf = elf};
    if (gelf_getclass(file->elf) != ELFCLASS64 || !gelf_getehdr(file->elf, &header))
        return false;
    file->entry = header.e_entry;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment); index++) {
        if (segment.p_type == PT_GNU_EH_FRAME)
            file->unwind_index = segment.p_vaddr;
        if (segment.p_type != PT_LOAD)
            continue;
        if (!file->end)
            file->base = segment.p_vaddr & -(uint64_t)getpagesize();
        file->end = segment.p_vaddr + segment.p_memsz;
    }
    read_sections(file);
    return true;
}

Dwarf_CFI *loadable_frames(struct loadable *file)
{
    if (!file->has_opened_frames)
        file->frames = dwarf_getcfi_elf(file->elf);
    file->has_opened_frames = true;
    return file->frames;
}

void loadable_copy(struct loadable *copy, const struct loadable *file)
{
    loadable_init(copy, file->elf);
    loadable_frames(copy);
}

void loadable_deinit(struct loadable *file)
{
    if (file->frames)
        dwarf_cfi_end(file->frames);
    array_free(&file->sections);
    *file = (struct loadable){0};
}

const struct section *loadable_section_at(const struct loadable *file, uint64_t address)
{
    const struct section *section = array_at_or_below(&file->sections, address, address);

    return section && address - section->address < section->size ? section : NULL;
}

struct cursor loadable_bytes_at(const struct loadable *file, uint64_t address)
{
    const struct section *section = loadable_section_at(file, address);

    return section ? cursor_over(section->bytes + (address - section->address),
                                 section->size - (address - section->address))
                   : cursor_over(NULL, 0);
}

bool loadable_frame_at(struct loadable *file, uint64_t address, struct frame_rule *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op room[3], *steps;
    size_t count;
    int return_address;

    if (!loadable_frames(file) || dwarf_cfi_addrframe(file->frames, address, &frame))
        return false;
    *rule = (struct frame_rule){.base = FRAME_COMPUTED};
    return_address = dwarf_frame_info(frame, NULL, &rule->end, NULL);
    if (dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_bregx) {
        rule->base = steps->number;
        rule->offset = steps->number2;
    }
    rule->has_caller =
        dwarf_frame_register(frame, return_address, room, &steps, &count) == 0 && count > 0;
    return true;
}
