/* A binary min-heap of pointers. Equal keys come out in the order of their ranks. */
#ifndef FTR_UTILS_BASE_HEAP_H
#define FTR_UTILS_BASE_HEAP_H

#include <stdint.h>

#include "utils/base/array.h"

struct heap_entry {
    uint64_t key;
    uint64_t rank;
    void *value;
};
typedef ARRAY(struct heap_entry) heap_t;

void heap_push(heap_t *heap, struct heap_entry entry);
/* The heap must not be empty. */
struct heap_entry heap_pop(heap_t *heap);

static inline uint64_t heap_least_key(const heap_t *heap)
{
    return heap->count ? heap->items[0].key : UINT64_MAX;
}

#endif
