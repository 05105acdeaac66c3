/* The kernel functions that the program's system calls and page faults run, from ftrace. */
#ifndef FTR_CMD_RECORD_KERNEL_FUNCTION_GRAPH_H
#define FTR_CMD_RECORD_KERNEL_FUNCTION_GRAPH_H

#include "cmd/record/host/procfs.h"
#include "cmd/record/kernel/ftrace_guard.h"
#include "cmd/record/kernel/names.h"

struct graph_pipe {
    uint32_t cpu;
    int descriptor;
    struct kbuffer *buffer;
    void *page;
    const void *record; /* the next, or null */
    unsigned long long record_ns;
    int lost; /* before that: a count, -1 for some, or 0 */
};

struct graph_format {
    int id;
    const struct tep_format_field *function;
    const struct tep_format_field *depth;
};

/* All zero is a closed one. */
struct function_graph {
    const struct tracing_folder *folder;
    struct ftrace_guard guard;
    ARRAY(struct graph_pipe) pipes;
    size_t page_size;
    const struct tep_format_field *type;
    const struct tep_format_field *tid;
    struct graph_format entry;
    struct graph_format exit;
};

/* Close it even if this fails. `buffer_size` is for each CPU. */
bool function_graph_open(struct function_graph *graph, const struct tracing_folder *folder,
                         uint64_t depth, size_t buffer_size, struct error *error);
/* Follows the threads and their descendants. */
bool function_graph_start(struct function_graph *graph, const pids_t *threads, struct error *error);
/* All the events that were written over, which the pipes do not always count. */
uint64_t function_graph_lost(const struct function_graph *graph);
/* False if ftrace could not be put back as it was. */
bool function_graph_close(struct function_graph *graph);

/* The time of the pipe's next event, or UINT64_MAX. */
uint64_t graph_pipe_peek(const struct function_graph *graph, struct graph_pipe *pipe);
/* Takes that event, without its time and thread. False for one of no interest. */
bool graph_pipe_take(const struct function_graph *graph, struct graph_pipe *pipe,
                     struct kernel_names *names, struct kernel_event *event, uint32_t *tid);

#endif
