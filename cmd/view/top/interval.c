#include "cmd/view/top/interval.h"

#include "cmd/view/report/report_table.h"
#include "utils/base/units.h"
#include "utils/sampling/estimation.h"

static bool open_excerpt(struct trace *trace, int descriptor, const char *name, struct error *error)
{
    if (!trace_open_descriptor(trace, descriptor, name, NULL, error))
        return false;
    trace->timing.compensate = trace_knows_hook_costs(trace);
    if (trace_add_estimates(trace, FRAME_CALL, error))
        return true;
    trace_close(trace);
    return false;
}

struct interval *interval_read(struct interval_reader *reader, int descriptor, uint64_t skipped_ns,
                               bool is_last, struct error *error)
{
    struct interval *interval = allocate(1, sizeof *interval);
    const struct trace *trace = &interval->trace;
    struct run_set *set = &interval->set;

    if (!open_excerpt(&interval->trace, descriptor, reader->name, error)) {
        free(interval);
        return NULL;
    }
    if (skipped_ns)
        spanning_calls_clear(&reader->calls);
    reader->origin_ns = reader->origin_ns ?: trace->runs.items->start.start_ns;
    interval->start_ns = trace->runs.items->start.start_ns - reader->origin_ns;
    interval->skipped_ns = skipped_ns;
    set->catalog.split_off_cpu = true;
    set->indexes = catalog_add(&set->catalog, trace);
    profile_add_excerpt(&set->sum, trace, &set->catalog, set->indexes, &reader->calls, is_last);
    name_functions(set->catalog.functions.items, set->catalog.functions.count, reader->names);
    return interval;
}

void interval_destroy(struct interval *interval)
{
    if (!interval)
        return;
    run_set_deinit(&interval->set);
    trace_close(&interval->trace);
    free(interval);
}

static uint64_t calls_in(const struct interval *interval)
{
    uint64_t calls = 0;

    array_for_each(function, &interval->set.catalog.functions)
        if (!is_kernel_side((*function)->kind))
            calls += interval->set.sum.functions.items[(*function)->index].calls;
    return calls;
}

static bool has_only_samples(const struct interval *interval)
{
    return run_has_only_samples(&interval->trace, interval->trace.runs.items);
}

static number_t cpu_percent(const struct profile *profile)
{
    return 100.0L * profile_on_cpu_ns(profile) / profile_traced_ns(profile);
}

char *interval_text(const struct interval *interval)
{
    const struct profile *profile = &interval->set.sum;
    uint64_t calls = calls_in(interval);
    AUTO_FREE char *counted = format_text("%s%s call%s", profile->lacks_calls ? "over " : "",
                                          count_text(calls).text, plural(calls));
    AUTO_FREE char *cpu = format_text(", %.1Lf%% of a CPU", cpu_percent(profile));
    AUTO_FREE char *skipped = format_text("; the %s before were skipped, as top was behind",
                                          brief_duration_text(interval->skipped_ns).text);
    AUTO_FREE char *off =
        format_text("; tracing was off for %s", brief_duration_text(profile->off_ns).text);

    return format_text("%.3f s to %.3f s: %s%s%s%s", (double)interval->start_ns / NS_PER_S,
                       (double)(interval->start_ns + profile->interval_ns) / NS_PER_S,
                       has_only_samples(interval) ? "samples only" : counted,
                       profile->lacks_switches ? "" : cpu, profile->off_ns ? off : "",
                       interval->skipped_ns ? skipped : "");
}

static void describe(json_t *document, const struct interval *interval)
{
    const struct profile *profile = &interval->set.sum;

    json_set_count(document, "start_ns", interval->start_ns);
    json_set_count(document, "interval_ns", profile->interval_ns);
    json_set_count(document, "skipped_ns", interval->skipped_ns);
    json_set_count(document, "off_ns", profile->off_ns);
    if (!profile->lacks_calls && !has_only_samples(interval))
        json_set_count(document, "calls", calls_in(interval));
    if (!profile->lacks_switches)
        json_set_value(document, "cpu", VALUE_PERCENT, cpu_percent(profile));
}

static void print_rows(const struct result *result, const struct interval *interval,
                       const struct column_choice *choice, bool is_first)
{
    const struct profile *profile = &interval->set.sum;
    profile_rows_t rows = report_rows(choice, &interval->set.catalog, profile, choice->most_rows);
    struct table table = table_start(result, "functions");

    table.continues = !is_first;
    table_add_column(&table, NULL, "start", VALUE_TIME, NO_JSON);
    table_add_column(&table, NULL, "interval", VALUE_TIME, NO_JSON);
    add_profile_columns(&table, choice);
    array_for_each(row, &rows) {
        table_add_number(&table, interval->start_ns);
        table_add_number(&table, profile->interval_ns);
        add_profile_cells(&table, choice, row, false);
    }
    table_finish(&table);
    array_free(&rows);
}

bool print_interval(const struct output *output, const struct interval *interval,
                    const struct table_request *request, bool is_first, struct error *error)
{
    const struct trace *trace = &interval->trace;
    AUTO_FREE char *heading = interval_text(interval);
    struct table_request with_profile = *request;
    struct column_choice choice;
    bool is_chosen;

    with_profile.profile = &interval->set.sum;
    is_chosen = column_choice_init(&choice, &interval_metrics, &with_profile, error);
    if (is_chosen) {
        struct result result = result_start(
            output, request->format,
            (struct completeness){trace_is_complete(trace), trace_lost_records(trace)});

        result.is_one_line = true;
        describe(result.document, interval);
        if (request->format == FORMAT_TEXT)
            fprintf(output->file, "%s# %s\n", is_first ? "" : "\n", heading);
        print_rows(&result, interval, &choice, is_first);
        result_finish(&result);
    }
    column_choice_deinit(&choice);
    return is_chosen;
}
