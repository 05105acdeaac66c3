/* The kernel tells of a loss only with its next record, so a ring that was full must show it. */
#include "tests/support/unit.h"

#include "cmd/record/kernel/perf_rings.h"

enum { RING_RECORDS = 64 };

struct record {
    struct perf_event_header header;
    uint64_t rest[7];
};

struct mapped_ring {
    struct perf_event_mmap_page header;
    struct record records[RING_RECORDS];
};

/* Reads all of `count` records, and gives room back after the first `early` of them. */
static bool overflows(size_t count, size_t early)
{
    struct mapped_ring memory = {.header = {.data_offset = offsetof(struct mapped_ring, records),
                                            .data_head = count * sizeof(struct record)}};
    struct perf_ring ring = {.header = &memory.header, .size = sizeof memory.records};
    struct perf_rings rings = {0};

    for (size_t i = 0; i < count; i++)
        memory.records[i].header =
            (struct perf_event_header){.type = PERF_RECORD_SAMPLE, .size = sizeof(struct record)};
    for (size_t i = 0; perf_ring_peek(&ring) != UINT64_MAX; i++) {
        if (i == early)
            perf_ring_release(&ring);
        perf_ring_take(&rings, &ring);
    }
    return perf_ring_has_overflowed(&ring);
}

TEST(a_full_ring_is_noticed_however_it_is_read)
{
    for (size_t early = 0; early < RING_RECORDS; early++) {
        assert_true(overflows(RING_RECORDS - 1, early));
        assert_false(overflows(RING_RECORDS / 2, early));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_full_ring_is_noticed_however_it_is_read)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
