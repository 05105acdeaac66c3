#include "cmd/view/table/table.h"

#include <math.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

char *machine_key(const char *key, enum value_kind kind)
{
    char *result = format_text("%s%s", key,
                               kind == VALUE_TIME                                 ? "_ns"
                               : kind == VALUE_PERCENT && !strstr(key, "percent") ? "_percent"
                                                                                  : "");

    for (char *dash = result; (dash = strpbrk(dash, "-:"));)
        *dash = '_';
    return result;
}

static void add(struct table *table, char *text, enum style style, bool is_text)
{
    array_add(&table->cells, {text, style, is_text});
}

void table_add_heading(struct table *table, const char *title, const char *key,
                       enum value_kind kind)
{
    table->columns++;
    add(table, table->format == FORMAT_CSV ? machine_key(key, kind) : copy_text(title), STYLE_BOLD,
        kind == VALUE_TEXT);
}

/* In a code span nothing is markup, a link or a mention. Only the table's bar needs escaping. */
char *code_span(const char *text)
{
    size_t fence = 1;
    bytes_t span = {0};

    for (const char *next = text; *next; next += MAX(strspn(next, "`"), 1))
        fence = MAX(fence, strspn(next, "`") + 1);
    for (size_t i = 0; i < fence; i++)
        bytes_put(&span, "`", 1);
    bytes_put(&span, " ", fence > 1);
    for (const char *next = text; *next; next++) {
        /* A backslash of the name's own would escape the escape. */
        if (*next == '\\' && next[1] == '|')
            bytes_put(&span, "\\x5c", 4);
        else
            bytes_put(&span, *next == '|' ? "\\|" : next, *next == '|' ? 2 : 1);
    }
    bytes_put(&span, " ", fence > 1);
    for (size_t i = 0; i < fence; i++)
        bytes_put(&span, "`", 1);
    return bytes_as_text(&span);
}

void table_add_text(struct table *table, const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    add(table, (table->format == FORMAT_MARKDOWN && *text ? code_span : copy_text)(printable),
        STYLE_PLAIN, true);
}

void table_add_indented(struct table *table, size_t depth, const char *text)
{
    /* Deeper nodes start from the left again, behind their depth. */
    const size_t deepest = 64;
    AUTO_FREE char *level = depth < deepest ? copy_text("") : format_text("[%zu] ", depth);
    AUTO_FREE char *indented =
        format_text("%s%*s%s", level, (int)(2 * (depth % deepest)), "", text);

    table_add_text(table, table->format == FORMAT_TEXT ? indented : text);
}

void table_add_words(struct table *table, const char *words)
{
    add(table, copy_text(words), STYLE_PLAIN, true);
}

static char *number_text(const struct table *table, enum value_kind kind, number_t size,
                         const char *sign)
{
    uint64_t whole = size < UINT64_MAX ? roundl(size) : UINT64_MAX;
    char duration[sizeof(struct number_text)] = {0};

    if (kind == VALUE_PERCENT)
        return format_text("%s%.2Lf%s", sign, size, table->format == FORMAT_CSV ? "" : "%");
    if (table->format == FORMAT_CSV || kind == VALUE_ID)
        return format_text("%s%lu", sign, whole);
    if (kind == VALUE_COUNT)
        return format_text("%s%s", sign, count_text(whole).text);
    put_duration(duration, whole);
    return format_text("%s%s", sign, duration + strspn(duration, " "));
}

void table_add_number(struct table *table, enum value_kind kind, number_t value)
{
    add(table, number_text(table, kind, value, ""), STYLE_PLAIN, false);
}

void table_add_change(struct table *table, enum value_kind kind, number_t change)
{
    const char *sign = change < 0 ? "-" : change > 0 && table->format != FORMAT_CSV ? "+" : "";

    add(table, number_text(table, kind, fabsl(change), sign),
        change > 0   ? STYLE_RED
        : change < 0 ? STYLE_GREEN
                     : STYLE_PLAIN,
        false);
}

void table_add_blank(struct table *table, const char *text)
{
    add(table, copy_text(table->format == FORMAT_CSV ? "" : text), STYLE_PLAIN, false);
}

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
char *csv_cell(const char *text, bool is_text)
{
    const char *start = text + strspn(text, " ");
    bool quoted = strpbrk(text, ",;\"");
    bytes_t cell = {0};

    bytes_put(&cell, "\"", quoted);
    bytes_put(&cell, "'", is_text && *start && strchr("=+-@", *start));
    for (const char *next = text; *next; next++) {
        bytes_put(&cell, "\"", *next == '"');
        array_add(&cell, *next);
    }
    bytes_put(&cell, "\"", quoted);
    return bytes_as_text(&cell);
}

char *csv_text_cell(const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    return csv_cell(printable, true);
}

static void print_csv(const struct table *table, FILE *file)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        AUTO_FREE char *cell = csv_cell(table->cells.items[i].text, table->cells.items[i].is_text);

        fputs(cell, file);
        putc((i + 1) % table->columns ? ',' : '\n', file);
    }
}

static void print_markdown(const struct table *table, FILE *file)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        fprintf(file, "| %s %s", table->cells.items[i].text, (i + 1) % table->columns ? "" : "|\n");
        for (size_t column = 0; i + 1 == table->columns && column <= i; column++)
            fprintf(file, "|---%s%s", table->cells.items[column].is_text ? "" : ":",
                    column < i ? "" : "|\n");
    }
}

static void print_text(const struct table *table, const struct output *output)
{
    /* One long name does not push the columns after it off the screen in every row. */
    const size_t widest_padded = 60;
    AUTO_FREE size_t *widths = allocate(table->columns, sizeof *widths);
    size_t spaces = 0;

    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] = MAX(
            widths[i % table->columns], MIN(text_width(table->cells.items[i].text), widest_padded));
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[i];
        size_t column = i % table->columns;
        size_t padding = widths[column] - MIN(text_width(cell->text), widths[column]);

        spaces += 2 + (cell->is_text ? 0 : padding);
        if (*cell->text) {
            fprintf(output->file, "%*s%s%s%s", (int)spaces, "", style_on(output, cell->style),
                    cell->text, style_off(output, cell->style));
            spaces = 0;
        }
        spaces += cell->is_text ? padding : 0;
        if (column + 1 == table->columns) {
            putc('\n', output->file);
            spaces = 0;
        }
    }
}

void table_finish(struct table *table, const struct output *output)
{
    if (table->format == FORMAT_CSV)
        print_csv(table, output->file);
    else if (table->format == FORMAT_MARKDOWN)
        print_markdown(table, output->file);
    else
        print_text(table, output);
    array_for_each(cell, &table->cells)
        free(cell->text);
    array_free(&table->cells);
}
