/* Hardware counters need a PMU, so here the kernel's page and the processor are played by the test.
 */
#include "tests/support/unit.h"

#include "libmcount/counters/page.h"

static struct perf_event_mmap_page page;
static uint64_t registers[4];
static bool moves_during_reading;

uint64_t arch_read_counter(uint32_t number)
{
    uint64_t value = registers[number];

    /* As when the thread is switched out, and its count comes back in another register. */
    if (moves_during_reading) {
        moves_during_reading = false;
        page.lock += 2;
        page.index = 1;
        page.offset = 5000;
        return 12345;
    }
    return value;
}

static void start_page(void)
{
    page = (struct perf_event_mmap_page){.index = 3,
                                         .offset = 1000,
                                         .time_enabled = 70,
                                         .time_running = 70,
                                         .cap_user_rdpmc = 1,
                                         .pmc_width = 48};
}

TEST(a_register_is_signed_and_added_to_the_offset)
{
    struct raw_count raw;

    start_page();
    registers[2] = (UINT64_C(1) << 48) - 10;
    assert_true(read_hardware_count(&page, &raw));
    assert_int_equal(raw.count, 990);
    assert_int_equal(raw.missed, 0);
}

TEST(a_reading_that_was_interrupted_is_made_again)
{
    struct raw_count raw;

    start_page();
    registers[0] = 7;
    moves_during_reading = true;
    assert_true(read_hardware_count(&page, &raw));
    assert_int_equal(raw.count, 5007);
}

TEST(an_event_that_lost_its_register_says_so)
{
    struct raw_count raw;

    start_page();
    page.time_enabled = 100;
    assert_true(read_hardware_count(&page, &raw));
    assert_int_equal(raw.missed, 30);
    page.index = 0;
    assert_false(read_hardware_count(&page, &raw));
    start_page();
    page.cap_user_rdpmc = 0;
    assert_false(read_hardware_count(&page, &raw));
}

TEST(a_hybrid_processor_has_the_sum_of_its_kinds_of_core)
{
    struct perf_event_mmap_page pages[2];
    struct raw_count raw;

    start_page();
    pages[0] = pages[1] = page;
    pages[0].index = 0;
    pages[1].time_enabled = 70 + 70 + 5;
    registers[2] = 7;
    assert_true(read_hybrid_count(pages, 2, sizeof *pages, &raw));
    assert_int_equal(raw.count, 2007);
    assert_int_equal(raw.missed, 0);
    /* A millisecond on a core where its event had no register. */
    pages[1].time_enabled += 1000000;
    assert_true(read_hybrid_count(pages, 2, sizeof *pages, &raw));
    assert_true(raw.missed > 0);
    /* The other kind of core may lack a seventh register. */
    pages[1].index = 7;
    assert_false(read_hybrid_count(pages, 2, sizeof *pages, &raw));
    pages[1].index = 0;
    assert_false(read_hybrid_count(pages, 2, sizeof *pages, &raw));
}

TEST(a_hybrid_reading_that_was_interrupted_is_made_again)
{
    struct raw_count raw;

    start_page();
    registers[0] = 7;
    moves_during_reading = true;
    assert_true(read_hybrid_count(&page, 1, sizeof page, &raw));
    assert_int_equal(raw.count, 5007);
}

TEST(a_ring_gives_its_last_count_and_shows_what_it_lacks)
{
    struct {
        struct perf_event_mmap_page page;
        struct count_sample ring[4];
    } mapping = {.page = {.data_offset = sizeof mapping.page, .data_size = sizeof mapping.ring}};
    struct raw_count raw;

    assert_true(read_software_count(&mapping.page, &raw));
    assert_int_equal(raw.count, 0);
    mapping.page.data_head = 8 * sizeof *mapping.ring;
    mapping.ring[3] = (struct count_sample){{PERF_RECORD_SAMPLE, 0, sizeof *mapping.ring}, 9};
    assert_true(read_software_count(&mapping.page, &raw));
    assert_int_equal(raw.count, 9);
    assert_int_equal(raw.missed, 1);
    mapping.ring[3].header.type = PERF_RECORD_THROTTLE;
    assert_false(read_software_count(&mapping.page, &raw));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_register_is_signed_and_added_to_the_offset),
        cmocka_unit_test(a_reading_that_was_interrupted_is_made_again),
        cmocka_unit_test(an_event_that_lost_its_register_says_so),
        cmocka_unit_test(a_hybrid_processor_has_the_sum_of_its_kinds_of_core),
        cmocka_unit_test(a_hybrid_reading_that_was_interrupted_is_made_again),
        cmocka_unit_test(a_ring_gives_its_last_count_and_shows_what_it_lacks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
