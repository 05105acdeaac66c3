/* The blocks that hold sites and their stubs: see arch/contract/hooks.h. */
#include <sys/mman.h>

#include "libmcount/sites/sites.h"

#define STUBS_AT_A_TIME (4 * (int)ARCH_PAGE_SIZE / SITE_SIZE)
#define FIRST_BLOCK_END ((uintptr_t)(ftr_site_buckets + SITE_BUCKETS))

enum {
    UNWIND_TABLE = 2 * STUB_DISTANCE, /* in a block after the first */
    BLOCK_SIZE = UNWIND_TABLE + ARCH_LARGEST_PAGE,
};

_Static_assert(MAX_STUB_BLOCKS == MAX_SITES / BLOCK_SITES && STUB_BLOCK_CODE_SIZE == STUB_DISTANCE,
               "the recorder knows the blocks");

KEPT unsigned char *stub_blocks[MAX_STUB_BLOCKS];
static KEPT uint32_t block_count;
static KEPT struct generated_code later_block;
static KEPT uint32_t stubs_written; /* the number of the first site that has none */

static unsigned char *open_first_block(void)
{
    return SYSCALL(mprotect, ftr_sites, FIRST_BLOCK_END - (uintptr_t)ftr_sites,
                   PROT_READ | PROT_WRITE)
               ? NULL
               : ftr_stubs;
}

static unsigned char *map_block(void)
{
    struct extent own = {.start = (uintptr_t)__ehdr_start, .end = (uintptr_t)ftr_site_buckets};
    unsigned char *block = (unsigned char *)extent_map_near(&own, BLOCK_SIZE);

    if (!block)
        return NULL;
    own_mapping_forget((uintptr_t)block);
    /* After mlockall, it would count against the program's limit. */
    SYSCALL(munlock, block, BLOCK_SIZE);
    copy_bytes(block + UNWIND_TABLE, ftr_unwind_table, ftr_unwind_table_end - ftr_unwind_table);
    arch_finish_unwind_table(block + UNWIND_TABLE);
    if (block_count == 1)
        generated_code_describe(&later_block, BLOCK_SIZE, UNWIND_TABLE);
    return block;
}

struct site *site_numbered(uint32_t number)
{
    return (struct site *)(stub_blocks[number / BLOCK_SITES] + STUB_DISTANCE) +
           number % BLOCK_SITES;
}

bool stubs_make_room(uint32_t number)
{
    if (number / BLOCK_SITES < block_count)
        return true;
    stub_blocks[block_count] = block_count ? map_block() : open_first_block();
    if (!stub_blocks[block_count])
        return false;
    shared_store(&block_count, block_count + 1);
    return true;
}

/* A page is filled with stubs once, and is never writable and executable at the same time. */
bool stubs_write_up_to(uint32_t number)
{
    const size_t size = (size_t)STUBS_AT_A_TIME * SITE_SIZE;

    while (number >= stubs_written) {
        unsigned char *first = (unsigned char *)site_numbered(stubs_written) - STUB_DISTANCE;

        if (SYSCALL(mprotect, first, size, PROT_READ | PROT_WRITE))
            return false;
        for (int i = 0; i < STUBS_AT_A_TIME; i++)
            arch_write_stub(first + i * SITE_SIZE);
        pool_note_generated((uintptr_t)first, size);
        if (SYSCALL(mprotect, first, size, PROT_READ | PROT_EXEC))
            return false;
        stubs_written += STUBS_AT_A_TIME;
    }
    return true;
}

static unsigned char *block_around(uintptr_t address, size_t size)
{
    for (uint32_t i = 0, count = shared_load(&block_count); i < count; i++)
        if (address - (uintptr_t)stub_blocks[i] < size)
            return stub_blocks[i];
    return NULL;
}

bool is_stub(uintptr_t address)
{
    return block_around(address, STUB_DISTANCE);
}

bool stubs_own_range(uintptr_t start, uintptr_t *end)
{
    bool is_own = false;

    for (uint32_t i = 0, count = shared_load(&block_count) ?: 1; i < count; i++) {
        uintptr_t low = i ? (uintptr_t)stub_blocks[i] : (uintptr_t)__ehdr_start;
        uintptr_t high = i ? low + BLOCK_SIZE : FIRST_BLOCK_END, next = start < low ? low : high;

        is_own |= start >= low && start < high;
        if (start < next && next < *end)
            *end = next;
    }
    return is_own;
}

bool stubs_find_object(void *address, struct dl_find_object *found)
{
    unsigned char *block = block_around((uintptr_t)address, STUB_DISTANCE);

    return block &&
           describe_object(found, own_module(), (uintptr_t)block, BLOCK_SIZE, block + UNWIND_TABLE);
}

bool copy_find_object(void *address, struct dl_find_object *found)
{
    extern const char __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
    uintptr_t start = (uintptr_t)__ehdr_start;

    return runtime.is_copy && (uintptr_t)address - start < FIRST_BLOCK_END - start &&
           describe_object(found, own_module(), start, FIRST_BLOCK_END - start, __GNU_EH_FRAME_HDR);
}

int stubs_show_blocks(module_visitor_t *visit, void *context)
{
    int result = 0;

    for (uint32_t i = 1; !result && i < shared_load(&block_count); i++)
        result = show_as_module(visit, context, (uintptr_t)stub_blocks[i], later_block.segments, 2);
    return result;
}
