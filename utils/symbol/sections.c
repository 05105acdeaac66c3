#include "utils/symbol/sections.h"

#include <lzma.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2,  /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 on */
    LARGEST_RATIO = 1 << 15, /* zstd needs four bytes for a block of 128 KiB */
    XZ_STEP = 1 << 16,
    LARGEST_XZ = 1 << 30,
};

bool section_next(struct elf_section *section)
{
    size_t names = 0;

    elf_getshdrstrndx(section->elf, &names);
    while ((section->handle = elf_nextscn(section->elf, section->handle))) {
        if (gelf_getshdr(section->handle, &section->header)) {
            section->name = elf_strptr(section->elf, names, section->header.sh_name) ?: "";
            return true;
        }
    }
    return false;
}

Elf_Scn *find_section(Elf *elf, GElf_Word type, const char *name)
{
    for (struct elf_section each = {.elf = elf}; section_next(&each);)
        if (each.header.sh_type == type && (!name || strcmp(each.name, name) == 0))
            return each.handle;
    return NULL;
}

static GElf_Chdr compression_of(Elf_Scn *section)
{
    GElf_Chdr header;

    return gelf_getchdr(section, &header) ? header : (GElf_Chdr){0};
}

struct cursor section_bytes(Elf *elf, const char *name)
{
    Elf_Scn *section = find_section(elf, SHT_PROGBITS, name);
    Elf_Data *data;

    if (compression_of(section).ch_type && elf_compress(section, 0, 0) < 0)
        return cursor_over(NULL, 0);
    data = elf_getdata(section, NULL);
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool has_zstd_sections(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (compression_of(section).ch_type == COMPRESSED_BY_ZSTD)
            return true;
    return false;
}

/* libelf keeps the section headers and the descriptors of data in its own memory. */
static bool unpack_zstd(struct mapped_file *file, Elf_Scn *section, size_t size)
{
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    GElf_Shdr header;
    void *contents;

    if (!data || !raw || size / LARGEST_RATIO > data->d_size || !gelf_getshdr(section, &header))
        return false;
    array_add(&file->unpacked, contents = allocate(size + 1, 1));
    if (ZSTD_decompress(contents, size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
        size)
        return false;
    data->d_buf = contents;
    data->d_size = header.sh_size = size;
    data->d_type = ELF_T_BYTE;
    /* Newer versions of libdw read this one. */
    *raw = *data;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, &header);
}

bool unpack_debug_sections(struct mapped_file *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Chdr header = compression_of(section);

        if (header.ch_type == COMPRESSED_BY_ZSTD ? !unpack_zstd(file, section, header.ch_size)
                                                 : header.ch_type > ELFCOMPRESS_ZLIB)
            return false;
    }
    return true;
}

bool unpack_xz_section(Elf *elf, const char *name, bytes_t *contents)
{
    struct cursor packed = section_bytes(elf, name);
    lzma_stream stream = {.next_in = packed.next, .avail_in = packed.left};
    lzma_ret result = packed.left ? lzma_stream_decoder(&stream, LARGEST_XZ, 0) : LZMA_DATA_ERROR;

    while (result == LZMA_OK && contents->count < LARGEST_XZ) {
        array_extend(contents, stream.total_out + XZ_STEP);
        stream.next_out = contents->items + stream.total_out;
        stream.avail_out = XZ_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    contents->count = stream.total_out;
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}
