/* Names the functions of a catalog, and tells apart the ones that share a name. */
#include <inttypes.h>

#include "utils/base/text.h"
#include "utils/catalog/catalog.h"
#include "utils/symbol/name.h"

/* What a label is given, in this order, for as long as it is ambiguous. */
enum detail {
    DETAIL_SIGNATURE,
    DETAIL_FILE_NAME,
    DETAIL_MODULE,
    DETAIL_FILE_PATH,
    DETAIL_MODULE_PATH,
    DETAIL_ADDRESS,
    DETAILS,
};

char *name_of_lost_function(uint64_t address)
{
    return format_text("[name lost %" PRIu64 "]", address - LOST_FUNCTION_ADDRESS);
}

char *label_off_cpu(const char *name, enum function_kind kind)
{
    return format_text("%s (%s)", name, kind == FUNCTION_ASLEEP ? "asleep" : "pre-empted");
}

char *name_in_style(const char *symbol, enum name_style style)
{
    if (style == NAME_MANGLED)
        return copy_text(symbol);
    return style == NAME_FULL ? full_name(symbol) : short_name(symbol);
}

static char *make_name(const struct function *function, enum name_style style)
{
    if (function->address >= LOST_FUNCTION_ADDRESS)
        return name_of_lost_function(function->address);
    if (!*function->symbol)
        return name_of_stripped_code(function->module, function->offset);
    return name_in_style(function->symbol, style);
}

static char *detail_text(const struct function *function, enum detail detail)
{
    switch (detail) {
    case DETAIL_FILE_NAME:
        return is_known_by_line(function) && function->line
                   ? format_text("%s:%" PRIu64, basename(function->file), function->line)
                   : copy_text(basename(function->file));
    case DETAIL_MODULE:
        /* "[kernel]" has brackets of its own. */
        return *function->module == '['
                   ? copy_prefix(function->module + 1, strcspn(function->module + 1, "]"))
                   : copy_text(function->module);
    case DETAIL_FILE_PATH:
        return copy_text(function->file);
    case DETAIL_MODULE_PATH:
        return copy_text(function->module_path);
    default:
        /* A function that a stack has only inlined has no address. */
        return !function->address && function->line
                   ? format_text("%s:%" PRIu64, basename(function->file), function->line)
                   : format_text("0x%" PRIx64, function->address);
    }
}

/* The length of the folders that all the texts start with. */
static size_t common_folders(char *const *texts, size_t count)
{
    size_t length = basename(texts[0]) - texts[0];

    for (size_t i = 1; i < count; i++)
        while (length && (texts[0][length - 1] != '/' || strncmp(texts[0], texts[i], length) != 0))
            length--;
    return length;
}

static void add_detail(struct function **functions, size_t count, enum detail detail)
{
    texts_t texts = {0};
    bool differ = false;
    size_t common;

    for (size_t i = 0; i < count; i++) {
        array_add(&texts, detail_text(functions[i], detail));
        differ |= !same_text(texts.items[0], texts.items[i]);
    }
    common = differ ? common_folders(texts.items, count) : 0;
    for (size_t i = 0; differ && i < count; i++) {
        AUTO_FREE char *label = functions[i]->label;

        functions[i]->label = *texts.items[i]
                                  ? format_text("%s [%s]", label, texts.items[i] + common)
                                  : copy_text(label);
    }
    texts_free(&texts);
}

static void add_signatures(struct function **functions, size_t count)
{
    AUTO_FREE const char **symbols = allocate(count, sizeof *symbols);
    AUTO_FREE char **names = allocate(count, sizeof *names);

    for (size_t i = 0; i < count; i++)
        symbols[i] = *functions[i]->symbol ? functions[i]->symbol : functions[i]->name;
    distinct_names(symbols, count, names);
    for (size_t i = 0; i < count; i++) {
        free(functions[i]->label);
        functions[i]->label = names[i];
    }
}

/* With what finish_label will add. */
static int compare_labels(const void *left, const void *right)
{
    const struct function *a = *(struct function *const *)left,
                          *b = *(struct function *const *)right;

    return strcmp(a->label, b->label) ?: compare_frames(a, b);
}

static void finish_label(struct function *function)
{
    AUTO_FREE char *start = function->label, *whole = NULL;
    AUTO_FREE char *line =
        function->frame >= FRAME_LINE && function->line
            ? format_text("%s:%" PRIu64, basename(function->file), function->line)
            : NULL;
    bytes_t remarks = {0};

    if (line)
        bytes_put_item(&remarks, ", ", line);
    if (function->frame == FRAME_INLINED || function->site.is_inlined)
        bytes_put_item(&remarks, ", ", "inlined");
    if (function->site.is_tail)
        bytes_put_item(&remarks, ", ", "tail call");
    if (remarks.count)
        whole = format_text("%s (%s)", start, bytes_as_text(&remarks));
    else if (function->site.offset)
        whole = format_text("%s+0x%" PRIx64, start, function->site.offset);
    function->label = printable_text(whole ?: start);
    array_free(&remarks);
}

static void tell_apart(struct function **functions, size_t count, enum detail detail)
{
    qsort(functions, count, sizeof *functions, compare_labels);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_labels(&functions[first], &functions[end]) == 0)
            end++;
        if (end - first == 1)
            continue;
        if (detail == DETAIL_SIGNATURE)
            add_signatures(functions + first, end - first);
        else
            add_detail(functions + first, end - first, detail);
        if (detail + 1 < DETAILS)
            tell_apart(functions + first, end - first, detail + 1);
    }
}

bool is_label_of(const struct function *function, const char *text)
{
    AUTO_FREE char *full = strchr(text, '(') ? full_name(function->symbol) : NULL;

    return same_text(function->label, text) || (full && same_text(full, text));
}

void name_functions(struct function **functions, size_t count, enum name_style style)
{
    AUTO_FREE struct function **sorted = allocate(count, sizeof *sorted);

    for (size_t i = 0; i < count; i++) {
        sorted[i] = functions[i];
        free(sorted[i]->name);
        free(sorted[i]->label);
        sorted[i]->name = make_name(sorted[i], style);
        sorted[i]->label = is_off_cpu(sorted[i]->kind) && sorted[i]->address
                               ? label_off_cpu(sorted[i]->name, sorted[i]->kind)
                               : copy_text(sorted[i]->name);
    }
    tell_apart(sorted, count, style == NAME_SHORT ? DETAIL_SIGNATURE : DETAIL_FILE_NAME);
    for (size_t i = 0; i < count; i++)
        finish_label(sorted[i]);
}
