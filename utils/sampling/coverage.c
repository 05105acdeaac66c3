#include "utils/sampling/coverage.h"

#include "utils/base/text.h"

struct edges {
    ARRAY(struct edge) all;
    bool is_sorted;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->starts, b->starts);
}

void coverage_add(struct coverage *coverage, uint64_t pid, uint64_t time_ns, bool starts)
{
    struct edges *edges = map_intern(&coverage->by_pid, pid, sizeof *edges);

    array_add(&edges->all, {time_ns, starts});
}

void coverage_add_changes(struct coverage *coverage, const struct trace *trace,
                          const struct run *run)
{
    bool is_on = true;

    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];

        if (!same_text(fact->topic, CONTROL_TOPIC))
            continue;
        is_on = same_text(fact->name, CONTROL_ON) || (is_on && !same_text(fact->name, CONTROL_OFF));
        array_add(&coverage->of_all, {MAX(fact->number, run->start.start_ns), is_on});
    }
}

bool coverage_has(struct coverage *coverage, uint64_t pid, uint64_t time_ns)
{
    struct edges *edges = map_get(&coverage->by_pid, pid);
    const struct edge *last, *of_all = array_at_or_below(&coverage->of_all, time_ns, time_ns);

    if (!edges)
        return false;
    if (!edges->is_sorted)
        array_sort(&edges->all, compare_edges);
    edges->is_sorted = true;
    last = array_at_or_below(&edges->all, time_ns, time_ns);
    return last && (of_all && of_all->time_ns >= last->time_ns ? of_all : last)->starts;
}

static void free_edges(void *edges)
{
    array_free(&((struct edges *)edges)->all);
    free(edges);
}

void coverage_deinit(struct coverage *coverage)
{
    map_clear(&coverage->by_pid, free_edges);
    array_free(&coverage->of_all);
}
