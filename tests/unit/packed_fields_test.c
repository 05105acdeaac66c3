/* The conversions are part of the trace format, so these results may never change. */
#include "tests/support/unit.h"
#include "utils/trace/packed_fields.h"

#define DATA(text) cursor_over(text, sizeof(text) - 1)

static void expect(const struct pattern_entry *patterns, size_t count, struct cursor data,
                   const char *text, const int64_t *number)
{
    struct unpacked_fields unpacked = {0};
    struct cursor note = unpack_fields(&unpacked, patterns, count, data);
    AUTO_FREE char *shown = fields_text(note, ", ");
    struct field first;

    assert_string_equal(shown, text);
    assert_true(field_read(&note, &first));
    assert_int_equal(first.is_number, number != NULL);
    assert_int_equal(first.number, number ? *number : 0);
    unpacked_fields_deinit(&unpacked);
}

static void expect_one(const char *pattern, struct cursor data, const char *text,
                       const int64_t *number)
{
    expect(&(struct pattern_entry){.has_number = 1, .name = "", .pattern = pattern}, 1, data, text,
           number);
}

static void every_conversion(void **state)
{
    (void)state;
    expect_one("%d1 %u1 %x2", DATA("\xfe\xfe\x0b\x0a"), "-2 254 0xa0b", &(int64_t){-2});
    expect_one("%d8", DATA("\0\0\0\0\0\0\0\x80"), "-9223372036854775808", &(int64_t){INT64_MIN});
    expect_one("%p2 {%p1, %x1}", DATA("\0\x10\0\0"), "0x1000 {NULL, 0}", &(int64_t){4096});
    expect_one("%n%s%%", DATA("\1\7\0\0\0\0\0\0\0SEVEN\0"), "SEVEN%", &(int64_t){7});
    expect_one("%n%s %u1", DATA("\0wide\0\3"), "wide 3", NULL);
}

static void what_cannot_be_known_is_a_question_mark(void **state)
{
    static const char *const bad[] = {"%", "%d", "%d0", "%d9", "%q", "%u4", "%u1%u2", "%s", "%n"};
    const struct pattern_entry patterns[] = {{5, 1, 1, 0, "a", "%u1"}, {7, 0, 2, 0, "c", "%u1"}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_one(bad[i], DATA("\1\2"), "?", NULL);
    expect(patterns, 2, DATA("\1\2"), "a=1, ?", NULL);
    expect(patterns, 1, DATA("\1\2"), "a=1, ?", NULL);
    expect(NULL, 0, DATA("\1\2"), "?", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_conversion),
                                       cmocka_unit_test(what_cannot_be_known_is_a_question_mark)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
