/* The page of one trace. */
#include "cmd/view/export/tree_parts.h"
#include "cmd/view/html/heap_data.h"
#include "cmd/view/html/lines_data.h"
#include "cmd/view/html/timeline_data.h"
#include "cmd/view/text/notes.h"
#include "utils/base/units.h"
#include "utils/trace/resources/reader.h"

enum { PAGE_EDGES = 60000, MOST_BARS = 40 };
/* Of all the time: a path of callers with less is not followed. */
#define LEAST_SHARE_OF_CALLERS 1e-4

struct report {
    const struct export_job *job;
    struct profile profile;
    struct survey survey;
    struct heap_data *heap; /* may be null */
    struct call_graph graph;
    struct long_paths callees;
    struct long_paths callers;
    struct export_job single_calls; /* they are at their real times, unlike the sums */
    size_t parts;
    bool is_shortened;
    bool is_deep;           /* for the timeline's rows */
    ARRAY(uint32_t) ranked; /* the functions that have a row, the longest total first */
};

static void add_figures(struct html_page *page, const struct report *report)
{
    const struct profile *profile = &report->profile;
    json_t *figures = json_add_list(page->document, "figures");
    uint64_t threads = 0, on_cpu_ns = profile_on_cpu_ns(profile);
    AUTO_FREE char *tracer = format_text("≈ %.0f%%", profile_tracer_percent(profile));

    if (!trace_has_calls(report->job->trace) &&
        trace_has_resources(report->job->trace, BLOCK_LOCKS))
        return;
    array_for_each(thread, &profile->threads)
        threads += thread->has_start_function;
    page_add_pair(figures, threads > 1 ? "Time, all threads" : "Time",
                  brief_duration_text(profile->run_ns).text);
    page_add_pair(figures, "On the CPU",
                  profile->off_cpu_ns ? brief_duration_text(on_cpu_ns).text : "");
    page_add_pair(figures, "Pre-empted",
                  preemption_is_large(profile)
                      ? brief_duration_text(profile_preempted_ns(profile)).text
                      : "");
    page_add_pair(figures,
                  report->job->trace->timing.compensate ? "Tracer, subtracted" : "Tracer's own",
                  tracer_cost_is_large(profile) ? tracer : "");
    page_add_pair(figures, "Calls", profile->lacks_calls ? "" : count_text(profile->calls).text);
    page_add_pair(figures, "Functions", count_text(report->ranked.count).text);
    page_add_pair(figures, "Threads", count_text(threads).text);
}

static void add_notes(struct html_page *page, const struct report *report)
{
    texts_t notes = {0};

    add_preemption_note(&notes, &report->profile);
    add_tracer_note(&notes, &report->profile, false);
    add_muting_note(&notes, report->job->catalog);
    page_add_messages(page, "notes", &notes);
    texts_free(&notes);
    json_object_set_new(page->document, "is_compensated",
                        json_boolean(report->job->trace->timing.compensate));
    json_object_set_new(page->document, "omits_off_cpu",
                        json_boolean(report->job->trace->timing.omit_off_cpu));
}

static void add_heading(struct html_page *page, const struct report *report)
{
    json_t *facts = page_add_title(page, report->job);

    page_set_text(page->document, "page", "report");
    add_notes(page, report);
    add_figures(page, report);
    page_add_pair(facts, "Tracer's cost",
                  report->job->trace->timing.compensate ? "subtracted" : "");
    page_add_pair(facts, "Off the CPU", report->job->trace->timing.omit_off_cpu ? "left out" : "");
}

static void add_histogram(json_t *object, const struct histogram *histogram)
{
    json_t *counts = json_add_list(object, "counts"), *bounds = json_add_list(object, "bounds");
    uint32_t first = 0, end = histogram->count, step;

    while (first < end && !histogram->counts[first])
        first++;
    while (first < end && !histogram->counts[end - 1])
        end--;
    step = howmany(end - first, MOST_BARS);
    for (; first < end; first += step) {
        uint64_t count = 0;

        for (uint32_t i = first; i < MIN(first + step, end); i++)
            count += histogram->counts[i];
        json_array_append_new(counts, json_integer(count));
        json_array_append_new(bounds, json_integer(bucket_start_ns(histogram->first + first)));
    }
    json_array_append_new(bounds, json_integer(bucket_start_ns(histogram->first + end)));
}

static void add_counters(json_t *list, const struct metric_set *columns,
                         const struct profile_row *row)
{
    for (const struct metric *column = columns->metrics; column->key; column++) {
        if (column->counter && metric_has_value(column, row)) {
            uint64_t amount = metric_number(column, row);

            page_add_pair(list, column->title,
                          (column->kind == VALUE_TIME ? duration_text : count_text)(amount).text);
        }
    }
}

static void add_functions(struct html_page *page, const struct report *report,
                          const struct lane_layout *lanes, size_t count)
{
    json_t *list = json_add_list(page->document, "functions");
    struct metric_set *columns = metric_set_create(&function_metrics, &report->profile);
    size_t left_out = report->ranked.count - count;

    for (size_t place = 0; place < count; place++) {
        uint32_t index = report->ranked.items[place];
        struct profile_row row = {&report->profile, job_function(report->job, index),
                                  .stats = &report->profile.functions.items[index]};
        json_t *object = json_add_object(list);

        page_name_function(object, row.function);
        page_set_numbers(object, "numbers", &row);
        add_counters(json_add_list(object, "counters"), columns, &row);
        /* The calls that were timed are only its first. */
        add_histogram(object,
                      row.function->lacks_durations ? &(struct histogram){0} : &row.stats->totals);
        page_add_slowest(json_add_list(object, "slowest"), lanes,
                         row.function->lacks_durations ? &(struct slowest){0}
                                                       : &report->survey.slowest[index]);
    }
    metric_set_destroy(columns);
    json_set_count(page->document, "on_cpu_ns", profile_on_cpu_ns(&report->profile));
    page_set_text(page->document, "table_note",
                  left_out ? "%s%s Left out: the %s with the least total time." : "%s%s",
                  report->profile.has_estimates ? "" : "Every call counts here. ",
                  "Percentages are of the time on the CPU. Total has a "
                  "recursive function's nested calls once; "
                  "the median and p99 are right to 1.6%.",
                  count_text(left_out).text);
}

static void add_edges(struct html_page *page, const struct report *report, const uint32_t *places,
                      size_t function_count)
{
    json_t *table = json_set_object(page->document, "edges");
    ARRAY(struct call_edge) edges = {0};
    bool has_all = true;

    array_for_each(edge, &report->graph.edges) {
        if (edge->caller == NO_CALLER)
            continue;
        if (edges.count < page_room(page, PAGE_EDGES) &&
            MAX(places[edge->caller], places[edge->callee]) < function_count)
            array_add(&edges, *edge);
        else
            has_all &= !edge->calls && !edge->total_ns;
    }
    json_object_set_new(page->document, "has_all_edges", json_boolean(has_all));
    page_add_column(page, table, "caller", edges.count, places[edges.items[i].caller]);
    page_add_column(page, table, "callee", edges.count, places[edges.items[i].callee]);
    page_add_column(page, table, "calls", edges.count, edges.items[i].calls);
    page_add_column(page, table, "total", edges.count, edges.items[i].total_ns);
    array_free(&edges);
}

/*
 * For each node, of the whole tree: the page has only the longest paths. An export's tree has no
 * `parts` for tree_on_cpu_ns, so this goes by the functions' kinds. The caller frees it.
 */
static uint64_t *times_off_cpu(const struct export_job *job, const struct call_tree *tree)
{
    uint64_t *times_ns = allocate(tree->nodes.count, sizeof *times_ns);

    for (size_t index = tree->nodes.count - 1; index > 0; index--) {
        const struct tree_node *node = &tree->nodes.items[index];

        if (is_off_cpu(job_function(job, node->function)->kind))
            times_ns[index] = node->sums.total_ns;
        times_ns[node->parent] += times_ns[index];
    }
    return times_ns;
}

static void fill(struct html_page *page, void *context)
{
    struct report *report = context;
    const struct export_job *job = report->job;
    size_t count = MIN(report->ranked.count, page_room(page, PAGE_FUNCTIONS));
    AUTO_FREE uint32_t *places =
        page_places(report->ranked.items, count, job->catalog->functions.count);
    AUTO_FREE uint64_t *off_cpu_ns = times_off_cpu(job, &report->callees.tree);
    struct lane_layout lanes;

    lane_layout_init(&lanes, page, job, &report->profile);
    add_heading(page, report);
    page_add_timeline(page, &lanes, &report->single_calls, &report->profile, &report->survey,
                      places);
    add_functions(page, report, &lanes, count);
    if (job->lines)
        page_add_lines(page, job, report->ranked.items);
    add_edges(page, report, places, count);
    json_set_count(page_add_tree(page, "top_down", &report->callees.tree, NULL, off_cpu_ns, places),
                   "doubt", report->callees.doubt_ns);
    json_set_count(page_add_tree(page, "bottom_up", &report->callers.tree, NULL, NULL, places),
                   "doubt", report->callers.doubt_ns);
    page_note_shortening(page, report->is_shortened);
    lane_layout_deinit(&lanes);
    if (report->heap)
        page_add_heap(page, report->heap);
}

static int compare_totals(const void *left, const void *right, void *functions)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct function_stats *all = functions;

    return COMPARE(stats_total_ns(&all[b]), stats_total_ns(&all[a]));
}

/* With every function chosen, what the inversion leaves to each is its self time. */
static void take_part(void *argument, const struct call_tree *part)
{
    struct report *report = argument;
    size_t count = report->job->catalog->functions.count;
    AUTO_FREE bool *everyone = memset(allocate(count, sizeof *everyone), true, count);
    struct call_tree callers;

    call_tree_init(&callers);
    call_tree_invert(&callers, part, everyone, LEAST_SHARE_OF_CALLERS);
    long_paths_add(&report->callers, &callers);
    call_tree_deinit(&callers);
    long_paths_add(&report->callees, part);
    report->is_deep |= is_deeper_than(part, TIMELINE_ROWS);
    report->parts++;
}

/* One pass gives both the profile and the paths. */
static void read_sums(struct report *report, struct export_job *job)
{
    struct tree_parts parts;

    call_tree_init(&report->callees.tree);
    call_tree_init(&report->callers.tree);
    report->profile.paths = tree_parts_start(
        &parts, job, (struct tree_reading){&report->graph, take_part, .context = report});
    profile_add(&report->profile, job->trace, EVERY_RUN, job->catalog, job->indexes);
    report->profile.paths = (struct tree_sink){0};
    report->is_shortened = tree_parts_finish(&parts);
    /* A path of callers may have been followed in one part and not in another. */
    if (report->parts > 1)
        report->callers.doubt_ns += LEAST_SHARE_OF_CALLERS * report->graph.total_ns + 1;
}

static void write_report(struct export_job *job, struct heap_data *heap)
{
    size_t count = job->catalog->functions.count;
    struct report report = {job, .heap = heap, .profile.wants_percentiles = true,
                            .single_calls = *job};
    struct trace real_times = trace_as_measured(job->trace);

    read_sums(&report, job);
    array_reserve(&report.ranked, 1);
    for (uint32_t index = 0; index < count; index++)
        if (!stats_is_empty(&report.profile.functions.items[index]))
            array_add(&report.ranked, index);
    array_order(&report.ranked, SIZE_MAX, compare_totals, report.profile.functions.items);

    real_times.timing.omit_off_cpu = false;
    report.single_calls.trace = &real_times;
    survey_init(&report.survey, &report.single_calls);
    report.survey.is_deeper = report.is_deep;
    write_page(job->file, fill, &report);

    call_tree_deinit(&report.callers.tree);
    call_tree_deinit(&report.callees.tree);
    call_graph_deinit(&report.graph);
    survey_deinit(&report.survey);
    profile_deinit(&report.profile);
    array_free(&report.ranked);
}

void export_html(struct export_job *job)
{
    struct heap_data *heap = job->heap ? heap_data_create(job) : NULL;

    if (job->is_of_heap)
        write_page(job->file, page_add_heap, heap);
    else
        write_report(job, heap);
    if (heap)
        heap_data_destroy(heap);
}
