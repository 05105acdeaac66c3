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

/* As the kernel does, for as long as there is room. Sizes vary, so that records wrap around. */
static void write_records(struct mapped_ring *memory, uint64_t *number, size_t most)
{
    uint64_t *words = (uint64_t *)memory->records, head = memory->header.data_head;

    for (; most; most--, ++*number) {
        struct perf_event_header header = {.type = PERF_RECORD_SAMPLE,
                                           .size = (4 + *number % 5) * sizeof *words};
        uint64_t word;

        if (head + header.size - memory->header.data_tail >= sizeof memory->records)
            break;
        memcpy(&word, &header, sizeof word);
        for (uint64_t end = head + header.size; head < end; head += sizeof word, word = *number)
            words[head % sizeof memory->records / sizeof word] = word;
    }
    memory->header.data_head = head;
}

/* Writes `batches` times while nothing reads, and then reads all; and that again and again. */
static bool overflows_backlog(size_t batches, size_t batch_size)
{
    struct mapped_ring memory = {.header.data_offset = offsetof(struct mapped_ring, records)};
    struct perf_ring ring = {.header = &memory.header, .size = sizeof memory.records};
    struct perf_rings rings = {0};
    uint64_t written = 0, taken = 0;
    bool has_overflowed;

    perf_ring_add_backlog(&ring, 8 * ring.size);
    for (int round = 0; round < 20; round++) {
        for (size_t batch = 0; batch < batches; batch++) {
            write_records(&memory, &written, batch_size);
            perf_ring_fill_backlog(&ring);
        }
        for (; perf_ring_peek(&ring) != UINT64_MAX; taken++) {
            const struct perf_event_header *record = perf_ring_take(&rings, &ring);

            assert_int_equal(record->size, (4 + taken % 5) * sizeof taken);
            for (size_t i = 1; i < record->size / sizeof taken; i++)
                assert_int_equal(((const uint64_t *)record)[i], taken);
        }
        assert_int_equal(taken, written);
    }
    has_overflowed = perf_ring_has_overflowed(&ring);
    assert_true(has_overflowed || written == 20 * batches * batch_size);
    free(ring.backlog);
    array_free(&rings.wrapped);
    return has_overflowed;
}

TEST(a_backlog_keeps_more_than_its_ring_and_shows_a_loss)
{
    assert_false(overflows_backlog(20, RING_RECORDS / 2));
    assert_true(overflows_backlog(40, RING_RECORDS / 2));
    assert_true(overflows_backlog(1, 2 * (size_t)RING_RECORDS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_ring_is_noticed_however_it_is_read),
        cmocka_unit_test(a_backlog_keeps_more_than_its_ring_and_shows_a_loss)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
