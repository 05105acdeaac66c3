#include "utils/symbol/name.h"

#include <ctype.h>
#include <inttypes.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/symbol/demangle.h"

/* A full name, with the parts that may be left out. */
struct name_parts {
    char *text;
    uint32_t *part_end; /* at the first character of a part, where it ends; else 0 */
    bool *shown;        /* likewise, whether it has been put back */
    char **result;
};

const char *python_name(const char *symbol)
{
    return starts_with(symbol, PYTHON_PREFIX) ? symbol + strlen(PYTHON_PREFIX) : NULL;
}

size_t symbol_stem_length(const char *symbol)
{
    static const char *const suffixes[] = {
        ".isra.", ".constprop.", ".part.",        ".cold",       ".lto_priv.",
        ".llvm.", ".__uniq.",    ".specialized.", ".localalias", NULL};

    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        if (starts_with_any(dot, suffixes) && !python_name(symbol))
            return dot - symbol;
    return strlen(symbol);
}

/* Null if the symbol is not mangled. */
static char *demangle(const char *symbol)
{
    size_t stem_length = symbol_stem_length(symbol);
    AUTO_FREE char *stem = copy_prefix(symbol, stem_length);
    AUTO_FREE char *name = demangle_symbol(stem);

    if (name && symbol[stem_length])
        return format_text("%s [clone %s]", name, symbol + stem_length);
    return name ? copy_text(name) : NULL;
}

char *full_name(const char *symbol)
{
    return demangle(symbol) ?: copy_text(python_name(symbol) ?: symbol);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The length of a stretch whose brackets are not a part, such as "operator<<"; or 0. */
static size_t literal_length(const char *text, size_t at)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                            ">>",  "<=",  ">=",  "->",  "<",  ">"};
    const char *here = text + at;

    /* This is asked of every character of a name. */
    if (*here != '(' && *here != 'd' && *here != '-' && *here != 'o')
        return 0;
    if (starts_with(here, "(anonymous namespace)"))
        return strlen("(anonymous namespace)");
    if (starts_with(here, "decltype(nullptr)"))
        return strlen("decltype(nullptr)");
    if (starts_with(here, "->"))
        return 2;
    if (!starts_with(here, "operator") || (at && is_word_character(here[-1])))
        return 0;
    here += strlen("operator");
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (starts_with(here, operators[i]))
            return strlen("operator") + strlen(operators[i]);
    return 0;
}

/* Qualifiers go with the parameters before them. */
static size_t skip_qualifiers(const char *text, size_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};

    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (starts_with(text + at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

/* Whether the text before `at` ends with a name, which "operator&" and "operator<" are too. */
static bool follows_name(const char *text, size_t at)
{
    const size_t length = strlen("operator");
    size_t end = at;

    while (end && at - end < 2 && strchr("<&", text[end - 1]))
        end--;
    if (end >= length && starts_with(text + end - length, "operator"))
        return true;
    /* "operator< <int>" has a space. */
    if (at >= 2 && text[at] == '<' && starts_with(text + at - 2, "< "))
        return true;
    return at && !strchr("<([& ", text[at - 1]);
}

/* Where the part that this bracket opens starts, or -1 if it stays, as Rust's <T as Trait> does. */
static long part_start(const char *text, size_t at)
{
    if (text[at] == '[')
        return starts_with(text + at, "[abi:")     ? (long)at
               : starts_with(text + at, "[clone ") ? (long)at - (at > 0)
                                                   : -1;
    if (!follows_name(text, at) || starts_with(text + at, "<impl "))
        return -1;
    if (text[at] == '(')
        return at;
    /* "operator< <int>", and Rust's "name::<T>". */
    return at - (text[at - 1] == ' ' ? 1 : at >= 2 && text[at - 1] == ':' ? 2 : 0);
}

struct open_bracket {
    long start;
    char closer;
};

static void find_parts(struct name_parts *parts)
{
    const char *text = parts->text;
    ARRAY(struct open_bracket) open = {0};

    for (size_t at = 0; text[at]; at++) {
        size_t literal = literal_length(text, at);
        const char *opener = strchr("<([", text[at]);

        if (literal) {
            at += literal - 1;
        } else if (opener) {
            array_add(&open, {part_start(text, at), *opener == '<'   ? '>'
                                                    : *opener == '(' ? ')'
                                                                     : ']'});
        } else if (open.count && text[at] == array_last(&open)->closer) {
            long start = open.items[--open.count].start;

            if (start >= 0)
                parts->part_end[start] = text[at] == ')' ? skip_qualifiers(text, at + 1) : at + 1;
        }
    }
    array_free(&open);
}

static struct name_parts parts_create(const char *symbol)
{
    char *demangled = demangle(symbol);
    struct name_parts parts = {.text = demangled ?: copy_text(python_name(symbol) ?: symbol)};

    parts.part_end = allocate(strlen(parts.text) + 1, sizeof *parts.part_end);
    parts.shown = allocate(strlen(parts.text) + 1, sizeof *parts.shown);
    if (demangled)
        find_parts(&parts);
    return parts;
}

static void parts_destroy(struct name_parts *parts)
{
    free(parts->text);
    free(parts->part_end);
    free(parts->shown);
}

static char *render(const struct name_parts *parts)
{
    bytes_t name = {0};

    for (size_t at = 0; parts->text[at];) {
        if (parts->part_end[at] && !parts->shown[at])
            at = parts->part_end[at];
        else if (starts_with(parts->text + at, " >"))
            at++;
        else
            *array_push(&name) = parts->text[at++];
    }
    return bytes_as_text(&name);
}

char *short_name(const char *symbol)
{
    struct name_parts parts = parts_create(symbol);
    char *name = render(&parts);

    parts_destroy(&parts);
    return name;
}

char *name_of_stripped_code(const char *module, uint64_t offset)
{
    return format_text("%s+0x%" PRIx64, module, offset);
}

/* Whether the part that starts at `part` was typed. Rust's starts with "::<". */
static bool opens_alike(const char *part, const char *typed)
{
    part += *part == ' ';
    return strncmp(part, typed, *part == ':' ? 3 : 1) == 0;
}

static bool is_spelled_from(const struct name_parts *parts, size_t at, const char *typed)
{
    const char *text = parts->text;

    while (text[at]) {
        if (parts->part_end[at] && !opens_alike(text + at, typed)) {
            /* People leave out the colons of Rust's name::<T>. */
            at = text[at] == ':' && *typed == '<' ? at + 2 : parts->part_end[at];
        } else if (text[at] == ' ') {
            if (!*typed && !text[skip_qualifiers(text, at)])
                return true;
            at++;
        } else if (text[at++] != *typed++) {
            return false;
        }
    }
    return !*typed;
}

bool name_is_spelled_as(const char *name, const char *typed)
{
    AUTO_FREE uint32_t *part_end = NULL;
    struct name_parts parts = {.text = (char *)name};

    parts.part_end = part_end = allocate(strlen(name) + 1, sizeof *part_end);
    find_parts(&parts);
    for (size_t at = 0; name[at]; at = part_end[at] ?: at + 1)
        if ((!at || (at > 2 && starts_with(name + at - 2, "::"))) &&
            is_spelled_from(&parts, at, typed))
            return true;
    return false;
}

static void show_parts_around(struct name_parts *parts, size_t place)
{
    for (size_t at = 0; at <= place; at++) {
        size_t end = parts->part_end[at];

        /* "f()" differs from "f() const" just past its end. */
        if (end > place || (end == place && end && parts->text[at] == '('))
            parts->shown[at] = true;
    }
    free(*parts->result);
    *parts->result = render(parts);
}

static int compare_results(const void *a, const void *b)
{
    return strcmp(*((const struct name_parts *)a)->result, *((const struct name_parts *)b)->result);
}

/* Shows the first place where the names differ, then treats those that still look alike. */
static void tell_apart(struct name_parts *all, size_t count)
{
    size_t common = SIZE_MAX;

    for (size_t i = 1; i < count; i++) {
        size_t same = 0;

        while (all[0].text[same] && all[0].text[same] == all[i].text[same])
            same++;
        if (all[0].text[same] != all[i].text[same])
            common = MIN(common, same);
    }
    if (common == SIZE_MAX)
        return;
    for (size_t i = 0; i < count; i++)
        show_parts_around(&all[i], common);
    qsort(all, count, sizeof *all, compare_results);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_results(&all[first], &all[end]) == 0)
            end++;
        if (end - first < count)
            tell_apart(all + first, end - first);
    }
}

void distinct_names(const char *const *symbols, size_t count, char **names)
{
    AUTO_FREE struct name_parts *all = allocate(count, sizeof *all);

    for (size_t i = 0; i < count; i++) {
        all[i] = parts_create(symbols[i]);
        all[i].result = &names[i];
        names[i] = render(&all[i]);
    }
    tell_apart(all, count);
    for (size_t i = 0; i < count; i++)
        parts_destroy(&all[i]);
}

bool have_same_stem(const char *one, const char *other)
{
    size_t length = symbol_stem_length(one);

    return length && length == symbol_stem_length(other) && memcmp(one, other, length) == 0;
}
