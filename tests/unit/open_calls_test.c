/* A ring's two ways to find the open calls agree. */
#include "tests/support/unit.h"

#include "libmcount/abi/ring.h"

enum { RECORDS = 400, LOW = 0x1000, PLACES = 12 };

static uint32_t random_kind(uint64_t *seed, uint32_t rarity)
{
    return random_below(seed, rarity) ? RECORD_ENTER + random_below(seed, RECORD_EXIT)
                                      : random_below(seed, RECORD_RESUME + 1);
}

TEST(from_either_end)
{
    const struct stream_origin origin = {.stack_low = LOW, .stack_high = LOW + 8 * PLACES};
    static struct record records[RECORDS], followed[MOST_CONTEXT], recalled[MOST_CONTEXT];
    uint32_t compared = 0, given_up = 0;

    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        const struct record *end = records + random_below(&seed, RECORDS);
        uint32_t count;

        /* Some are on other stacks. */
        for (uint32_t i = 0; i < RECORDS; i++)
            records[i] = record_make(i, LOW - 8 + 8 * random_below(&seed, PLACES + 2),
                                     record_tag(random_kind(&seed, 30), i));
        count = recall_open_calls(records, end, &origin, recalled);
        given_up += count == UINT32_MAX;
        if (count == UINT32_MAX)
            continue;
        assert_int_equal(count, follow_open_calls(records, end, &origin, followed));
        assert_memory_equal(recalled, followed, count * RECORD_SIZE);
        compared += count > 1;
    }
    assert_true(compared > 500 && given_up > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(from_either_end)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
