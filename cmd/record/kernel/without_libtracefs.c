/* Takes the place of the files that need libtracefs. No tracepoint and no pipe is ever opened. */
#include "cmd/record/kernel/function_graph.h"
#include "cmd/record/kernel/tracepoints.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define LACK "this ftr was built without libtracefs; install that, and build ftr again"

bool tracing_folder_open(struct tracing_folder *folder, struct error *error)
{
    return fail(error, LACK);
}

void tracing_folder_close(struct tracing_folder *folder)
{
}

void tracing_folder_list(const struct tracing_folder *folder, const char *pattern, texts_t *names)
{
}

bool tracepoints_find(tracepoints_t *found, const struct kernel_request *request,
                      struct tracing_folder *folder, struct error *error)
{
    uint32_t lacking = request->categories & ~CATEGORY_FAULT;

    if (lacking)
        return fail(error, "%s: " LACK, category_rows[__builtin_ctz(lacking)].name);
    return !request->tracepoints.count || fail(error, "%s: " LACK, request->tracepoints.items[0]);
}

void tracepoints_free(tracepoints_t *tracepoints)
{
}

bool tracepoint_decode(struct tracepoint *tracepoint, struct cursor record,
                       struct kernel_names *names, bytes_t *fields, struct kernel_event *event)
{
    return false;
}

bool function_graph_open(struct function_graph *graph, const struct tracing_folder *folder,
                         uint64_t depth, size_t buffer_size, struct error *error)
{
    return fail(error, LACK);
}

bool function_graph_start(struct function_graph *graph, const pids_t *threads, struct error *error)
{
    return fail(error, LACK);
}

uint64_t function_graph_lost(const struct function_graph *graph)
{
    return 0;
}

bool function_graph_close(struct function_graph *graph)
{
    return true;
}

uint64_t graph_pipe_peek(const struct function_graph *graph, struct graph_pipe *pipe)
{
    return UINT64_MAX;
}

bool graph_pipe_take(const struct function_graph *graph, struct graph_pipe *pipe,
                     struct kernel_names *names, struct kernel_event *event, uint32_t *tid)
{
    return false;
}

/* NOLINTEND(misc-unused-parameters) */
