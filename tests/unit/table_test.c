#include "cmd/view/table/table.h"
#include "tests/support/unit.h"
#include "utils/base/text.h"

static void add_row(struct table *table, const char *name, number_t ns, bool is_timed)
{
    table_add_known(table, is_timed, ns, CELL_BLANK);
    table_add_number(table, 0);
    table_add_number(table, 1234);
    table_add_text(table, name);
}

/* The same rows, whatever the format. The caller frees it. */
static char *written(enum format format, size_t most_rows)
{
    struct printout printout;
    struct result result;
    struct table table;

    printout_start(&printout);
    result = result_start(&printout.output, format, (struct completeness){true, 0});
    table = table_start(&result, "locks");
    table.most_rows = most_rows;
    table_add_column(&table, "Waited", "wait-sum", VALUE_TIME, SORT_KEY);
    table_add_column(&table, "Errors", "errors", VALUE_COUNT, RARE_IN_TEXT | NO_MARKDOWN);
    table_add_column(&table, NULL, "pid", VALUE_ID, NO_JSON);
    table_add_column(&table, "Lock", "name", VALUE_TEXT, 0);
    add_row(&table, "idle", 0, false);
    add_row(&table, "b|\033", 1500, true);
    add_row(&table, "=a,", 1500, true);
    add_row(&table, "c", 2000000, true);
    table_finish(&table);
    result_finish(&result);
    return printout_finish(&printout);
}

static void assert_written(enum format format, size_t most_rows, const char *expected)
{
    AUTO_FREE char *text = written(format, most_rows);

    assert_string_equal(text, expected);
}

TEST(text_is_aligned_ordered_and_without_empty_columns)
{
    assert_written(FORMAT_TEXT, 0,
                   "    Waited  Lock\n"
                   "  2.000 ms  c\n"
                   "  1.500 us  b|\\x1b\n"
                   "  1.500 us  =a,\n"
                   "         -  idle\n");
}

TEST(csv_has_units_in_its_keys_and_no_formulas)
{
    assert_written(FORMAT_CSV, 0,
                   "wait_sum_ns,errors,pid,name\n"
                   "2000000,0,1234,c\n"
                   "1500,0,1234,b|\\x1b\n"
                   "1500,0,1234,\"'=a,\"\n"
                   ",0,1234,idle\n");
}

TEST(markdown_keeps_the_first_of_tied_rows_under_a_limit)
{
    assert_written(FORMAT_MARKDOWN, 2,
                   "| Waited | Lock |\n"
                   "|---:|---|\n"
                   "| 2.000 ms | `c` |\n"
                   "| 1.500 us | `b\\|\\x1b` |\n");
}

TEST(json_has_numbers_and_nulls)
{
    AUTO_FREE char *text = written(FORMAT_JSON, 0), *compact = without_blanks(text);

    assert_non_null(strstr(
        compact, "\"locks\":[\n{\n\"wait_sum_ns\":2000000,\n\"errors\":0,\n\"name\":\"c\"\n}"));
    assert_non_null(
        strstr(compact, "{\n\"wait_sum_ns\":null,\n\"errors\":0,\n\"name\":\"idle\"\n}\n]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_aligned_ordered_and_without_empty_columns),
        cmocka_unit_test(csv_has_units_in_its_keys_and_no_formulas),
        cmocka_unit_test(markdown_keeps_the_first_of_tied_rows_under_a_limit),
        cmocka_unit_test(json_has_numbers_and_nulls),
    };

    text_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
