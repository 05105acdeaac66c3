#include "cmd/view/query/row_groups.h"

void row_layout_pack(struct row_layout *layout, const struct sql_table *table, column_set_t columns)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];
        bool is_difference = column->traits & (IS_SERIAL | IS_INSTANT);

        if (!(columns & COLUMN_BIT(i)))
            continue;
        layout->packed[layout->packed_count++] = (struct packed_column){
            i, column->type, column->traits & MAY_BE_NULL || column->type == DATUM_REAL,
            is_difference};
        layout->difference_count += is_difference;
    }
}

static inline int compare_keys(const void *wanted, const void *item, void *argument)
{
    const struct row_layout *layout = argument;
    const int64_t *keys = wanted, *others = ((const struct row_group *)item)->numbers;

    for (size_t i = 0; i < layout->key_count; i++)
        if (keys[i] != others[i])
            return COMPARE(keys[i], others[i]);
    return 0;
}

/* Most searches are for a group that was wanted a moment ago. */
static inline struct row_group **recent_slot(struct row_groups *groups, const int64_t *keys)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;

    for (size_t i = 0; i < groups->layout->key_count; i++)
        hash = (hash + keys[i]) * golden_ratio;
    return &groups->recent[hash >> (64 - RECENT_GROUP_BITS)];
}

struct row_group *row_groups_find(struct row_groups *groups, const struct datum *row)
{
    struct row_layout *layout = (struct row_layout *)groups->layout;
    int64_t keys[MOST_COLUMNS];
    struct row_group **slot;
    struct rb_place place;

    for (size_t i = 0; i < layout->key_count; i++)
        keys[i] = datum_key(row[layout->keys[i]]) >> layout->key_shift;
    slot = recent_slot(groups, keys);
    if (likely(*slot && compare_keys(keys, *slot, layout) == 0))
        return *slot;
    place = rb_search(&groups->tree, keys, compare_keys, layout);
    if (!place.order)
        return *slot = (struct row_group *)place.node;
    *slot =
        allocate(1, sizeof **slot + (layout->key_count + layout->difference_count) * sizeof *keys);
    memcpy((*slot)->numbers, keys, layout->key_count * sizeof *keys);
    rb_insert_at(&groups->tree, place, *slot);
    return *slot;
}

struct row_group *row_groups_from(struct row_groups *groups, int64_t key)
{
    int64_t keys[MOST_COLUMNS];
    struct row_group **slot;
    struct rb_place place;

    keys[0] = key >> groups->layout->key_shift;
    slot = recent_slot(groups, keys);
    if (*slot && (*slot)->numbers[0] == keys[0])
        return *slot;
    place = rb_search(&groups->tree, keys, compare_keys, (void *)groups->layout);
    if (!place.order)
        *slot = (struct row_group *)place.node;
    return place.node && place.order > 0 ? rb_next(place.node) : place.node;
}

static void free_group(void *item)
{
    array_free(&((struct row_group *)item)->rows);
    free(item);
}

void row_groups_deinit(struct row_groups *groups)
{
    rb_clear(&groups->tree, free_group);
}

size_t row_group_add(struct row_group *group, const struct row_layout *layout,
                     const struct datum *row)
{
    int64_t *last = group->numbers + layout->key_count;
    bytes_t *bytes = &group->rows;
    size_t before = bytes->count;

    for (size_t i = 0; i < layout->packed_count; i++) {
        struct packed_column packed = layout->packed[i];
        const struct datum *datum = &row[packed.column];

        if (packed.has_any_type)
            bytes_put_varint(bytes, datum->type);
        if (unlikely(datum->type == DATUM_TEXT)) {
            bytes_put_sized(bytes, datum->text, strlen(datum->text) + 1);
        } else if (datum->type != DATUM_NULL && packed.is_difference) {
            bytes_put_signed(bytes, (uint64_t)datum->number - *last);
            *last = datum->number;
        } else if (datum->type != DATUM_NULL) {
            bytes_put_varint(bytes, datum->number);
        }
        last += packed.is_difference;
    }
    group->row_count++;
    return bytes->count - before;
}

void row_group_empty(struct row_group *group, const struct row_layout *layout)
{
    array_free(&group->rows);
    group->row_count = 0;
    memset(group->numbers + layout->key_count, 0, layout->difference_count * sizeof(int64_t));
}

void group_reader_start(struct group_reader *reader, const struct row_layout *layout,
                        const struct row_group *group)
{
    reader->bytes = cursor_over(group->rows.items, group->rows.count);
    reader->rows_left = group->row_count;
    memset(reader->last, 0, layout->difference_count * sizeof *reader->last);
}

bool group_reader_next(struct group_reader *reader, const struct row_layout *layout,
                       struct datum *row)
{
    int64_t *last = reader->last;

    if (!reader->rows_left)
        return false;
    reader->rows_left--;
    for (size_t i = 0; i < layout->packed_count; i++) {
        struct packed_column packed = layout->packed[i];
        struct datum *datum = &row[packed.column];

        datum->type = packed.has_any_type ? cursor_varint(&reader->bytes) : packed.type;
        if (unlikely(datum->type == DATUM_TEXT))
            datum->text = (const char *)cursor_sized(&reader->bytes).next;
        else if (datum->type != DATUM_NULL && packed.is_difference)
            datum->number = *last = (uint64_t)*last + cursor_signed(&reader->bytes);
        else if (datum->type != DATUM_NULL)
            datum->number = cursor_varint(&reader->bytes);
        last += packed.is_difference;
    }
    return true;
}
