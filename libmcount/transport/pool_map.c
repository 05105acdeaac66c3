/* Maps the pool: its head, and the start of each array. The rest follows when it is needed. */
#include <sys/mman.h>

#include "libmcount/transport/transport.h"

#define HEAD_SIZE offsetof(struct pool, ring_taken)

struct pool_arrays pool_arrays;

struct pool_memory {
    int descriptor;
    char *whole; /* the pool, if all of it is mapped */
    bool failed;
};

static char *map_part(struct pool_memory *source, size_t offset, size_t size)
{
    long start =
        SYSCALL(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, source->descriptor, offset);

    if (start < 0) {
        source->failed = true;
        return NULL;
    }
    own_mapping_add(start, size, true);
    SYSCALL(madvise, start, size, MADV_DONTDUMP);
    return (char *)start;
}

static void share(struct pool_memory *source, struct lazy_array *array, size_t offset, size_t items,
                  size_t item_size)
{
    size_t mapped = source->whole ? items : first_piece_items(item_size);
    char *start;

    if (!items)
        return;
    start = source->whole ? source->whole + offset : map_part(source, offset, mapped * item_size);
    if (start)
        lazy_share(array, start, mapped, items, item_size);
}

#define SHARE_FROM(source, type, start, name)                                                      \
    share(source, &pool_arrays.name.any, (start) + offsetof(type, name),                           \
          sizeof((type *)0)->name / sizeof *pool_arrays.name.first,                                \
          sizeof *pool_arrays.name.first)
#define SHARE(source, name) SHARE_FROM(source, struct pool, 0, name)
#define SHARE_COUNTS(source, name) SHARE_FROM(source, struct count_table, sizeof(struct pool), name)

static void share_arrays(struct pool_memory *source)
{
    SHARE(source, ring_taken);
    SHARE(source, probe_links);
    SHARE(source, probes);
    SHARE(source, plans);
    if (runtime.pool->settings.wake_signal)
        SHARE(source, listeners);
    SHARE(source, plan_space);
    if (runtime.pool->settings.traces_python)
        SHARE(source, python_names);
    SHARE(source, large);
    SHARE(source, small);
    if (runtime.pool->settings.counts_calls) {
        source->failed |= runtime.pool_size != sizeof(struct pool) + sizeof(struct count_table);
        SHARE_COUNTS(source, row_owners);
        SHARE_COUNTS(source, probe_columns);
        SHARE_COUNTS(source, count_rows);
    } else {
        share(source, &pool_arrays.rings.any, sizeof(struct pool),
              (runtime.pool_size - sizeof(struct pool)) / LARGE_CHUNK_SIZE, LARGE_CHUNK_SIZE);
    }
}

static void note_without_mapping(int descriptor)
{
    struct untraced note = {.cause = UNTRACED_NO_MEMORY};

    text_append(note.path, runtime.program);
    SYSCALL(pwrite64, descriptor, &note, sizeof note, offsetof(struct pool, unmapped));
}

bool pool_map_file(int descriptor)
{
    struct pool_memory source = {.descriptor = descriptor};

    runtime.pool = (struct pool *)map_part(&source, 0, HEAD_SIZE);
    if (!runtime.pool)
        note_without_mapping(descriptor);
    if (runtime.pool && !lazy_can_grow_from(runtime.pool))
        source.whole = map_part(&source, 0, runtime.pool_size);
    if (!source.failed)
        share_arrays(&source);
    return !source.failed;
}

bool pool_map_segment(int segment)
{
    long start = SYSCALL(shmat, segment, NULL, 0);
    struct pool_memory source = {0};

    if (start < 0)
        return false;
    own_mapping_add(start, runtime.pool_size, true);
    SYSCALL(madvise, start, runtime.pool_size, MADV_DONTDUMP);
    runtime.pool = (struct pool *)start;
    source.whole = (char *)start;
    share_arrays(&source);
    return !source.failed;
}
