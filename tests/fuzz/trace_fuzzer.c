/* Reads the input as a trace if it starts as one, and else as a bare trace. */
#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/dump/event_rows.h"
#include "cmd/view/dump/raw_records.h"
#include "cmd/view/explain/explanation.h"
#include "cmd/view/export/export.h"
#include "cmd/view/heap/heap_table.h"
#include "cmd/view/info/trace_info.h"
#include "cmd/view/locks/lock_tables.h"
#include "cmd/view/replay/call_lines.h"
#include "cmd/view/report/graph_table.h"
#include "cmd/view/report/line_times.h"
#include "cmd/view/report/report_table.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/bare_trace.h"
#include "tests/support/memory_trace.h"
#include "utils/analysis/diff/match.h"
#include "utils/analysis/profile/tree_reading.h"
#include "utils/filter/read_filter.h"
#include "utils/sampling/estimation.h"
#include "utils/trace/resources/reader.h"

/* A few bytes can ask for 131,072 stand-ins. Showing them all is right, but slow. */
enum { MOST_ENTRIES_SHOWN = 1000 };

static void show_profile(const struct output *output, const struct trace *trace,
                         const struct catalog *catalog, const uint32_t *indexes)
{
    struct profile profile = {0};
    struct column_choice choice;
    struct error error;

    profile_add(&profile, trace, EVERY_RUN, catalog, indexes);
    for (enum format format = FORMAT_TEXT; format <= FORMAT_JSON; format++) {
        struct table_request request = {.format = format, .most_rows = 4, .source = true};
        struct result result = result_start(output, format, (struct completeness){0});

        if (column_choice_init(&choice, format == FORMAT_CSV ? &thread_metrics : &function_metrics,
                               &request, &error))
            print_report(&result, &choice, catalog, &profile);
        result_finish(&result);
        column_choice_deinit(&choice);
        print_trace_info(output, format, trace, &profile, false);
    }
    profile_deinit(&profile);
}

static void show_calls(const struct output *output, const struct named_trace *named)
{
    struct line_layout layout = {.source = true};

    for (; layout.field_count < LINE_FIELDS; layout.field_count++)
        layout.fields[layout.field_count] = layout.field_count;
    print_call_lines(output, named, IN_TIME_ORDER, 0, &layout);
}

static void match_with_itself(const struct trace *trace)
{
    struct catalog catalog = {.merge_clones = true};
    function_pairs_t pairs = {0};
    size_t matched = 0;

    free(catalog_add(&catalog, trace));
    match_functions(&catalog, &catalog, &pairs);
    array_for_each(pair, &pairs)
        matched += !!pair->sides[OLD] + !!pair->sides[NEW];
    assert(matched == 2 * catalog.functions.count);
    array_free(&pairs);
    catalog_deinit(&catalog);
}

static void show_tree(const struct output *output, const struct trace *trace,
                      const struct catalog *catalog, const uint32_t *indexes, const bool *chosen)
{
    struct column_choice choice;
    struct graph_request request = {.least_percent = 1, .choice = &choice};
    struct result result = {.output = output};
    struct error error;
    struct call_tree tree, callers;

    call_tree_init(&tree);
    call_tree_init(&callers);
    /* So few that most inputs are folded. */
    tree.most_paths = 8;
    call_tree_add(&tree, (struct tree_source){trace, .indexes = indexes});
    for (uint32_t node = 1; node < tree.nodes.count; node++)
        assert(tree.nodes.items[node].parent < node);
    call_tree_invert(&callers, &tree, chosen, 0.01);
    column_choice_init(&choice, &graph_metrics, &(struct table_request){0}, &error);
    print_graph(&result, &request, &tree, catalog, &(struct profile){0});
    print_graph(&result, &request, &callers, catalog, &(struct profile){0});
    column_choice_deinit(&choice);
    call_tree_deinit(&tree);
    call_tree_deinit(&callers);
}

static void explain(const struct output *output, const struct trace *trace,
                    const struct catalog *catalog, const uint32_t *indexes, const bool *chosen)
{
    struct slow_calls calls = {.trace = trace, .indexes = indexes, .chosen = chosen};

    slow_calls_find(&calls, 3);
    if (calls.slowest.count) {
        struct explanation explanation = explain_call(&calls, catalog, 0, calls.slowest.count);

        explanation.chain = wait_chain_create(&calls, 0, NAME_SHORT);
        print_explanation(output, FORMAT_TEXT, &explanation, (struct completeness){0});
        wait_chain_destroy(explanation.chain);
    }
    slow_calls_deinit(&calls);
}

static void judge_against_itself(const struct output *output, const struct trace *trace)
{
    struct run_set sides[SIDES];
    struct judgement judgement;

    run_set_init(&sides[OLD], trace, DETAIL_PERCENTILES, SPAN_OF_EVENTS);
    run_set_init(&sides[NEW], trace, DETAIL_SPREAD, SPAN_OF_CALLS);
    judgement_init(&judgement, sides);
    name_pairs(&judgement.pairs, NAME_SHORT);
    assert(!is_flagged(judgement.program_calls.verdict));
    print_verdict(output, FORMAT_MARKDOWN, &judgement, true);
    judgement_deinit(&judgement);
    run_set_deinit(&sides[OLD]);
    run_set_deinit(&sides[NEW]);
}

static void show_answers(const struct output *output, const struct trace *trace,
                         const struct catalog *catalog, const uint32_t *indexes)
{
    AUTO_FREE bool *chosen = allocate(catalog->functions.count, sizeof *chosen);

    for (size_t i = 1; i < catalog->functions.count; i += 2)
        chosen[i] = true;
    show_tree(output, trace, catalog, indexes, chosen);
    explain(output, trace, catalog, indexes, chosen);
    judge_against_itself(output, trace);
}

/* One format for each input: all of them would slow the search for everything else. */
static void export_one(struct export_job job)
{
    static void (*const formats[])(struct export_job *) = {
        export_html,   export_perfetto, export_chrome, export_pprof, export_callgrind,
        export_folded, export_svg,      export_dot,    export_csv};

    formats[job.trace->size % COUNT_OF(formats)](&job);
    texts_free(&job.remarks);
}

/* The size picks the timing and the filter, so that the input stays a plain trace. */
static struct timing timing_for(size_t size)
{
    return (struct timing){
        .start = {size & 4 ? BOUND_ELAPSED : BOUND_NONE, .ns = size & 4 ? 3010 : 0},
        .end = {size & 8 ? BOUND_ELAPSED : BOUND_NONE, .ns = size & 8 ? 6020 : 0},
        .compensate = size & 1,
        .hide_off_cpu = size & 2};
}

/* Without the text of the source, as the input could name any file. */
static void show_lines(struct export_job job, struct filters *filters)
{
    struct line_times lines;
    struct error error;

    if (line_times_read(&lines, job.trace, filters, NAME_SHORT, &error)) {
        job.lines = &lines;
        export_html(&job);
        texts_free(&job.remarks);
    }
    line_times_deinit(&lines);
}

static void show_heap(const struct output *output, struct export_job job, struct filters *filters)
{
    static void (*const formats[])(struct export_job *) = {export_html, export_pprof, export_folded,
                                                           export_svg};
    struct result result = {.output = output};
    size_t size = job.trace->size;
    struct heap_profile heap;
    heap_rows_t rows;

    heap_profile_init(&heap);
    heap_profile_add(&heap, job.trace, filters);
    name_functions(heap.catalog.functions.items, heap.catalog.functions.count, NAME_SHORT);
    rows = heap_rows(&heap, size % 3, (enum heap_measure[]){HEAP_WEIGHTS});
    print_heap_totals(&result, &heap);
    print_heap_rows(&result, &heap, size % 3, &rows);
    job.heap = &heap;
    job.catalog = &heap.catalog;
    job.filters = filters;
    job.is_of_heap = true;
    job.weight = size % HEAP_WEIGHTS;
    formats[size % COUNT_OF(formats)](&job);
    texts_free(&job.remarks);
    array_free(&rows);
    heap_profile_deinit(&heap);
}

static void show_locks(const struct output *output, const struct trace *trace,
                       struct filters *filters)
{
    struct result result = {.output = output};
    struct lock_summary summary;
    struct lock_source source;

    lock_source_init(&source, trace, filters, NAME_SHORT);
    lock_summary_init(&summary, &source);
    print_blocked_threads(&result, &summary);
    print_locks(&result, &summary, (struct lock_request){.shows_all = trace->size % 2});
    lock_summary_deinit(&summary);
    lock_source_deinit(&source);
}

static void show(const struct trace *trace, struct filters *filters)
{
    struct output output = {.file = allocated(fopen("/dev/null", "we")), .color = true};
    struct catalog catalog = {0};
    AUTO_FREE uint32_t *indexes = catalog_add(&catalog, trace);
    struct named_trace named = name_trace(trace, NAME_FULL);
    struct export_job job = {
        trace, &catalog, indexes, "", .file = output.file, .warnings = &(texts_t){0}};

    name_functions(catalog.functions.items, catalog.functions.count, NAME_SHORT);
    show_profile(&output, trace, &catalog, indexes);
    show_calls(&output, &named);
    print_raw_records(&output, &named);
    print_resource_records(&output, &named);
    print_event_rows(&output, &named, NAME_FULL, true);
    named_trace_deinit(&named);
    show_answers(&output, trace, &catalog, indexes);
    export_one(job);
    if (trace->sites != SITES_SHOWN)
        show_lines(job, filters);
    if (trace_has_resources(trace, BLOCK_HEAP))
        show_heap(&output, job, filters);
    if (trace_has_resources(trace, BLOCK_LOCKS))
        show_locks(&output, trace, filters);
    match_with_itself(trace);
    catalog_deinit(&catalog);
    fclose(output.file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct timing timing = timing_for(size);
    struct filters filters = {.depth = size & 16 ? 2 : 0, .least_ns = size & 32 ? 2 : 0};
    bytes_t file = {0};
    struct trace trace;
    struct error error;

    text_init();
    if (size >= TRACE_MAGIC_SIZE && memcmp(data, TRACE_MAGIC, TRACE_MAGIC_SIZE) == 0)
        bytes_put(&file, data, size);
    else
        file = trace_from_bare(data, size);
    if (memory_trace_open_through(&trace, file.items, file.count, &timing, &error)) {
        if (trace.modules.count + trace.functions.count + trace.threads.count <=
            MOST_ENTRIES_SHOWN) {
            trace.sites = size % 5 ? SITES_SHOWN : trace.sites;
            /* If this fails, the trace is still as it was recorded. */
            if (size % 7)
                trace_add_estimates(&trace, size / 7 % (FRAME_LINE + 1), &error);
            trace_add_filter(&trace, &filters, &(struct muted_set){0}, size & 64 ? SIZE_MAX : 0);
            show(&trace, &filters);
        }
        trace_close(&trace);
    }
    array_free(&file);
    return 0;
}
