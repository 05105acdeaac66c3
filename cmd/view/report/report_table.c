#include "cmd/view/report/report_table.h"

static int compare_rows(const void *a, const void *b, void *keys)
{
    array_for_each(key, (const metrics_t *)keys) {
        int order = metric_compare(*key, a, b);

        if (order)
            return order;
    }
    return 0;
}

profile_rows_t report_rows(const struct column_choice *choice, const struct catalog *catalog,
                           const struct profile *profile, size_t most)
{
    struct function *const *functions = catalog->functions.items;
    profile_rows_t rows = {0};

    if (choice->set->of_threads) {
        array_for_each(thread, &profile->threads)
            if (thread->has_start_function && !thread->is_hidden)
                array_add(&rows, {profile, functions[thread->start_function], .thread = thread});
    } else {
        array_for_each(stats, &profile->functions) {
            const struct function *function = functions[stats - profile->functions.items];

            /* The ends of an interval cut each sleep, so its calls would mean nothing. */
            if (!stats_is_empty(stats) && !(choice->set->rates && is_off_cpu(function->kind)))
                array_add(&rows, {profile, function, .stats = stats});
        }
    }
    array_order(&rows, most, compare_rows, (void *)&choice->sort_keys);
    return rows;
}

bool print_report(const struct result *result, const struct column_choice *choice,
                  const struct catalog *catalog, const struct profile *profile)
{
    profile_rows_t rows = report_rows(choice, catalog, profile, choice->most_rows);
    struct table table = table_start(result, choice->set->of_threads ? "threads" : "functions");
    bool has_marks = false;

    add_profile_columns(&table, choice);
    array_for_each(row, &rows) {
        bool is_marked = row->stats && stats_is_mostly_tracer(row->stats);

        has_marks |= is_marked;
        add_profile_cells(&table, choice, row, is_marked);
    }
    table_finish(&table);
    array_free(&rows);
    return has_marks && result->format == FORMAT_TEXT;
}
