#include "cmd/view/report/histogram_table.h"

#include "cmd/view/metrics/metrics.h"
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

void print_histogram(const struct result *result, const struct function *function,
                     const struct function_stats *stats)
{
    uint64_t tallest = 1;
    struct table table;
    bars_t bars = {0};

    if (result->format == FORMAT_TEXT)
        fprintf(result->output->file, "%s: %s call%s; p50 %s, p90 %s, p99 %s, longest %s\n\n",
                function->label, count_text(stats->calls).text, plural(stats->calls),
                brief_duration_text(stats_percentile_ns(stats, 50)).text,
                brief_duration_text(stats_percentile_ns(stats, 90)).text,
                brief_duration_text(stats_percentile_ns(stats, 99)).text,
                brief_duration_text(stats->total.max_ns).text);
    function_to_json(result->document, function);
    json_set_count(result->document, "calls", stats->calls);

    make_bars(stats, &bars);
    array_for_each(bar, &bars)
        tallest = MAX(tallest, bar->calls);
    table = table_start(result, "buckets");
    table_add_column(&table, "From", "from", VALUE_TIME, 0);
    table_add_column(&table, "Below", "to", VALUE_TIME, 0);
    table_add_column(&table, "Calls", "calls", VALUE_COUNT, 0);
    table_add_column(&table, "Calls %", "percent", VALUE_PERCENT, NO_JSON);
    table_add_column(&table, "", NULL, VALUE_TEXT, NO_MARKDOWN);
    array_for_each(bar, &bars) {
        char drawn[BAR_WIDTH + 1] = {0};

        table_add_number(&table, bar->from_ns);
        table_add_number(&table, bar->to_ns);
        table_add_number(&table, bar->calls);
        table_add_ratio(&table, 100.0L * bar->calls, stats->calls);
        table_add_words(&table,
                        memset(drawn, '#', (bar->calls * BAR_WIDTH + tallest - 1) / tallest));
    }
    table_finish(&table);
    array_free(&bars);
}
