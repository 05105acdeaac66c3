#include "cmd/view/query/row_groups.h"

void row_layout_pack(struct row_layout *layout, const struct sql_table *table, column_set_t columns)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];
        enum row_packing packing = PACKED_NUMBER;

        if (!(columns & COLUMN_BIT(i)))
            continue;
        if (column->traits & MAY_BE_NULL || column->type == DATUM_REAL ||
            column->type == DATUM_TEXT)
            packing = PACKED_WITH_TYPE;
        else if (column->traits & (IS_SERIAL | IS_INSTANT))
            packing = PACKED_DIFFERENCE;
        layout->packed[layout->packed_count++] = (struct packed_column){i, column->type, packing};
        layout->difference_count += packing == PACKED_DIFFERENCE;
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
    struct row_layout *layout = (struct row_layout *)groups->layout;
    int64_t keys[MOST_COLUMNS];
    struct row_group **slot;
    struct rb_place place;

    for (size_t i = 0; i < layout->key_count; i++)
        keys[i] = datum_key(row[layout->keys[i]]) >> layout->key_shift;
    slot = recent_slot(groups, keys, layout->key_count);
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

struct row_group *row_groups_find(struct row_groups *groups, const struct datum *row)
{
    const struct row_layout *layout = groups->layout;

    /* The usual case, without the loops. */
    if (likely(layout->key_count == 1)) {
        int64_t key = datum_key(row[layout->keys[0]]) >> layout->key_shift;
        struct row_group *group = *recent_slot(groups, &key, 1);

        if (likely(group && group->numbers[0] == key))
            return group;
    }
    return find_by_keys(groups, row);
}

struct row_group *row_groups_from(struct row_groups *groups, int64_t key)
{
    int64_t keys[MOST_COLUMNS];
    struct row_group **slot;
    struct rb_place place;

    keys[0] = key >> groups->layout->key_shift;
    slot = recent_slot(groups, keys, 1);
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

/*
 * A number has seven bits to a byte, as a varint does, but the trailing zeros of its first byte
 * give its length. So packing and unpacking have no branch on the length, which could not be
 * predicted.
 */
enum { PACKED_BITS = 56 };

ALWAYS_INLINE void pack_number(bytes_t *bytes, uint64_t number)
{
    uint8_t *to = array_reserve(bytes, bytes->count + PACKING_ROOM) + bytes->count;
    unsigned more_bytes = (63 - __builtin_clzll(number | 1)) / 7;

    if (unlikely(number >> PACKED_BITS)) {
        *to++ = 0;
        more_bytes = sizeof number;
    } else {
        number = (number << 1 | 1) << more_bytes;
    }
    memcpy(to, &number, sizeof number);
    bytes->count += 1 + more_bytes;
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

size_t row_group_add(struct row_group *group, const struct row_layout *layout,
                     const struct datum *row)
{
    int64_t *last = group->numbers + layout->key_count;
    bytes_t *bytes = &group->rows;
    size_t before = bytes->count;

    for (size_t i = 0; i < layout->packed_count; i++) {
        struct packed_column packed = layout->packed[i];
        const struct datum *datum = &row[packed.column];

        if (likely(packed.packing == PACKED_NUMBER)) {
            pack_number(bytes, datum->number);
        } else if (packed.packing == PACKED_DIFFERENCE) {
            uint64_t difference = (uint64_t)datum->number - *last;

            pack_number(bytes, difference << 1 ^ -(difference >> 63));
            *last++ = datum->number;
        } else {
            pack_number(bytes, datum->type);
            if (datum->type == DATUM_TEXT)
                bytes_put(bytes, datum->text, strlen(datum->text) + 1);
            else if (datum->type != DATUM_NULL)
                pack_number(bytes, datum->number);
        }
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
    reader->next = group->rows.items;
    reader->rows_left = group->row_count;
    memset(reader->last, 0, layout->difference_count * sizeof *reader->last);
}

bool group_reader_next(struct group_reader *reader, const struct row_layout *layout,
                       struct datum *row)
{
    const uint8_t *next = reader->next;
    int64_t *last = reader->last;

    if (!reader->rows_left)
        return false;
    reader->rows_left--;
    for (size_t i = 0; i < layout->packed_count; i++) {
        struct packed_column packed = layout->packed[i];
        struct datum *datum = &row[packed.column];
        uint64_t number = unpack_number(&next);

        if (likely(packed.packing == PACKED_NUMBER)) {
            *datum = (struct datum){packed.type, .number = number};
        } else if (packed.packing == PACKED_DIFFERENCE) {
            *last = (uint64_t)*last + (number >> 1 ^ -(number & 1));
            *datum = integer_datum(*last++);
        } else if (number == DATUM_TEXT) {
            *datum = text_datum((const char *)next);
            next += strlen((const char *)next) + 1;
        } else {
            *datum =
                (struct datum){number, .number = number == DATUM_NULL ? 0 : unpack_number(&next)};
        }
    }
    reader->next = next;
    return true;
}
