#include "tests/support/unit.h"

#include "utils/base/bytes.h"
#include "utils/base/cpus.h"
#include "utils/base/heap.h"
#include "utils/base/map.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

TEST(numbers_come_back_from_bytes)
{
    bytes_t bytes = {0};
    struct cursor cursor;

    for (int shift = 0; shift < 64; shift++)
        bytes_put_varint(&bytes, UINT64_MAX >> shift);
    bytes_put_fixed(&bytes, 0x010203, 3);
    assert_int_equal(*array_last(&bytes), 1);
    cursor = cursor_over(bytes.items, bytes.count);
    for (int shift = 0; shift < 64; shift++)
        assert_int_equal(cursor_varint(&cursor), UINT64_MAX >> shift);
    assert_int_equal(cursor_fixed(&cursor, 3), 0x010203);
    assert_false(cursor.failed || cursor.left);
    array_free(&bytes);
}

TEST(cursor_fails_for_good)
{
    static const char *const bad[] = {"\x80", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02",
                                      "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"};
    struct cursor cursor = cursor_over("\5abc", 4);

    assert_true(cursor_sized(&cursor).failed);
    assert_int_equal(cursor_fixed(&cursor, 1), 0);
    assert_true(cursor_take(&cursor, 0).failed);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cursor = cursor_over(bad[i], strlen(bad[i]));
        assert_int_equal(cursor_varint(&cursor), 0);
        assert_true(cursor.failed);
    }
}

TEST(signed_numbers_and_text_come_back_from_bytes)
{
    static const int64_t numbers[] = {0, -1, 1, -64, 64, INT64_MIN, INT64_MAX};
    bytes_t bytes = {0};
    struct cursor cursor;
    char *line;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        bytes_put_signed(&bytes, numbers[i]);
    assert_memory_equal(bytes.items, "\0\1\2\x7f\x80\1", 6);
    bytes_put_text(&bytes, "one\ntwo");
    bytes_as_text(&bytes);
    cursor = cursor_over(bytes.items, bytes.count);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(cursor_signed(&cursor), numbers[i]);
    assert_string_equal(line = cursor_line(&cursor), "one");
    assert_string_equal(cursor.next, "two");
    assert_int_equal(cursor.left, 3);
    free(line);
    array_free(&bytes);
}

TEST(heap_orders_by_key_then_rank)
{
    uint64_t seed = 1, last = 0;
    heap_t heap = {0};

    for (uint64_t rank = 1000; rank; rank--)
        heap_push(&heap, (struct heap_entry){random_below(&seed, 50), rank, NULL});
    for (int i = 0; i < 1000; i++) {
        uint64_t key = heap_least_key(&heap);
        struct heap_entry entry = heap_pop(&heap);

        assert_int_equal(entry.key, key);
        assert_true((key << 32 | entry.rank) > last);
        last = key << 32 | entry.rank;
    }
    assert_int_equal(heap_least_key(&heap), UINT64_MAX);
    array_free(&heap);
}

struct tree_item {
    struct rb_node node;
    int key;
    int serial;
};

static int compare_tree_items(const void *a, const void *b, void *sign)
{
    return *(int *)sign *
           COMPARE(((const struct tree_item *)a)->key, ((const struct tree_item *)b)->key);
}

static int height_of(const struct rb_node *node)
{
    int left = node ? height_of(RB_LEFT(node, link)) : -1;
    int right = node ? height_of(RB_RIGHT(node, link)) : -1;

    return 1 + MAX(left, right);
}

TEST(tree_merges_items_and_stays_balanced_and_in_order)
{
    struct rb_tree tree = {0};
    int falling = -1, expected = 1023;
    struct tree_item *item;
    bool is_new;

    for (int i = 0; i < 2048; i++) {
        item = rb_intern(&tree, &(struct tree_item){.key = i % 1024, .serial = i}, sizeof *item,
                         compare_tree_items, &falling, &is_new);
        assert_int_equal(is_new, i < 1024);
        assert_int_equal(item->serial, i % 1024);
    }
    assert_in_range(height_of(RB_ROOT(&tree)), 11, 20);
    for (int key = 0; key < 1024; key += 2) {
        item = rb_find(&tree, &(struct tree_item){.key = key}, compare_tree_items, &falling);
        rb_remove(&tree, item);
        free(item);
    }
    assert_null(rb_find(&tree, &(struct tree_item){.key = 2}, compare_tree_items, &falling));
    for (item = rb_first(&tree); item; item = rb_next(item), expected -= 2)
        assert_int_equal(item->key, expected);
    assert_int_equal(expected, -1);
    assert_int_equal(((struct tree_item *)rb_previous(rb_last(&tree)))->key, 3);
    rb_clear(&tree, free);
    assert_null(rb_first(&tree));
}

TEST(tree_orders_an_array_with_ties_in_place_under_any_limit)
{
    enum { COUNT = 60, KEYS = 5 };
    int rising = 1;

    for (size_t most = 0; most <= COUNT + 1; most++) {
        struct tree_item items[COUNT];

        for (int i = 0; i < COUNT; i++)
            items[i] = (struct tree_item){.key = KEYS - 1 - i % KEYS, .serial = i / KEYS};
        assert_int_equal(rb_order(items, COUNT, sizeof *items, most, compare_tree_items, &rising),
                         MIN(most, COUNT));
        for (size_t i = 0; i < MIN(most, COUNT); i++) {
            assert_int_equal(items[i].key, i / (COUNT / KEYS));
            assert_int_equal(items[i].serial, i % (COUNT / KEYS));
        }
    }
}

TEST(map_finds_neighbours)
{
    struct map map = {0};
    int low, high, other;

    assert_null(map_at_or_below(&map, 5));
    assert_null(map_put(&map, 20, &other));
    assert_null(map_put(&map, 10, &low));
    assert_ptr_equal(map_put(&map, 20, &high), &other);
    assert_null(map_get(&map, 15));
    assert_null(map_at_or_below(&map, 9));
    assert_ptr_equal(map_at_or_below(&map, 10), &low);
    assert_ptr_equal(map_at_or_below(&map, 19), &low);
    assert_ptr_equal(map_at_or_below(&map, 99), &high);
    assert_ptr_equal(map_at_or_above(&map, 11), &high);
    assert_null(map_at_or_above(&map, 21));
    assert_ptr_equal(map_pop(&map), &low);
    assert_ptr_equal(map_remove(&map, 20), &high);
    assert_null(map_pop(&map));
}

TEST(sorted_array_is_searched)
{
    ARRAY(struct heap_entry) array = {0};

    array_extend(&array, 2);
    array_add(&array, {.key = 5});
    assert_int_equal(array_count_up_to(&array, key, 4), 2);
    assert_int_equal(array_count_up_to(&array, key, 5), 3);
    array.items[0].rank = UINT64_MAX;
    array.items[1].rank = 9;
    array.items[2].rank = 8;
    array_sort_by(&array, rank);
    assert_null(array_at_or_below(&array, rank, 7));
    assert_ptr_equal(array_at_or_below(&array, rank, 99), &array.items[1]);
    assert_int_equal(array.items[0].key, 5);
    assert_int_equal(array_last(&array)->rank, UINT64_MAX);
    array_free(&array);
}

TEST(map_makes_a_missing_value_once)
{
    struct map map = {0};
    uint64_t *value = map_intern(&map, 3, sizeof *value);

    assert_int_equal(*value, 0);
    assert_ptr_equal(map_intern(&map, 3, sizeof *value), value);
    assert_ptr_not_equal(map_intern(&map, 4, sizeof *value), value);
    map_clear(&map, free);
}

TEST(units_round_to_the_nearest)
{
    assert_string_equal(duration_text(0).text, "0.000 us");
    assert_string_equal(duration_text(999999).text, "999.999 us");
    assert_string_equal(duration_text(1000500).text, "1.001 ms");
    assert_string_equal(duration_text(999999499).text, "999.999 ms");
    assert_string_equal(duration_text(999999500).text, "1.000 s");
    assert_string_equal(duration_text(UINT64_MAX).text, "18446744073.710 s");
    assert_string_equal(count_text(999).text, "999");
    assert_string_equal(count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(size_text(999).text, "999 B");
    assert_string_equal(size_text(999950).text, "1.0 MB");
    assert_string_equal(size_text(UINT64_MAX).text, "18.4 EB");
}

TEST(counts_are_parsed)
{
    static const char *const bad[] = {"", " ", "-1", "1.5", "1 2", "0x10", "18446744073709551616"};
    struct error error;
    uint64_t count;

    assert_true(parse_count(" 010\t", &count, &error));
    assert_int_equal(count, 10);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_count(bad[i], &count, &error));
}

TEST(text_is_escaped)
{
    assert_made_text(valid_text("\n\xc3\xa9\xc3"), "\n\xc3\xa9\\xc3");
    assert_made_text(valid_text("\xc0\x80\xed\xa0\x80"), "\\xc0\\x80\\xed\\xa0\\x80");
    assert_made_text(valid_text("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
    assert_made_text(printable_text("\t\xc2\x9b\xe2\x81\xa6"), "\\x09\\xc2\\x9b\\xe2\\x81\\xa6");
    assert_int_equal(text_width("e\xcc\x81\xe6\x97\xa5"), 3);
    assert_made_text(shell_words((char *[]){"./a", "", "it's", "$x", NULL}),
                     "./a '' 'it'\\''s' '$x'");
}

TEST(lists_and_choices_forgive_typing)
{
    static const char *const choices[] = {"total", "self-max", NULL};
    texts_t items = {0};
    struct error error;
    int index;

    split_list(" a b ,,\tc, ", &items);
    array_add(&items, NULL);
    assert_made_text(join_list((const char *const *)items.items), "a b, c");
    texts_free(&items);
    assert_true(choose("-s", " Self_MAX ", choices, &index, &error));
    assert_int_equal(index, 1);
    assert_false(choose("-s", "ttoal", choices, &index, &error));
    assert_string_equal(error.text, "-s: 'ttoal' is unknown; did you mean 'total'?");
    assert_false(choose("-s", "Sel", choices, &index, &error));
    assert_string_equal(error.text, "-s: 'Sel' is unknown; did you mean 'self-max'?");
    assert_false(choose("-s", "", choices, &index, &error));
    assert_string_equal(error.text, "-s: '' is unknown; choose from total, self-max");
}

TEST(thread_that_is_moved_keeps_its_cpus)
{
    cpu_set_t before, after;

    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    move_off_this_cpu(pthread_self());
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_back_from_bytes),
        cmocka_unit_test(cursor_fails_for_good),
        cmocka_unit_test(signed_numbers_and_text_come_back_from_bytes),
        cmocka_unit_test(heap_orders_by_key_then_rank),
        cmocka_unit_test(tree_merges_items_and_stays_balanced_and_in_order),
        cmocka_unit_test(tree_orders_an_array_with_ties_in_place_under_any_limit),
        cmocka_unit_test(map_finds_neighbours),
        cmocka_unit_test(sorted_array_is_searched),
        cmocka_unit_test(map_makes_a_missing_value_once),
        cmocka_unit_test(units_round_to_the_nearest),
        cmocka_unit_test(counts_are_parsed),
        cmocka_unit_test(text_is_escaped),
        cmocka_unit_test(thread_that_is_moved_keeps_its_cpus),
        cmocka_unit_test(lists_and_choices_forgive_typing),
    };

    text_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
