#include "cmd/view/table/table.h"

#include "cmd/view/table/writers.h"
#include "utils/base/rb_tree.h"

struct table table_start(const struct result *result, const char *key)
{
    return (struct table){
        result->format, result->output,
        .list = result->format == FORMAT_JSON ? json_add_list(result->document, key) : NULL};
}

void table_add_column(struct table *table, const char *title, const char *key, enum value_kind kind,
                      unsigned flags)
{
    bool is_for_programs = table->format == FORMAT_CSV || table->format == FORMAT_JSON;
    bool is_kept = (is_for_programs ? key : title) && !(flags & 1U << table->format);

    array_add(&table->is_kept, is_kept);
    if (is_kept)
        array_add(&table->columns,
                  {copy_text(title ?: ""),
                   key && flags & EXACT_KEY ? copy_text(key) : machine_key(key ?: "", kind), kind,
                   flags});
    array_extend(&table->widths, table->columns.count);
    table->has_sort_key |= is_kept && flags & SORT_KEY;
}

void table_add_json_column(struct table *table, const char *key)
{
    table_add_column(table, NULL, key, VALUE_TEXT, NO_CSV);
}

void table_add_tree_columns(struct table *table, unsigned flags)
{
    table_add_column(table, NULL, "id", VALUE_ID, flags);
    table_add_column(table, NULL, "parent", VALUE_ID, flags);
    table_add_column(table, NULL, "depth", VALUE_ID, flags);
}

static bool has_number(const struct cell *cell)
{
    return cell->type >= CELL_UNDEFINED && cell->type <= CELL_FLAG;
}

static void free_cell(const struct cell *cell)
{
    if (cell->type == CELL_JSON)
        json_decref(cell->json);
    else if (!has_number(cell))
        free(cell->text);
}

static void free_cells(struct table *table)
{
    array_for_each(cell, &table->cells)
        free_cell(cell);
    table->cells.count = 0;
}

void table_flush(struct table *table)
{
    write_table(table);
    free_cells(table);
    table->was_flushed = true;
}

void table_add_cell(struct table *table, struct cell *cell)
{
    /* JSON has every column, so its rows are passed on at once, and not held twice. */
    if (!table->next && table->list && !table->has_sort_key)
        table_flush(table);
    if (table->is_kept.items[table->next]) {
        const struct column *column =
            &table->columns.items[table->cells.count % table->columns.count];

        cell->kind = cell->kind ?: column->kind;
        cell->style = cell->style ?: table->row_style;
        cell->depth = column->flags & INDENTED ? table->depth : 0;
        array_add(&table->cells, *cell);
    } else {
        free_cell(cell);
    }
    table->next = (table->next + 1) % table->is_kept.count;
}

void table_add_tree_cells(struct table *table, uint32_t parent, uint32_t depth)
{
    table->depth = depth;
    table_add_number(table, ++table->last_id);
    table_add_number(table, parent);
    table_add_number(table, depth);
}

void table_add_number(struct table *table, number_t number)
{
    table_add_cell(table, &(struct cell){CELL_NUMBER, .number = number});
}

void table_add_known(struct table *table, bool is_known, number_t number, enum cell_type instead)
{
    table_add_cell(table, is_known ? &(struct cell){CELL_NUMBER, .number = number}
                                   : &(struct cell){.type = instead});
}

void table_add_ratio(struct table *table, number_t part, number_t whole)
{
    table_add_known(table, whole > 0, whole > 0 ? part / whole : 0, CELL_BLANK);
}

void table_add_change(struct table *table, number_t change)
{
    enum style style = change > 0 ? STYLE_RED : change < 0 ? STYLE_GREEN : STYLE_PLAIN;

    table_add_cell(table, &(struct cell){CELL_CHANGE, .style = style, .number = change});
}

void table_add_flag(struct table *table, bool flag)
{
    table_add_cell(table, &(struct cell){CELL_FLAG, .number = flag});
}

void table_add_text(struct table *table, const char *text)
{
    table_add_cell(table, &(struct cell){CELL_TEXT, .text = *text ? copy_text(text) : NULL});
}

void table_add_words(struct table *table, const char *words)
{
    table_add_cell(table, &(struct cell){CELL_WORDS, .text = *words ? copy_text(words) : NULL});
}

void table_add_blank(struct table *table, const char *text)
{
    table_add_cell(table, &(struct cell){CELL_BLANK, .text = copy_text(text)});
}

json_t *table_add_json(struct table *table, json_t *(*create)(void))
{
    json_t *json = table->is_kept.items[table->next] ? allocated(create()) : NULL;

    table_add_cell(table, &(struct cell){CELL_JSON, .json = json});
    return json;
}

int compare_cells(const struct cell *a, const struct cell *b)
{
    if (has_number(a) && has_number(b))
        return COMPARE(b->number, a->number);
    return COMPARE(has_number(b), has_number(a)) ?: strcmp(a->text ?: "", b->text ?: "");
}

static int compare_rows(const void *left, const void *right, void *argument)
{
    const struct table *table = argument;
    const struct cell *a = left, *b = right;

    array_for_each(column, &table->columns) {
        int order = column->flags & SORT_KEY ? compare_cells(a, b) : 0;

        if (order)
            return column->flags & RISING ? -order : order;
        a++, b++;
    }
    return 0;
}

static void order_rows(struct table *table)
{
    size_t width = table->columns.count, count = table->cells.count / width;
    size_t kept = MIN(table->most_rows ?: count, count);

    /* All of them, as the cells of those that are left out are yet to be freed. */
    rb_order(table->cells.items, count, width * sizeof(struct cell), count, compare_rows, table);
    while (table->cells.count > kept * width)
        free_cell(&table->cells.items[--table->cells.count]);
}

static void hide_empty_columns(struct table *table)
{
    array_for_each(column, &table->columns) {
        bool is_empty = column->flags & RARE_IN_TEXT << table->format;

        for (size_t i = column - table->columns.items; i < table->cells.count && is_empty;
             i += table->columns.count) {
            const struct cell *cell = &table->cells.items[i];

            is_empty = has_number(cell) ? cell->number == 0 : !cell->text;
        }
        column->flags = is_empty ? HIDDEN : 0;
    }
}

void table_finish(struct table *table)
{
    if (table->has_sort_key)
        order_rows(table);
    hide_empty_columns(table);
    if (table->columns.count)
        write_table(table);
    table_deinit(table);
}

void table_deinit(struct table *table)
{
    free_cells(table);
    array_for_each(column, &table->columns) {
        free((char *)column->title);
        free((char *)column->key);
    }
    array_free(&table->is_kept);
    array_free(&table->columns);
    array_free(&table->widths);
    array_free(&table->cells);
}
