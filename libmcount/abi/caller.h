/*
 * A JIT finds its frames by the return addresses that lead into its own code, so an exit stub must
 * not replace those. The runtime asks by REQUEST_CALLER about each new site whose caller may be
 * such code: it is in no file, or it lies in a long stretch with no unwind information, as V8's
 * built-in functions do.
 */
#ifndef FTR_LIBMCOUNT_ABI_CALLER_H
#define FTR_LIBMCOUNT_ABI_CALLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct caller_request {
    uint32_t probe;  /* of the callee */
    uint32_t binary; /* of the caller; 0 for code that is in no file */
    uint32_t offset;
    uint32_t is_left_alone; /* the answer */
};

struct __attribute__((packed)) indexed_function {
    int32_t code;
    int32_t entry;
};

/* .eh_frame_hdr, as linkers write it. Its offsets are from its own start. */
struct __attribute__((packed)) unwind_index {
    uint32_t encodings;
    int32_t frames;
    uint32_t count;
    struct indexed_function functions[];
};

enum { UNWIND_INDEX_ENCODINGS = 0x3b031b01, LEAST_UNWIND_GAP = 512 << 10 };

/* The row of the last function that starts at or before an offset; null outside the rows. */
static inline const struct indexed_function *unwind_index_find(const struct unwind_index *index,
                                                               int64_t offset)
{
    uint32_t low = 0, high = index->count - 1;

    if (index->encodings != UNWIND_INDEX_ENCODINGS || !index->count ||
        offset < index->functions[low].code || offset >= index->functions[high].code)
        return NULL;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;

        if (offset < index->functions[middle].code)
            high = middle;
        else
            low = middle;
    }
    return &index->functions[low];
}

/* A gap of most of the code does not count: that binary was simply built without the tables. */
static inline bool is_in_unwind_gap(const struct unwind_index *index, int64_t offset)
{
    const struct indexed_function *row = unwind_index_find(index, offset);
    int64_t gap = row ? (int64_t)row[1].code - row->code : 0;

    return gap >= LEAST_UNWIND_GAP &&
           2 * gap < (int64_t)index->functions[index->count - 1].code - index->functions[0].code;
}

#endif
