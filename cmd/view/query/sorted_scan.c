#include "cmd/view/query/sorted_scan.h"

#include <malloc.h>

enum { MOST_LATER_PASSES = 8 };

struct sorted_scan {
    struct scan *scan;
    const struct sort_order *order;
    struct row_groups groups;
    ARRAY(struct row_group *) ordered;
    size_t budget_bytes;
    /* Places in `ordered`. The groups from the next up to the end are packed, or being packed. */
    size_t next;
    size_t packed_end;
    struct row_group *current;
    bool is_in_pass; /* so the current group's rows come from the scan */
    struct group_reader reader;
};

static int compare_groups(const void *left, const void *right, void *argument)
{
    const struct sorted_scan *sorted = argument;
    const struct row_layout *layout = &sorted->order->layout;
    struct name *const *names = sorted->scan->request.subject->names.by_number.items;
    const int64_t *a = (*(struct row_group *const *)left)->numbers;
    const int64_t *b = (*(struct row_group *const *)right)->numbers;

    for (size_t i = 0; i < layout->key_count; i++) {
        bool are_names = sorted->scan->table->columns[layout->keys[i]].type == DATUM_NAME &&
                         a[i] != NULL_KEY && b[i] != NULL_KEY;
        int order = are_names ? strcmp(names[a[i]]->text, names[b[i]]->text) : COMPARE(a[i], b[i]);

        if (order)
            return sorted->order->descending & COLUMN_BIT(layout->keys[i]) ? -order : order;
    }
    return 0;
}

/* Keeps what is known of their sizes. */
static void drop_rows(struct sorted_scan *sorted)
{
    for (struct row_group *group = rb_first(&sorted->groups.tree); group; group = rb_next(group))
        array_free(&group->rows);
}

/* Returns the size of all the packed rows. */
static size_t make_first_pass(struct sorted_scan *sorted)
{
    struct datum row[MOST_COLUMNS] = {0};
    size_t total_bytes = 0;

    for (scan_start(sorted->scan); scan_next(sorted->scan, row);) {
        struct row_group *group = row_groups_find(&sorted->groups, row);
        size_t size = row_group_add(group, &sorted->order->layout, row);

        group->full_size += size;
        total_bytes += size;
        if (likely(total_bytes <= sorted->budget_bytes))
            continue;
        group->rows.count = 0;
        if (total_bytes - size <= sorted->budget_bytes)
            drop_rows(sorted);
    }
    scan_stop(sorted->scan);
    return total_bytes;
}

struct sorted_scan *sorted_scan_create(struct scan *scan, const struct sort_order *order,
                                       size_t budget_bytes)
{
    struct sorted_scan *sorted = allocate(1, sizeof *sorted);
    size_t total_bytes;
    bool fits;

    sorted->scan = scan;
    sorted->order = order;
    sorted->groups.layout = &order->layout;
    sorted->budget_bytes = budget_bytes;
    total_bytes = make_first_pass(sorted);
    fits = total_bytes <= budget_bytes;
    for (struct row_group *group = rb_first(&sorted->groups.tree); group; group = rb_next(group)) {
        array_add(&sorted->ordered, group);
        if (!fits)
            row_group_empty(group, &order->layout);
    }
    if (sorted->ordered.count)
        qsort_r(sorted->ordered.items, sorted->ordered.count, sizeof *sorted->ordered.items,
                compare_groups, sorted);
    sorted->packed_end = fits ? sorted->ordered.count : 0;
    sorted->budget_bytes = MAX(budget_bytes, total_bytes / MOST_LATER_PASSES);
    return sorted;
}

/* A group is packed in this pass if it has been given room. */
static void start_pass(struct sorted_scan *sorted)
{
    size_t room = sorted->budget_bytes;

    /* The groups before have left holes in the heap, which these would not fit. */
    malloc_trim(0);
    for (sorted->packed_end = sorted->next; sorted->packed_end < sorted->ordered.count;
         sorted->packed_end++) {
        struct row_group *group = sorted->ordered.items[sorted->packed_end];

        if (group->full_size > room)
            break;
        room -= group->full_size;
        array_reserve(&group->rows, group->full_size + sorted->order->layout.room);
    }
    sorted->is_in_pass = true;
    scan_start(sorted->scan);
}

static bool next_in_pass(struct sorted_scan *sorted, struct datum *row)
{
    while (scan_next(sorted->scan, row)) {
        struct row_group *group = row_groups_find(&sorted->groups, row);

        if (group == sorted->current)
            return true;
        if (group->rows.items)
            row_group_add(group, &sorted->order->layout, row);
    }
    scan_stop(sorted->scan);
    return sorted->is_in_pass = false;
}

static void set_keys(const struct sorted_scan *sorted, struct datum *row)
{
    const struct row_layout *layout = &sorted->order->layout;

    for (size_t i = 0; i < layout->key_count; i++) {
        const struct sql_column *column = &sorted->scan->table->columns[layout->keys[i]];
        int64_t key = sorted->current->numbers[i];

        row[layout->keys[i]] = datum_if(key != NULL_KEY || !(column->traits & MAY_BE_NULL),
                                        (struct datum){column->type, .number = key});
    }
}

static bool start_next_group(struct sorted_scan *sorted, struct datum *row)
{
    if (sorted->current)
        array_free(&sorted->current->rows);
    if (sorted->next == sorted->ordered.count)
        return false;
    sorted->current = sorted->ordered.items[sorted->next++];
    if (sorted->next > sorted->packed_end) {
        start_pass(sorted);
    } else {
        group_reader_start(&sorted->reader, &sorted->order->layout, sorted->current);
        set_keys(sorted, row);
    }
    return true;
}

static __attribute__((noinline)) bool next_in_any_group(struct sorted_scan *sorted,
                                                        struct datum *row)
{
    while (!(sorted->is_in_pass ? next_in_pass(sorted, row)
                                : group_reader_next(&sorted->reader, &sorted->order->layout, row)))
        if (!start_next_group(sorted, row))
            return false;
    return true;
}

bool sorted_scan_next(struct sorted_scan *sorted, struct datum *row)
{
    if (likely(sorted->reader.rows_left))
        return group_reader_next(&sorted->reader, &sorted->order->layout, row);
    return next_in_any_group(sorted, row);
}

void sorted_scan_destroy(struct sorted_scan *sorted)
{
    row_groups_deinit(&sorted->groups);
    array_free(&sorted->ordered);
    free(sorted);
}
