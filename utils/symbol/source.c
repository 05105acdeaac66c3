#include "utils/symbol/source.h"

#include <dwarf.h>

#include "utils/base/error.h"
#include "utils/symbol/debug_file.h"
#include "utils/symbol/dwarf_entry.h"
#include "utils/symbol/dwarf_type.h"
#include "utils/symbol/sections.h"
#include "utils/symbol/split_dwarf.h"

struct range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
    size_t unit;
};
typedef ARRAY(struct range) ranges_t;

struct unit {
    Dwarf_Die contents; /* with split DWARF, not the same as the unit in this file */
    bool is_skeleton;
    bool indexed;
    char *obstacle; /* why its split unit cannot be read, or null */
    ranges_t functions;
};

struct source_index {
    Dwarf *dwarf;
    struct mapped_file *shared_file; /* of dwz, or null */
    Dwarf *shared;
    struct split_dwarf split;
    char *obstacle; /* why none of it can be read, or null */
    int shortage;
    ARRAY(struct unit) units;
    ranges_t unit_ranges; /* made here, because clang writes no .debug_aranges */
    struct type_store types;
};

static void add_ranges(ranges_t *ranges, Dwarf_Die *die, size_t unit)
{
    Dwarf_Addr base, start, end;

    /* Code that the linker dropped is left at address 0. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start)
            array_add(ranges, {start, end, *die, unit});
}

static struct range *find_range(ranges_t *ranges, uint64_t address)
{
    struct range *range = array_at_or_below(ranges, start, address);

    return range && address < range->end ? range : NULL;
}

static void note_shortage(struct source_index *index)
{
    if (is_shortage(errno))
        index->shortage = errno;
}

static void read_units(struct source_index *index)
{
    Dwarf_Die die;
    uint8_t type;

    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(index->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        add_ranges(&index->unit_ranges, &die, index->units.count);
        array_add(&index->units, {.contents = die, .is_skeleton = type == DW_UT_skeleton});
    }
    array_sort_by(&index->unit_ranges, start);
}

static Dwarf *begin(struct source_index *index, struct mapped_file *file)
{
    if (unpack_debug_sections(file))
        return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    index->obstacle = format_text(CANNOT_UNPACK, basename(file->path));
    return NULL;
}

struct source_index *source_index_create(struct mapped_file *file, const char *binary_path)
{
    struct source_index *index = allocate(1, sizeof *index);

    index->split = (struct split_dwarf){.skeletons = file, .binary_path = binary_path};
    index->dwarf = begin(index, file);
    if (!index->dwarf)
        return index;
    read_units(index);
    /* libdw would find this one too, but would keep a descriptor for it. */
    index->shared_file = open_shared_debug_file(file, binary_path, DEBUG_ROOT);
    if (index->shared_file)
        index->shared = begin(index, index->shared_file);
    else
        note_shortage(index);
    dwarf_setalt(index->dwarf, index->shared);
    return index;
}

int source_index_shortage(const struct source_index *index)
{
    return index->shortage;
}

void source_index_destroy(struct source_index *index)
{
    if (!index)
        return;
    array_for_each(unit, &index->units) {
        array_free(&unit->functions);
        free(unit->obstacle);
    }
    array_free(&index->units);
    array_free(&index->unit_ranges);
    type_store_deinit(&index->types);
    dwarf_end(index->dwarf);
    dwarf_end(index->shared);
    mapped_file_release(index->shared_file);
    split_dwarf_deinit(&index->split);
    free(index->obstacle);
    free(index);
}

static int add_function(Dwarf_Die *function, void *functions)
{
    add_ranges(functions, function, 0);
    return DWARF_CB_OK;
}

static char *absolute_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));

    if (!file)
        return NULL;
    if (*file == '/' || !folder || *folder != '/')
        return copy_text(file);
    return format_text("%s/%s", folder, strncmp(file, "./", 2) == 0 ? file + 2 : file);
}

/* Not dwarf_decl_file, which takes DWARF 5's file 0 for none. */
static char *place_of(Dwarf_Die *die, int file_attribute, int line_attribute, uint64_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word number, stated;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &stated) ||
        dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &number) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL))
        return NULL;
    *line = stated;
    return absolute_path(&unit, dwarf_filesrc(files, number, NULL, NULL));
}

/* -gline-tables-only declares nothing, and the first line may be that of an inlined function. */
static char *defined_in(Dwarf_Die *function, uint64_t address, uint64_t *line)
{
    char *file = place_of(function, DW_AT_decl_file, DW_AT_decl_line, line);
    Dwarf_Die child;

    if (file || dwarf_child(function, &child))
        return file;
    do {
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0)
            return place_of(&child, DW_AT_call_file, DW_AT_call_line, line);
    } while (dwarf_siblingof(&child, &child) == 0);
    return NULL;
}

/* For functions that have no declaration, such as the ones that the compiler makes up. */
static char *first_line(Dwarf_Die *unit, uint64_t address, uint64_t *line)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int number;

    if (dwarf_lineno(row, &number))
        return NULL;
    *line = number;
    return absolute_path(unit, dwarf_linesrc(row, NULL, NULL));
}

static struct unit *index_unit(struct source_index *index, struct unit *unit)
{
    if (!unit->indexed) {
        if (unit->is_skeleton &&
            (unit->obstacle = split_dwarf_open(&index->split, &unit->contents)))
            index->shortage = index->split.shortage ?: index->shortage;
        dwarf_getfuncs(&unit->contents, add_function, &unit->functions, 0);
        array_sort_by(&unit->functions, start);
        unit->indexed = true;
    }
    return unit;
}

static struct range *find_function(struct source_index *index, const struct range *covering,
                                   uint64_t address)
{
    return find_range(&index_unit(index, &index->units.items[covering->unit])->functions, address);
}

char *source_index_find(struct source_index *index, uint64_t address, uint64_t *line)
{
    struct range *covering = find_range(&index->unit_ranges, address), *function;
    char *file;

    if (!covering)
        return NULL;
    function = find_function(index, covering, address);
    file = function ? defined_in(&function->die, address, line) : NULL;
    return file ? file : first_line(&covering->die, address, line);
}

/* Replaces a scope by the one inside it that has the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    if (dwarf_child(scope, &child))
        return false;
    do {
        if (dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(
               dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)
                   ?: dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
               ?: dwarf_diename(function);
}

void source_index_frames(struct source_index *index, uint64_t address, source_frames_t *frames)
{
    struct range *covering = find_range(&index->unit_ranges, address), *function;
    struct source_frame frame = {0};
    Dwarf_Die scope;

    if (!covering)
        return;
    function = find_function(index, covering, address);
    if (function)
        scope = function->die;
    while (function && enter_scope(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        frame.file = place_of(&scope, DW_AT_call_file, DW_AT_call_line, &frame.line);
        array_add(frames, frame);
        frame = (struct source_frame){.symbol = symbol_of(&scope)};
        frame.function_file =
            place_of(&scope, DW_AT_decl_file, DW_AT_decl_line, &frame.function_line);
    }
    frame.file = first_line(&covering->die, address, &frame.line);
    array_add(frames, frame);
}

bool source_index_function(struct source_index *index, uint64_t address, Dwarf_Die *function,
                           Dwarf_Die *unit)
{
    struct range *covering = find_range(&index->unit_ranges, address);
    struct range *found = covering ? find_function(index, covering, address) : NULL;
    Dwarf_Addr base, entry, end;

    /* The cold part of a function is a later range of the same entry. */
    if (!found || dwarf_ranges(&found->die, 0, &base, &entry, &end) <= 0 || entry != address)
        return false;
    *function = found->die;
    *unit = covering->die;
    return true;
}

static bool is_variable_at(Dwarf_Die *entry, uint64_t address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Addr found;
    Dwarf_Op *steps;
    size_t count;

    if (dwarf_tag(entry) != DW_TAG_variable || !dwarf_attr(entry, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) || count != 1)
        return false;
    if (steps->atom == DW_OP_addr)
        return steps->number == address;
    return !dwarf_getlocation_attr(&location, steps, &indexed) &&
           !dwarf_formaddr(&indexed, &found) && found == address;
}

static bool find_variable(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *variable)
{
    for_each_child(child, scope) {
        *variable = *child;
        if (is_variable_at(child, address) ||
            (depth && find_variable(child, address, depth - 1, variable)))
            return true;
    }
    return false;
}

bool source_index_variable(struct source_index *index, uint64_t address, Dwarf_Die *variable)
{
    const int deepest_scope = 16;

    array_for_each(unit, &index->units)
        if (find_variable(&index_unit(index, unit)->contents, address, deepest_scope, variable))
            return true;
    return false;
}

char *source_index_obstacle(struct source_index *index, uint64_t address)
{
    const struct range *covering = find_range(&index->unit_ranges, address);
    const char *obstacle = covering ? index->units.items[covering->unit].obstacle : NULL;

    obstacle = obstacle ?: index->obstacle;
    return obstacle ? copy_text(obstacle) : NULL;
}

bool source_index_same_unit(struct source_index *index, uint64_t address, uint64_t other)
{
    const struct range *first = find_range(&index->unit_ranges, address);
    const struct range *second = find_range(&index->unit_ranges, other);

    return first && second && first->unit == second->unit;
}

struct type_store *source_index_types(struct source_index *index)
{
    return &index->types;
}
