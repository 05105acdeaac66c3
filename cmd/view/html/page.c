#include "cmd/view/html/page.h"

#include <resolv.h>
#include <stdarg.h>
#include <zlib.h>

#include "cmd/view/export/export.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

enum {
    /* With base64 and the page's own files, that is under 10 MB. */
    MOST_PACKED_BYTES = 7300000,
    MOST_HALVINGS = 20,
    LONGEST_TEXT = 1000,
    MOST_MESSAGES = 20,
    PAGE_PATHS = 50000,
};

void page_end_column(struct html_page *page, json_t *table, const char *key, size_t from,
                     size_t count)
{
    json_t *column = json_set_object(table, key);

    json_set_count(column, "count", count);
    json_set_count(column, "from", from);
    json_set_count(column, "to", page->columns.count);
}

static json_t *clipped_string(const char *text)
{
    AUTO_FREE char *clipped = clipped_text(text, LONGEST_TEXT);

    return json_string(clipped);
}

void page_set_text(json_t *object, const char *key, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;
    int length;

    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    json_object_set_new(object, key, clipped_string(allocated(length < 0 ? NULL : text)));
}

void page_add_pair(json_t *list, const char *name, const char *text)
{
    if (*text)
        json_array_append_new(list, json_pack("[oo]", clipped_string(name), clipped_string(text)));
}

void page_add_messages(struct html_page *page, const char *key, const texts_t *messages)
{
    json_t *list = json_add_list(page->document, key);

    for (size_t i = 0; i < MIN(messages->count, MOST_MESSAGES); i++)
        json_array_append_new(list, clipped_string(messages->items[i]));
}

void page_describe_runs(json_t *facts, const struct trace *trace)
{
    static const struct run none = {.start = {.host = "", .kernel = "", .recorder = ""}};
    const struct run *run = trace->runs.count ? trace->runs.items : &none;
    AUTO_FREE char *date = date_text(run->start.date_ns), *outcome = describe_outcome(run);
    struct number_text runs = count_text(trace->runs.count), cpus = count_text(run->start.cpus);
    struct number_text elapsed = duration_text(run_length_ns(run));
    bool is_one = trace->runs.count == 1;
    const char *const all[][2] = {
        {"Runs", is_one ? "" : runs.text},
        {"Started", date},
        {"Elapsed", is_one ? elapsed.text : ""},
        {"Outcome", is_one ? outcome : ""},
        {"Host", run->start.host},
        {"Kernel", run->start.kernel},
        {"CPUs", run->start.cpus ? cpus.text : ""},
        {"Recorder", run->start.recorder},
    };

    for (size_t i = 0; i < COUNT_OF(all); i++)
        page_add_pair(facts, all[i][0], all[i][1]);
}

json_t *page_add_title(struct html_page *page, const struct export_job *job)
{
    AUTO_FREE char *title = trace_title(job->trace);
    json_t *facts = json_add_list(page->document, "facts");

    page_set_text(page->document, "title", "%s", title);
    page_set_text(page->document, "subtitle", "%s", job->command);
    page_add_messages(page, "warnings", job->warnings);
    if (!job->warnings->count && !trace_is_complete(job->trace))
        json_add_text(json_object_get(page->document, "warnings"),
                      "The trace is damaged; this is what is intact");
    page_describe_runs(facts, job->trace);
    return facts;
}

uint32_t *page_places(const uint32_t *ranked, size_t count, size_t all)
{
    uint32_t *places = allocate(all, sizeof *places);

    for (size_t index = 0; index < all; index++)
        places[index] = PAGE_FUNCTIONS;
    for (size_t place = 0; place < count; place++)
        places[ranked[place]] = place;
    return places;
}

void page_name_function(json_t *object, const struct function *function)
{
    AUTO_FREE char *source = function_source(function);

    page_set_text(object, "label", "%s", function->label);
    page_set_text(object, "kind", "%s",
                  is_off_cpu(function->kind) ? "schedule" : kind_term(function->kind));
    page_set_text(object, "module", "%s", function->module);
    page_set_text(object, "source", "%s", source);
    json_object_set_new(object, "muted", json_boolean(function->muted));
    if (function->sample_ns)
        json_object_set_new(object, "estimated", json_true());
    if (function->lacks_durations)
        json_object_set_new(object, "untimed", json_true());
}

void page_set_numbers(json_t *object, const char *key, const struct profile_row *row)
{
    json_t *numbers = json_set_object(object, key);

    for (const struct metric *column = function_metrics.metrics; column->key; column++)
        if (!column->text && column->kind != VALUE_PERCENT && metric_has_value(column, row) &&
            (column->need != NEED_PERCENTILES || row->profile->wants_percentiles))
            json_set_value(numbers, column->key, column->kind, metric_number(column, row));
}

json_t *page_add_tree(struct html_page *page, const char *key, const struct call_tree *tree,
                      const struct tree_sums *old, const uint64_t *off_cpu_ns,
                      const uint32_t *places)
{
    const struct tree_node *nodes = tree->nodes.items;
    size_t all = tree->nodes.count, count = 1;
    AUTO_FREE double *weights = allocate(all, sizeof *weights);
    AUTO_FREE uint32_t *depths = allocate(all, sizeof *depths), *order = NULL;
    json_t *table = json_set_object(page->document, key);
    double least;

    for (size_t index = 0; index < all; index++)
        weights[index] = MAX(nodes[index].sums.total_ns, old ? old[index].total_ns : 0);
    least = weight_left_out(weights, all, page_room(page, PAGE_PATHS));
    order = call_tree_order(tree, weights);
    for (size_t rank = 1; rank < all; rank++) {
        uint32_t index = order[rank], parent = nodes[index].parent;

        if (weights[index] > least && (!parent || depths[parent])) {
            depths[index] = depths[parent] + 1;
            order[count++] = index;
        }
    }
    json_set_count(table, "left_out", all - count);
    json_set_count(table, "least", MIN(MAX(least, 0), (double)MAX_TIME_NS));
    page_add_column(page, table, "depth", count, depths[order[i]]);
    page_add_column(page, table, "function", count, i ? places[nodes[order[i]].function] : 0);
    page_add_column(page, table, "calls", count, nodes[order[i]].sums.calls);
    page_add_column(page, table, "total", count, nodes[order[i]].sums.total_ns);
    page_add_column(page, table, "self", count, nodes[order[i]].sums.self_ns);
    if (off_cpu_ns)
        page_add_column(page, table, "off_cpu", count, off_cpu_ns[order[i]]);
    if (old) {
        page_add_column(page, table, "old_calls", count, old[order[i]].calls);
        page_add_column(page, table, "old_total", count, old[order[i]].total_ns);
        page_add_column(page, table, "old_self", count, old[order[i]].self_ns);
    }
    return table;
}

void page_note_shortening(struct html_page *page, bool is_shortened)
{
    AUTO_FREE char *note =
        format_text(" Below %d calls deep, a path names each caller only once.", DEEPEST_PATH);

    page_set_text(page->document, "tree_note", "%s", is_shortened ? note : "");
}

/* Frees the page. */
static void pack(struct html_page *page, bytes_t *packed)
{
    AUTO_FREE char *text = allocated(json_dumps(page->document, JSON_COMPACT));
    bytes_t plain = {0};
    uLongf size;

    json_decref(page->document);
    bytes_put(&plain, text, strlen(text) + 1);
    bytes_put(&plain, page->columns.items, page->columns.count);
    array_free(&page->columns);
    size = compressBound(plain.count);
    array_reserve(packed, size);
    if (compress(packed->items, &size, plain.items, plain.count) != Z_OK)
        allocated(NULL);
    packed->count = size;
    array_free(&plain);
}

void write_page(FILE *file, void (*fill)(struct html_page *page, void *context), void *context)
{
    AUTO_FREE char *base64 = NULL;
    unsigned halvings = 0;
    bytes_t packed = {0};

    do {
        struct html_page page = {.document = allocated(json_object()), .halvings = halvings};

        fill(&page, context);
        pack(&page, &packed);
    } while (packed.count > MOST_PACKED_BYTES && ++halvings <= MOST_HALVINGS);
    base64 = allocate(packed.count / 3 + 2, 4);
    b64_ntop(packed.items, packed.count, base64, (packed.count / 3 + 2) * 4);
    write_assets(file, base64);
    array_free(&packed);
}
