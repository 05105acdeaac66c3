/* An ordered map from a 64-bit key to a non-null pointer. All zero is an empty one. */
#ifndef FTR_UTILS_BASE_MAP_H
#define FTR_UTILS_BASE_MAP_H

#include <stdint.h>

#include "utils/base/rb_tree.h"

struct map {
    struct rb_tree tree;
};

static inline bool map_is_empty(const struct map *map)
{
    return RB_EMPTY(&map->tree);
}

/* Null where there is no such entry. */
void *map_get(const struct map *map, uint64_t key);
void *map_at_or_below(struct map *map, uint64_t key);
void *map_at_or_above(struct map *map, uint64_t key);
/* The value of the key. If it has none, it gets `size` zeroed bytes, which the caller frees. */
NEVER_NULL void *map_intern(struct map *map, uint64_t key, size_t size);
/* These two return the value that the key had. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);
/* Removes the entry with the least key. */
void *map_pop(struct map *map);
/* Removes them all. `free_value` may be null. */
void map_clear(struct map *map, void (*free_value)(void *value));

#endif
