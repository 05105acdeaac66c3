#include "utils/analysis/explain/thread_activity.h"

#include "utils/analysis/explain/cause.h"
#include "utils/trace/read/reader.h"

#define STALL_FUNCTION UINT32_MAX

/* A node's `function` is the trace's or STALL_FUNCTION, and its self time is what it had of the
 * periods. */
static void read_tree(const struct trace *trace, uint32_t thread, const periods_t *periods,
                      struct call_tree *tree)
{
    AUTO_FREE struct trace_thread *threads = allocate(trace->threads.count, sizeof *threads);
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    struct trace whole = trace_as_measured(trace);
    uint64_t done_ns = 0;
    struct reader reader;
    uint32_t node = 0;

    whole.threads.items =
        memcpy(threads, trace->threads.items, trace->threads.count * sizeof *threads);
    threads[thread].is_hidden = false;
    chosen[thread] = true;
    whole.filter = NULL;
    whole.timing.start = (struct time_bound){BOUND_ABSOLUTE, .ns = periods->items[0].start_ns};
    whole.timing.end = (struct time_bound){BOUND_ABSOLUTE, .ns = array_last(periods)->end_ns};
    reader = reader_open(&whole, IN_FILE_ORDER, 0, chosen);
    for (struct call_event event; reader_next(&reader, &event);) {
        uint64_t until_ns = MAX(periods_until(periods, event.time_ns), done_ns);

        if (event.kind == EVENT_STALL) {
            uint32_t stall = call_tree_child(tree, node, STALL_FUNCTION);
            uint64_t start_ns = event.time_ns - MIN(event.amount, event.time_ns);
            uint64_t stalled_ns =
                MIN(periods_part(periods, start_ns, event.time_ns), until_ns - done_ns);

            tree->nodes.items[stall].sums.self_ns += stalled_ns;
            done_ns += stalled_ns;
        }
        tree->nodes.items[node].sums.self_ns += node ? until_ns - done_ns : 0;
        done_ns = until_ns;
        if (event.kind == EVENT_ENTER)
            node = call_tree_child(tree, node, event.call->function);
        else if (event.kind == EVENT_LEAVE)
            node = tree->nodes.items[node].parent;
    }
    reader_close(&reader);
}

static enum activity_state state_at(const struct trace *trace, const struct tree_node *node)
{
    uint64_t kind;

    if (node->function == STALL_FUNCTION)
        return STATE_STALLED;
    kind = trace->functions.items[node->function].kind;
    return kind == FUNCTION_ASLEEP      ? STATE_ASLEEP
           : kind == FUNCTION_PREEMPTED ? STATE_PREEMPTED
                                        : STATE_RUNNING;
}

struct node_times {
    uint64_t of[STATE_STALLED + 1]; /* with its callees */
};

static struct node_times *sum_states(const struct trace *trace, const struct call_tree *tree)
{
    struct node_times *times = allocate(tree->nodes.count, sizeof *times);

    for (size_t index = tree->nodes.count; index-- > 1;) {
        const struct tree_node *node = &tree->nodes.items[index];

        times[index].of[state_at(trace, node)] += node->sums.self_ns;
        for (size_t state = 0; state < COUNT_OF(times->of); state++)
            times[node->parent].of[state] += times[index].of[state];
    }
    return times;
}

struct thread_activity find_activity(const struct trace *trace, uint32_t thread,
                                     const periods_t *periods)
{
    const struct run *run = &trace->runs.items[trace->threads.items[thread].run];
    double least_ns = LEADING_SHARE * periods_length_ns(periods);
    struct thread_activity activity = {0};
    AUTO_FREE struct node_times *times = NULL;
    AUTO_FREE uint32_t *leaders = NULL;
    struct call_tree tree;
    uint32_t node = 0;

    if (!periods->count)
        return activity;
    call_tree_init(&tree);
    read_tree(trace, thread, periods, &tree);
    times = sum_states(trace, &tree);
    leaders = allocate(tree.nodes.count, sizeof *leaders);
    for (enum activity_state state = STATE_RUNNING; state <= STATE_STALLED; state++)
        if (times->of[state] > times->of[activity.state])
            activity.state = state;
    for (uint32_t next = 1; next < tree.nodes.count; next++) {
        uint32_t *leader = &leaders[tree.nodes.items[next].parent];

        if (times[next].of[activity.state] >
            (*leader ? times[*leader].of[activity.state] : least_ns))
            *leader = next;
    }
    while (leaders[node] && state_at(trace, &tree.nodes.items[leaders[node]]) == STATE_RUNNING)
        array_add(&activity.path, tree.nodes.items[node = leaders[node]].function);
    if (times[node].of[activity.state] > least_ns)
        activity.time_ns = times[node].of[activity.state];
    if (activity.state == STATE_RUNNING && run_lacks_switches(trace, run))
        activity.state = STATE_UNKNOWN;
    call_tree_deinit(&tree);
    return activity;
}
