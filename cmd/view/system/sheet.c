#include "cmd/view/system/sheet.h"

struct ranked_row {
    number_t number;
    size_t first_cell;
};

struct sheet_cell *sheet_add_row(struct sheet *sheet)
{
    array_extend(&sheet->cells, sheet->cells.count + sheet->width);
    return sheet->cells.items + sheet->cells.count - sheet->width;
}

void sheet_support(struct sheet *sheet, size_t first, size_t last, bool is_supported)
{
    for (size_t column = first; column <= last && !is_supported; column++)
        sheet->unsupported |= 1U << column;
}

static void free_cells(struct sheet_cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(cells[i].text);
        json_decref(cells[i].json);
    }
}

static void sheet_free(struct sheet *sheet)
{
    free_cells(sheet->cells.items, sheet->cells.count);
    array_free(&sheet->cells);
}

static int compare_rows(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;

    return a->number != b->number ? COMPARE(b->number, a->number)
                                  : COMPARE(a->first_cell, b->first_cell);
}

void sheet_rank(struct sheet *sheet, size_t column, size_t most)
{
    ARRAY(struct ranked_row) rows = {0};
    AUTO_FREE struct sheet_cell *old = sheet->cells.items;

    for (size_t first = 0; first < sheet->cells.count; first += sheet->width)
        array_add(&rows, {old[first + column].number, first});
    array_sort(&rows, compare_rows);
    memset(&sheet->cells, 0, sizeof sheet->cells);
    array_for_each(row, &rows) {
        if (most && (size_t)(row - rows.items) >= most)
            free_cells(old + row->first_cell, sheet->width);
        else
            memcpy(sheet_add_row(sheet), old + row->first_cell, sheet->width * sizeof *old);
    }
    array_free(&rows);
}

static uint32_t hidden_in_text(const struct sheet *sheet)
{
    uint32_t hidden = 0;

    for (size_t column = 0; column < sheet->width; column++) {
        bool is_shown = !sheet->columns[column].is_rare;

        for (size_t i = column; i < sheet->cells.count && !is_shown; i += sheet->width)
            is_shown = sheet->cells.items[i].number != 0 || sheet->cells.items[i].text;
        if (!is_shown || !sheet->columns[column].title)
            hidden |= 1U << column;
    }
    return hidden;
}

static void add_to_table(struct table *table, enum value_kind kind, const struct sheet_cell *cell)
{
    if (cell->is_number)
        table_add_number(table, kind, cell->number);
    else if (kind == VALUE_TEXT)
        table_add_text(table, cell->text ? cell->text : "");
    else if (cell->text)
        table_add_words(table, cell->text);
    else
        table_add_blank(table, "-");
}

void sheet_print(struct sheet *sheet, const struct output *output, enum format format)
{
    uint32_t hidden = sheet->unsupported | (format == FORMAT_TEXT ? hidden_in_text(sheet) : 0);
    struct table table = {.format = format};

    for (size_t i = 0; i < sheet->width; i++)
        if (!(hidden >> i & 1))
            table_add_heading(&table, sheet->columns[i].title, sheet->columns[i].key,
                              sheet->columns[i].kind);
    for (size_t first = 0; first < sheet->cells.count; first += sheet->width)
        for (size_t i = 0; i < sheet->width; i++)
            if (!(hidden >> i & 1))
                add_to_table(&table, sheet->columns[i].kind, &sheet->cells.items[first + i]);
    table_finish(&table, output);
    sheet_free(sheet);
}

void sheet_add_to_json(struct sheet *sheet, json_t *object, const char *key)
{
    json_t *list = json_add_list(object, key), *row = NULL;

    for (size_t i = 0; i < sheet->cells.count; i++) {
        const struct sheet_column *column = &sheet->columns[i % sheet->width];
        const struct sheet_cell *cell = &sheet->cells.items[i];
        AUTO_FREE char *full_key = machine_key(column->key, column->kind);

        if (i % sheet->width == 0)
            row = json_add_object(list);
        if (sheet->unsupported >> i % sheet->width & 1)
            continue;
        if (cell->json)
            json_object_set(row, full_key, cell->json);
        else if (cell->is_number)
            json_set_value(row, column->key, column->kind, cell->number);
        else
            json_set_text(row, full_key, cell->text ? cell->text : "");
    }
    sheet_free(sheet);
}
