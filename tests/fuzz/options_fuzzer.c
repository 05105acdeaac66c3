/* Gives the input to each parser of an option's value. */
#include "cmd/view/call_lines.h"
#include "cmd/view/table_plan.h"
#include "tests/fuzz/fuzzer.h"
#include "utils/base/units.h"

static void plan_table(const struct column_set *set, const struct table_request *request)
{
    struct error error = {{0}};
    struct table_plan plan;

    if (table_plan_init(&plan, set, request, &error))
        assert(plan.shown.count && plan.sort_keys.count);
    else
        assert(*error.text);
    table_plan_deinit(&plan);
}

static void parse_as_columns(const char *value)
{
    texts_t keys = {0};

    split_list(value, &keys);
    array_for_each(key, &keys)
        assert(**key && !strchr(*key, ','));
    plan_table(&thread_columns, &(struct table_request){.fields = keys, .sort_keys = keys});
    for (enum table_mode mode = MODE_SUMS; mode < MODES; mode++) {
        plan_table(&function_columns, &(struct table_request){.mode = mode, .fields = keys});
        plan_table(&function_columns,
                   &(struct table_request){.mode = mode, .sort_keys = keys, .is_diff = true});
    }
    texts_free(&keys);
}

/* A message quotes the value. */
static void quote(char *value)
{
    AUTO_FREE char *words = shell_words((char *[]){value, NULL});
    AUTO_FREE char *printable = printable_text(words);
    AUTO_FREE char *again = printable_text(printable);

    assert(same_text(printable, again));
    for (const char *next = printable; *next; next++)
        assert((unsigned char)*next >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *value = allocated(strndup((const char *)data, size));
    struct line_layout layout = default_line_layout();
    struct error error;
    uint64_t count;

    text_init();
    if (parse_count(value, &count, &error))
        assert(!value[strspn(value, " \t0123456789")]);
    if (parse_line_fields(value, &layout, &error))
        assert(layout.field_count <= LINE_FIELDS);
    parse_as_columns(value);
    quote(value);
    return 0;
}
