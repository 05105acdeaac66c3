#include "utils/base/map.h"

struct map_entry {
    struct rb_node node;
    uint64_t key;
    void *value;
};

static int compare_keys(const void *key, const void *item, void *context)
{
    uint64_t a = *(const uint64_t *)key, b = ((const struct map_entry *)item)->key;

    (void)context;
    return a < b ? -1 : a != b;
}

static void *value_of(const void *entry)
{
    return entry ? ((const struct map_entry *)entry)->value : NULL;
}

void *map_get(const struct map *map, uint64_t key)
{
    return value_of(rb_find(&map->tree, &key, compare_keys, NULL));
}

void *map_at_or_above(struct map *map, uint64_t key)
{
    struct rb_place place = rb_search(&map->tree, &key, compare_keys, NULL);

    return value_of(place.node && place.order > 0 ? rb_next(place.node) : place.node);
}

void *map_at_or_below(struct map *map, uint64_t key)
{
    struct rb_place place = rb_search(&map->tree, &key, compare_keys, NULL);

    return value_of(place.order < 0 ? rb_previous(place.node) : place.node);
}

void *map_put(struct map *map, uint64_t key, void *value)
{
    struct rb_place place = rb_search(&map->tree, &key, compare_keys, NULL);
    struct map_entry *entry = place.order ? allocate(1, sizeof *entry) : place.node;
    void *old = entry->value;

    entry->key = key;
    entry->value = value;
    if (place.order)
        rb_insert_at(&map->tree, place, entry);
    return old;
}

void *map_intern(struct map *map, uint64_t key, size_t size)
{
    void *value = map_get(map, key);

    if (!value)
        map_put(map, key, value = allocate(1, size));
    return value;
}

static void *take(struct map *map, struct map_entry *entry)
{
    void *value = value_of(entry);

    if (entry)
        rb_remove(&map->tree, entry);
    free(entry);
    return value;
}

void *map_remove(struct map *map, uint64_t key)
{
    return take(map, rb_find(&map->tree, &key, compare_keys, NULL));
}

void *map_pop(struct map *map)
{
    return take(map, rb_first(&map->tree));
}

void map_clear(struct map *map, void (*free_value)(void *value))
{
    for (void *value; (value = map_pop(map));)
        if (free_value)
            free_value(value);
}
