#include "utils/symbol/dwarf_package.h"

#include "utils/symbol/sections.h"

/* An ELF file in the making. */
struct object {
    bytes_t *image;
    bytes_t names;
    ARRAY(Elf64_Shdr) sections;
};

struct package_index {
    unsigned version;
    uint64_t columns, units, slots;
    struct cursor tables;
};

enum { STRING_OFFSETS_COLUMN = 6, COLUMN_KINDS = 9 };

static void object_begin(struct object *object, bytes_t *image)
{
    *object = (struct object){.image = image};
    array_extend(image, sizeof(Elf64_Ehdr));
    array_extend(&object->names, 1);
    array_extend(&object->sections, 1);
}

static void add_section(struct object *object, const char *name, struct cursor contents)
{
    if (!contents.left)
        return;
    array_add(&object->sections, {.sh_name = object->names.count,
                                  .sh_type = SHT_PROGBITS,
                                  .sh_offset = object->image->count,
                                  .sh_size = contents.left});
    bytes_put(&object->names, name, strlen(name) + 1);
    bytes_put(object->image, contents.next, contents.left);
}

static void object_finish(struct object *object, Elf *model)
{
    Elf64_Ehdr header = {0};

    gelf_getehdr(model, &header);
    array_add(
        &object->sections,
        {.sh_type = SHT_STRTAB, .sh_offset = object->image->count, .sh_size = object->names.count});
    bytes_put(object->image, object->names.items, object->names.count);
    array_extend(object->image, roundup(object->image->count, sizeof(uint64_t)));
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = object->image->count;
    header.e_shnum = object->sections.count;
    header.e_shstrndx = object->sections.count - 1;
    memcpy(object->image->items, &header, sizeof header);
    bytes_put(object->image, object->sections.items, object->sections.count * sizeof(Elf64_Shdr));
    array_free(&object->names);
    array_free(&object->sections);
}

/* Of the sections that ftr reads. The kinds from 7 on differ between the versions. */
static const char *column_name(uint64_t kind, unsigned version)
{
    static const char *const names[2][COLUMN_KINDS] = {{[1] = ".debug_info.dwo",
                                                        [3] = ".debug_abbrev.dwo",
                                                        ".debug_line.dwo",
                                                        ".debug_loc.dwo",
                                                        ".debug_str_offsets.dwo"},
                                                       {[1] = ".debug_info.dwo",
                                                        [3] = ".debug_abbrev.dwo",
                                                        ".debug_line.dwo",
                                                        ".debug_loclists.dwo",
                                                        ".debug_str_offsets.dwo",
                                                        [8] = ".debug_rnglists.dwo"}};

    return kind < COLUMN_KINDS ? names[version >= 5][kind] : NULL;
}

static uint64_t number_at(struct cursor table, uint64_t offset, size_t size)
{
    cursor_skip(&table, offset);
    return cursor_fixed(&table, size);
}

/* Counts from 1; 0 for none. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
    uint64_t mask = index->slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;

    for (uint64_t tried = 0; tried < index->slots; tried++, slot = (slot + step) & mask) {
        uint64_t row = number_at(index->tables, 8 * index->slots + 4 * slot, 4);

        if (!row || number_at(index->tables, 8 * slot, 8) == id)
            return row <= index->units ? row : 0;
    }
    return 0;
}

/* All units share the strings. A copy of them all for each would take quadratic memory. */
static void add_own_strings(struct object *object, Elf *package, struct cursor offsets,
                            unsigned version)
{
    struct cursor all = section_bytes(package, ".debug_str.dwo");
    bytes_t strings = {0}, table = {0};

    for (int word = 0; offsets.left >= sizeof(uint32_t); word++) {
        uint32_t value = cursor_fixed(&offsets, sizeof value);

        /* DWARF 5 has two words of header. */
        if ((version < 5 || word >= 2) && value < all.left) {
            const char *text = (const char *)all.next + value;
            size_t length = strnlen(text, all.left - value);

            value = strings.count;
            bytes_put(&strings, text, length);
            *array_push(&strings) = '\0';
        }
        bytes_put(&table, &value, sizeof value);
    }
    add_section(object, ".debug_str.dwo", cursor_over(strings.items, strings.count));
    add_section(object, ".debug_str_offsets.dwo", cursor_over(table.items, table.count));
    array_free(&strings);
    array_free(&table);
}

bool dwarf_package_extract(Elf *package, uint64_t unit_id, bytes_t *image)
{
    struct package_index index = {.tables = section_bytes(package, ".debug_cu_index")};
    struct object object;
    uint64_t row;

    index.version = (uint16_t)cursor_fixed(&index.tables, 4);
    index.columns = cursor_fixed(&index.tables, 4);
    index.units = cursor_fixed(&index.tables, 4);
    index.slots = cursor_fixed(&index.tables, 4);
    if (index.columns > COLUMN_KINDS || index.slots > index.tables.left ||
        !(row = find_row(&index, unit_id)))
        return false;
    cursor_skip(&index.tables, 12 * index.slots);
    object_begin(&object, image);
    /* A row of kinds, a row of offsets for each unit, and then one of sizes for each. */
    for (uint64_t column = 0, width = 4 * index.columns; column < index.columns; column++) {
        uint64_t kind = number_at(index.tables, 4 * column, 4);
        uint64_t size = number_at(index.tables, (index.units + row) * width + 4 * column, 4);
        const char *name = column_name(kind, index.version);
        struct cursor part;

        if (!name)
            continue;
        part = section_bytes(package, name);
        cursor_skip(&part, number_at(index.tables, row * width + 4 * column, 4));
        part.left = MIN(part.left, size);
        if (kind == STRING_OFFSETS_COLUMN)
            add_own_strings(&object, package, part, index.version);
        else
            add_section(&object, name, part);
    }
    object_finish(&object, package);
    return true;
}

void dwarf_object_copy(Elf *elf, bytes_t *image)
{
    struct object object;

    object_begin(&object, image);
    for (uint64_t kind = 0; kind < COLUMN_KINDS; kind++)
        if (column_name(kind, 5))
            add_section(&object, column_name(kind, 5), section_bytes(elf, column_name(kind, 5)));
    add_section(&object, ".debug_loc.dwo", section_bytes(elf, ".debug_loc.dwo"));
    add_section(&object, ".debug_str.dwo", section_bytes(elf, ".debug_str.dwo"));
    object_finish(&object, elf);
}
