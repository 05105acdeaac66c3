#include "cmd/view/html/heap_data.h"

#include "cmd/view/heap/heap_table.h"
#include "utils/base/units.h"
#include "utils/trace/resources/reader.h"

enum { LINES_OF_A_FUNCTION = 20 };
/* Of a weight: a path of callers with less is not followed. */
#define LEAST_SHARE_OF_CALLERS 1e-4

struct heap_function {
    struct heap_sums own;
    uint64_t with_callees[HEAP_WEIGHTS];
    uint64_t most_live_bytes; /* at least */
};

struct heap_data {
    const struct export_job *job;
    struct heap_function *functions; /* by their indexes in the catalog */
    ARRAY(uint32_t) ranked;
    heap_rows_t lines;
    struct call_tree callees[HEAP_WEIGHTS];
    struct call_tree callers[HEAP_WEIGHTS];
    bool is_shortened;
    struct heap_history history;
};

static void add_trees(struct heap_data *data, enum heap_measure weight)
{
    size_t count = data->job->heap->catalog.functions.count;
    AUTO_FREE bool *everyone = memset(allocate(count + 1, sizeof *everyone), true, count);
    struct call_tree *tree = &data->callees[weight];
    struct call_graph graph;

    call_tree_init(tree);
    heap_call_tree(tree, data->job->heap, weight);
    call_graph_init(&graph, count);
    call_graph_add(&graph, tree, NULL);
    call_graph_finish(&graph);
    for (size_t function = 0; function < count; function++)
        data->functions[function].with_callees[weight] = graph.functions[function].total_ns;
    call_graph_deinit(&graph);
    data->is_shortened |= shorten_recursion(tree, count);
    call_tree_init(&data->callers[weight]);
    call_tree_invert(&data->callers[weight], tree, everyone, LEAST_SHARE_OF_CALLERS);
}

static uint64_t size_of(const struct heap_function *function)
{
    return MAX(function->with_callees[HEAP_BYTES], function->with_callees[HEAP_PEAK_BYTES]);
}

static int compare_sizes(const void *a, const void *b, void *functions)
{
    const struct heap_function *all = functions;

    return COMPARE(size_of(&all[*(const uint32_t *)b]), size_of(&all[*(const uint32_t *)a]));
}

static int compare_most_live(const void *a, const void *b, void *functions)
{
    const struct heap_function *all = functions;

    return COMPARE(all[*(const uint32_t *)b].most_live_bytes,
                   all[*(const uint32_t *)a].most_live_bytes);
}

static void rank_functions(struct heap_data *data)
{
    const struct heap_profile *heap = data->job->heap;

    array_for_each(path, &heap->paths) {
        const struct path_node *node = heap->tree.nodes.items[path - heap->paths.items];
        struct heap_function *function = &data->functions[node->frame.function];

        heap_sums_add(&function->own, &path->sums);
        function->most_live_bytes =
            MAX(function->most_live_bytes,
                MAX(path->most_live_bytes, function->own.of[HEAP_PEAK_BYTES]));
    }
    array_reserve(&data->ranked, 1);
    for (uint32_t index = 0; index < heap->catalog.functions.count; index++)
        if (data->functions[index].with_callees[HEAP_ALLOCATIONS] ||
            size_of(&data->functions[index]) || data->functions[index].most_live_bytes)
            array_add(&data->ranked, index);
    array_order(&data->ranked, SIZE_MAX, compare_sizes, data->functions);
}

/* The same trace gives the same catalog again. */
static void read_history(struct heap_data *data)
{
    const struct trace *trace = data->job->trace;
    ARRAY(uint32_t) largest = {0};
    struct heap_profile again;

    array_for_each(index, &data->ranked)
        if (data->functions[*index].most_live_bytes)
            array_add(&largest, *index);
    array_order(&largest, HISTORY_BANDS - 1, compare_most_live, data->functions);
    for (size_t band = 0; band < HISTORY_BANDS - 1; band++)
        data->history.functions[band] = band < largest.count ? largest.items[band] : UINT32_MAX;
    array_free(&largest);
    array_for_each(run, &trace->runs)
        if (run_has_resources(trace, run, BLOCK_HEAP))
            data->history.length_ns += window_length_ns(heap_window(trace, run));
    heap_profile_init(&again);
    again.history = &data->history;
    heap_profile_add(&again, trace, data->job->filters);
    heap_profile_deinit(&again);
}

struct heap_data *heap_data_create(const struct export_job *job)
{
    struct heap_data *data = allocate(1, sizeof *data);

    data->job = job;
    data->functions = allocate(job->heap->catalog.functions.count + 1, sizeof *data->functions);
    for (enum heap_measure weight = 0; weight < HEAP_WEIGHTS; weight++)
        add_trees(data, weight);
    rank_functions(data);
    data->lines =
        heap_rows(job->heap, HEAP_BY_LINE, (enum heap_measure[]){job->weight, HEAP_WEIGHTS});
    read_history(data);
    return data;
}

void heap_data_destroy(struct heap_data *data)
{
    for (enum heap_measure weight = 0; weight < HEAP_WEIGHTS; weight++) {
        call_tree_deinit(&data->callees[weight]);
        call_tree_deinit(&data->callers[weight]);
    }
    array_free(&data->lines);
    array_free(&data->ranked);
    free(data->functions);
    free(data);
}

static void set_weights(json_t *object, const char *key, const uint64_t *amounts)
{
    json_t *list = json_add_list(object, key);

    for (enum heap_measure weight = 0; weight < HEAP_WEIGHTS; weight++)
        json_array_append_new(list, json_value(VALUE_COUNT, amounts[weight]));
}

static void add_heading(struct html_page *page, const struct export_job *job)
{
    json_t *figures = json_add_list(page->document, "figures");
    json_t *facts = page_add_title(page, job);
    texts_t notes = {0};

    add_heap_notes(&notes, job->heap);
    page_add_messages(page, "notes", &notes);
    texts_free(&notes);
    for (enum heap_measure weight = 0; weight < HEAP_WEIGHTS; weight++) {
        struct heap_column column = heap_column(job->heap, weight);

        page_add_pair(figures, column.title,
                      (column.is_size ? size_text : count_text)(job->heap->total.of[weight]).text);
    }
    if (job->heap->total.of[HEAP_LIBRARY_BYTES])
        page_add_pair(facts, "Kept by libraries",
                      size_text(job->heap->total.of[HEAP_LIBRARY_BYTES]).text);
}

static void add_functions(struct html_page *page, const struct heap_data *data,
                          const uint32_t *places, size_t count)
{
    const struct heap_profile *heap = data->job->heap;
    json_t *list = json_add_list(page->document, "functions");

    for (size_t place = 0; place < count; place++) {
        uint32_t index = data->ranked.items[place];
        json_t *object = json_add_object(list);

        page_name_function(object, heap->catalog.functions.items[index]);
        json_object_del(object, "muted");
        set_weights(object, "own", data->functions[index].own.of);
        set_weights(object, "with_callees", data->functions[index].with_callees);
        json_add_list(object, "lines");
    }
    array_for_each(row, &data->lines) {
        const struct path_frame *frame = &row->path->frame;
        json_t *lines = json_object_get(json_array_get(list, places[frame->function]), "lines");

        if (lines && frame->line && json_array_size(lines) < LINES_OF_A_FUNCTION) {
            json_t *line = json_add_object(lines);

            page_set_text(line, "label", "%s:%llu", basename(frame->file),
                          (unsigned long long)frame->line);
            set_weights(line, "own", row->sums.of);
        }
    }
    page_set_text(page->document, "table_note",
                  count < data->ranked.count ? "%s Left out: the %s with the fewest bytes." : "%s",
                  "An allocation belongs to the program's function that asked for it. It is "
                  "short-lived if its thread frees it before it allocates again.",
                  count_text(data->ranked.count - count).text);
}

static void add_weights(struct html_page *page, const struct heap_data *data,
                        const uint32_t *places)
{
    json_t *document = page->document, *weights = json_set_object(document, "weights");

    for (enum heap_measure weight = 0; weight < HEAP_WEIGHTS; weight++) {
        struct heap_column column = heap_column(data->job->heap, weight);

        page->document = json_set_object(weights, heap_weight_names[weight]);
        page_set_text(page->document, "title", "%s", column.title);
        page_set_text(page->document, "noun", "%s", column.noun);
        json_object_set_new(page->document, "is_size", json_boolean(column.is_size));
        page_add_tree(page, "top_down", &data->callees[weight], NULL, NULL, places);
        page_add_tree(page, "bottom_up", &data->callers[weight], NULL, NULL, places);
    }
    page->document = document;
    json_set_count(document, "chosen", data->job->weight);
}

static void add_history(struct html_page *page, const struct heap_data *data,
                        const uint32_t *places)
{
    const struct heap_history *history = &data->history;
    const struct trace *trace = data->job->trace;
    json_t *table = json_set_object(page->document, "history");
    json_t *functions = json_add_list(table, "functions");
    size_t steps = history->length_ns / history_step_ns(history) + 1;

    for (size_t band = 0; band < HISTORY_BANDS; band++)
        json_array_append_new(functions, json_integer(band < HISTORY_BANDS - 1 &&
                                                              history->functions[band] != UINT32_MAX
                                                          ? places[history->functions[band]]
                                                          : PAGE_FUNCTIONS));
    json_set_count(table, "start",
                   trace->runs.count != 1 ? 0
                                          : heap_window(trace, trace->runs.items).from_ns -
                                                trace->runs.items->start.start_ns);
    json_set_count(table, "step", history_step_ns(history));
    json_set_count(table, "runs", data->job->heap->runs);
    page_add_column(page, table, "allocations", steps, history->allocations[i]);
    page_add_column(page, table, "bands", steps * HISTORY_BANDS,
                    history->highest[i / HISTORY_BANDS].bands[i % HISTORY_BANDS]);
}

void page_add_heap(struct html_page *page, void *context)
{
    const struct heap_data *data = context;
    size_t count = MIN(data->ranked.count, page_room(page, PAGE_FUNCTIONS));
    AUTO_FREE uint32_t *places =
        page_places(data->ranked.items, count, data->job->heap->catalog.functions.count);
    json_t *document = page->document;

    page->document = json_set_object(document, "heap");
    add_heading(page, data->job);
    add_functions(page, data, places, count);
    add_weights(page, data, places);
    add_history(page, data, places);
    page_note_shortening(page, data->is_shortened);
    page->document = document;
}
