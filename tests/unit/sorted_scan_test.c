#include "tests/support/unit.h"

#include "cmd/view/query/sorted_scan.h"

enum { ROWS = 20000, KEYS = 200 };
enum { KEY, SERIAL, NUMBER, TEXT };

static unsigned passes;

/* Key 7 has a third of the rows, and the numbers have every length. */
static void make_row(int64_t serial, struct datum *row)
{
    row[KEY] = datum_if(serial % 101, integer_datum(serial % 3 ? serial * 37 % KEYS : 7));
    row[SERIAL] = integer_datum(serial);
    row[NUMBER] = integer_datum(UINT64_MAX >> serial % 64);
    row[TEXT] = text_datum(serial % 5 ? NULL : "text");
}

static void open_rows(void *state, const struct row_request *request)
{
    (void)state, (void)request;
    passes++;
}

static bool next_row(void *state, struct datum *row)
{
    int64_t *serial = state;

    make_row(*serial, row);
    return ++*serial <= ROWS;
}

static const struct sql_column columns[] = {{"key", DATUM_INTEGER, IS_SORTABLE | MAY_BE_NULL},
                                            {"serial", DATUM_INTEGER, IS_SERIAL},
                                            {"number", DATUM_INTEGER, 0},
                                            {"text", DATUM_TEXT, MAY_BE_NULL}};
static const struct sql_table table = {
    "rows",          columns, COUNT_OF(columns), .state_size = sizeof(int64_t), .open = open_rows,
    .next = next_row};

/* Returns how often the table was read. */
static unsigned check_sorting(size_t budget_bytes)
{
    struct query_subject subject = {0};
    struct scan scan = {&table, .request = {&subject, UINT32_MAX, &(conditions_t){0}}};
    struct sort_order order = {.layout = {.key_count = 1, .keys = {KEY}}};
    struct datum row[MOST_COLUMNS] = {0}, expected[MOST_COLUMNS];
    int64_t count = 0, last_key = NULL_KEY, last_serial = -1;
    struct sorted_scan *sorted;

    passes = 0;
    row_layout_pack(&order.layout, &table, ~COLUMN_BIT(KEY));
    sorted = sorted_scan_create(&scan, &order, budget_bytes);
    for (; sorted_scan_next(sorted, row); count++) {
        int64_t key = datum_key(&row[KEY]);

        assert_true(key > last_key || (key == last_key && row[SERIAL].number > last_serial));
        last_key = key;
        last_serial = row[SERIAL].number;
        make_row(last_serial, expected);
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            assert_int_equal(row[i].type, expected[i].type);
            assert_int_equal(datum_key(&row[i]), datum_key(&expected[i]));
        }
    }
    assert_int_equal(count, ROWS);
    sorted_scan_destroy(sorted);
    return passes;
}

TEST(rows_that_fit_are_read_once)
{
    assert_int_equal(check_sorting(SORTING_BYTES), 1);
}

TEST(a_small_budget_takes_a_bounded_number_of_passes)
{
    assert_in_range(check_sorting(100000), 2, 4);
    assert_in_range(check_sorting(0), 5, 10);
}

TEST(an_index_keeps_to_its_limit)
{
    struct row_request request = {.columns = UINT32_MAX, .conditions = &(conditions_t){0}};
    struct row_index *index = row_index_create(&table, &request, SERIAL, SIZE_MAX);

    assert_non_null(index);
    assert_null(row_index_create(&table, &request, SERIAL, index->size - 1));
    row_index_destroy(index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_that_fit_are_read_once),
        cmocka_unit_test(a_small_budget_takes_a_bounded_number_of_passes),
        cmocka_unit_test(an_index_keeps_to_its_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
