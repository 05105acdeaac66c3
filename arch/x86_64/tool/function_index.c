#include "arch/x86_64/tool/function_index.h"

static uint64_t bucket_of(const struct function_index *index, uint64_t address)
{
    return (address - index->starts.items[0]) >> index->bucket_bits;
}

void function_index_init(struct function_index *index, const candidates_t *functions)
{
    *index = (struct function_index){functions->items, .bucket_bits = 0};
    array_for_each(function, functions)
        array_add(&index->starts, function->symbol.address);
    while (bucket_of(index, *array_last(&index->starts)) > functions->count)
        index->bucket_bits++;
    for (size_t i = 0; i < functions->count; i++)
        while (index->earlier.count <= bucket_of(index, index->starts.items[i]))
            array_add(&index->earlier, i);
    array_add(&index->earlier, functions->count);
}

void function_index_deinit(struct function_index *index)
{
    array_free(&index->starts);
    array_free(&index->earlier);
}

static size_t count_up_to(const struct function_index *index, uint64_t address)
{
    size_t bucket = MIN(bucket_of(index, address), index->earlier.count - 2);
    size_t low = index->earlier.items[bucket], high = index->earlier.items[bucket + 1];

    if (address < index->starts.items[0])
        return 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (index->starts.items[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct candidate *function_before(const struct function_index *index, uint64_t address)
{
    size_t count = count_up_to(index, address);

    return count ? &index->functions[count - 1] : NULL;
}

struct candidate *function_around(const struct function_index *index, uint64_t address)
{
    struct candidate *function = function_before(index, address);

    return function && address - function->symbol.address < function->symbol.size ? function : NULL;
}

struct candidate *function_starting_at(const struct function_index *index, uint64_t address)
{
    size_t count = count_up_to(index, address);

    return count && index->starts.items[count - 1] == address ? &index->functions[count - 1] : NULL;
}
