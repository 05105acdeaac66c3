#include "utils/symbol/signature.h"

#include <dwarf.h>

#include "utils/base/text.h"
#include "utils/symbol/dwarf_entry.h"
#include "utils/symbol/dwarf_type.h"
#include "utils/symbol/location.h"
#include "utils/symbol/name.h"
#include "utils/symbol/source.h"

enum { LONGEST_ORIGIN_CHAIN = 8, DEEPEST_PACK = 4, MOST_PARAMETERS = 256 };

typedef ARRAY(Dwarf_Die) entries_t;

static Dwarf_Die abstract_origin(Dwarf_Die entry)
{
    Dwarf_Attribute attribute;

    for (int step = 0; step < LONGEST_ORIGIN_CHAIN; step++)
        if (!dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &entry))
            break;
    return entry;
}

/* True if more arguments may follow. */
static bool list_parameters(Dwarf_Die *function, entries_t *entries, int depth)
{
    bool variadic = false;

    for_each_child(child, function) {
        if (dwarf_tag(child) == DW_TAG_formal_parameter && entries->count < MOST_PARAMETERS)
            array_add(entries, *child);
        else if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && depth < DEEPEST_PACK)
            list_parameters(child, entries, depth + 1);
        variadic |= dwarf_tag(child) == DW_TAG_unspecified_parameters;
    }
    return variadic;
}

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static bool has_optimising_flag(const char *producer)
{
    bool optimising = false;

    for (const char *flag = producer; (flag = strstr(flag, " -O")); flag++)
        optimising = flag[3] != '0';
    return optimising;
}

static void read_compiler(Dwarf_Die *function, Dwarf_Die *unit, struct signature *signature)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
    const char *clang = strstr(producer, "clang version ");

    if (starts_with(producer, "GNU ")) {
        signature->compiler = COMPILER_GCC;
        signature->is_optimised = has_optimising_flag(producer);
        signature->is_linked_whole = starts_with(producer, "GNU GIMPLE");
    } else if (clang) {
        signature->compiler = COMPILER_CLANG;
        signature->compiler_version = strtol(clang + strlen("clang version "), NULL, 10);
        signature->is_optimised = dwarf_hasattr(function, DW_AT_call_all_calls) ||
                                  dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
    }
}

static size_t first_row_from(Dwarf_Lines *lines, size_t count, uint64_t address)
{
    size_t low = 0;
    Dwarf_Addr at;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (dwarf_lineaddr(dwarf_onesrcline(lines, middle), &at) == 0 && at < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* gcc marks no end of the prologue, but in unoptimised code that is where the second row starts. */
static void find_body(Dwarf_Die *unit, Dwarf_Die *function, uint64_t address,
                      struct signature *signature)
{
    bool has_ended = false;
    Dwarf_Lines *lines;
    Dwarf_Line *row;
    Dwarf_Addr at;
    size_t count;
    int line;

    if (dwarf_getsrclines(unit, &lines, &count))
        return;
    for (size_t i = first_row_from(lines, count, address);
         dwarf_lineaddr(row = dwarf_onesrcline(lines, i), &at) == 0 &&
         dwarf_haspc(function, at) > 0;
         i++) {
        if (has_ended && at > signature->body && dwarf_lineno(row, &line) == 0 && line) {
            signature->second_row = at;
            return;
        }
        if (has_ended)
            continue;
        has_ended = at > address;
        if (signature->compiler != COMPILER_GCC)
            dwarf_lineprologueend(row, &has_ended);
        if (has_ended)
            signature->body = signature->second_row = at;
    }
}

/* Unoptimised code gives every parameter one place in memory. */
static bool looks_optimised(const struct parameter *parameter)
{
    enum origin_kind kind = parameter->location.bytes[0].kind;

    return kind == ORIGIN_CONSTANT || (kind == ORIGIN_REGISTER && !parameter->has_fixed_location);
}

static Dwarf_Die *find_instance(entries_t *instances, Dwarf_Die *declared)
{
    array_for_each(instance, instances)
        if (abstract_origin(*instance).addr == declared->addr)
            return instance;
    return NULL;
}

/* gcc declares these for every constructor and destructor, and passes them to only some. */
static bool is_optional(const char *name)
{
    return same_text(name, "__in_chrg") || same_text(name, "__vtt_parm");
}

static void read_parameters(struct type_store *types, Dwarf_Die *function, uint64_t address,
                            bool prototyped, struct signature *signature)
{
    static const struct type widened = SCALAR_TYPE(TYPE_FLOAT, sizeof(double));
    Dwarf_Die origin = abstract_origin(*function);
    entries_t declared = {0}, instances = {0};

    /* A clone lists only some of the parameters, and in an order of its own. */
    signature->is_variadic = list_parameters(&origin, &declared, 0) && prototyped;
    list_parameters(function, &instances, 0);
    array_for_each(entry, &declared) {
        Dwarf_Die *instance = find_instance(&instances, entry);
        struct parameter parameter = {.name = entry_name(entry),
                                      .type = type_store_read(types, entry)};
        const struct type *type = parameter.type;

        if (!type || (!instance && is_optional(parameter.name)))
            continue;
        /* Without a prototype a float is passed as a double, which gcc's DWARF overlooks. */
        if (!prototyped && type->kind == TYPE_FLOAT && type->size < widened.size)
            parameter.type = &widened;
        else if (instance)
            read_location(function, address, instance, &parameter);
        parameter.is_artificial = entry_flag(entry, DW_AT_artificial);
        parameter.is_unconstructed =
            parameter.is_artificial && type->target &&
            names_constructor(entry_name(function), type->target->name ?: "");
        signature->is_optimised |= looks_optimised(&parameter);
        array_add(&signature->parameters, parameter);
    }
    array_free(&declared);
    array_free(&instances);
}

/* Counts back from the end of `name(int, pair<int, int>) const`. */
static size_t count_mangled_parameters(const char *symbol)
{
    AUTO_FREE char *name = full_name(symbol);
    const char *end = strrchr(name, ')'), *letter = end;
    size_t commas = 0;

    for (int depth = 0; letter && letter > name; letter--) {
        depth += (*letter == ')' || *letter == '>') - (*letter == '(' || *letter == '<');
        commas += depth == 1 && *letter == ',';
        if (!depth)
            break;
    }
    return end && letter + 1 < end ? commas + 1 : 0;
}

/* Unoptimised, clang leaves out a parameter that is passed by its address and never used. */
static bool may_lack_parameters(Dwarf_Die *function, const struct signature *signature)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    size_t listed = signature->is_variadic;

    if (signature->compiler != COMPILER_CLANG || signature->is_optimised || !symbol)
        return false;
    array_for_each(parameter, &signature->parameters)
        listed += !parameter->is_artificial;
    return listed < count_mangled_parameters(symbol);
}

bool signature_read(struct source_index *index, uint64_t address, struct signature *signature)
{
    Dwarf_Die function, unit, origin, origin_unit;
    int language;

    *signature = (struct signature){.body = address, .second_row = address};
    if (!source_index_function(index, address, &function, &unit))
        return false;
    /* After link-time optimisation, only the original unit knows its language. */
    origin = abstract_origin(function);
    language = dwarf_srclang(dwarf_diecu(&origin, &origin_unit, NULL, NULL));
    if (language == DW_LANG_Mips_Assembler ||
        !type_store_covers(source_index_types(index), &origin_unit))
        return false;
    signature->is_standard =
        (is_c(language) || is_cxx(language)) &&
        entry_number(&function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
    signature->is_external = entry_flag(&function, DW_AT_external);
    signature->result = type_store_read(source_index_types(index), &function);
    read_compiler(&function, dwarf_diecu(&function, &origin_unit, NULL, NULL), signature);
    read_parameters(source_index_types(index), &function, address,
                    !is_c(language) || entry_flag(&function, DW_AT_prototyped), signature);
    signature->is_incomplete = may_lack_parameters(&function, signature);
    if (signature->compiler != COMPILER_GCC || !signature->is_optimised)
        find_body(&unit, &function, address, signature);
    return true;
}

void signature_deinit(struct signature *signature)
{
    array_free(&signature->parameters);
}
