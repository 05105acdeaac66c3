#include "utils/analysis/diff/heap_change.h"

#include <math.h>

static void set_side(struct heap_change *change, const struct heap_changes *changes, enum side side,
                     const struct heap_sums *sums)
{
    change->is_on[side] = true;
    for (enum heap_measure measure = 0; measure < HEAP_MEASURES; measure++)
        change->values[side][measure] =
            (long double)sums->of[measure] /
            (measure == HEAP_PEAK_BYTES ? 1 : MAX(changes->sides[side].runs, 1));
}

static void add_side(struct heap_changes *changes, enum side side)
{
    AUTO_FREE uint32_t *numbers = pairs_by_function(&changes->pairs, side);
    heap_rows_t rows =
        heap_rows(&changes->sides[side], HEAP_BY_FUNCTION, (enum heap_measure[]){HEAP_WEIGHTS});

    set_side(&changes->total, changes, side, &changes->sides[side].total);
    array_for_each(row, &rows) {
        uint32_t number = numbers[row->path->frame.function];

        changes->functions.items[number].pair = &changes->pairs.items[number];
        set_side(&changes->functions.items[number], changes, side, &row->sums);
    }
    array_free(&rows);
}

static const char *unmatched_filter(const struct filters *filters)
{
    array_for_each(trigger, &filters->triggers)
        if (trigger->rule.effects & EFFECT_FILTER && !trigger->pattern.has_matched)
            return trigger->typed;
    return NULL;
}

void heap_changes_init(struct heap_changes *changes, const struct trace *traces,
                       struct filters *filters, enum name_style names)
{
    size_t kept = 0;

    *changes = (struct heap_changes){0};
    /* The new side comes first, as the filters remember what they have matched. */
    for (int side = NEW; side >= OLD; side--) {
        heap_profile_init(&changes->sides[side]);
        changes->sides[side].catalog.merge_clones = true;
        heap_profile_add(&changes->sides[side], &traces[side], filters);
        if (side == NEW)
            changes->lacking = unmatched_filter(filters);
    }
    match_functions(&changes->sides[OLD].catalog, &changes->sides[NEW].catalog, &changes->pairs);
    name_pairs(&changes->pairs, names);
    array_extend(&changes->functions, changes->pairs.count);
    add_side(changes, OLD);
    add_side(changes, NEW);
    array_for_each(change, &changes->functions)
        if (change->pair)
            changes->functions.items[kept++] = *change;
    changes->functions.count = kept;
}

void heap_changes_deinit(struct heap_changes *changes)
{
    array_free(&changes->functions);
    array_free(&changes->pairs);
    heap_profile_deinit(&changes->sides[OLD]);
    heap_profile_deinit(&changes->sides[NEW]);
}

static int compare_in(const struct heap_change *a, const struct heap_change *b,
                      enum heap_measure measure)
{
    return COMPARE(fabsl(heap_change_of(b, measure)), fabsl(heap_change_of(a, measure)));
}

static int compare_changes(const void *a, const void *b, void *keys)
{
    int order = 0;

    for (const enum heap_measure *key = keys; !order && *key != HEAP_WEIGHTS; key++)
        order = compare_in(a, b, *key);
    order = order ?: compare_in(a, b, HEAP_BYTES);
    for (enum heap_measure measure = 0; !order && measure < HEAP_WEIGHTS; measure++)
        order = compare_in(a, b, measure);
    return order;
}

void heap_changes_sort(struct heap_changes *changes, const enum heap_measure *keys)
{
    array_order(&changes->functions, SIZE_MAX, compare_changes, (void *)keys);
}

bool heap_has_changed(const struct heap_change *change)
{
    for (enum heap_measure measure = 0; measure < HEAP_WEIGHTS; measure++)
        if (heap_change_of(change, measure) != 0)
            return true;
    return false;
}
