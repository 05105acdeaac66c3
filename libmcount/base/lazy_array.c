#include <sys/mman.h>

#include "libmcount/base/base.h"

static size_t piece_size(const struct lazy_array *array, unsigned piece, size_t item_size)
{
    size_t items = first_piece_items(item_size) << piece;
    size_t before = items_before_piece(piece, item_size);

    if (array->shared_items && before + items > array->shared_items)
        items = before < array->shared_items ? array->shared_items - before : 0;
    return items * item_size;
}

void *map_private(size_t size)
{
    long start = SYSCALL(mmap, NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start < 0)
        return NULL;
    own_mapping_add(start, size, true);
    return (void *)start;
}

/* With an old size of 0, mremap maps the same file again, and as far on as it is asked to. */
static char *map_after(char *end, size_t size)
{
    long start;

    /* The copy would be locked like its source, and so count against the program's limit. */
    SYSCALL(munlock, end - ARCH_PAGE_SIZE, ARCH_PAGE_SIZE);
    start = SYSCALL(mremap, end - ARCH_PAGE_SIZE, 0, ARCH_PAGE_SIZE + size, MREMAP_MAYMOVE);
    if (start < 0)
        return NULL;
    SYSCALL(munmap, start, ARCH_PAGE_SIZE);
    own_mapping_add(start + ARCH_PAGE_SIZE, size, true);
    return (char *)start + ARCH_PAGE_SIZE;
}

static bool add_piece(struct lazy_array *array, unsigned piece, size_t item_size)
{
    size_t size = piece_size(array, piece, item_size);
    char *start;

    if (!array->shared_items)
        start = map_private(size);
    else if (size)
        start = map_after(array->pieces[piece - 1] + piece_size(array, piece - 1, item_size), size);
    else
        return false;
    /* Another thread may have added the piece meanwhile, and its items may be in use. */
    if (start && !shared_replace(&array->pieces[piece], NULL, start))
        pages_unmap((uintptr_t)start, size);
    return shared_load(&array->pieces[piece]);
}

char *lazy_grow(struct lazy_array *array, unsigned piece, size_t item_size)
{
    if (piece >= MAX_PIECES)
        return NULL;
    for (unsigned each = array->shared_items ? 1 : piece; each <= piece; each++)
        if (!shared_load(&array->pieces[each]) && !add_piece(array, each, item_size))
            return NULL;
    return array->pieces[piece];
}

void lazy_share(struct lazy_array *array, char *start, size_t mapped, size_t items,
                size_t item_size)
{
    array->shared_items = items;
    for (unsigned piece = 0; items_before_piece(piece, item_size) < mapped; piece++)
        array->pieces[piece] = start + items_before_piece(piece, item_size) * item_size;
}

bool lazy_can_grow_from(void *mapping)
{
    /* qemu-user aborts at such a call. */
    long copy = is_emulated() ? -1 : SYSCALL(mremap, mapping, 0, ARCH_PAGE_SIZE, MREMAP_MAYMOVE);

    if (copy >= 0)
        SYSCALL(munmap, copy, ARCH_PAGE_SIZE);
    return copy >= 0;
}
