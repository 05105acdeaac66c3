#include "cmd/view/query/scan.h"

/* A look-up unpacks all of a group, and a group costs about as much memory as ten rows. */
enum { SERIAL_SHIFT = 4, INSTANT_SHIFT = 11, GROUP_BYTES = 112 };

struct row_index *row_index_create(const struct sql_table *table, const struct row_request *request,
                                   int column, size_t most_bytes)
{
    struct row_index *index = allocate(1, sizeof *index);
    struct row_layout *layout = &index->layout;
    struct scan scan = {table, .request = *request};
    struct datum row[MOST_COLUMNS] = {0};

    index->column = column;
    index->groups.layout = layout;
    if (column != NO_COLUMN) {
        unsigned traits = table->columns[column].traits;

        layout->keys[layout->key_count++] = column;
        layout->key_shift = traits & IS_SERIAL    ? SERIAL_SHIFT
                            : traits & IS_INSTANT ? INSTANT_SHIFT
                                                  : 0;
    }
    row_layout_pack(layout, table, request->columns);
    for (scan_start(&scan); index->size <= most_bytes && scan_next(&scan, row);) {
        struct row_group *group = row_groups_find(&index->groups, row);
        size_t capacity = group->rows.capacity;

        row_group_add(group, layout, row);
        index->size += group->rows.capacity - capacity + (group->row_count == 1 ? GROUP_BYTES : 0);
    }
    scan_stop(&scan);
    if (index->size <= most_bytes)
        return index;
    row_index_destroy(index);
    return NULL;
}

void row_index_destroy(struct row_index *index)
{
    row_groups_deinit(&index->groups);
    free(index);
}

static void enter_group(struct scan *scan, struct row_group *group)
{
    scan->group = group;
    if (group)
        group_reader_start(&scan->reader, &scan->index->layout, group);
}

/* The first that may have a wanted row with this key or a later one. */
static struct row_group *find_group(struct scan *scan, int64_t from)
{
    struct row_index *index = scan->index;
    struct row_group *group;

    from = conditions_next_key(scan->request.conditions, index->column, from);
    group = from <= scan->last_key ? row_groups_from(&index->groups, from) : NULL;
    return group && group->numbers[0] <= scan->last_key >> index->layout.key_shift ? group : NULL;
}

static struct row_group *find_next_group(struct scan *scan)
{
    const struct row_layout *layout = &scan->index->layout;

    if (!layout->key_count || scan->group->numbers[0] == scan->last_key >> layout->key_shift)
        return NULL;
    return find_group(scan, (uint64_t)(scan->group->numbers[0] + 1) << layout->key_shift);
}

void scan_start(struct scan *scan)
{
    struct row_index *index = scan->index;

    scan_stop(scan);
    if (!index) {
        scan->source = allocate(1, scan->table->state_size);
        scan->table->open(scan->source, &scan->request);
    } else if (index->column == NO_COLUMN) {
        enter_group(scan, rb_first(&index->groups.tree));
    } else {
        scan->last_key = conditions_range(scan->request.conditions, index->column).high;
        enter_group(scan, find_group(scan, INT64_MIN));
    }
}

static bool next_row(struct scan *scan, struct datum *row)
{
    if (scan->source)
        return scan->table->next(scan->source, row);
    while (scan->group && !group_reader_next(&scan->reader, &scan->index->layout, row))
        enter_group(scan, find_next_group(scan));
    return scan->group;
}

bool scan_next(struct scan *scan, struct datum *row)
{
    while (next_row(scan, row))
        if (conditions_allow_row(scan->request.conditions, row))
            return true;
    return false;
}

void scan_stop(struct scan *scan)
{
    if (scan->source && scan->table->close)
        scan->table->close(scan->source);
    free(scan->source);
    scan->source = NULL;
    scan->group = NULL;
}
