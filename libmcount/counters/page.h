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

static inline int64_t read_register(counter_page_t *page, uint32_t index)
{
    uint32_t unused_bits = (64 - page->pmc_width) % 64;

    return (int64_t)(arch_read_counter(index - 1) << unused_bits) >> unused_bits;
}

static inline bool read_hardware_count(counter_page_t *page, struct raw_count *raw)
{
    uint32_t sequence;
    bool is_running;

    do {
        uint32_t index;

        sequence = page->lock;
        index = page->index;
        is_running = page->cap_user_rdpmc && index;
        /* Time for which the thread ran, and the event did not. */
        *raw = (struct raw_count){page->offset, page->time_enabled - page->time_running};
        if (is_running)
            raw->count += read_register(page, index);
    } while (page->lock != sequence);
    return is_running;
}

/*
 * The thread may move to another kind of core just before it reads a register, and would be killed
 * if that core lacks it. Each core of Intel's hybrids has these, at least.
 */
static inline bool is_on_every_core(uint32_t index)
{
    enum { GENERAL = 6, FIXED = 3, FIRST_FIXED = 1 << 30 };

    return index - 1 < GENERAL || index - 1 - FIRST_FIXED < FIXED;
}

/* The sum of a counter's events, of which only the one for the thread's kind of core is running. */
static inline bool read_hybrid_count(counter_page_t *first, unsigned events, size_t page_size,
                                     struct raw_count *raw)
{
    /* The pages are not written at the same moment, so their times never quite add up. */
    enum { SLACK_NS = 100000 };
    uint32_t sequences;
    bool is_running;

    do {
        int64_t uncounted_ns = 0;

        sequences = 0;
        is_running = false;
        raw->count = 0;
        for (unsigned i = 0; i < events; i++) {
            counter_page_t *page = (const volatile void *)((uintptr_t)first + i * page_size);
            uint32_t index;

            sequences += page->lock;
            index = page->index;
            raw->count += page->offset;
            uncounted_ns -= page->time_running;
            if (page->cap_user_rdpmc && is_on_every_core(index)) {
                is_running = true;
                raw->count += read_register(page, index);
                uncounted_ns += page->time_enabled;
            }
        }
        raw->missed = uncounted_ns > 0 ? uncounted_ns / (events > 1 ? SLACK_NS : 1) : 0;
        /* Each only rises, so the sum is the same only if all are. */
        for (unsigned i = 0; i < events; i++)
            sequences -= ((counter_page_t *)((uintptr_t)first + i * page_size))->lock;
    } while (sequences);
    return is_running;
}

#endif
