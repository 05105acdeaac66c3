#include "utils/symbol/dwarf_type.h"

#include <dwarf.h>

#include "utils/base/text.h"
#include "utils/symbol/dwarf_entry.h"

enum { DEEPEST_NESTING = 64 };

struct pointer_origin {
    struct type_store *store;
    Dwarf_Die entry;
};

static const struct type unknown = {.kind = TYPE_UNKNOWN, .passing = PASS_UNKNOWN};
static const struct type address = SCALAR_TYPE(TYPE_POINTER, POINTER_SIZE);

static const struct type *read_type(struct type_store *store, Dwarf_Die *entry, int depth);

void type_store_deinit(struct type_store *store)
{
    map_clear(&store->by_entry, NULL);
    map_clear(&store->units, free);
    array_for_each(memory, &store->memory)
        free(*memory);
    array_free(&store->memory);
    definitions_deinit(&store->definitions);
}

static bool describes_types(Dwarf_Die *unit)
{
    for_each_child(child, unit)
        if (dwarf_hasattr(child, DW_AT_type) || dwarf_hasattr(child, DW_AT_prototyped) ||
            (dwarf_tag(child) != DW_TAG_subprogram && dwarf_tag(child) != DW_TAG_variable))
            return true;
    return false;
}

bool type_store_covers(struct type_store *store, Dwarf_Die *unit)
{
    bool *has_types = map_get(&store->units, (uintptr_t)unit->addr);

    if (!has_types) {
        has_types = allocate(1, sizeof *has_types);
        *has_types = describes_types(unit);
        map_put(&store->units, (uintptr_t)unit->addr, has_types);
    }
    return *has_types;
}

static void *keep(struct type_store *store, void *memory)
{
    array_add(&store->memory, memory);
    return memory;
}

static const struct type *keep_type(struct type_store *store, struct type type)
{
    return memcpy(keep(store, allocate(1, sizeof type)), &type, sizeof type);
}

/* The owner's type without typedefs and qualifiers. False for void. */
static bool bare_type(Dwarf_Die *owner, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type) == 1)
        return false;
    if (dwarf_attr(type, DW_AT_signature, &attribute))
        dwarf_formref_die(&attribute, type);
    return true;
}

static const struct type *type_of(struct type_store *store, Dwarf_Die *owner, int depth)
{
    Dwarf_Die type;

    return bare_type(owner, &type) ? read_type(store, &type, depth + 1) : &unknown;
}

static bool is_plain_char(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_base_type &&
           (same_text(entry_name(type), "char") || same_text(entry_name(type), "char8_t"));
}

/* DWARF has one encoding for all floats, so only the name tells long double from _Float128. */
static enum type_kind floating_kind(Dwarf_Die *entry, uint64_t size)
{
    const char *name = entry_name(entry);

    if (size == 16 && (strstr(name, "long double") || strstr(name, "64x") || strstr(name, "80")))
        return TYPE_LONG_DOUBLE;
    /* clang calls every complex type "complex". */
    if ((size == 16 && !strstr(name, "128")) || strstr(name, "bf16"))
        return same_text(name, "complex") ? TYPE_LONG_DOUBLE : TYPE_UNKNOWN;
    return size == 2 || size == 4 || size == 8 || size == 16 ? TYPE_FLOAT : TYPE_UNKNOWN;
}

static struct type read_base(struct type_store *store, Dwarf_Die *entry, uint64_t size)
{
    struct type type = SCALAR_TYPE(TYPE_UNKNOWN, size);

    switch (entry_number(entry, DW_AT_encoding, 0)) {
    case DW_ATE_boolean:
        type.kind = TYPE_BOOL;
        break;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        type.kind = is_plain_char(entry) ? TYPE_CHAR : TYPE_SIGNED;
        break;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        type.kind = is_plain_char(entry) ? TYPE_CHAR : TYPE_UNSIGNED;
        break;
    case DW_ATE_float:
        type.kind = floating_kind(entry, size);
        break;
    case DW_ATE_complex_float:
        type.target =
            keep_type(store, (struct type)SCALAR_TYPE(floating_kind(entry, size / 2), size / 2));
        type.kind = type.target->kind == TYPE_UNKNOWN ? TYPE_UNKNOWN : TYPE_COMPLEX;
        type.alignment = size / 2;
        type.count = 2;
        return type.kind == TYPE_UNKNOWN ? unknown : type;
    default:
        break;
    }
    return type.kind == TYPE_UNKNOWN || !size || size > 16 ? unknown : type;
}

static struct type read_pointer(struct type_store *store, Dwarf_Die *entry)
{
    struct pointer_origin *origin = keep(store, allocate(1, sizeof *origin));
    struct type type = address;
    Dwarf_Die target;

    *origin = (struct pointer_origin){store, *entry};
    type.origin = origin;
    if (dwarf_tag(entry) != DW_TAG_pointer_type)
        type.kind = TYPE_REFERENCE;
    if (!bare_type(entry, &target))
        return type;
    if (dwarf_tag(&target) == DW_TAG_subroutine_type)
        type.kind = TYPE_FUNCTION_POINTER;
    else if (type.kind == TYPE_POINTER && is_plain_char(&target))
        type.kind = TYPE_TEXT;
    return type;
}

/* To a member function it is a pointer and an adjustment of `this`; to data, an offset. */
static struct type read_member_pointer(Dwarf_Die *entry)
{
    static const struct type code = SCALAR_TYPE(TYPE_FUNCTION_POINTER, POINTER_SIZE);
    static const struct type offset = SCALAR_TYPE(TYPE_SIGNED, POINTER_SIZE);
    static const struct member members[] = {{.name = "", .type = &code},
                                            {.name = "", .type = &offset, .bit_offset = 64}};
    Dwarf_Die target;

    if (!bare_type(entry, &target) || dwarf_tag(&target) != DW_TAG_subroutine_type)
        return offset;
    return (struct type){
        .kind = TYPE_STRUCT, .size = 16, .alignment = 8, .count = 2, .members = members};
}

static struct type read_enum(struct type_store *store, Dwarf_Die *entry, uint64_t size, int depth)
{
    const struct type *underlying = type_of(store, entry, depth);
    struct type type = SCALAR_TYPE(TYPE_ENUM, size ? size : underlying->size);
    ARRAY(struct enumerator) all = {0};
    size_t single_bits = 0, others = 0;

    if (!type.size || type.size > 8)
        return unknown;
    type.is_signed = underlying->kind != TYPE_UNSIGNED && underlying->kind != TYPE_BOOL;
    for_each_child(child, entry) {
        uint64_t value = entry_number(child, DW_AT_const_value, 0);

        if (dwarf_tag(child) != DW_TAG_enumerator)
            continue;
        array_add(&all, {entry_name(child), value, 0});
        single_bits += __builtin_popcountll(value) == 1;
        others += __builtin_popcountll(value) > 1;
    }
    /* Nothing marks an enum of flags. Two single bits could be a plain count: 0, 1, 2. */
    type.is_flags = single_bits > 2 && !others;
    type.enumerators = keep(store, all.items);
    type.count = all.count;
    return type;
}

/* An array of several dimensions is taken as one long one. */
static struct type read_array(struct type_store *store, Dwarf_Die *entry, int depth)
{
    const struct type *element = type_of(store, entry, depth);
    struct type type = {.kind = TYPE_ARRAY,
                        .passing = element->passing,
                        .alignment = element->alignment,
                        .target = element};

    /* gcc and clang disagree on how to pass a struct with a flexible array. */
    if (dwarf_aggregate_size(entry, &type.size)) {
        type.size = 0;
        type.passing = PASS_UNKNOWN;
    }
    type.count = element->size ? type.size / element->size : 0;
    if (entry_flag(entry, DW_AT_GNU_vector)) {
        type.kind = TYPE_VECTOR;
        type.alignment = MAX(type.size, 1);
    }
    return type;
}

static bool is_in_namespace(Dwarf_Die *entry, const char *name)
{
    AUTO_FREE Dwarf_Die *scopes = NULL;

    return dwarf_getscopes_die(entry, &scopes) > 1 && same_text(entry_name(&scopes[1]), name);
}

/* clang only declares std::string, and leaves the definition to the library's DWARF. */
static bool is_std_string(Dwarf_Die *entry, uint64_t size)
{
    return same_text(entry_name(entry),
                     "basic_string<char, std::char_traits<char>, std::allocator<char> >") &&
           (size ? size == 32 : is_in_namespace(entry, "__cxx11"));
}

static bool is_view(const char *name)
{
    return same_text(name, "basic_string_view<char, std::char_traits<char> >");
}

static bool read_member(struct type_store *store, Dwarf_Die *entry, int depth,
                        struct member *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    uint64_t byte = 0;

    *member = (struct member){.name = entry_name(entry),
                              .type = type_of(store, entry, depth),
                              .bit_size = entry_number(entry, DW_AT_bit_size, 0),
                              .is_artificial = entry_flag(entry, DW_AT_artificial)};
    /* DWARF 2 gives the offset as an expression. */
    if (dwarf_attr(entry, DW_AT_data_member_location, &attribute) &&
        !attribute_constant(&attribute, &byte)) {
        if (dwarf_getlocation(&attribute, &steps, &count) || count != 1 ||
            steps->atom != DW_OP_plus_uconst)
            return false;
        byte = steps->number;
    }
    member->bit_offset = 8 * byte + entry_number(entry, DW_AT_data_bit_offset, 0);
    /* Before DWARF 4, a bit-field is counted from the top of its storage unit. */
    if (dwarf_hasattr(entry, DW_AT_bit_offset))
        member->bit_offset += 8 * entry_number(entry, DW_AT_byte_size, member->type->size) -
                              entry_number(entry, DW_AT_bit_offset, 0) - member->bit_size;
    return member->bit_size <= 128;
}

/* What the member functions say of how a class is passed, by the Itanium C++ ABI. */
struct special_members {
    bool non_trivial;
    bool copy_deleted;
    bool can_be_copied;
};

/* The tag of the reference, if the function's only parameter is a reference to the class. */
static int takes_own_class(Dwarf_Die *function, Dwarf_Die *owner)
{
    Dwarf_Die reference, target;
    int tag = 0, count = 0;

    for_each_child(child, function) {
        if (dwarf_tag(child) != DW_TAG_formal_parameter || entry_flag(child, DW_AT_artificial))
            continue;
        if (!count++ && bare_type(child, &reference) && bare_type(&reference, &target) &&
            target.addr == owner->addr && dwarf_tag(&reference) != DW_TAG_pointer_type)
            tag = dwarf_tag(&reference);
    }
    return count == 1 ? tag : 0;
}

static void note_function(struct special_members *special, Dwarf_Die *function, Dwarf_Die *owner)
{
    const char *name = entry_name(function);
    bool deleted = entry_flag(function, DW_AT_deleted);
    bool provided = !deleted && entry_number(function, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class;

    special->non_trivial |= entry_number(function, DW_AT_virtuality, 0) != 0;
    if (entry_flag(function, DW_AT_artificial) || strchr(name, '<'))
        return;
    if (*name == '~') {
        special->non_trivial |= provided;
    } else if (names_constructor(name, entry_name(owner)) && takes_own_class(function, owner)) {
        special->non_trivial |= provided;
        special->copy_deleted |= deleted;
        special->can_be_copied |= !deleted;
    } else if (same_text(name, "operator=")) {
        special->copy_deleted |= takes_own_class(function, owner) == DW_TAG_rvalue_reference_type;
    }
}

static void read_members(struct type_store *store, Dwarf_Die *entry, int depth, struct type *type)
{
    ARRAY(struct member) members = {0};
    struct special_members special = {0};
    bool is_unknown = false;
    struct member member;

    for_each_child(child, entry) {
        int tag = dwarf_tag(child);

        if (tag == DW_TAG_subprogram) {
            note_function(&special, child, entry);
        } else if (tag == DW_TAG_variant_part) {
            type->kind = TYPE_UNKNOWN;
            is_unknown = true;
        } else if (tag == DW_TAG_inheritance && entry_number(child, DW_AT_virtuality, 0)) {
            special.non_trivial = type->has_virtual_base = true;
        } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
                   !entry_flag(child, DW_AT_declaration)) {
            if (!read_member(store, child, depth, &member)) {
                is_unknown = true;
                continue;
            }
            array_add(&members, member);
            special.non_trivial |= member.type->passing == PASS_BY_ADDRESS;
            is_unknown |= member.type->passing == PASS_UNKNOWN;
            type->alignment = MAX(type->alignment, member.type->alignment);
            type->alignment = MAX(type->alignment, entry_number(child, DW_AT_alignment, 0));
        }
    }
    type->members = keep(store, members.items);
    type->count = members.count;
    /* gcc describes a transparent union without its members. */
    is_unknown |= !members.count && type->size > 1;
    type->passing = is_unknown ? PASS_UNKNOWN : PASS_BY_VALUE;
    if (special.non_trivial || (special.copy_deleted && !special.can_be_copied))
        type->passing = PASS_BY_ADDRESS;
    /* Where the compiler says how the class is passed, that overrules what its members suggest. */
    if (entry_number(entry, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference)
        type->passing = PASS_BY_ADDRESS;
    else if (entry_number(entry, DW_AT_calling_convention, 0) == DW_CC_pass_by_value)
        type->passing = is_unknown ? PASS_UNKNOWN : PASS_BY_VALUE;
}

/* DWARF has no attribute for it, but a packed class has a misaligned member or size. */
static bool is_packed(const struct type *type)
{
    for (const struct member *member = type->members; member < type->members + type->count;
         member++)
        if (!member->bit_size && member->bit_offset % (8 * MAX(member->type->alignment, 1)))
            return true;
    return type->size % type->alignment;
}

/* std::string_view and Rust's &str. */
static void recognise_view(struct type *type)
{
    bool pointer_first;

    if ((!is_view(type->name) && !same_text(type->name, "&str")) || type->count != 2 ||
        type->size != 16)
        return;
    pointer_first = type->members[0].type->kind != TYPE_UNSIGNED;
    type->kind = TYPE_STRING;
    type->pointer_at = type->members[!pointer_first].bit_offset ? 8 : 0;
    type->length_at = 8 - type->pointer_at;
}

static struct type read_class(struct type_store *store, Dwarf_Die *entry, uint64_t size, int depth)
{
    struct type type = {.kind = dwarf_tag(entry) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
                        .name = entry_name(entry),
                        .size = size,
                        .alignment = 1};
    Dwarf_Die definition = *entry;

    if (is_std_string(entry, size)) {
        type = (struct type)STD_STRING_TYPE;
        type.name = entry_name(entry);
        return type;
    }
    if (dwarf_hasattr(entry, DW_AT_declaration))
        return definitions_find(&store->definitions, &definition)
                   ? *read_type(store, &definition, depth + 1)
                   : unknown;
    read_members(store, entry, depth, &type);
    if (type.count && is_packed(&type))
        type.alignment = 1;
    type.alignment = MAX(type.alignment, entry_number(entry, DW_AT_alignment, 0));
    recognise_view(&type);
    return type;
}

static struct type read_new_type(struct type_store *store, Dwarf_Die *entry, int depth)
{
    uint64_t size = entry_number(entry, DW_AT_byte_size, 0);

    if (size > INT32_MAX)
        return unknown;
    switch (dwarf_tag(entry)) {
    case DW_TAG_base_type:
        return read_base(store, entry, size);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return read_pointer(store, entry);
    case DW_TAG_ptr_to_member_type:
        return read_member_pointer(entry);
    case DW_TAG_unspecified_type:
        return same_text(entry_name(entry), "decltype(nullptr)") ? address : unknown;
    case DW_TAG_enumeration_type:
        return read_enum(store, entry, size, depth);
    case DW_TAG_array_type:
        return read_array(store, entry, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return read_class(store, entry, size, depth);
    default:
        return unknown;
    }
}

static const struct type *read_type(struct type_store *store, Dwarf_Die *entry, int depth)
{
    uintptr_t key = (uintptr_t)entry->addr;
    const struct type *type = map_get(&store->by_entry, key);

    if (type || depth > DEEPEST_NESTING)
        return type ? type : &unknown;
    /* Only damaged DWARF has a type that contains itself. */
    map_put(&store->by_entry, key, (void *)&unknown);
    type = keep_type(store, read_new_type(store, entry, depth));
    map_put(&store->by_entry, key, (void *)type);
    return type;
}

const struct type *type_with_target(const struct type *pointer)
{
    struct pointer_origin origin;
    struct type copy = *pointer;
    uintptr_t key;

    if (!pointer->origin)
        return pointer;
    origin = *pointer->origin;
    /* The same entry has no target where it is a member. */
    key = ~(uintptr_t)origin.entry.addr;
    if (!map_get(&origin.store->by_entry, key)) {
        copy.target = type_of(origin.store, &origin.entry, 0);
        map_put(&origin.store->by_entry, key, (void *)keep_type(origin.store, copy));
    }
    return map_get(&origin.store->by_entry, key);
}

const struct type *type_pointee(const struct type *pointer, struct error *error)
{
    const struct type *type = type_with_target(pointer)->target;
    struct pointer_origin origin = pointer->origin ? *pointer->origin : (struct pointer_origin){0};
    Dwarf_Die target;

    if (type && type->kind != TYPE_UNKNOWN)
        return type;
    if (!origin.store || !bare_type(&origin.entry, &target)) {
        error_set(error, "is a pointer to void, or to a type that is not known");
        return NULL;
    }
    if (dwarf_hasattr(&target, DW_AT_declaration) &&
        !definitions_find_in_c(&origin.store->definitions, &target, error))
        return NULL;
    return read_type(origin.store, &target, 0);
}

const struct type *type_store_read(struct type_store *store, Dwarf_Die *owner)
{
    const struct type *type;
    Dwarf_Die entry;

    if (!bare_type(owner, &entry))
        return NULL;
    type = read_type(store, &entry, 0);
    return type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ? type_with_target(type)
                                                                      : type;
}
