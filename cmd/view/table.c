#include "cmd/view/table.h"

#include <math.h>

#include "utils/base/text.h"
#include "utils/base/units.h"

char *machine_key(const char *key, enum value_kind kind)
{
    char *result = format_text("%s%s", key,
                               kind == VALUE_TIME                                 ? "_ns"
                               : kind == VALUE_PERCENT && !strstr(key, "percent") ? "_percent"
                                                                                  : "");

    for (char *dash = result; (dash = strchr(dash, '-'));)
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

void table_add_text(struct table *table, const char *text)
{
    add(table, printable_text(text), STYLE_PLAIN, true);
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
static void print_csv_cell(const struct cell *cell, FILE *file)
{
    const char *start = cell->text + strspn(cell->text, " ");
    bool quoted = strpbrk(cell->text, ",;\"");

    fputs(quoted ? "\"" : "", file);
    fputs(cell->is_text && *start && strchr("=+-@", *start) ? "'" : "", file);
    for (const char *next = cell->text; *next; next++) {
        if (*next == '"')
            putc('"', file);
        putc(*next, file);
    }
    fputs(quoted ? "\"" : "", file);
}

static void print_csv(const struct table *table, FILE *file)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        print_csv_cell(&table->cells.items[i], file);
        putc((i + 1) % table->columns ? ',' : '\n', file);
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
    else
        print_text(table, output);
    array_for_each(cell, &table->cells)
        free(cell->text);
    array_free(&table->cells);
}
