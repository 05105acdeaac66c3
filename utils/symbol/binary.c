#include "utils/symbol/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <unistd.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/symbol/debug_file.h"
#include "utils/symbol/demangle.h"
#include "utils/symbol/name.h"
#include "utils/symbol/sections.h"
#include "utils/symbol/source.h"
#include "utils/symbol/source_name.h"

/* What the unwind tables say of a function, which is all there is for stripped code. */
struct unwind_entry {
    uint64_t address;
    uint64_t offset; /* of its FDE in the file */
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
    bool has_fortran;
    symbols_t symbols;
    symbols_t variables;
    bool has_sorted_variables;
    texts_t names; /* copies of the string tables, and shortened names */
    ARRAY(struct unwind_entry) unwind_entries;
    ARRAY(struct code_segment) code;
    struct source_index *sources;
};

/* A symbol table can have the current version of a function as NAME@@VERSION. */
static const char *without_version(struct binary *binary, const char *name)
{
    const char *version = strstr(name, "@@");

    if (!version)
        return name;
    array_add(&binary->names, copy_prefix(name, version - name));
    return *array_last(&binary->names);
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
    const char *file = "", *table;
    GElf_Shdr header, names;
    GElf_Sym symbol;

    if (!data || !gelf_getshdr(section, &header) ||
        !gelf_getshdr(elf_getscn(from->elf, header.sh_link), &names) ||
        names.sh_size > from->bytes.left)
        return false;
    array_add(&binary->names, copy_part(from, names.sh_offset, names.sh_size));
    table = *array_last(&binary->names);
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        const char *name = symbol.st_name < names.sh_size ? table + symbol.st_name : NULL;
        bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

        if (name && !binary->has_fortran)
            binary->has_fortran = GELF_ST_TYPE(symbol.st_info) == STT_FILE
                                      ? is_fortran_file(name)
                                      : starts_with(name, "_gfortran_");
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        /* The linker lists hidden functions as local too, after a file with no name. */
        else if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value)
            array_add(&binary->symbols,
                      {symbol.st_value, symbol.st_size, without_version(binary, name),
                       local ? file : "", local && *file});
        else if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_value)
            array_add(&binary->variables,
                      {symbol.st_value, symbol.st_size, without_version(binary, name), "", local});
    }
    return true;
}

/* MiniDebugInfo: an ELF file in a section, with the functions that .dynsym lacks. */
static bool read_embedded_symbols(struct binary *binary)
{
    struct mapped_file embedded = {0};
    bytes_t image = {0};
    bool is_read = false;

    if (unpack_xz_section(binary->file->elf, ".gnu_debugdata", &image)) {
        embedded.bytes = cursor_over(image.items, image.count);
        embedded.elf = elf_memory((char *)image.items, image.count);
        is_read = read_symbols(binary, &embedded, SHT_SYMTAB);
        elf_end(embedded.elf);
    }
    array_free(&image);
    return is_read;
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
static void read_unwind_entries(struct binary *binary, const GElf_Phdr *segment)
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

        array_add(&binary->unwind_entries, {segment->p_vaddr + code, segment->p_offset + entry});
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
            read_unwind_entries(binary, &segment);
        }
    }
}

struct binary *binary_create_from(struct mapped_file *file, const char *path)
{
    struct binary *binary = allocate(1, sizeof *binary);

    binary->file = mapped_file_share(file);
    binary->build_id = build_id_text(file->elf);
    read_segments(binary);
    if (!has_own_debug_info(file->elf)) {
        binary->debug_file = open_debug_file(file->elf, path, DEBUG_ROOT);
        binary->shortage = binary->debug_file ? 0 : errno;
    }
    binary->is_stripped = !read_symbols(binary, file, SHT_SYMTAB) &&
                          !read_symbols(binary, binary->debug_file, SHT_SYMTAB);
    if (binary->is_stripped) {
        read_symbols(binary, file, SHT_DYNSYM);
        binary->is_stripped = !read_embedded_symbols(binary);
    }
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
    array_free(&binary->symbols);
    array_free(&binary->variables);
    texts_free(&binary->names);
    array_free(&binary->unwind_entries);
    array_free(&binary->code);
    free(binary->build_id);
    free(binary);
}

struct mapped_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

uint64_t binary_base(const struct binary *binary)
{
    return binary->base;
}

const char *binary_build_id(const struct binary *binary)
{
    return binary->build_id;
}

static uint64_t unwind_entry_size(const struct binary *binary, const struct unwind_entry *entry)
{
    struct cursor cursor = binary->file->bytes;

    cursor_skip(&cursor, entry->offset);
    /* Its length, its CIE and the start of its code come first. */
    cursor_skip(&cursor, 12);
    return cursor_fixed(&cursor, 4);
}

struct symbol binary_function_at(const struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = array_at_or_below(&binary->symbols, address, address);
    const struct unwind_entry *entry;
    uint64_t size;

    if (symbol && (address == symbol->address || address - symbol->address < symbol->size))
        return *symbol;
    entry = array_at_or_below(&binary->unwind_entries, address, address);
    size = entry ? unwind_entry_size(binary, entry) : 0;
    if (entry && address - entry->address < size)
        return (struct symbol){entry->address, size, "", "", false};
    return (struct symbol){address, 0, "", "", false};
}

const symbols_t *binary_variables(struct binary *binary)
{
    if (!binary->has_sorted_variables)
        array_sort(&binary->variables, compare_symbols);
    binary->has_sorted_variables = true;
    return &binary->variables;
}

const struct symbol *binary_variable_at(struct binary *binary, uint64_t address)
{
    const symbols_t *variables = binary_variables(binary);
    const struct symbol *variable = array_at_or_below(variables, address, address);

    return variable && address - variable->address < variable->size ? variable : NULL;
}

void binary_add_unnamed(const struct binary *binary, symbols_t *functions)
{
    array_for_each(unwind_entry, &binary->unwind_entries) {
        struct symbol found = binary_function_at(binary, unwind_entry->address);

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
        binary->sources = source_index_create(file_with_dwarf(binary), binary->file->path);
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

bool binary_is_fortran(const struct binary *binary, const struct symbol *symbol)
{
    AUTO_FREE char *stem = copy_prefix(symbol->name, symbol_stem_length(symbol->name));
    AUTO_FREE char *name = fortran_name(stem, true);

    return (!binary || binary->has_fortran) && (name || same_text(stem, "MAIN__"));
}

static void add_alias(bytes_t *lines, const char *alias, const struct symbol *symbol)
{
    if (*alias && !same_text(alias, symbol->name) && lines->count + strlen(alias) < LONGEST_SYMBOL)
        bytes_put_item(lines, "\n", alias);
}

char *binary_aliases(struct binary *binary, const struct symbol *symbol)
{
    size_t before = array_count_up_to(&binary->symbols, address, symbol->address);
    struct source_index *sources;
    Dwarf_Die function, unit;
    bytes_t lines = {0};

    /* Linkers fold thousands of functions into one. A list for each of them would be quadratic. */
    if (before && binary->symbols.items[before - 1].name != symbol->name)
        before = 0;
    while (before && binary->symbols.items[--before].address == symbol->address)
        add_alias(&lines, binary->symbols.items[before].name, symbol);
    /* Only DWARF has the name of a Fortran program. */
    if (same_text(symbol->name, "MAIN__") && (sources = binary_debug_info(binary)) &&
        source_index_function(sources, symbol->address, &function, &unit))
        add_alias(&lines, dwarf_diename(&function) ?: "", symbol);
    return bytes_as_text(&lines);
}

char *binary_why_no_debug_info(struct binary *binary, uint64_t address)
{
    struct source_index *sources = binary_debug_info(binary);
    const char *name = basename(binary->file->path), *link;
    Elf *elf = binary->file->elf;
    GElf_Word checksum;

    if (!sources)
        return format_text("%s was overwritten while it ran", name);
    if (binary->debug_file || has_own_debug_info(elf))
        return source_index_obstacle(sources, address);
    if ((link = dwelf_elf_gnu_debuglink(elf, &checksum)))
        return format_text("the debug file of %s, %s, is missing or of another build", name, link);
    if (!find_section(elf, SHT_SYMTAB, NULL))
        return format_text("%s is stripped, and no debug file for it was found", name);
    return NULL;
}
