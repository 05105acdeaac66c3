#include "cmd/view/report/report_table.h"

static void collect_functions(const struct catalog *catalog, const struct profile *profile,
                              rows_t *rows)
{
    array_for_each(stats, &profile->functions)
        if (!stats_is_empty(stats))
            array_add(rows, {profile, catalog->functions.items[stats - profile->functions.items],
                             stats, NULL, false});
}

static void collect_threads(const struct catalog *catalog, const struct profile *profile,
                            rows_t *rows)
{
    array_for_each(thread, &profile->threads)
        if (thread->has_start_function && !thread->is_hidden)
            array_add(rows, {profile, catalog->functions.items[thread->start_function], NULL,
                             thread, false});
}

static int compare_rows(const void *left, const void *right, void *keys)
{
    const struct row *a = left, *b = right;

    array_for_each(key, (const columns_t *)keys) {
        int order = column_compare(*key, a, b);

        if (order)
            return order;
    }
    return a->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->stats, b->stats);
}

rows_t report_rows(const struct table_plan *plan, const struct catalog *catalog,
                   const struct profile *profile)
{
    rows_t rows = {0};

    (plan->set->of_threads ? collect_threads : collect_functions)(catalog, profile, &rows);
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, (void *)&plan->sort_keys);
    return rows;
}

static void print_json(const struct output *output, const struct table_plan *plan,
                       const rows_t *rows, struct completeness completeness)
{
    json_t *document = json_document(completeness);
    json_t *list = json_add_list(document, plan->set->of_threads ? "threads" : "functions");

    array_for_each(row, rows)
        row_to_json(json_add_object(list), plan->set, row);
    json_finish(document, output);
}

/* Returns whether it has marked a row as mostly the tracer's cost. */
static bool print_table(const struct output *output, const struct table_plan *plan,
                        const rows_t *rows)
{
    struct table table = {.format = plan->format};
    bool marks = false, has_muted = false;

    array_for_each(row, rows) {
        marks |= plan->format == FORMAT_TEXT && row->stats && stats_is_mostly_tracer(row->stats);
        has_muted |= plan->format == FORMAT_CSV && row->stats && row->function->muted;
    }
    if (marks)
        table_add_heading(&table, "", "", VALUE_TEXT);
    array_for_each(column, &plan->shown)
        table_add_heading(&table, (*column)->title, (*column)->key, (*column)->kind);
    if (has_muted)
        table_add_heading(&table, "", "muted", VALUE_TEXT);
    array_for_each(row, rows) {
        if (marks)
            table_add_words(&table, stats_is_mostly_tracer(row->stats) ? "*" : "");
        array_for_each(column, &plan->shown)
            column_add_cell(&table, *column, row);
        if (has_muted)
            table_add_words(&table, row->function->muted ? "true" : "false");
    }
    table_finish(&table, output);
    return marks;
}

bool print_report(const struct output *output, const struct table_plan *plan,
                  const struct catalog *catalog, const struct profile *profile,
                  struct completeness completeness)
{
    rows_t rows = report_rows(plan, catalog, profile);
    bool marked = false;

    rows.count = MIN(rows.count, plan->most_rows);
    if (plan->format == FORMAT_JSON)
        print_json(output, plan, &rows, completeness);
    else
        marked = print_table(output, plan, &rows);
    array_free(&rows);
    return marked;
}
