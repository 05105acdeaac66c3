#include "cmd/view/report/histogram_table.h"

#include "cmd/view/table/columns.h"
#include "utils/base/units.h"

enum { MOST_ROWS = 24, BAR_WIDTH = 40 };

struct bar {
    uint64_t from_ns;
    uint64_t to_ns; /* not included */
    uint64_t calls;
};
typedef ARRAY(struct bar) bars_t;

/* Buckets are joined, by powers of two, until they fit on a screen. */
static void make_bars(const struct function_stats *stats, bars_t *bars)
{
    const struct histogram *histogram = &stats->totals;
    uint32_t first = bucket_of(time_min_ns(&stats->total, stats->calls));
    uint32_t last = bucket_of(stats->total.max_ns), width = 1;

    while (last / width - first / width >= MOST_ROWS)
        width *= 2;
    for (uint32_t bucket = first; stats->calls && bucket <= last; bucket++) {
        if (bucket == first || bucket % width == 0)
            array_add(bars, {bucket_start_ns(bucket), 0, 0});
        array_last(bars)->to_ns = bucket_start_ns(bucket + 1);
        array_last(bars)->calls += histogram->counts[bucket - histogram->first];
    }
}

static void print_json(const struct output *output, const struct function *function,
                       const struct function_stats *stats, const bars_t *bars,
                       struct completeness completeness)
{
    json_t *document = json_document(completeness), *list;

    function_to_json(document, function);
    json_set_count(document, "calls", stats->calls);
    list = json_add_list(document, "buckets");
    array_for_each(bar, bars) {
        json_t *object = json_add_object(list);

        json_set_count(object, "from_ns", bar->from_ns);
        json_set_count(object, "to_ns", bar->to_ns);
        json_set_count(object, "calls", bar->calls);
    }
    json_finish(document, output);
}

static void print_table(const struct output *output, enum format format, uint64_t calls,
                        const bars_t *bars)
{
    struct table table = {.format = format};
    uint64_t tallest = 1;

    array_for_each(bar, bars)
        tallest = MAX(tallest, bar->calls);
    table_add_heading(&table, "From", "from", VALUE_TIME);
    table_add_heading(&table, "Below", "to", VALUE_TIME);
    table_add_heading(&table, "Calls", "calls", VALUE_COUNT);
    table_add_heading(&table, "Calls %", "percent", VALUE_PERCENT);
    if (format == FORMAT_TEXT)
        table_add_heading(&table, "", "", VALUE_TEXT);
    array_for_each(bar, bars) {
        char drawn[BAR_WIDTH + 1] = {0};

        table_add_number(&table, VALUE_TIME, bar->from_ns);
        table_add_number(&table, VALUE_TIME, bar->to_ns);
        table_add_number(&table, VALUE_COUNT, bar->calls);
        table_add_number(&table, VALUE_PERCENT, 100.0L * bar->calls / calls);
        if (format == FORMAT_TEXT)
            table_add_text(&table,
                           memset(drawn, '#', (bar->calls * BAR_WIDTH + tallest - 1) / tallest));
    }
    table_finish(&table, output);
}

void print_histogram(const struct output *output, enum format format,
                     const struct function *function, const struct function_stats *stats,
                     struct completeness completeness)
{
    bars_t bars = {0};

    make_bars(stats, &bars);
    if (format == FORMAT_TEXT)
        fprintf(output->file, "%s: %s call%s; p50 %s, p90 %s, p99 %s, longest %s\n\n",
                function->label, count_text(stats->calls).text, plural(stats->calls),
                brief_duration_text(stats_percentile_ns(stats, 50)).text,
                brief_duration_text(stats_percentile_ns(stats, 90)).text,
                brief_duration_text(stats_percentile_ns(stats, 99)).text,
                brief_duration_text(stats->total.max_ns).text);
    if (format == FORMAT_JSON)
        print_json(output, function, stats, &bars, completeness);
    else
        print_table(output, format, stats->calls, &bars);
    array_free(&bars);
}
