#include "cmd/view/report/source_table.h"

static void add_time(struct table *table, uint64_t ns)
{
    if (ns || table->format != FORMAT_TEXT)
        table_add_number(table, ns);
    else
        table_add_blank(table, "");
}

static void add_line(struct table *table, const struct function *place,
                     const struct source_line *line)
{
    AUTO_FREE char *expanded = without_tabs(line->text);

    add_time(table, line->total_ns);
    add_time(table, line->self_ns);
    table_add_text(table, place->name);
    table_add_text(table, place->file);
    table_add_number(table, line->line);
    table_add_text(table, table->format == FORMAT_TEXT ? expanded : line->text);
}

static struct table start_table(const struct result *result)
{
    struct table table = table_start(result, "lines");

    table_add_column(&table, "Total", "total", VALUE_TIME, 0);
    table_add_column(&table, "Self", "self", VALUE_TIME, 0);
    table_add_column(&table, NULL, "name", VALUE_TEXT, 0);
    table_add_column(&table, NULL, "file", VALUE_TEXT, 0);
    table_add_column(&table, "Line", "line", VALUE_ID, 0);
    table_add_column(&table, "Source", "text", VALUE_TEXT, 0);
    return table;
}

void print_source(const struct result *result, struct listings *listings,
                  const listing_numbers_t *chosen, texts_t *warnings)
{
    struct table table = start_table(result);

    array_for_each(number, chosen) {
        const struct function *place = listings->all.items[*number].place;
        struct source_text source = read_listing(listings, &listings->all.items[*number]);

        array_for_each(line, &source.lines)
            add_line(&table, place, line);
        if (source.warning)
            texts_add(warnings, "%s", source.warning);
        source_text_deinit(&source);
        if (result->format != FORMAT_TEXT)
            continue;
        put_printable(result->output, place->name);
        fputs(" in ", result->output->file);
        put_printable(result->output, place->file);
        fputs("\n", result->output->file);
        if (number != array_last(chosen)) {
            table_finish(&table);
            fputs("\n", result->output->file);
            table = start_table(result);
        }
    }
    table_finish(&table);
}
