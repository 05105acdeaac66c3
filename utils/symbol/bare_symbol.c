/*
 * Follows the grammar of the Itanium C++ ABI just far enough to find where each part ends. The
 * operands of most operators need no counting, since an E closes the list that they are in.
 */
#include "utils/symbol/bare_symbol.h"

#include <ctype.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"

#define DIGITS "0123456789"

enum { DEEPEST = 512 };

struct scan {
    const char *next;
    const char *end;
    bytes_t kept;
    unsigned dropping; /* what is read is kept while this is 0 */
    unsigned depth;
    bool has_failed;
};
typedef void part_reader(struct scan *scan);

static part_reader read_name, read_type, read_operand;

static void give_up(struct scan *scan)
{
    scan->has_failed = true;
    scan->next = scan->end;
}

static void advance(struct scan *scan, size_t count)
{
    if (count > (size_t)(scan->end - scan->next)) {
        give_up(scan);
        return;
    }
    if (!scan->dropping)
        bytes_put(&scan->kept, scan->next, count);
    scan->next += count;
}

static bool is_at(const struct scan *scan, const char *letters)
{
    return *scan->next && strchr(letters, *scan->next);
}

/* `codes` are separated by spaces. */
static bool take(struct scan *scan, const char *codes)
{
    for (size_t length; (length = strcspn(codes, " ")); codes += length + !!codes[length]) {
        if (strncmp(scan->next, codes, length) == 0) {
            advance(scan, length);
            return true;
        }
    }
    return false;
}

static void read_through(struct scan *scan, const char *last)
{
    advance(scan, strcspn(scan->next, last) + 1);
}

/* All recursion goes through here. */
static void read_one(struct scan *scan, part_reader *read)
{
    if (++scan->depth > DEEPEST || !*scan->next)
        give_up(scan);
    else
        read(scan);
    scan->depth--;
}

static void read_list(struct scan *scan, part_reader *read, const char *end)
{
    while (!scan->has_failed && !take(scan, end))
        read_one(scan, read);
}

static void drop(struct scan *scan, part_reader *read, const char *replacement)
{
    scan->dropping++;
    read_one(scan, read);
    if (!--scan->dropping)
        bytes_put_text(&scan->kept, replacement);
}

/* Template arguments or parameters, which a constraint may follow. */
static void read_types(struct scan *scan)
{
    while (!scan->has_failed && !take(scan, "E")) {
        if (take(scan, "Q")) {
            read_list(scan, read_operand, "E");
            return;
        }
        read_one(scan, read_type);
    }
}

static void read_arguments(struct scan *scan)
{
    if (take(scan, "I"))
        read_types(scan);
}

static void drop_arguments(struct scan *scan)
{
    if (is_at(scan, "I"))
        drop(scan, read_arguments, "");
}

static void read_identifier(struct scan *scan)
{
    char *end;
    size_t length = strtoul(scan->next, &end, 10);

    advance(scan, end - scan->next);
    advance(scan, length);
}

static void read_template_parameter(struct scan *scan)
{
    if (take(scan, "TL"))
        read_through(scan, "_");
    read_through(scan, "_");
}

static void read_conversion(struct scan *scan)
{
    advance(scan, 2);
    read_type(scan);
}

static void read_inherited_constructor(struct scan *scan)
{
    advance(scan, 1);
    read_conversion(scan);
}

static void read_letter(struct scan *scan)
{
    advance(scan, 1);
}

/* One scope, or the function's own name. */
static void read_component(struct scan *scan)
{
    if (is_at(scan, DIGITS)) {
        read_identifier(scan);
    } else if (take(scan, "B L W li St")) {
        read_one(scan, read_component);
    } else if (is_at(scan, "FM")) {
        /* A friend that is like a member, or the end of a variable that has a lambda. */
        drop(scan, read_letter, "");
        read_one(scan, read_component);
    } else if (take(scan, "Ul")) {
        drop(scan, read_types, "vE");
        read_through(scan, "_");
    } else if (take(scan, "Ut")) {
        read_through(scan, "_");
    } else if (starts_with(scan->next, "cv")) {
        drop(scan, read_conversion, "cvDa");
    } else if (starts_with(scan->next, "CI")) {
        drop(scan, read_inherited_constructor, "C1");
    } else if (take(scan, "DT Dt")) {
        read_list(scan, read_operand, "E");
    } else if (take(scan, "DC")) {
        read_list(scan, read_identifier, "E");
    } else if (is_at(scan, "T") || (is_at(scan, "S") && !islower((unsigned char)scan->next[1]))) {
        /* What it refers to may have been dropped. */
        if (!scan->dropping)
            give_up(scan);
        read_template_parameter(scan);
    } else {
        advance(scan, 2);
    }
    while (take(scan, "B"))
        read_identifier(scan);
    drop_arguments(scan);
}

static void read_local_name(struct scan *scan)
{
    read_one(scan, read_name);
    if (!take(scan, "E"))
        drop(scan, read_types, "vE");
    if (take(scan, "d"))
        read_through(scan, "_");
    if (!take(scan, "s"))
        read_one(scan, read_name);
    /* Which of several of that name it is. */
    if (starts_with(scan->next, "__") && isdigit((unsigned char)scan->next[2]) && take(scan, "__"))
        read_through(scan, "_");
    else if (is_at(scan, "_") && isdigit((unsigned char)scan->next[1]))
        advance(scan, 2);
}

static void read_name(struct scan *scan)
{
    if (take(scan, "N")) {
        if (is_at(scan, "H")) /* an explicit `this` */
            drop(scan, read_letter, "");
        advance(scan, strspn(scan->next, "rVKRO"));
        read_list(scan, read_component, "E");
    } else if (take(scan, "Z")) {
        read_local_name(scan);
    } else {
        read_component(scan);
    }
}

static void read_literal(struct scan *scan)
{
    if (take(scan, "_Z")) {
        read_one(scan, read_name);
        read_types(scan);
    } else {
        read_one(scan, read_type);
        read_through(scan, "E");
    }
}

/* Reads what only leads up to a type, such as a pointer or the kind of a template parameter. */
static bool read_type_prefix(struct scan *scan)
{
    if (take(scan, "A Dv")) {
        if (is_at(scan, DIGITS))
            read_through(scan, "_");
        else
            read_list(scan, read_operand, "_");
    } else if (take(scan, "M")) {
        read_one(scan, read_type);
    } else if (take(scan, "DO")) {
        read_list(scan, read_operand, "E");
    } else if (take(scan, "Dw")) {
        read_types(scan);
    } else if (is_at(scan, "U") && isdigit((unsigned char)scan->next[1]) && take(scan, "U")) {
        read_one(scan, read_component);
    } else {
        return take(scan, "P R O K V r C G Y Dp Do Dx Dk DK Tk Tn Tp Ts Tu Te");
    }
    return true;
}

/* Or a template argument. */
static void read_type(struct scan *scan)
{
    while (read_type_prefix(scan))
        continue;
    /* A function type can end with the & of a member. */
    if (is_at(scan, "E") || take(scan, "Ty"))
        return;
    if (take(scan, "F J Tt"))
        read_types(scan);
    else if (take(scan, "X DT Dt"))
        read_list(scan, read_operand, "E");
    else if (take(scan, "L"))
        read_literal(scan);
    else if (take(scan, "DF DB DU"))
        read_through(scan, "_xb");
    else if (take(scan, "u") || is_at(scan, DIGITS "NZSTUW"))
        read_name(scan);
    else
        advance(scan, is_at(scan, "D") ? 2 : 1);
}

static bool is_template_parameter(const char *text)
{
    return *text == 'T' && (text[1] == 'L' || text[1 + strspn(text + 1, DIGITS)] == '_');
}

/* Or an operator, or a requirement. */
static void read_operand(struct scan *scan)
{
    if (is_at(scan, DIGITS) || is_template_parameter(scan->next) || take(scan, "on")) {
        read_component(scan);
    } else if (take(scan, "L")) {
        read_literal(scan);
    } else if (take(scan, "fpT X N Q pp_ mm_")) {
        return;
    } else if (take(scan, "fp") ||
               (starts_with(scan->next, "fL") && isdigit((unsigned char)scan->next[2]))) {
        read_through(scan, "_");
    } else if (take(scan, "sr")) {
        if (is_at(scan, DIGITS))
            read_list(scan, read_component, "E");
        else
            read_type(scan);
    } else if (take(scan, "st at ti dc sc cc rc dn T R")) {
        read_type(scan);
    } else if (take(scan, "cv")) {
        read_type(scan);
        if (take(scan, "_"))
            read_list(scan, read_operand, "E");
    } else if (take(scan, "cl cp il rq")) {
        read_list(scan, read_operand, "E");
    } else if (take(scan, "tl")) {
        read_type(scan);
        read_list(scan, read_operand, "E");
    } else if (take(scan, "nw na")) {
        read_list(scan, read_operand, "_");
        read_type(scan);
        take(scan, "il");
        read_list(scan, read_operand, "E");
    } else if (take(scan, "rQ")) {
        read_list(scan, read_type, "_");
        read_list(scan, read_operand, "E");
    } else if (take(scan, "sP u")) {
        read_types(scan);
    } else {
        advance(scan, 2);
    }
}

char *bare_symbol(const char *symbol)
{
    struct scan scan = {symbol, .end = symbol + strlen(symbol)};

    if (!take(&scan, "_Z"))
        return NULL;
    /* A thunk starts with one offset or two. */
    if (take(&scan, "Tv"))
        read_through(&scan, "_");
    if (scan.next > symbol + 2 || take(&scan, "Th"))
        read_through(&scan, "_");
    read_one(&scan, read_name);
    bytes_put_text(&scan.kept, "v");
    if (!scan.has_failed)
        return bytes_as_text(&scan.kept);
    array_free(&scan.kept);
    return NULL;
}
