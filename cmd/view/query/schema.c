#include "cmd/view/query/schema.h"

const struct sql_table *const sql_tables[] = {
    &calls_table, &arguments_table, &functions_table, &threads_table, &marks_table, &events_table,
    NULL};

void query_subject_init(struct query_subject *subject, const struct trace *trace,
                        enum name_style style, bool reads_kernel_blocks)
{
    struct catalog *catalog = &subject->catalog;

    *subject = (struct query_subject){trace, reads_kernel_blocks, style,
                                      .labels = allocate(trace->functions.count, sizeof(uint32_t))};
    subject->indexes = catalog_add(catalog, trace);
    name_functions(catalog->functions.items, catalog->functions.count, style);
    for (size_t i = 0; i < trace->functions.count; i++)
        subject->labels[i] =
            name_set_add(&subject->names, catalog->functions.items[subject->indexes[i]]->label);
}

void query_subject_deinit(struct query_subject *subject)
{
    catalog_deinit(&subject->catalog);
    name_set_deinit(&subject->names);
    free(subject->indexes);
    free(subject->labels);
}

/* About a call to a byte, and enough that no plan counts on reading them over and over. */
uint64_t guess_calls(const struct trace *trace)
{
    return MAX(trace->calls_size, 1 << 20);
}

char *list_columns(const struct sql_table *table)
{
    bytes_t list = {0};

    for (size_t i = 0; i < table->column_count; i++)
        if (!(table->columns[i].traits & IS_HIDDEN))
            bytes_put_item(&list, ", ", table->columns[i].name);
    return bytes_as_text(&list);
}
