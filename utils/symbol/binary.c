#include "utils/symbol/binary.h"

#include <dwarf.h>
#include <gelf.h>
#include <unistd.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/symbol/debug_file.h"
#include "utils/symbol/source.h"

/* What the unwind tables say of a function, which is all there is for stripped code. */
struct outline {
    uint64_t address;
    uint64_t entry_offset; /* of its FDE in the file */
};

struct code_segment {
    GElf_Phdr header;
    uint8_t *bytes; /* null until they are read */
};

struct binary {
    struct mapped_file *file;
    struct mapped_file *debug_file; /* a separate one, or null */
    int shortage;
    uint64_t base;
    char *build_id;
    bool is_stripped;
    symbols_t symbols;
    char *names;       /* a copy of the string table */
    texts_t shortened; /* names */
    ARRAY(struct outline) outlines;
    ARRAY(struct code_segment) code;
    struct source_index *sources;
};

static Elf_Scn *find_section(Elf *elf, GElf_Word type, const char *name)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found;

        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        found = elf_strptr(elf, names, header.sh_name);
        if (!name || (found && strcmp(found, name) == 0))
            return section;
    }
    return NULL;
}

/* A symbol table can have the current version of a function as NAME@@VERSION. */
static const char *without_version(struct binary *binary, const char *name)
{
    const char *version = strstr(name, "@@");

    if (!version)
        return name;
    array_add(&binary->shortened, copy_prefix(name, version - name));
    return *array_last(&binary->shortened);
}

/* Zeros stand for what is past the end of the file, and one follows. */
static void *copy_part(const struct mapped_file *file, uint64_t offset, size_t size)
{
    uint8_t *copy = allocate(size + 1, 1);

    if (offset < file->bytes.left)
        memcpy(copy, file->bytes.next + offset, MIN(size, file->bytes.left - offset));
    return copy;
}

static bool read_symbols(struct binary *binary, const struct mapped_file *from, GElf_Word type)
{
    Elf_Scn *section = from ? find_section(from->elf, type, NULL) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    const char *file = "";
    GElf_Shdr header, names;
    GElf_Sym symbol;

    if (!data || !gelf_getshdr(section, &header) ||
        !gelf_getshdr(elf_getscn(from->elf, header.sh_link), &names) ||
        names.sh_size > from->bytes.left)
        return false;
    binary->names = copy_part(from, names.sh_offset, names.sh_size);
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        const char *name = symbol.st_name < names.sh_size ? binary->names + symbol.st_name : NULL;
        bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        /* The linker lists hidden functions as local too, after a file with no name. */
        else if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value)
            array_add(&binary->symbols,
                      {symbol.st_value, symbol.st_size, without_version(binary, name),
                       local ? file : "", local && *file});
    }
    return true;
}

/* The last of several aliases is the current one, global, and with the fewest underscores. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;

    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (!a->size != !b->size)
        return COMPARE(a->size, b->size);
    if (!strchr(a->name, '@') != !strchr(b->name, '@'))
        return strchr(a->name, '@') ? -1 : 1;
    if (a->local != b->local)
        return COMPARE(b->local, a->local);
    if (strspn(a->name, "_") != strspn(b->name, "_"))
        return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    return strcmp(b->name, a->name);
}

/* .eh_frame_hdr has a sorted table of function starts, in the one encoding that linkers use. */
static void read_outlines(struct binary *binary, const GElf_Phdr *segment)
{
    const uint32_t usual_header = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 |
                                  DW_EH_PE_udata4 << 16 |
                                  (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
    Elf_Data *data =
        elf_getdata_rawchunk(binary->file->elf, segment->p_offset, segment->p_filesz, ELF_T_BYTE);
    struct cursor table = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);

    if (cursor_fixed(&table, 4) != usual_header)
        return;
    cursor_skip(&table, 4);
    for (uint32_t left = cursor_fixed(&table, 4); left && table.left >= 8; left--) {
        int32_t code = cursor_fixed(&table, 4), entry = cursor_fixed(&table, 4);

        array_add(&binary->outlines, {segment->p_vaddr + code, segment->p_offset + entry});
    }
}

static void read_segments(struct binary *binary)
{
    bool loaded = false;
    GElf_Phdr segment;

    for (int index = 0; gelf_getphdr(binary->file->elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            array_add(&binary->code, {segment, NULL});
        if (segment.p_type == PT_LOAD && !loaded) {
            binary->base = segment.p_vaddr & -(uint64_t)getpagesize();
            loaded = true;
        } else if (segment.p_type == PT_GNU_EH_FRAME) {
            read_outlines(binary, &segment);
        }
    }
}

struct binary *binary_create_from(struct mapped_file *file, const char *path)
{
    struct binary *binary = allocate(1, sizeof *binary);

    binary->file = mapped_file_share(file);
    binary->build_id = build_id_text(file->elf);
    read_segments(binary);
    if (!find_section(file->elf, SHT_PROGBITS, ".debug_info")) {
        binary->debug_file = open_debug_file(file->elf, path, DEBUG_ROOT);
        binary->shortage = binary->debug_file ? 0 : errno;
    }
    binary->is_stripped = !read_symbols(binary, file, SHT_SYMTAB) &&
                          !read_symbols(binary, binary->debug_file, SHT_SYMTAB);
    if (binary->is_stripped)
        read_symbols(binary, file, SHT_DYNSYM);
    array_sort(&binary->symbols, compare_symbols);
    return binary;
}

struct binary *binary_create(int descriptor, const char *path)
{
    struct mapped_file *file = mapped_file_create(descriptor, path);
    struct binary *binary = file ? binary_create_from(file, path) : NULL;

    mapped_file_release(file);
    return binary;
}

int binary_shortage(const struct binary *binary)
{
    return binary->shortage || !binary->sources ? binary->shortage
                                                : source_index_shortage(binary->sources);
}

void binary_destroy(struct binary *binary)
{
    if (!binary)
        return;
    source_index_destroy(binary->sources);
    mapped_file_release(binary->debug_file);
    mapped_file_release(binary->file);
    array_for_each(segment, &binary->code)
        free(segment->bytes);
    free(binary->names);
    array_free(&binary->symbols);
    texts_free(&binary->shortened);
    array_free(&binary->outlines);
    array_free(&binary->code);
    free(binary->build_id);
    free(binary);
}

uint64_t binary_base(const struct binary *binary)
{
    return binary->base;
}

const char *binary_build_id(const struct binary *binary)
{
    return binary->build_id;
}

static uint64_t outline_size(const struct binary *binary, const struct outline *outline)
{
    struct cursor cursor = binary->file->bytes;

    cursor_skip(&cursor, outline->entry_offset);
    /* Its length, its CIE and the start of its code come first. */
    cursor_skip(&cursor, 12);
    return cursor_fixed(&cursor, 4);
}

struct symbol binary_function_at(const struct binary *binary, uint64_t address)
{
    size_t before = array_count_up_to(&binary->symbols, address, address);
    struct symbol outline = {address, 0, "", "", false};

    if (before) {
        const struct symbol *symbol = &binary->symbols.items[before - 1];

        if (address == symbol->address || address - symbol->address < symbol->size)
            return *symbol;
    }
    before = array_count_up_to(&binary->outlines, address, address);
    if (before) {
        const struct outline *found = &binary->outlines.items[before - 1];
        uint64_t size = outline_size(binary, found);

        if (address - found->address < size)
            outline = (struct symbol){found->address, size, "", "", false};
    }
    return outline;
}

void binary_add_unnamed(const struct binary *binary, symbols_t *functions)
{
    array_for_each(outline, &binary->outlines) {
        struct symbol found = binary_function_at(binary, outline->address);

        if (!*found.name && found.size)
            array_add(functions, found);
    }
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    array_for_each(segment, &binary->code) {
        *address = offset - segment->header.p_offset + segment->header.p_vaddr;
        if (offset - segment->header.p_offset < segment->header.p_filesz)
            return true;
    }
    return false;
}

bool binary_is_stripped(const struct binary *binary)
{
    return binary->is_stripped;
}

const struct symbol *binary_symbols(const struct binary *binary, size_t *count)
{
    *count = binary->symbols.count;
    return binary->symbols.items;
}

static struct mapped_file *file_with_dwarf(const struct binary *binary)
{
    return binary->debug_file ? binary->debug_file : binary->file;
}

struct source_index *binary_debug_info(struct binary *binary)
{
    if (!mapped_file_is_unchanged(file_with_dwarf(binary)))
        return NULL;
    if (!binary->sources)
        binary->sources = source_index_create(file_with_dwarf(binary));
    return binary->sources;
}

const uint8_t *binary_code(struct binary *binary, uint64_t address, uint64_t *start, size_t *size)
{
    array_for_each(segment, &binary->code) {
        if (address - segment->header.p_vaddr >= segment->header.p_filesz)
            continue;
        if (!segment->bytes && segment->header.p_filesz <= binary->file->bytes.left &&
            mapped_file_is_unchanged(binary->file))
            segment->bytes =
                copy_part(binary->file, segment->header.p_offset, segment->header.p_filesz);
        *start = segment->header.p_vaddr;
        *size = segment->header.p_filesz;
        return segment->bytes;
    }
    return NULL;
}

char *binary_source_of(struct binary *binary, uint64_t address, uint64_t *line)
{
    struct source_index *sources = binary_debug_info(binary);
    char *file = sources ? source_index_find(sources, address, line) : NULL;

    if (mapped_file_is_unchanged(file_with_dwarf(binary)))
        return file;
    /* It was overwritten while it was read. */
    free(file);
    *line = 0;
    return NULL;
}
