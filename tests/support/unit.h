/* cmocka, with the headers that it needs first, and random numbers that a seed repeats. */
#ifndef FTR_TESTS_SUPPORT_UNIT_H
#define FTR_TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* utils/base/error.h has its own. */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Frees the text. */
#define assert_made_text(text, expected)                                                           \
    do {                                                                                           \
        char *made_ = text;                                                                        \
        assert_string_equal(made_, expected);                                                      \
        free(made_);                                                                               \
    } while (0)

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 32) * bound >> 32;
}

#endif
