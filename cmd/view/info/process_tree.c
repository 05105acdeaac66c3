#include "cmd/view/info/process_tree.h"

#include "cmd/view/table/columns.h"
#include "cmd/view/table/outline.h"

typedef ARRAY(const struct thread_stats *) threads_t;

static int compare_starts(const void *left, const void *right)
{
    const struct thread_stats *a = *(const struct thread_stats *const *)left;
    const struct thread_stats *b = *(const struct thread_stats *const *)right;

    if (a->run != b->run)
        return COMPARE(a->run, b->run);
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns) : COMPARE(a, b);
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

static void add_row(struct table *table, const struct row *row, uint32_t depth)
{
    const struct thread_stats *thread = row->thread;
    AUTO_FREE char *task = format_text(
        thread->pid == thread->tid || table->format == FORMAT_CSV ? "%s" : "{%s}", thread->name);

    table_add_number(table, VALUE_TIME, thread->run_ns);
    table_add_number(table, VALUE_COUNT, thread->calls);
    table_add_number(table, VALUE_ID, thread->tid);
    table_add_number(table, VALUE_ID, thread->pid);
    if (table->format == FORMAT_CSV)
        table_add_number(table, VALUE_ID, depth);
    table_add_indented(table, depth, task);
    table_add_text(table, row->function->label);
}

static void add_headings(struct table *table)
{
    table_add_heading(table, "Run time", "total", VALUE_TIME);
    table_add_heading(table, "Calls", "calls", VALUE_COUNT);
    table_add_heading(table, "TID", "tid", VALUE_ID);
    table_add_heading(table, "PID", "pid", VALUE_ID);
    if (table->format == FORMAT_CSV)
        table_add_heading(table, "", "depth", VALUE_ID);
    table_add_heading(table, "Process or {thread}", "name", VALUE_TEXT);
    table_add_heading(table, "Start function", "start", VALUE_TEXT);
}

void print_process_tree(const struct output *output, enum format format,
                        const struct catalog *catalog, const struct profile *profile,
                        struct completeness completeness)
{
    AUTO_FREE double *weights = allocate(profile->threads.count + 1, sizeof *weights);
    AUTO_FREE bool *shown = allocate(profile->threads.count + 1, sizeof *shown);
    json_t *document = format == FORMAT_JSON ? json_document(completeness) : NULL;
    json_t *list = document ? json_add_list(document, "threads") : NULL;
    struct table table = {.format = format};
    threads_t threads = {0};
    outline_t lines = {0};
    struct call_tree tree;

    array_reserve(&threads, profile->threads.count);
    array_for_each(thread, &profile->threads)
        if (thread->has_start_function)
            array_add(&threads, thread);
    array_sort(&threads, compare_starts);
    call_tree_init(&tree);
    build_tree(&threads, &tree);
    memset(shown, true, tree.nodes.count);
    make_outline(&tree, weights, shown, false, &lines);

    if (!document)
        add_headings(&table);
    array_for_each(line, &lines) {
        const struct thread_stats *thread = threads.items[tree.nodes.items[line->node].function];
        struct row row = {.profile = profile,
                          .function = catalog->functions.items[thread->start_function],
                          .thread = thread};

        if (document) {
            json_t *object = json_add_object(list);

            json_set_count(object, "id", line - lines.items + 1);
            json_set_count(object, "parent", line->parent_line);
            json_set_count(object, "depth", line->depth);
            row_to_json(object, &thread_columns, &row);
        } else {
            add_row(&table, &row, line->depth);
        }
    }
    if (document)
        json_finish(document, output);
    else
        table_finish(&table, output);
    call_tree_deinit(&tree);
    array_free(&lines);
    array_free(&threads);
}
