/* The table of compiled captures. Each is written once, so hooks read it without a lock. */
#include "libmcount/values/values.h"

enum { FIRST_TABLE_SIZE = 256 << 10 };

const struct capture_table *ftr_captures;

/* Null if the table does not reach that far. */
static struct compiled_capture *captures_of(const struct capture_table *table, uint32_t probe)
{
    size_t offset = (size_t)probe * COMPILED_PAIR_SIZE;

    return table && probe && offset < table->size ? (void *)((uintptr_t)table + offset) : NULL;
}

/* The new table starts empty. The old one stays, as hooks may be reading it. */
static void grow(const struct capture_table *old, uint32_t probe)
{
    static bool has_failed;
    size_t size = FIRST_TABLE_SIZE;
    struct capture_table *table;

    while (size <= (size_t)probe * COMPILED_PAIR_SIZE)
        size *= 4;
    table = has_failed ? NULL : map_private(size);
    has_failed = !table;
    if (!table)
        return;
    table->size = size;
    if (!shared_replace(&ftr_captures, old, table))
        pages_unmap((uintptr_t)table, size);
}

void capture_compile(const struct hooked_call *call, struct capture_program program)
{
    const struct capture_table *table = shared_load(&ftr_captures);
    uint32_t probe = call->tag >> RECORD_DETAIL_SHIFT;
    struct compiled_capture *compiled = captures_of(table, probe);

    if (!compiled) {
        if (probe && ftr_rseq_cs_offset)
            grow(table, probe);
        return;
    }
    compiled += !call->is_entry;
    if (shared_load(&compiled->state) != COMPILED_NOT_YET ||
        !shared_replace(&compiled->state, COMPILED_NOT_YET, COMPILED_NEVER))
        return;
    compiled->plan = pool_plan_word(probe) & -PLAN_ALIGNMENT;
    shared_store(&compiled->state,
                 program.steps ? arch_compile_capture(program.steps, program.count, compiled)
                               : COMPILED_NOTHING);
}

void capture_follow_plan(uint32_t probe)
{
    struct compiled_capture *compiled = captures_of(shared_load(&ftr_captures), probe);

    for (int end = 0; compiled && end < 2; end++)
        if (shared_load(&compiled[end].state) > COMPILED_NEVER &&
            compiled[end].plan != (pool_plan_word(probe) & -PLAN_ALIGNMENT))
            shared_store(&compiled[end].state, COMPILED_NEVER);
}
