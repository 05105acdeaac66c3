#include "cmd/view/table/writers.h"

#include <math.h>

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* Deeper nodes start from the left again, behind their depth. */
enum { DEEPEST_INDENT = 64 };
/* One long name does not push the columns after it off the screen in every row. */
enum { WIDEST_PADDED = 60 };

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

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
char *csv_text_cell(const char *text)
{
    AUTO_FREE char *printable = printable_text(text);
    const char *start = printable + strspn(printable, " ");
    bool quoted = strpbrk(printable, ",;\"");
    bytes_t cell = {0};

    bytes_put(&cell, "\"", quoted);
    bytes_put(&cell, "'", *start && strchr("=+-@", *start));
    for (const char *next = printable; *next; next++) {
        bytes_put(&cell, "\"", *next == '"');
        array_add(&cell, *next);
    }
    bytes_put(&cell, "\"", quoted);
    return bytes_as_text(&cell);
}

char *csv_value_cell(const char *text)
{
    const char *digits = text + (*text == '-');

    return *digits && !digits[strspn(digits, "0123456789.")] ? copy_text(text)
                                                             : csv_text_cell(text);
}

static char *number_text(const struct cell *cell, enum format format)
{
    bool has_sign = cell->type == CELL_CHANGE || cell->kind == VALUE_INTEGER;
    bool is_plain = format == FORMAT_CSV || cell->kind == VALUE_INTEGER;
    number_t size = has_sign ? fabsl(cell->number) : cell->number;
    uint64_t whole = size < UINT64_MAX ? roundl(size) : UINT64_MAX;
    const char *sign = !has_sign                       ? ""
                       : cell->number < 0              ? "-"
                       : cell->number > 0 && !is_plain ? "+"
                                                       : "";
    struct number_text digits = {{0}};
    char text[1 + sizeof digits];

    if (cell->kind == VALUE_REAL)
        return format_text("%.*Lg", REAL_DIGITS, cell->number);
    if (cell->kind == VALUE_PERCENT)
        return format_text("%s%.2Lf%s", sign, size, is_plain ? "" : "%");
    if (cell->kind == VALUE_RATE && (is_plain || size < 100))
        return format_text("%.*Lf", is_plain ? 2 : 1, size);
    if (is_plain || cell->kind == VALUE_ID)
        put_number(digits.text, whole, 0, ' ');
    else if (cell->kind == VALUE_COUNT || cell->kind == VALUE_RATE)
        digits = count_text(whole);
    else
        put_duration(digits.text, whole);
    stpcpy(stpcpy(text, sign), digits.text + strspn(digits.text, " "));
    return copy_text(text);
}

static char *escaped_text(const struct cell *cell, enum format format)
{
    const char *text = cell->text ?: "";
    int indent = 2 * (cell->depth % DEEPEST_INDENT);
    AUTO_FREE char *printable = NULL;

    if (format == FORMAT_CSV)
        return (cell->kind == VALUE_REAL ? csv_value_cell : csv_text_cell)(text);
    if (format == FORMAT_TEXT && !cell->depth)
        return printable_text(text);
    printable = printable_text(text);
    if (format == FORMAT_MARKDOWN)
        return *text ? code_span(printable) : copy_text("");
    if (cell->depth < DEEPEST_INDENT)
        return format_text("%*s%s", indent, "", printable);
    return format_text("[%u] %*s%s", cell->depth, indent, "", printable);
}

static char *cell_text(const struct cell *cell, enum format format)
{
    if (cell->type == CELL_NUMBER || cell->type == CELL_CHANGE)
        return number_text(cell, format);
    if (cell->type == CELL_FLAG)
        return copy_text(cell->number ? "true" : "false");
    if (cell->type == CELL_TEXT)
        return escaped_text(cell, format);
    if (cell->type == CELL_WORDS)
        return (format == FORMAT_CSV ? csv_text_cell : copy_text)(cell->text ?: "");
    if (format == FORMAT_CSV)
        return copy_text("");
    return copy_text(cell->type != CELL_UNDEFINED && cell->text ? cell->text : "-");
}

static bool is_text(const struct cell *cell)
{
    return cell->type >= CELL_FLAG;
}

struct shown_cell show_cell(const struct table *table, size_t row, size_t place)
{
    const struct column *column = &table->columns.items[place];
    const struct cell *cell =
        row ? &table->cells.items[(row - 1) * table->columns.count + place] : NULL;

    if (column->flags == HIDDEN)
        return (struct shown_cell){0};
    if (row)
        return (struct shown_cell){cell_text(cell, table->format), cell->style, is_text(cell)};
    return (struct shown_cell){table->format == FORMAT_CSV ? csv_text_cell(column->key)
                                                           : copy_text(column->title),
                               STYLE_BOLD, column->kind == VALUE_TEXT};
}

/* A row of CSV or of Markdown. */
static void write_line(const struct table *table, size_t row, const char *start,
                       const char *between, const char *end)
{
    for (size_t place = 0, written = 0; place < table->columns.count; place++) {
        AUTO_FREE char *text = show_cell(table, row, place).text;

        if (text) {
            fputs_unlocked(written++ ? between : start, table->output->file);
            fputs_unlocked(text, table->output->file);
        }
    }
    fputs(end, table->output->file);
}

static void write_csv(const struct table *table, size_t rows)
{
    for (size_t row = table->continues || table->was_flushed; row <= rows; row++)
        write_line(table, row, "", ",", "\n");
}

static void write_markdown(const struct table *table, size_t rows)
{
    write_line(table, 0, "| ", " | ", " |\n");
    array_for_each(column, &table->columns)
        fputs(column->kind == VALUE_TEXT ? "|---" : "|---:", table->output->file);
    fputs("|\n", table->output->file);
    for (size_t row = 1; row <= rows; row++)
        write_line(table, row, "| ", " | ", " |\n");
}

static void write_text_row(const struct table *table, size_t row, const size_t *widths)
{
    const struct output *output = table->output;
    /* They are owed until something follows them, so that no line ends in spaces. */
    size_t spaces = 0;

    for (size_t place = 0; place < table->columns.count; place++) {
        struct shown_cell cell = show_cell(table, row, place);
        AUTO_FREE char *text = cell.text;
        size_t padding;

        if (!text)
            continue;
        padding = widths[place] - MIN(text_width(text), widths[place]);
        spaces += 2 + (cell.is_text ? 0 : padding);
        if (*text) {
            fprintf(output->file, "%*s%s%s%s", (int)spaces, "", style_on(output, cell.style), text,
                    style_off(output, cell.style));
            spaces = 0;
        }
        spaces += cell.is_text ? padding : 0;
    }
    putc('\n', output->file);
}

/* The texts are made twice, since to keep them would double the table. */
static void write_text(const struct table *table, size_t rows)
{
    size_t *widths = table->widths.items;

    for (size_t row = 0; row <= rows; row++) {
        for (size_t place = 0; place < table->columns.count; place++) {
            AUTO_FREE char *text = show_cell(table, row, place).text;
            size_t width = text ? text_width(text) : 0;

            widths[place] = MAX(widths[place], MIN(width, WIDEST_PADDED));
        }
    }
    for (size_t row = table->was_flushed; row <= rows; row++)
        write_text_row(table, row, widths);
}

static void write_json_cell(json_t *object, const char *key, const struct cell *cell)
{
    if (cell->type == CELL_JSON && !*key)
        json_object_update(object, cell->json);
    else if (cell->type == CELL_JSON)
        json_object_set(object, key, cell->json);
    else if (cell->type == CELL_FLAG)
        json_object_set_new(object, key, json_boolean(cell->number));
    else if (is_text(cell))
        json_set_text(object, key, cell->text ?: "");
    else if (cell->type == CELL_BLANK)
        json_object_set_new(object, key, json_null());
    else if (cell->type != CELL_MISSING)
        json_object_set_new(object, key, json_value(cell->kind, cell->number));
}

static void write_json(const struct table *table, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        json_t *object = json_add_object(table->list);

        for (size_t place = 0; place < table->columns.count; place++)
            write_json_cell(object, table->columns.items[place].key,
                            &table->cells.items[row * table->columns.count + place]);
    }
}

void write_table(const struct table *table)
{
    static void (*const writers[])(const struct table *,
                                   size_t) = {[FORMAT_TEXT] = write_text,
                                              [FORMAT_CSV] = write_csv,
                                              [FORMAT_JSON] = write_json,
                                              [FORMAT_MARKDOWN] = write_markdown};

    writers[table->format](table, table->cells.count / table->columns.count);
}
