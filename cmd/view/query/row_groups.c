#include "cmd/view/query/row_groups.h"

/* Packing a number touches this many bytes, however few it takes. */
enum { PACKING_ROOM = 1 + sizeof(uint64_t) };

void row_layout_pack(struct row_layout *layout, const struct sql_table *table, column_set_t columns)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];
        struct packed_columns *packed = &layout->numbers;

        if (!(columns & COLUMN_BIT(i)))
            continue;
        if (column->traits & MAY_BE_NULL || column->type == DATUM_REAL ||
            column->type == DATUM_TEXT)
            packed = &layout->with_types;
        else if (column->traits & (IS_SERIAL | IS_INSTANT))
            packed = &layout->differences;
        packed->columns[packed->count++] = i;
        layout->types[i] = column->type;
        layout->room += PACKING_ROOM + (packed == &layout->with_types);
    }
}

static inline int compare_keys(const void *wanted, const void *item, void *argument)
{
    const int64_t *keys = wanted, *others = ((const struct row_group *)item)->numbers;
    const size_t *count = argument;

    for (size_t i = 0; i < *count; i++)
        if (keys[i] != others[i])
            return COMPARE(keys[i], others[i]);
    return 0;
}

/* Most searches are for a group that was wanted a moment ago. */
static inline struct row_group **recent_slot(struct row_groups *groups, const int64_t *keys,
                                             size_t count)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++)
        hash = (hash + keys[i]) * golden_ratio;
    return &groups->recent[hash >> (64 - RECENT_GROUP_BITS)];
}

static __attribute__((noinline)) struct row_group *find_by_keys(struct row_groups *groups,
                                                                const struct datum *row)
{
    const struct row_layout *layout = groups->layout;
    size_t count = layout->key_count;
    int64_t keys[MOST_COLUMNS];
    struct row_group **slot;
    struct rb_place place;

    for (size_t i = 0; i < count; i++)
        keys[i] = datum_key(&row[layout->keys[i]]) >> layout->key_shift;
    slot = recent_slot(groups, keys, count);
    if (likely(*slot && compare_keys(keys, *slot, &count) == 0))
        return *slot;
    place = rb_search(&groups->tree, keys, compare_keys, &count);
    if (!place.order)
        return *slot = (struct row_group *)place.node;
    *slot = allocate(1, sizeof **slot + (count + layout->differences.count) * sizeof *keys);
    memcpy((*slot)->numbers, keys, count * sizeof *keys);
    rb_insert_at(&groups->tree, place, *slot);
    return *slot;
}

struct row_group *row_groups_find(struct row_groups *groups, const struct datum *row)
{
    const struct row_layout *layout = groups->layout;

    /* The usual case, without the loops. */
    if (likely(layout->key_count == 1)) {
        int64_t key = datum_key(&row[layout->keys[0]]) >> layout->key_shift;
        struct row_group *group = *recent_slot(groups, &key, 1);

        if (likely(group && group->numbers[0] == key))
            return group;
    }
    return find_by_keys(groups, row);
}

struct row_group *row_groups_from(struct row_groups *groups, int64_t key)
{
    int64_t wanted = key >> groups->layout->key_shift;
    size_t count = 1;
    struct row_group **slot = recent_slot(groups, &wanted, count);
    struct rb_place place;

    if (*slot && (*slot)->numbers[0] == wanted)
        return *slot;
    place = rb_search(&groups->tree, &wanted, compare_keys, &count);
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

/*
 * A number has seven bits to a byte, as a varint does, but the trailing zeros of its first byte
 * give its length. So packing and unpacking have no branch on the length, which could not be
 * predicted.
 */
enum { PACKED_BITS = 56 };

/* Returns its end. */
ALWAYS_INLINE uint8_t *pack_number(uint8_t *to, uint64_t number)
{
    uint8_t more_bytes = (uint8_t)(63 ^ __builtin_clzll(number | 1)) / 7;

    if (unlikely(number >> PACKED_BITS)) {
        *to = 0;
        return mempcpy(to + 1, &number, sizeof number);
    }
    number = (number << 1 | 1) << more_bytes;
    memcpy(to, &number, sizeof number);
    return to + 1 + more_bytes;
}

ALWAYS_INLINE uint64_t unpack_number(const uint8_t **next)
{
    uint64_t word;
    unsigned size;

    memcpy(&word, *next, sizeof word);
    if (unlikely(!(uint8_t)word)) {
        memcpy(&word, *next + 1, sizeof word);
        *next += 1 + sizeof word;
        return word;
    }
    size = __builtin_ctzll(word) + 1;
    *next += size;
    return word << (64 - 8 * size) >> (64 - 7 * size);
}

static __attribute__((noinline)) void
pack_with_types(bytes_t *bytes, const struct row_layout *layout, const struct datum *row)
{
    for (size_t i = 0; i < layout->with_types.count; i++) {
        const struct datum *datum = &row[layout->with_types.columns[i]];

        array_reserve(bytes, bytes->count + 1 + PACKING_ROOM);
        bytes->items[bytes->count++] = datum->type;
        if (datum->type == DATUM_TEXT)
            bytes_put(bytes, datum->text, strlen(datum->text) + 1);
        else if (datum->type != DATUM_NULL)
            bytes->count = pack_number(bytes->items + bytes->count, datum->number) - bytes->items;
    }
}

size_t row_group_add(struct row_group *group, const struct row_layout *layout,
                     const struct datum *row)
{
    size_t before = group->rows.count;
    uint8_t *to = array_reserve(&group->rows, before + layout->room) + before;

    for (size_t i = 0, count = layout->numbers.count; i < count; i++)
        to = pack_number(to, row[layout->numbers.columns[i]].number);
    for (size_t i = 0; i < layout->differences.count; i++) {
        int64_t *last = &group->numbers[layout->key_count + i];
        uint64_t difference = (uint64_t)row[layout->differences.columns[i]].number - *last;

        *last = *last + difference;
        to = pack_number(to, zigzag(difference));
    }
    group->rows.count = to - group->rows.items;
    group->row_count++;
    if (layout->with_types.count)
        pack_with_types(&group->rows, layout, row);
    return group->rows.count - before;
}

void row_group_empty(struct row_group *group, const struct row_layout *layout)
{
    array_free(&group->rows);
    group->row_count = 0;
    memset(group->numbers + layout->key_count, 0, layout->differences.count * sizeof(int64_t));
}

void group_reader_start(struct group_reader *reader, const struct row_layout *layout,
                        const struct row_group *group)
{
    reader->next = group->rows.items;
    reader->rows_left = group->row_count;
    memset(reader->last, 0, layout->differences.count * sizeof *reader->last);
}

/* Returns true, so that its caller ends in a jump here and saves no registers. */
static __attribute__((noinline)) bool
unpack_with_types(struct group_reader *reader, const struct row_layout *layout, struct datum *row)
{
    for (size_t i = 0; i < layout->with_types.count; i++) {
        struct datum *datum = &row[layout->with_types.columns[i]];

        datum->type = *reader->next++;
        if (datum->type == DATUM_TEXT) {
            datum->text = (const char *)reader->next;
            reader->next += strlen(datum->text) + 1;
        } else if (datum->type != DATUM_NULL) {
            datum->number = unpack_number(&reader->next);
        }
    }
    return true;
}

bool group_reader_next(struct group_reader *reader, const struct row_layout *layout,
                       struct datum *row)
{
    const uint8_t *next = reader->next;

    if (!reader->rows_left)
        return false;
    reader->rows_left--;
    for (size_t i = 0, count = layout->numbers.count; i < count; i++) {
        size_t column = layout->numbers.columns[i];

        row[column].type = layout->types[column];
        row[column].number = unpack_number(&next);
    }
    for (size_t i = 0; i < layout->differences.count; i++) {
        reader->last[i] += unzigzag(unpack_number(&next));
        row[layout->differences.columns[i]] = integer_datum(reader->last[i]);
    }
    reader->next = next;
    return !layout->with_types.count || unpack_with_types(reader, layout, row);
}
