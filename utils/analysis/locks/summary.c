#include "utils/analysis/locks/summary.h"

static struct lock_row *row_of(struct lock_summary *summary, struct lock_id lock)
{
    array_extend(&summary->rows, lock.name + 1);
    summary->rows.items[lock.name].name = lock.name;
    return &summary->rows.items[lock.name];
}

static int compare_paths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct path_time *)a)->path, ((const struct path_time *)b)->path);
}

static void add_time(struct lock_summary *summary, struct rb_tree *paths, struct lock_user user,
                     uint64_t time_ns)
{
    struct path_time wanted = {.path = path_of_user(summary->source, user).path}, *sums;
    bool is_new;

    sums = rb_intern(paths, &wanted, sizeof wanted, compare_paths, NULL, &is_new);
    sums->time_ns += time_ns;
    sums->count++;
}

static void take_acquisition(void *summary, struct lock_id lock, bool is_first)
{
    struct lock_row *row = row_of(summary, lock);

    row->acquisitions++;
    row->locks += is_first;
}

static void take_wait(void *summary, const struct lock_wait *wait)
{
    struct lock_row *row = row_of(summary, wait->lock);

    if (wait->is_contention) {
        row->contentions++;
        row->wait_ns += wait->contended_ns;
        row->longest_wait_ns = MAX(row->longest_wait_ns, wait->contended_ns);
        add_time(summary, &row->waiters, wait->waiter, wait->contended_ns);
    }
    if (!wait->is_contention || wait->idle_ns) {
        row->idle_waits++;
        row->idle_ns += wait->idle_ns;
        add_time(summary, &row->idlers, wait->waiter, wait->idle_ns);
    }
}

static void take_hold(void *summary, const struct lock_hold *hold)
{
    struct lock_row *row = row_of(summary, hold->lock);

    row->hold_ns += hold->held_ns;
    row->handover_ns += hold->is_handover ? hold->blocking_ns : 0;
    if (hold->blocking_ns)
        add_time(summary, &row->holders, hold->holder, hold->blocking_ns);
}

static int compare_rows(const void *left, const void *right, void *unused)
{
    const struct lock_row *a = left, *b = right;

    (void)unused;
    return COMPARE(b->wait_ns, a->wait_ns)
               ?: COMPARE(b->contentions, a->contentions)
               ?: COMPARE(b->idle_ns, a->idle_ns)
               ?: COMPARE(b->hold_ns, a->hold_ns);
}

static void free_row(struct lock_row *row)
{
    rb_clear(&row->waiters, free);
    rb_clear(&row->holders, free);
    rb_clear(&row->idlers, free);
}

void lock_summary_init(struct lock_summary *summary, struct lock_source *source)
{
    struct lock_observer observer = {summary, take_acquisition, take_wait, take_hold,
                                     &summary->blocked};
    size_t kept = 0;

    *summary = (struct lock_summary){.source = source};
    array_for_each(run, &source->trace->runs)
        track_locks(source, run, trace_window(source->trace, run), &observer);
    array_for_each(row, &summary->rows) {
        if (row->acquisitions | row->hold_ns | row->contentions | row->idle_waits)
            summary->rows.items[kept++] = *row;
        else
            free_row(row);
    }
    summary->rows.count = kept;
    array_order(&summary->rows, SIZE_MAX, compare_rows, NULL);
}

void lock_summary_deinit(struct lock_summary *summary)
{
    array_for_each(row, &summary->rows)
        free_row(row);
    array_free(&summary->rows);
    array_free(&summary->blocked);
}

static int compare_times(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct path_time *)b)->time_ns, ((const struct path_time *)a)->time_ns);
}

static uint32_t merged_path(struct path_tree *tree, uint32_t path, enum path_detail detail)
{
    const struct path_node *node = tree->nodes.items[path];

    return path == EMPTY_PATH || detail == BY_FUNCTIONS
               ? path_without_lines(tree, path)
               : path_extend(tree, path_without_lines(tree, node->parent), node->frame);
}

path_times_t order_paths(struct path_tree *tree, const struct rb_tree *paths,
                         enum path_detail detail)
{
    path_times_t all = {0};
    struct map firsts = {0};
    size_t kept = 0;

    for (const struct path_time *path = rb_first(paths); path; path = rb_next(path))
        array_add(&all, *path);
    array_order(&all, SIZE_MAX, compare_times, NULL);
    array_for_each(path, &all) {
        uint32_t key = merged_path(tree, path->path, detail);
        struct path_time *first = map_get(&firsts, key);

        if (first) {
            first->time_ns += path->time_ns;
            first->count += path->count;
        } else {
            all.items[kept] = *path;
            map_put(&firsts, key, &all.items[kept++]);
        }
    }
    map_clear(&firsts, NULL);
    all.count = kept;
    array_order(&all, SIZE_MAX, compare_times, NULL);
    return all;
}
