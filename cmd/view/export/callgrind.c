/* Callgrind's format, with nanoseconds as the cost. All of a function's is on its first line. */
#include <inttypes.h>

#include "cmd/view/export/tree_parts.h"

struct callgrind {
    const struct export_job *job;
    bool *is_named; /* of each function */
};

/* The caller of the outermost calls, so that they have counts and inclusive costs too. */
static const struct function threads = {.label = "[threads]", .module_path = "", .file = ""};

/* Always with an id, as a name may itself start like one; in full only the first time. */
static void put_name(FILE *file, const char *prefix, const char *key, uint32_t id, const char *name)
{
    AUTO_FREE char *printable = name ? printable_text(*name ? name : "???") : NULL;

    fprintf(file, "%s%s=(%" PRIu32 ")%s%s\n", prefix, key, id, name ? " " : "",
            name ? printable : "");
}

/* Returns its line. */
static uint64_t put_function(struct callgrind *out, const char *prefix, uint32_t index)
{
    const struct export_job *job = out->job;
    const struct function *function = index == NO_CALLER ? &threads : job_function(job, index);
    uint32_t id = index + 2;
    bool is_new = !out->is_named[id];

    out->is_named[id] = true;
    put_name(job->file, prefix, "ob", id, is_new ? function->module_path : NULL);
    put_name(job->file, prefix, *prefix ? "fi" : "fl", id, is_new ? function->file : NULL);
    put_name(job->file, prefix, "fn", id, is_new ? function->label : NULL);
    return function->line;
}

static int compare_callers(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;

    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

/* Returns the first edge of another caller. */
static size_t put_calls(struct callgrind *out, const struct call_graph *graph, size_t next,
                        uint32_t caller, uint64_t self_ns)
{
    FILE *file = out->job->file;
    uint64_t line;

    putc('\n', file);
    line = put_function(out, "", caller);
    fprintf(file, "%" PRIu64 " %" PRIu64 "\n", line, self_ns);
    for (; next < graph->edges.count && graph->edges.items[next].caller == caller; next++) {
        const struct call_edge *edge = &graph->edges.items[next];
        uint64_t callee_line = put_function(out, "c", edge->callee);

        /* callgrind_annotate would give the time of an edge without calls to the caller's self. */
        fprintf(file, "calls=%" PRIu64 " %" PRIu64 "\n%" PRIu64 " %" PRIu64 "\n",
                MAX(edge->calls, edge->outermost_ns > 0), callee_line, line, edge->outermost_ns);
    }
    return next;
}

void export_callgrind(struct export_job *job)
{
    size_t count = job->catalog->functions.count, next = 0;
    AUTO_FREE bool *is_named = allocate(count + 2, sizeof *is_named);
    AUTO_FREE char *title = trace_title(job->trace);
    struct callgrind out = {job, is_named};
    struct call_graph graph;

    read_tree_parts(job, (struct tree_reading){.graph = &graph});
    array_sort(&graph.edges, compare_callers);
    fprintf(job->file,
            "# callgrind format\nversion: 1\ncreator: ftr " FTR_VERSION "\ncmd: %s\n%s"
            "positions: line\nevent: ns : Time in nanoseconds\nevents: ns\nsummary: %" PRIu64 "\n",
            title, !trace_is_complete(job->trace) ? "desc: Warning: the trace is incomplete\n" : "",
            graph.total_ns);
    for (uint32_t index = 0; index < count; index++)
        if (graph.functions[index].calls || graph.functions[index].total_ns ||
            (next < graph.edges.count && graph.edges.items[next].caller == index))
            next = put_calls(&out, &graph, next, index, graph.functions[index].self_ns);
    put_calls(&out, &graph, next, NO_CALLER, 0);
    call_graph_deinit(&graph);
}
