/* Callgrind's format, with nanoseconds as the cost. */
#include <inttypes.h>

#include "cmd/view/export/tree_parts.h"

/* The caller of the outermost calls, so that they have counts and inclusive costs too. */
static const struct function threads = {.label = "[threads]", .module_path = "", .file = ""};
/* A viewer adds a function's count up from its callers. */
static const struct function unknown = {.label = "[caller unknown]", .module_path = "", .file = ""};

/* The ids of those two come before the catalog's. */
enum { THREADS_ID = 1, UNKNOWN_ID, FIRST_ID };

struct callgrind {
    const struct export_job *job;
    struct locations locations;
    struct call_graph graph;
    bool *is_named;   /* by id */
    const char *file; /* of the lines that follow */
    uint32_t last_file_id;
    bool has_made_up_calls;
};

/* Always with an id, as a name may itself start like one; in full only the first time. */
static void put_name(FILE *file, const char *prefix, const char *key, uint32_t id, const char *name)
{
    AUTO_FREE char *printable = name ? printable_text(*name ? name : "???") : NULL;

    fprintf(file, "%s%s=(%" PRIu32 ")%s%s\n", prefix, key, id, name ? " " : "",
            name ? printable : "");
}

static void put_function(struct callgrind *out, const char *prefix, const struct function *function)
{
    FILE *file = out->job->file;
    uint32_t id = function == &threads   ? THREADS_ID
                  : function == &unknown ? UNKNOWN_ID
                                         : FIRST_ID + function->index;
    bool is_new = !out->is_named[id];

    out->is_named[id] = true;
    put_name(file, prefix, "ob", id, is_new ? function->module_path : NULL);
    put_name(file, prefix, *prefix ? "fi" : "fl", id, is_new ? function->file : NULL);
    put_name(file, prefix, "fn", id, is_new ? function->label : NULL);
}

static void start_function(struct callgrind *out, const struct function *function)
{
    putc('\n', out->job->file);
    put_function(out, "", function);
    out->file = function->file;
}

/* The innermost in the function's own file, as callgrind_annotate splits a function by file. */
static uint64_t start_line(struct callgrind *out, uint32_t index)
{
    const struct location *location = &out->locations.all.items[index];
    const char *file = job_function(out->job, location->function)->file;
    uint64_t line = location_plain_line(&out->locations, index);

    for (size_t i = location->lines.count; !line && i-- > 0;) {
        const struct site_entry *each = &location->lines.items[i];

        if (each->line && (!i || same_text(each->file, file))) {
            file = each->file;
            line = each->line;
        }
    }
    if (!same_text(file, out->file))
        put_name(out->job->file, "", "fi", ++out->last_file_id, out->file = file);
    return line;
}

static void put_call(struct callgrind *out, uint64_t line, struct call_edge edge)
{
    const struct function *callee = job_function(out->job, edge.callee);

    put_function(out, "c", callee);
    fprintf(out->job->file, "calls=%" PRIu64 " %" PRIu64 "\n%" PRIu64 " %" PRIu64 "\n", edge.calls,
            callee->line, line, edge.outermost_ns);
}

static void put_calls(struct callgrind *out, uint32_t caller, uint64_t line)
{
    const struct call_graph *graph = &out->graph;
    size_t end = array_count_up_to(&graph->edges, caller, caller);

    for (size_t i = caller ? array_count_up_to(&graph->edges, caller, caller - 1) : 0; i < end;
         i++) {
        struct call_edge edge = graph->edges.items[i];
        uint64_t *count = &out->locations.counts[edge.callee];

        /* callgrind_annotate would give the time of an edge without calls to the caller's self. */
        if (!edge.calls && edge.outermost_ns) {
            edge.calls = 1;
            *count -= *count > 0;
            out->has_made_up_calls |= job_function(out->job, edge.callee)->lacks_durations;
        }
        put_call(out, line, edge);
    }
}

static int compare_callers(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;

    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

static int compare_locations(const void *left, const void *right, void *functions)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return COMPARE(((const uint32_t *)functions)[a], ((const uint32_t *)functions)[b])
               ?: COMPARE(a, b);
}

static void put_locations(struct callgrind *out)
{
    const struct locations *locations = &out->locations;
    AUTO_FREE uint32_t *order = allocate(locations->all.count, sizeof *order);
    AUTO_FREE bool *is_used = allocate(out->graph.function_count, sizeof *is_used);

    array_for_each(edge, &out->graph.edges)
        is_used[edge->callee] = true;
    for (uint32_t i = 0; i < locations->all.count; i++)
        order[i] = i;
    qsort_r(order, locations->all.count, sizeof *order, compare_locations,
            locations->functions.items);
    for (size_t i = 0; i < locations->all.count; i++) {
        const struct location *location = &locations->all.items[order[i]];
        bool is_first = order[i] == location->function;
        uint64_t line;

        if (!is_used[location->function] && !locations->counts[location->function])
            continue;
        if (is_first)
            start_function(out, job_function(out->job, location->function));
        line = start_line(out, order[i]);
        if (is_first || location->self_ns)
            fprintf(out->job->file, "%" PRIu64 " %" PRIu64 "\n", line, location->self_ns);
        put_calls(out, order[i], line);
    }
}

static void put_counts(struct callgrind *out)
{
    for (uint32_t index = 0; index < out->graph.function_count; index++) {
        if (!out->locations.counts[index] || job_function(out->job, index)->lacks_calls)
            continue;
        if (!out->is_named[UNKNOWN_ID])
            start_function(out, &unknown);
        put_call(out, 0,
                 (struct call_edge){.callee = index, .calls = out->locations.counts[index]});
    }
}

void export_callgrind(struct export_job *job)
{
    size_t id_count = FIRST_ID + job->catalog->functions.count;
    AUTO_FREE bool *is_named = allocate(id_count, sizeof *is_named);
    AUTO_FREE char *title = trace_title(job->trace);
    struct callgrind out = {job, .is_named = is_named, .last_file_id = id_count};

    locations_init(&out.locations, job);
    read_tree_parts(job, (struct tree_reading){.graph = &out.graph, .locations = &out.locations});
    array_sort(&out.graph.edges, compare_callers);
    fprintf(job->file,
            "# callgrind format\nversion: 1\ncreator: ftr " FTR_VERSION "\ncmd: %s\n%s"
            "positions: line\nevent: ns : Time in nanoseconds\nevents: ns\nsummary: %" PRIu64 "\n",
            title, !trace_is_complete(job->trace) ? "desc: Warning: the trace is incomplete\n" : "",
            out.graph.total_ns);
    put_locations(&out);
    start_function(&out, &threads);
    fputs("0 0\n", job->file);
    put_calls(&out, NO_CALLER, 0);
    put_counts(&out);
    if (out.has_made_up_calls)
        texts_add(&job->remarks,
                  "samples do not count calls, so a line that calls a sampled function "
                  "shows 1 call; the rest of a counted function's calls come from %s",
                  unknown.label);
    call_graph_deinit(&out.graph);
    locations_deinit(&out.locations);
}
