#include "cmd/record/kernel/function_graph.h"

#include <kbuffer.h>
#include <tracefs.h>
#include <unistd.h>

#include "arch/contract/tool/kernel.h"
#include "cmd/record/kernel/raw_fields.h"

static bool set_number(const struct function_graph *graph, const char *file, uint64_t number,
                       struct error *error)
{
    AUTO_FREE char *text = format_text("%lu", number);

    return ftrace_set(graph->folder, file, text, error);
}

static bool find_format(struct function_graph *graph, const char *name, struct graph_format *format)
{
    struct tep_event *event = tracing_folder_format(graph->folder, name);

    if (!event)
        return false;
    *format = (struct graph_format){event->id, tep_find_field(event, "func"),
                                    tep_find_field(event, "depth")};
    graph->type = tep_find_common_field(event, "common_type");
    graph->tid = tep_find_common_field(event, "common_pid");
    return format->function && format->depth;
}

static bool check_available(struct function_graph *graph, struct error *error)
{
    AUTO_FREE char *tracers =
        tracefs_instance_file_read(graph->folder->top, "available_tracers", NULL);

    if (!tracers)
        return fail(error, "cannot read ftrace's available_tracers: it needs root");
    if (!strstr(tracers, "function_graph") ||
        !tracefs_file_exists(graph->folder->top, "set_graph_function"))
        return fail(error, "this kernel has no function_graph tracer: it needs "
                           "CONFIG_FUNCTION_GRAPH_TRACER and CONFIG_DYNAMIC_FTRACE");
    return (find_format(graph, "ftrace:funcgraph_entry", &graph->entry) &&
            find_format(graph, "ftrace:funcgraph_exit", &graph->exit)) ||
           fail(error, "cannot read the format of function_graph's events in tracefs");
}

static bool set_roots(const struct function_graph *graph, const char *file, struct error *error)
{
    if (!ftrace_set(graph->folder, file, "handle_mm_fault\n", error))
        return false;
    for (const char *const *pattern = arch_system_call_functions; *pattern; pattern++) {
        AUTO_FREE char *line = format_text("%s\n", *pattern);

        /* A pattern that matches nothing is refused, and only the first has to match. */
        if (tracefs_instance_file_append(graph->folder->top, file, line) < 0 &&
            pattern == arch_system_call_functions)
            return fail(error, "ftrace knows no function %s", *pattern);
    }
    return true;
}

static bool configure(const struct function_graph *graph, uint64_t depth, size_t buffer_size,
                      struct error *error)
{
    const struct tracing_folder *folder = graph->folder;
    AUTO_FREE char *old_size = tracefs_instance_file_read(folder->top, "buffer_size_kb", NULL);

    return ftrace_set(folder, "tracing_on", "0", error) &&
           ftrace_set(folder, "trace_clock", "mono", error) &&
           (!old_size || *old_size == 'X' ||
            set_number(graph, "buffer_size_kb", buffer_size >> 10, error)) &&
           set_number(graph, "max_graph_depth", depth, error) &&
           ftrace_set(folder, "options/function-fork", "1", error) &&
           ftrace_set(folder, "options/funcgraph-irqs", "0", error) &&
           /* With a filter the kernel patches only those functions, which is much faster. */
           (depth == 1 ? set_roots(graph, "set_ftrace_filter", error)
                       : set_roots(graph, "set_graph_function", error) &&
                             ftrace_set(folder, "set_graph_notrace", "*perf_*\n", error)) &&
           /* An empty list would mean everyone, and the guardian does nothing. */
           set_number(graph, "set_ftrace_pid", graph->guard.guardian, error) &&
           ftrace_set(folder, "current_tracer", "function_graph", error);
}

static bool open_pipes(struct function_graph *graph, struct error *error)
{
    long long kilobytes;

    graph->page_size =
        tracefs_instance_file_read_number(graph->folder->top, "buffer_subbuf_size_kb", &kilobytes)
            ? getpagesize()
            : kilobytes << 10;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        AUTO_FREE char *file = format_text("per_cpu/cpu%d/trace_pipe_raw", cpu);
        int descriptor =
            tracefs_instance_file_open(graph->folder->top, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

        if (descriptor < 0)
            return fail(error, "cannot open ftrace's %s: %m", file);
        array_add(&graph->pipes, {.cpu = cpu,
                                  .descriptor = descriptor,
                                  .buffer = allocated(kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST,
                                                                    KBUFFER_ENDIAN_SAME_AS_HOST)),
                                  .page = allocate(1, graph->page_size)});
    }
    return true;
}

bool function_graph_open(struct function_graph *graph, const struct tracing_folder *folder,
                         uint64_t depth, size_t buffer_size, struct error *error)
{
    graph->folder = folder;
    return check_available(graph, error) && ftrace_guard_start(&graph->guard, folder, error) &&
           configure(graph, depth, buffer_size, error) && open_pipes(graph, error);
}

bool function_graph_start(struct function_graph *graph, const pids_t *threads, struct error *error)
{
    bytes_t list = {0};
    bool is_started;

    array_for_each(tid, threads) {
        AUTO_FREE char *word = format_text("%d ", *tid);

        bytes_put_text(&list, word);
    }
    /* An empty list would mean everyone. */
    is_started = !threads->count ||
                 (ftrace_set(graph->folder, "set_ftrace_pid", bytes_as_text(&list), error) &&
                  ftrace_set(graph->folder, "tracing_on", "1", error));
    array_free(&list);
    return is_started;
}

uint64_t function_graph_lost(const struct function_graph *graph)
{
    uint64_t lost = 0;

    array_for_each(pipe, &graph->pipes) {
        AUTO_FREE char *file = format_text("per_cpu/cpu%u/stats", pipe->cpu);
        AUTO_FREE char *stats = tracefs_instance_file_read(graph->folder->top, file, NULL);
        const char *line = stats ? strstr(stats, "\noverrun:") : NULL;

        lost += line ? strtoull(line + strlen("\noverrun:"), NULL, 10) : 0;
    }
    return lost;
}

bool function_graph_close(struct function_graph *graph)
{
    array_for_each(pipe, &graph->pipes) {
        close(pipe->descriptor);
        kbuffer_free(pipe->buffer);
        free(pipe->page);
    }
    array_free(&graph->pipes);
    return ftrace_guard_end(&graph->guard);
}

uint64_t graph_pipe_peek(const struct function_graph *graph, struct graph_pipe *pipe)
{
    while (!pipe->record && read(pipe->descriptor, pipe->page, graph->page_size) > 0 &&
           kbuffer_load_subbuffer(pipe->buffer, pipe->page) == 0) {
        int missed = kbuffer_missed_events(pipe->buffer);

        pipe->lost = missed ? missed : pipe->lost;
        pipe->record = kbuffer_read_event(pipe->buffer, &pipe->record_ns);
    }
    /* A loss starts with the event before it. */
    return !pipe->record ? UINT64_MAX : pipe->lost ? 0 : pipe->record_ns;
}

bool graph_pipe_take(const struct function_graph *graph, struct graph_pipe *pipe,
                     struct kernel_names *names, struct kernel_event *event, uint32_t *tid)
{
    struct cursor record = cursor_over(pipe->record, kbuffer_event_size(pipe->buffer));
    int type = raw_number(graph->type, record);
    const struct graph_format *format = type == graph->entry.id ? &graph->entry : &graph->exit;

    *event = (struct kernel_event){.mode = MODE_FUNCTION, .cpu = pipe->cpu};
    if (pipe->lost) {
        event->kind = KERNEL_LOST;
        event->value = MAX(pipe->lost, 0);
        event->id = pipe->record_ns;
        pipe->lost = 0;
        return true;
    }
    pipe->record = kbuffer_next_event(pipe->buffer, &pipe->record_ns);
    if (type != format->id)
        return false;
    *tid = raw_number(graph->tid, record);
    event->kind = format == &graph->entry ? KERNEL_ENTER : KERNEL_LEAVE;
    event->id = raw_number(format->depth, record);
    event->symbol = names_function(names, raw_number(format->function, record));
    return true;
}
