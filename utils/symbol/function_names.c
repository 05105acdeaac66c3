#include "utils/symbol/function_names.h"

#include <inttypes.h>
#include <strings.h>

#include "utils/symbol/source_name.h"

/* Spells the commonest types as people do. */
static void shorten_types(char *name)
{
    replace_all(name,
                "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string");
    replace_all(name, "std::__cxx11::", "std::");
    replace_all(name, "unsigned int", "unsigned");
}

static const char *end_of_type(const char *type)
{
    for (int depth = 0; *type && (depth || !strchr("*&,)>", *type)); type++)
        depth += (*type == '<') - (*type == '>');
    return type;
}

/* Without spaces, and with `const` behind its type, where the demangler puts it. */
static char *as_demangled(const char *typed)
{
    AUTO_FREE char *name = copy_text(typed);
    static const char behind[] = {' ', 'c', 'o', 'n', 's', 't'};
    const size_t length = sizeof behind;

    shorten_types(name);
    for (char *at = name; (at = strpbrk(at, "(,<"));) {
        at += 1 + strspn(at + 1, " ");
        if (starts_with(at, "const ")) {
            size_t type_length = end_of_type(at + length) - (at + length);

            memmove(at, at + length, type_length);
            memcpy(at + type_length, behind, sizeof behind);
        }
    }
    return without_blanks(name);
}

static void add_symbol(struct function_names *names, const char *symbol, const char *brief)
{
    char *nested = nested_function_name(symbol);
    char *fortran = fortran_name(symbol, names->identity.is_fortran);

    array_add(&names->symbols, copy_text(symbol));
    add_rust_names(brief, &names->others);
    /* `json.JSONDecoder.decode` is also `JSONDecoder.decode` and `decode`. */
    for (const char *dot = python_name(symbol); dot && (dot = strchr(dot, '.'));)
        array_add(&names->others, copy_text(++dot));
    if (nested)
        array_add(&names->others, nested);
    if (fortran)
        array_add(&names->caseless, fortran);
}

static void add_aliases(struct function_names *names, const char *aliases)
{
    AUTO_FREE char *lines = copy_text(aliases);

    for (char *rest = lines, *alias; (alias = strsep(&rest, "\n"));) {
        char *brief = short_name(alias);

        array_add(names->identity.is_fortran ? &names->caseless : &names->others, brief);
        add_symbol(names, alias, brief);
    }
}

void function_names_init(struct function_names *names, struct function_identity identity)
{
    char *stem = copy_prefix(identity.symbol, symbol_stem_length(identity.symbol));

    *names = (struct function_names){.identity = identity,
                                     .module = basename(identity.module_path),
                                     .stem = stem,
                                     .brief = short_name(stem),
                                     .full = full_name(stem)};
    shorten_types(names->full);
    add_symbol(names, stem, names->brief);
    if (identity.aliases && *identity.aliases)
        add_aliases(names, identity.aliases);
    if (!*stem)
        array_add(&names->others, name_of_stripped_code(names->module, identity.offset));
}

void function_names_init_in(struct function_names *names, struct binary *binary,
                            const struct symbol *symbol, const char *module_path)
{
    AUTO_FREE char *aliases = binary ? binary_aliases(binary, symbol) : NULL;

    function_names_init(names, (struct function_identity){
                                   .symbol = symbol->name,
                                   .module_path = module_path,
                                   .aliases = aliases,
                                   .file = symbol->file,
                                   .binary = binary,
                                   .address = symbol->address,
                                   .offset = symbol->address - (binary ? binary_base(binary) : 0),
                                   .is_fortran = binary_is_fortran(binary, symbol)});
    names->identity.aliases = NULL;
}

void function_names_deinit(struct function_names *names)
{
    free(names->stem);
    free(names->brief);
    free(names->full);
    texts_free(&names->symbols);
    texts_free(&names->others);
    texts_free(&names->caseless);
}

/* `ns::parser::parse` ends in `parser::parse`. */
static bool ends_in(const char *name, const char *typed, size_t typed_length,
                    int (*compare)(const char *, const char *, size_t))
{
    size_t length = strlen(name);
    const char *tail = name + length - MIN(typed_length, length);

    return length >= typed_length && compare(tail, typed, typed_length) == 0 &&
           (tail == name || (tail - name > 2 && starts_with(tail - 2, "::")));
}

static bool has_short_name(const struct function_names *names, const char *typed, size_t length)
{
    array_for_each(name, &names->others)
        if (ends_in(*name, typed, length, strncmp))
            return true;
    array_for_each(name, &names->caseless)
        if (ends_in(*name, typed, length, strncasecmp))
            return true;
    return ends_in(names->brief, typed, length, strncmp);
}

/* As the demangler spells the types, which labels do, or as people do. */
static bool has_long_name(const char *symbol, const char *typed)
{
    AUTO_FREE char *full = full_name(symbol), *squeezed = without_blanks(typed), *usual = NULL;

    if (name_is_spelled_as(full, squeezed))
        return true;
    shorten_types(full);
    usual = as_demangled(typed);
    return name_is_spelled_as(full, usual);
}

bool function_is_named(const struct function_names *names, const char *typed)
{
    size_t length = strlen(typed);
    bool has_parts = strpbrk(typed, "<([ ");

    if (same_text(names->identity.symbol, typed) || has_short_name(names, typed, length))
        return true;
    /* replay shows every call as "name()". */
    if (length > 2 && same_text(typed + length - 2, "()") &&
        has_short_name(names, typed, length - 2))
        return true;
    array_for_each(symbol, &names->symbols)
        if (same_text(*symbol, typed) || (has_parts && has_long_name(*symbol, typed)))
            return true;
    return false;
}

static bool path_ends_in(const char *path, const char *end)
{
    size_t length = path ? strlen(path) : 0, end_length = strlen(end);

    return path && length >= end_length && same_text(path + length - end_length, end) &&
           (length == end_length || path[length - end_length - 1] == '/');
}

bool function_has_detail(const struct function_names *names, const char *detail)
{
    const struct function_identity *identity = &names->identity;
    AUTO_FREE char *address = format_text("0x%" PRIx64, identity->address);
    AUTO_FREE char *bracketed = format_text("[%s]", detail), *file = NULL;
    AUTO_FREE char *place = format_text("%s:%" PRIu64, identity->file ?: "", identity->line);
    uint64_t line;

    if (starts_with(detail, "clone "))
        return same_text(strchr(identity->symbol, '.') ?: "", detail + strlen("clone "));
    if (same_text(detail, address) || same_text(bracketed, names->module) ||
        path_ends_in(identity->module_path, detail) || path_ends_in(identity->file, detail) ||
        path_ends_in(place, detail))
        return true;
    file = identity->binary ? binary_source_of(identity->binary, identity->address, &line) : NULL;
    return path_ends_in(file, detail);
}
