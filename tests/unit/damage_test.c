/* A trace cut at every byte, and with every byte changed. */
#include "tests/support/unit.h"

#include "tests/support/bare_trace.h"
#include "tests/support/memory_trace.h"
#include "utils/analysis/profile/profile.h"

struct reading {
    bool opened;
    bool complete;
    uint64_t counted_calls; /* by the profile */
    events_t entries;       /* new calls, by the timeline */
};

static struct reading read_file(const uint8_t *data, size_t size)
{
    struct reading reading = {0};
    struct catalog catalog = {0};
    struct profile profile = {0};
    AUTO_FREE uint32_t *indexes = NULL;
    struct error error = {{0}};
    struct trace trace;
    events_t events;

    reading.opened = memory_trace_open(&trace, data, size, &error);
    if (!reading.opened) {
        assert_memory_equal(error.text, "trace ", strlen("trace "));
        return reading;
    }
    indexes = catalog_add(&catalog, &trace);
    name_functions(catalog.functions.items, catalog.functions.count, NAME_SHORT);
    profile_add(&profile, &trace, EVERY_RUN, &catalog, indexes);
    reading.counted_calls = profile.calls;
    reading.complete = trace_is_complete(&trace);
    events = read_events(&trace, IN_THREAD_ORDER);
    array_for_each(event, &events)
        if (event->kind == EVENT_ENTER && event->origin == CALL_ENTERED)
            array_add(&reading.entries, *event);
    array_free(&events);
    profile_deinit(&profile);
    catalog_deinit(&catalog);
    trace_close(&trace);
    return reading;
}

/* Gives the number of calls that are left, all of which must be calls of the whole trace. */
static size_t check_damaged(const struct reading *whole, const uint8_t *data, size_t size)
{
    struct reading part = read_file(data, size);
    size_t count = part.entries.count;

    assert_false(part.complete);
    assert_int_equal(part.counted_calls, count);
    array_for_each(entry, &part.entries) {
        bool real = false;

        array_for_each(other, &whole->entries)
            real |= entry->time_ns == other->time_ns && entry->thread == other->thread &&
                    entry->function == other->function && entry->depth == other->depth;
        assert_true(real);
    }
    array_free(&part.entries);
    return count;
}

TEST(cut_at_every_byte)
{
    bytes_t file = sample_trace();
    struct reading whole = read_file(file.items, file.count);
    size_t before = 0;

    assert_true(whole.complete);
    for (size_t size = 0; size < file.count; size++) {
        size_t calls = check_damaged(&whole, file.items, size);

        assert_true(calls >= before);
        before = calls;
    }
    assert_int_equal(before, whole.entries.count);
    array_free(&whole.entries);
    array_free(&file);
}

TEST(every_byte_changed)
{
    const size_t most_calls_in_a_block = 22;
    bytes_t file = sample_trace();
    struct reading whole = read_file(file.items, file.count);
    uint64_t seed = 1;

    for (size_t at = 0; at < file.count; at++) {
        uint8_t change = 1 + random_below(&seed, UINT8_MAX);
        size_t calls;

        file.items[at] ^= change;
        calls = check_damaged(&whole, file.items, file.count);
        /* Without its first header, nothing says that there is a run. */
        if (at >= BLOCK_HEADER_SIZE)
            assert_true(calls + most_calls_in_a_block >= whole.entries.count);
        file.items[at] ^= change;
    }
    array_free(&whole.entries);
    array_free(&file);
}

/* Some of these are other well-formed traces. The rest must be caught, and read within bounds. */
TEST(every_byte_changed_behind_the_checksums)
{
    bytes_t sample = sample_trace(), bare = trace_to_bare(&sample);
    size_t caught = 0, accepted = 0;
    uint64_t seed = 2;

    for (size_t at = 0; at < bare.count; at++) {
        uint8_t change = 1 << random_below(&seed, 8);
        struct reading reading;
        bytes_t file;

        bare.items[at] ^= change;
        file = trace_from_bare(bare.items, bare.count);
        reading = read_file(file.items, file.count);
        accepted += reading.complete;
        caught += !reading.complete;
        bare.items[at] ^= change;
        array_free(&reading.entries);
        array_free(&file);
    }
    assert_true(accepted && caught);
    array_free(&sample);
    array_free(&bare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_at_every_byte),
        cmocka_unit_test(every_byte_changed),
        cmocka_unit_test(every_byte_changed_behind_the_checksums),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
