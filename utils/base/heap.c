#include "utils/base/heap.h"

#include <stdbool.h>

static bool precedes(const struct heap_entry *a, const struct heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->rank < b->rank;
}

void heap_push(heap_t *heap, struct heap_entry entry)
{
    size_t place = heap->count;

    (void)array_push(heap);
    for (; place && precedes(&entry, &heap->items[(place - 1) / 2]); place = (place - 1) / 2)
        heap->items[place] = heap->items[(place - 1) / 2];
    heap->items[place] = entry;
}

struct heap_entry heap_pop(heap_t *heap)
{
    struct heap_entry least = heap->items[0], last = heap->items[--heap->count];
    size_t place = 0;

    for (size_t child = 1; child < heap->count; child = 2 * place + 1) {
        if (child + 1 < heap->count && precedes(&heap->items[child + 1], &heap->items[child]))
            child++;
        if (!precedes(&heap->items[child], &last))
            break;
        heap->items[place] = heap->items[child];
        place = child;
    }
    heap->items[place] = last;
    return least;
}
