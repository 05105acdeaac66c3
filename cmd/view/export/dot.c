/* The call graph for Graphviz. The exact numbers are attributes too, for gvpr and scripts. */
#include <inttypes.h>
#include <math.h>

#include "cmd/view/export/tree_parts.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

/* Graphviz refuses a string of 16 KB, and a box that wide is no use either. */
enum { LONGEST_LABEL = 200 };

/* Graphviz reads entities and backslashes in a label. */
static void put_label(FILE *file, const char *text)
{
    AUTO_FREE char *clipped = clipped_text(text, LONGEST_LABEL);

    put_replacing(file, clipped, "\"\\&", (const char *[]){"\\\"", "\\\\", "&amp;"});
}

/* A negative share is left out. */
static void put_time(FILE *file, const char *name, uint64_t ns, double share)
{
    fprintf(file, "\\n%s %s", name, duration_text(ns).text);
    if (share >= 0)
        fprintf(file, " (%.1f%%)", 100 * share);
}

/* Shares are of the time on the CPU, so a total has one only where no time was off it. */
static void put_node(FILE *file, const struct function *function, struct tree_sums sums,
                     double cpu_ns, bool is_all_on_cpu)
{
    double self_share = is_off_cpu(function->kind) ? -1 : sums.self_ns / cpu_ns;

    fprintf(file, "  f%" PRIu32 " [label=\"", function->index);
    put_label(file, function->label);
    fputs(function->muted ? MUTED_MARK : "", file);
    put_time(file, "total", sums.total_ns, is_all_on_cpu ? sums.total_ns / cpu_ns : -1);
    put_time(file, "self", sums.self_ns, self_share);
    if (function->lacks_durations)
        fputs("\\nby samples", file);
    if (!function->lacks_calls)
        fprintf(file, "\\n%s call%s", count_text(sums.calls).text, plural(sums.calls));
    fprintf(file, "\", fillcolor=\"%s %.3f 1\"", is_kernel_side(function->kind) ? "0.6" : "0.07",
            0.04 + 0.7 * sqrt(MIN(MAX(self_share, 0), 1)));
    if (!function->lacks_calls)
        fprintf(file, ", calls=%" PRIu64, sums.calls);
    fprintf(file, ", total_ns=%" PRIu64 ", self_ns=%" PRIu64 "];\n", sums.total_ns, sums.self_ns);
}

static uint64_t on_cpu_ns(const struct export_job *job, const struct call_graph *graph)
{
    uint64_t ns = graph->total_ns;

    for (size_t index = 0; index < job->catalog->functions.count; index++)
        if (is_off_cpu(job_function(job, index)->kind))
            ns -= MIN(graph->functions[index].total_ns, ns);
    return ns;
}

static void put_edge(const struct export_job *job, const struct call_edge *edge, double all_ns)
{
    bool has_calls = !job_function(job, edge->callee)->lacks_durations;
    FILE *file = job->file;

    fprintf(file, "  f%" PRIu32 " -> f%" PRIu32 " [label=\" %s", edge->caller, edge->callee,
            brief_duration_text(edge->total_ns).text);
    if (has_calls)
        fprintf(file, "\\n %sx", count_text(edge->calls).text);
    fprintf(file, "\", penwidth=%.2f", 0.6 + 4 * MIN(edge->total_ns / all_ns, 1));
    if (has_calls)
        fprintf(file, ", calls=%" PRIu64, edge->calls);
    fprintf(file, ", total_ns=%" PRIu64 "];\n", edge->total_ns);
}

static void put_graph(const struct export_job *job, const struct call_graph *graph)
{
    size_t count = job->catalog->functions.count, left_out = 0;
    uint64_t cpu_ns = on_cpu_ns(job, graph);
    double all_ns = MAX(cpu_ns, 1);
    AUTO_FREE bool *shown = allocate(count, sizeof *shown);
    AUTO_FREE uint64_t *counts = counted_calls(job);
    AUTO_FREE char *title = trace_title(job->trace);

    fputs("digraph calls {\n"
          "  node [shape=box, style=\"filled,rounded\", color=gray50, fontname=Helvetica, "
          "fontsize=11];\n"
          "  edge [color=gray45, fontname=Helvetica, fontsize=9];\n",
          job->file);
    for (size_t index = 0; index < count; index++) {
        struct tree_sums sums = graph->functions[index];

        sums.calls += counts[index];
        if (!sums.calls && !sums.total_ns)
            continue;
        shown[index] = 100.0 * sums.total_ns >= job->least_percent * all_ns;
        left_out += !shown[index];
        if (shown[index])
            put_node(job->file, job_function(job, index), sums, all_ns, cpu_ns == graph->total_ns);
    }
    array_for_each(edge, &graph->edges)
        if (edge->caller != NO_CALLER && shown[edge->caller] && shown[edge->callee])
            put_edge(job, edge, all_ns);
    fputs("  fontname=Helvetica; labelloc=t; label=\"", job->file);
    put_label(job->file, title);
    if (left_out)
        fprintf(job->file, "\\nLeft out: %s function%s with under %g%% of the time on the CPU",
                count_text(left_out).text, plural(left_out), job->least_percent);
    fprintf(job->file, "%s\";\n}\n",
            !trace_is_complete(job->trace) ? "\\nThe trace is incomplete" : "");
}

void export_dot(struct export_job *job)
{
    struct call_graph graph;

    read_tree_parts(job, (struct tree_reading){.graph = &graph});
    put_graph(job, &graph);
    call_graph_deinit(&graph);
}
