#include "cmd/view/heap/heap_diff_table.h"

#include "utils/base/units.h"

static const char *const side_keys[SIDES] = {"old", "new"};

static struct heap_column column_of(const struct heap_changes *changes, enum heap_measure measure)
{
    return heap_column(&changes->sides[heap_ended_early(&changes->sides[NEW]) ? NEW : OLD],
                       measure);
}

static void set_values(json_t *object, const struct heap_changes *changes,
                       const struct heap_change *change, enum side side)
{
    for (enum heap_measure measure = 0; object && measure < HEAP_MEASURES; measure++)
        json_set_value(object, column_of(changes, measure).key, VALUE_COUNT,
                       change->values[side][measure]);
}

static void print_totals(const struct result *result, const struct heap_changes *changes)
{
    const struct heap_change *total = &changes->total;
    struct table table = table_start(result, "totals");

    table_add_column(&table,
                     changes->sides[OLD].runs + changes->sides[NEW].runs > SIDES ? "Heap, per run"
                                                                                 : "Heap",
                     NULL, VALUE_TEXT, 0);
    table_add_column(&table, "Old", NULL, VALUE_COUNT, 0);
    table_add_column(&table, "New", NULL, VALUE_COUNT, 0);
    table_add_column(&table, "Change", NULL, VALUE_COUNT, 0);
    table_add_column(&table, "Change %", NULL, VALUE_PERCENT, 0);
    for (enum heap_measure measure = 0; measure < HEAP_WEIGHTS; measure++) {
        number_t old = total->values[OLD][measure], change = heap_change_of(total, measure);

        table_add_words(&table, column_of(changes, measure).title);
        table_add_number(&table, old);
        table_add_number(&table, total->values[NEW][measure]);
        table_add_change(&table, change);
        if (old > 0)
            table_add_change(&table, 100 * change / old);
        else
            table_add_blank(&table, "-");
    }
    table_finish(&table);
}

static void add_function(struct table *table, const struct heap_changes *changes,
                         const struct heap_change *change)
{
    for (enum heap_measure measure = 0; measure < HEAP_WEIGHTS; measure++)
        table_add_change(table, heap_change_of(change, measure));
    table_add_words(table,
                    change->is_on[OLD] && change->is_on[NEW] ? "" : side_keys[change->is_on[NEW]]);
    table_add_text(table, pair_function(change->pair)->label);
    for (enum side side = OLD; side < SIDES; side++) {
        if (change->is_on[side])
            set_values(table_add_json(table, json_object), changes, change, side);
        else
            table_add_blank(table, "");
    }
}

static void print_functions(const struct result *result, const struct heap_changes *changes,
                            size_t count)
{
    struct table table = table_start(result, "functions");

    for (enum heap_measure measure = 0; measure < HEAP_WEIGHTS; measure++) {
        AUTO_FREE char *key = format_text("%s-change", column_of(changes, measure).key);

        table_add_column(&table, column_of(changes, measure).title, key, VALUE_COUNT, NO_JSON);
    }
    table_add_column(&table, "Only in", "only-in", VALUE_TEXT, NO_JSON | RARE_IN_TEXT);
    table_add_column(&table, "Function", "name", VALUE_TEXT, 0);
    for (enum side side = OLD; side < SIDES; side++)
        table_add_json_column(&table, side_keys[side]);
    for (size_t i = 0; i < count; i++)
        add_function(&table, changes, &changes->functions.items[i]);
    table_finish(&table);
}

void print_heap_changes(const struct result *result, const struct heap_changes *changes,
                        size_t most_rows, bool with_unchanged)
{
    struct result inner = *result;
    FILE *file = result->output->file;
    size_t count = 0;

    inner.document = json_set_object(result->document, "heap");
    for (enum side side = OLD; side < SIDES; side++) {
        json_t *totals = json_set_object(inner.document, side_keys[side]);

        set_values(totals, changes, &changes->total, side);
        json_set_count(totals, "runs", changes->sides[side].runs);
    }
    /* However they are sorted, those without any change come last. */
    array_for_each(change, &changes->functions)
        count += with_unchanged || heap_has_changed(change);
    if (result->format == FORMAT_CSV || result->format == FORMAT_JSON) {
        print_functions(&inner, changes, MIN(count, most_rows));
        return;
    }
    print_totals(result, changes);
    fputs(count ? "\n" : "\nNo function allocates differently.\n", file);
    if (count)
        print_functions(&inner, changes, MIN(count, most_rows));
    if (count > most_rows)
        fprintf(file, "\n%s more function%s not shown.\n", count_text(count - most_rows).text,
                count - most_rows == 1 ? " is" : "s are");
}
