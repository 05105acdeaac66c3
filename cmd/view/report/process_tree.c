#include "cmd/view/report/process_tree.h"

#include "cmd/view/metrics/metrics.h"
#include "cmd/view/table/outline.h"

typedef ARRAY(const struct thread_stats *) threads_t;

static int compare_starts(const void *left, const void *right, void *context)
{
    const struct thread_stats *a = *(const struct thread_stats *const *)left;
    const struct thread_stats *b = *(const struct thread_stats *const *)right;

    (void)context;
    return COMPARE(a->run, b->run) ?: COMPARE(a->first_ns, b->first_ns);
}

static uint64_t process_key(const struct thread_stats *thread, uint64_t pid)
{
    return (uint64_t)thread->run << 32 | (uint32_t)pid;
}

/* A node's function is its place in `threads`. A process stands for its latest program. */
static void build_tree(const threads_t *threads, struct call_tree *tree)
{
    struct map processes = {0};

    for (size_t i = 0; i < threads->count; i++) {
        const struct thread_stats *thread = threads->items[i];
        uintptr_t process = (uintptr_t)map_get(&processes, process_key(thread, thread->pid));
        uintptr_t parent = (uintptr_t)map_get(&processes, process_key(thread, thread->parent_pid));
        bool leads = thread->pid == thread->tid || !process;
        uintptr_t node = call_tree_child(tree, leads ? parent : process, i);

        if (leads)
            map_put(&processes, process_key(thread, thread->pid), (void *)node);
    }
    map_clear(&processes, NULL);
}

static void add_columns(struct table *table)
{
    table_add_tree_columns(table, NO_CSV);
    table_add_json_column(table, "");
    table_add_column(table, "Run time", "total", VALUE_TIME, 0);
    table_add_column(table, "Calls", "calls", VALUE_COUNT, 0);
    table_add_column(table, NULL, "stalled", VALUE_TIME, NO_CSV);
    table_add_column(table, "TID", "tid", VALUE_ID, 0);
    table_add_column(table, "PID", "pid", VALUE_ID, 0);
    table_add_column(table, NULL, "depth", VALUE_ID, NO_JSON);
    table_add_column(table, "Process or {thread}", "name", VALUE_TEXT, NO_JSON | INDENTED);
    table_add_column(table, "Start function", "start", VALUE_TEXT, NO_JSON);
}

static void add_row(struct table *table, const struct outline_line *line,
                    const struct thread_stats *thread, const struct function *start)
{
    AUTO_FREE char *name = format_text(
        thread->pid == thread->tid || table->format == FORMAT_CSV ? "%s" : "{%s}", thread->name);

    table_add_tree_cells(table, line->parent_line, line->depth);
    add_identity_cell(table, &(struct profile_row){.function = start, .thread = thread});
    table_add_number(table, thread->run_ns);
    table_add_number(table, thread->calls);
    table_add_number(table, thread->stalled_ns);
    table_add_number(table, thread->tid);
    table_add_number(table, thread->pid);
    table_add_number(table, line->depth);
    table_add_text(table, name);
    table_add_text(table, start->label);
}

void print_process_tree(const struct result *result, const struct catalog *catalog,
                        const struct profile *profile)
{
    AUTO_FREE double *weights = allocate(profile->threads.count + 1, sizeof *weights);
    AUTO_FREE bool *shown = allocate(profile->threads.count + 1, sizeof *shown);
    struct table table = table_start(result, "threads");
    threads_t threads = {0};
    outline_t lines = {0};
    struct call_tree tree;

    array_reserve(&threads, profile->threads.count);
    array_for_each(thread, &profile->threads)
        if (thread->has_start_function)
            array_add(&threads, thread);
    array_order(&threads, SIZE_MAX, compare_starts, NULL);
    call_tree_init(&tree);
    build_tree(&threads, &tree);
    memset(shown, true, tree.nodes.count);
    make_outline(&tree, weights, shown, false, &lines);

    add_columns(&table);
    array_for_each(line, &lines) {
        const struct thread_stats *thread = threads.items[tree.nodes.items[line->node].function];

        add_row(&table, line, thread, catalog->functions.items[thread->start_function]);
    }
    table_finish(&table);
    call_tree_deinit(&tree);
    array_free(&lines);
    array_free(&threads);
}
