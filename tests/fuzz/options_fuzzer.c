/* Gives the input to each parser of an option's value. */
#include "cmd/gate.h"
#include "cmd/record/resources/request.h"
#include "cmd/view/metrics/column_choice.h"
#include "cmd/view/replay/call_lines.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/memory_trace.h"
#include "utils/base/units.h"
#include "utils/catalog/lookup.h"
#include "utils/filter/condition.h"

static void choose_columns(const struct metric_set *set, const struct table_request *request)
{
    struct error error = {{0}};
    struct column_choice choice;

    if (column_choice_init(&choice, set, request, &error))
        assert(choice.shown.count && choice.sort_keys.count);
    else
        assert(*error.text);
    column_choice_deinit(&choice);
}

static void parse_as_columns(const char *value)
{
    texts_t keys = {0};

    split_list(value, &keys);
    array_for_each(key, &keys)
        assert(**key && !strchr(*key, ','));
    choose_columns(&thread_metrics, &(struct table_request){.fields = keys, .sort_keys = keys});
    for (enum table_mode mode = MODE_SUMS; mode < MODES; mode++) {
        choose_columns(&function_metrics, &(struct table_request){.mode = mode, .fields = keys});
        choose_columns(&function_metrics,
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

static void parse_as_amounts(const char *value)
{
    struct timing timing = {0};
    struct gate gate = {0};
    struct error error;
    double percent;
    bool has_unit;
    uint64_t ns;

    if (parse_time(value, &ns, &has_unit, &error))
        assert(ns <= MAX_TIME_NS && has_unit == !!value[strspn(value, " \t.0123456789")]);
    if (parse_percent(value, &percent, &error))
        assert(percent == 0 || (percent > 0 && strchr(value, '%')));
    if (timing_parse_range(&timing, value, &error))
        assert(timing_window(&timing, 0).from_ns <= timing_window(&timing, 0).to_ns);
    if (gate_parse_limit(&gate, value, &error))
        assert(gate_is_set(&gate) != gate_has_heap_limit(&gate));
}

static void parse_as_expressions(const char *value)
{
    struct resource_request request = {0};
    struct condition condition = {0};
    struct error error;

    /* With no values, every comparison is unknown. */
    if (condition_parse(&condition, value, &error))
        assert(!condition_holds(&condition, (struct cursor){0}, (struct cursor){0}));
    condition_deinit(&condition);
    if (resource_request_add_allocator(&request, value, &error))
        assert(request.heap && strchr(value, ':'));
    resource_request_deinit(&request);
}

static const struct catalog *sample_catalog(void)
{
    static struct catalog catalog;
    static struct trace trace;
    struct error error;
    bytes_t file;

    if (catalog.functions.count)
        return &catalog;
    file = sample_trace();
    if (!memory_trace_open(&trace, file.items, file.count, &error))
        abort();
    free(catalog_add(&catalog, &trace));
    name_functions(catalog.functions.items, catalog.functions.count, NAME_SHORT);
    array_free(&file);
    return &catalog;
}

static void look_up(const char *value)
{
    const struct catalog *catalog = sample_catalog();
    size_t count = catalog->functions.count;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    struct error error;
    bool found = find_functions(catalog->functions.items, count, value, chosen, &error);

    assert(found == !!memchr(chosen, true, count));
    if (find_one_function(catalog->functions.items, count, value, chosen, &error))
        assert(found);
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
    parse_as_amounts(value);
    parse_as_expressions(value);
    look_up(value);
    quote(value);
    return 0;
}
