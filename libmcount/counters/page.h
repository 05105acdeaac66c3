/* Reads a perf event of this thread's from its mapping, as perf_event_open(2) describes. */
#ifndef FTR_LIBMCOUNT_COUNTERS_PAGE_H
#define FTR_LIBMCOUNT_COUNTERS_PAGE_H

#include "arch/contract/values.h"

typedef const volatile struct perf_event_mmap_page counter_page_t;

struct count_sample {
    struct perf_event_header header;
    uint64_t count;
};

/* The ring is mapped read-only, so the kernel overwrites it and never waits for room. */
static inline bool read_software_count(counter_page_t *page, struct raw_count *raw)
{
    uint64_t head;
    struct count_sample last;

    do {
        head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
        last = *(
            const volatile struct count_sample *)((const volatile char *)page + page->data_offset +
                                                  ((head - sizeof last) & (page->data_size - 1)));
    } while (head != page->data_head);
    /* An event that the kernel counted but did not write was seen late, in the wrong call. */
    *raw = head ? (struct raw_count){last.count, last.count - head / sizeof last}
                : (struct raw_count){0, 0};
    return !head || (last.header.type == PERF_RECORD_SAMPLE && last.header.size == sizeof last);
}

static inline bool read_hardware_count(counter_page_t *page, struct raw_count *raw)
{
    uint32_t sequence;
    bool is_running;

    do {
        uint32_t index, unused_bits;

        sequence = page->lock;
        index = page->index;
        unused_bits = (64 - page->pmc_width) % 64;
        is_running = page->cap_user_rdpmc && index;
        /* Time for which the thread ran, and the event did not. */
        *raw = (struct raw_count){page->offset, page->time_enabled - page->time_running};
        if (is_running)
            raw->count += (int64_t)(arch_read_counter(index - 1) << unused_bits) >> unused_bits;
    } while (page->lock != sequence);
    return is_running;
}

#endif
