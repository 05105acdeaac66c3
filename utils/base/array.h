/* A growing array of any type. All zero is an empty one. Growing it moves its items. */
#ifndef FTR_UTILS_BASE_ARRAY_H
#define FTR_UTILS_BASE_ARRAY_H

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "utils/base/memory.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

static inline NEVER_NULL void *array_storage(void *items, size_t *capacity, size_t wanted,
                                             size_t item_size)
{
    if (likely(items && wanted <= *capacity))
        return items;
    *capacity = MAX(wanted, MAX(2 * *capacity, 8));
    return reallocate(items, *capacity, item_size);
}

#define array_reserve(array, wanted)                                                               \
    ((array)->items =                                                                              \
         array_storage((array)->items, &(array)->capacity, wanted, sizeof *(array)->items))

/* Gives a pointer to a new last item, for the caller to fill in. */
#define array_push(array)                                                                          \
    (array_reserve(array, (array)->count + 1), &(array)->items[(array)->count++])

#define array_add(array, ...)                                                                      \
    do {                                                                                           \
        __typeof__(*(array)->items) added_ = __VA_ARGS__;                                          \
        *array_push(array) = added_;                                                               \
    } while (0)

/* Adds zeroed items until there are at least `wanted`. */
#define array_extend(array, wanted)                                                                \
    do {                                                                                           \
        size_t wanted_ = (wanted);                                                                 \
        if (wanted_ > (array)->count) {                                                            \
            array_reserve(array, wanted_);                                                         \
            memset((array)->items + (array)->count, 0,                                             \
                   (wanted_ - (array)->count) * sizeof *(array)->items);                           \
            (array)->count = wanted_;                                                              \
        }                                                                                          \
    } while (0)

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

#define array_sort(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

static inline int compare_fields(const void *a, const void *b, void *offset)
{
    return COMPARE(*(const uint64_t *)((const char *)a + (size_t)offset),
                   *(const uint64_t *)((const char *)b + (size_t)offset));
}

/* By a rising `field`, as the searches below need it. */
#define array_sort_by(array, field)                                                                \
    do {                                                                                           \
        _Static_assert(_Generic((array)->items->field, uint64_t : 1), "the key is a uint64_t");    \
        if ((array)->count)                                                                        \
            qsort_r((array)->items, (array)->count, sizeof *(array)->items, compare_fields,        \
                    (void *)offsetof(__typeof__(*(array)->items), field));                         \
    } while (0)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is being declared. */
#define array_for_each(item, array)                                                                \
    for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In an array sorted by `field`, how many items have a value of at most `key`. */
#define array_count_up_to(array, field, key)                                                       \
    ({                                                                                             \
        size_t low_ = 0, high_ = (array)->count;                                                   \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((array)->items[middle_].field <= (key))                                            \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

/* The last of those items, or null. */
#define array_at_or_below(array, field, key)                                                       \
    ({                                                                                             \
        size_t count_ = array_count_up_to(array, field, key);                                      \
        count_ ? &(array)->items[count_ - 1] : NULL;                                               \
    })

#endif
