#include "utils/symbol/sdt.h"

#include "utils/base/text.h"
#include "utils/symbol/sections.h"

enum { NOTE_OF_PROBE = 3 };

/* `base` is where the section is that the note has the address of: prelink moves the two apart. */
static void add_probe(struct cursor note, uint64_t base, sdt_probes_t *probes)
{
    uint64_t address = cursor_word(&note), noted_base = cursor_word(&note);
    uint64_t semaphore = cursor_word(&note), shift = base ? base - noted_base : 0;
    AUTO_FREE char *provider = cursor_take_text(&note), *name = cursor_take_text(&note);
    AUTO_FREE char *arguments = cursor_take_text(&note);

    /* That of a function which the linker has dropped is at 0. */
    if (!note.failed && address)
        array_add(probes, {format_text(SDT_PREFIX "%s:%s", provider, name), copy_text(arguments),
                           address + shift, semaphore ? semaphore + shift : 0});
}

void sdt_probes_read(Elf *elf, sdt_probes_t *probes)
{
    Elf_Scn *notes = find_section(elf, SHT_NOTE, ".note.stapsdt");
    Elf_Data *data = notes ? elf_getdata(notes, NULL) : NULL;
    GElf_Shdr base = {0};
    size_t owner, contents;
    GElf_Nhdr note;

    gelf_getshdr(find_section(elf, SHT_PROGBITS, ".stapsdt.base"), &base);
    for (size_t next = 0; data && (next = gelf_getnote(data, next, &note, &owner, &contents));)
        if (note.n_type == NOTE_OF_PROBE)
            add_probe(cursor_over((char *)data->d_buf + contents, note.n_descsz), base.sh_addr,
                      probes);
    array_sort_by(probes, address);
}

void sdt_probes_free(sdt_probes_t *probes)
{
    array_for_each(probe, probes) {
        free(probe->name);
        free(probe->arguments);
    }
    array_free(probes);
}
