#include "utils/trace/write/preamble.h"

static void keep_thread(struct preamble *preamble, const struct thread_entry *thread)
{
    array_extend(&preamble->threads, thread->id + 1);
    preamble->threads.items[thread->id].count = 0;
    entry_put(&preamble->threads.items[thread->id], ENTRY_THREAD, thread);
}

void preamble_add(struct preamble *preamble, enum entry_type type, const void *entry)
{
    if (type == ENTRY_THREAD)
        keep_thread(preamble, entry);
    else if (entry_outlasts_file(type))
        entry_put(&preamble->entries, type, entry);
}

void preamble_end_thread(struct preamble *preamble, uint32_t id)
{
    array_add(&preamble->ended_threads, id);
}

bool preamble_reuse_thread(struct preamble *preamble, uint64_t *id)
{
    if (!preamble->spare_threads.count)
        return false;
    *id = preamble->spare_threads.items[--preamble->spare_threads.count];
    return true;
}

static int compare_highest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

bytes_t preamble_start_file(struct preamble *preamble)
{
    bytes_t all = {0};

    array_for_each(id, &preamble->ended_threads)
        array_add(&preamble->spare_threads, *id);
    preamble->ended_threads.count = 0;
    /* So that the new threads of a file are listed in the order in which they came. */
    array_sort(&preamble->spare_threads, compare_highest_first);
    bytes_put(&all, preamble->entries.items, preamble->entries.count);
    array_for_each(thread, &preamble->threads)
        bytes_put(&all, thread->items, thread->count);
    return all;
}

void preamble_deinit(struct preamble *preamble)
{
    array_for_each(thread, &preamble->threads)
        array_free(thread);
    array_free(&preamble->threads);
    array_free(&preamble->entries);
    array_free(&preamble->ended_threads);
    array_free(&preamble->spare_threads);
}
