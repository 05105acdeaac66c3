#include "cmd/view/locks/lock_tables.h"

#include "cmd/view/locks/lock_words.h"
#include "cmd/view/table/table.h"
#include "utils/base/units.h"

/* What the text shows unless it is asked for more. */
enum { USUAL_ROWS = 20, USUAL_IDLE_ROWS = 5, USUAL_DETAILS = 3, USUAL_PATHS = 5, USUAL_FRAMES = 6 };

static void add_paths(struct table *table, struct lock_source *source, const struct rb_tree *paths,
                      const char *key)
{
    json_t *list = table_add_json(table, json_array);
    path_times_t ordered =
        list ? order_paths(&source->tree, paths, BY_FUNCTIONS) : (path_times_t){0};

    array_for_each(path, &ordered) {
        json_t *object = json_add_object(list);

        lock_path_to_json(object, source, path->path);
        json_set_count(object, key, path->time_ns);
    }
    array_free(&ordered);
}

static void print_rows(const struct result *result, const struct lock_summary *summary,
                       const struct lock_row *const *rows, size_t count)
{
    struct lock_source *source = summary->source;
    struct table table = table_start(result, "locks");

    table_add_column(&table, NULL, "name", VALUE_TEXT, 0);
    table_add_column(&table, NULL, "kind", VALUE_TEXT, 0);
    table_add_column(&table, "Waited", "wait", VALUE_TIME, 0);
    table_add_column(&table, "Longest", "wait-max", VALUE_TIME, 0);
    table_add_column(&table, "Contentions", "contentions", VALUE_COUNT, 0);
    table_add_column(&table, "Acquisitions", "acquisitions", VALUE_COUNT, 0);
    table_add_column(&table, "Held", "hold", VALUE_TIME, 0);
    table_add_column(&table, NULL, "instances", VALUE_COUNT, 0);
    table_add_column(&table, NULL, "idle-waits", VALUE_COUNT, 0);
    table_add_column(&table, NULL, "idle", VALUE_TIME, 0);
    table_add_column(&table, NULL, "handover", VALUE_TIME, 0);
    table_add_column(&table, "Kind", NULL, VALUE_TEXT, 0);
    table_add_column(&table, "Lock", NULL, VALUE_TEXT, 0);
    table_add_json_column(&table, "waiters");
    table_add_json_column(&table, "holders");
    table_add_json_column(&table, "idlers");
    for (size_t i = 0; i < count; i++) {
        const struct lock_row *row = rows[i];
        const char *kind = lock_kind_word(source, row->name);
        AUTO_FREE char *name = lock_name_text(source, row->name);
        AUTO_FREE char *shown = row->locks > 1
                                    ? format_text("%s, %s locks", name, count_text(row->locks).text)
                                    : copy_text(name);
        bool is_taken =
            source->names.items[row->name]->kind != LOCK_FUTEX || result->format != FORMAT_TEXT;

        table_add_text(&table, name);
        table_add_words(&table, kind);
        table_add_number(&table, row->wait_ns);
        table_add_number(&table, row->longest_wait_ns);
        table_add_number(&table, row->contentions);
        table_add_known(&table, is_taken, row->acquisitions, CELL_BLANK);
        table_add_known(&table, is_taken, row->hold_ns, CELL_BLANK);
        table_add_number(&table, row->locks);
        table_add_number(&table, row->idle_waits);
        table_add_number(&table, row->idle_ns);
        table_add_number(&table, row->handover_ns);
        table_add_words(&table, kind);
        table_add_text(&table, shown);
        add_paths(&table, source, &row->waiters, "wait_ns");
        add_paths(&table, source, &row->holders, "blocking_ns");
        add_paths(&table, source, &row->idlers, "idle_ns");
    }
    table_finish(&table);
}

static void print_paths(const struct result *result, struct lock_source *source,
                        const struct lock_row *row, bool of_holders, struct lock_request request)
{
    path_times_t paths =
        order_paths(&source->tree, of_holders ? &row->holders : &row->waiters, BY_LAST_LINE);
    size_t shown = request.shows_all || paths.count <= USUAL_PATHS + 1 ? paths.count : USUAL_PATHS;
    bool is_futex = source->names.items[row->name]->kind == LOCK_FUTEX;
    struct table table = table_start(result, "paths");

    table_add_column(&table, of_holders ? "Caused" : "Waited", NULL, VALUE_TIME, 0);
    table_add_column(&table, "Share", NULL, VALUE_PERCENT, 0);
    table_add_column(&table, "Waits", NULL, VALUE_COUNT, only_if(!of_holders));
    table_add_column(&table,
                     !of_holders ? "Waiter"
                     : is_futex  ? "Holder, where it woke a waiter"
                                 : "Holder, where it took the lock",
                     NULL, VALUE_TEXT, 0);
    for (size_t i = shown + 1; i < paths.count; i++) {
        paths.items[shown].time_ns += paths.items[i].time_ns;
        paths.items[shown].count += paths.items[i].count;
    }
    for (size_t i = 0; i < MIN(shown + 1, paths.count); i++) {
        AUTO_FREE char *text =
            i < shown ? lock_path_text(source, paths.items[i].path,
                                       request.shows_all ? SIZE_MAX : USUAL_FRAMES)
                      : format_text("(%s other paths)", count_text(paths.count - shown).text);

        table_add_number(&table, paths.items[i].time_ns);
        table_add_ratio(&table, 100.0L * paths.items[i].time_ns, row->wait_ns);
        table_add_number(&table, paths.items[i].count);
        table_add_text(&table, text);
    }
    table_finish(&table);
    array_free(&paths);
}

static void print_details(const struct result *result, struct lock_source *source,
                          const struct lock_row *row, struct lock_request request)
{
    const struct output *output = result->output;
    AUTO_FREE char *name = lock_name_text(source, row->name);

    fprintf(output->file, "\n%s%s%s\n", style_on(output, STYLE_BOLD), name,
            style_off(output, STYLE_BOLD));
    print_paths(result, source, row, false, request);
    if (row->wait_ns)
        print_paths(result, source, row, true, request);
    if (row->handover_ns > row->wait_ns / 2)
        fprintf(output->file,
                "  %.0f%% of the waiting came after a release, until the next thread had a CPU.\n",
                100.0 * row->handover_ns / row->wait_ns);
}

typedef ARRAY(const struct lock_row *) row_list_t;

static int compare_idle_times(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE((*(const struct lock_row *const *)b)->idle_ns,
                   (*(const struct lock_row *const *)a)->idle_ns);
}

/* Returns whether any are left out. */
static bool print_idle_rows(const struct result *result, const struct lock_summary *summary,
                            struct lock_request request)
{
    struct lock_source *source = summary->source;
    struct table table = table_start(result, "idle");
    row_list_t rows = {0};
    size_t all;

    array_for_each(row, &summary->rows)
        if (row->idle_waits)
            array_add(&rows, row);
    if (!(all = rows.count))
        return false;
    array_order(&rows,
                request.most_rows
                    ?: request.shows_all ? SIZE_MAX
                                         : USUAL_IDLE_ROWS,
                compare_idle_times, NULL);
    fputs("\nWaits for something to happen, which are not contention:\n", result->output->file);
    table_add_column(&table, "Idle", NULL, VALUE_TIME, 0);
    table_add_column(&table, "Waits", NULL, VALUE_COUNT, 0);
    table_add_column(&table, "Kind", NULL, VALUE_TEXT, 0);
    table_add_column(&table, "Variable", NULL, VALUE_TEXT, RARE_IN_TEXT);
    table_add_column(&table, "Mostly in", NULL, VALUE_TEXT, 0);
    array_for_each(each, &rows) {
        const struct lock_row *row = *each;
        path_times_t paths = order_paths(&source->tree, &row->idlers, BY_LAST_LINE);
        AUTO_FREE char *name = lock_name_text(source, row->name);
        AUTO_FREE char *path = lock_path_text(source, paths.items[0].path,
                                              request.shows_all ? SIZE_MAX : USUAL_FRAMES);

        table_add_number(&table, row->idle_ns);
        table_add_number(&table, row->idle_waits);
        table_add_words(&table, lock_kind_word(source, row->name));
        table_add_text(&table, source->names.items[row->name]->variable ? name : "");
        table_add_text(&table, path);
        array_free(&paths);
    }
    table_finish(&table);
    all -= rows.count;
    array_free(&rows);
    return all;
}

static void print_text(const struct result *result, const struct lock_summary *summary,
                       struct lock_request request)
{
    size_t most = request.most_rows ?: request.shows_all ? SIZE_MAX : USUAL_ROWS;
    size_t details = request.most_rows || request.shows_all ? most : USUAL_DETAILS;
    size_t contended = 0, uncontended = 0;
    FILE *file = result->output->file;
    row_list_t rows = {0};
    bool has_more;

    array_for_each(row, &summary->rows) {
        bool is_lock = row->contentions || (row->acquisitions | row->hold_ns && !row->idle_waits);

        contended += row->contentions > 0;
        uncontended += is_lock && !row->contentions;
        if (is_lock && rows.count < most && (row->contentions || request.shows_all || !contended))
            array_add(&rows, row);
    }
    if (!contended)
        fprintf(file, "No thread %s a lock.\n%s", uncontended ? "had to wait for" : "took",
                uncontended ? "\n" : "");
    if (rows.count)
        print_rows(result, summary, rows.items, rows.count);
    if (rows.count < contended)
        fprintf(file, "and %s more with contention\n", count_text(contended - rows.count).text);
    else if (rows.count < contended + uncontended)
        fprintf(file, "and %s more without contention\n",
                count_text(contended + uncontended - rows.count).text);
    for (size_t i = 0; i < MIN(details, rows.count) && i < contended; i++)
        print_details(result, summary->source, rows.items[i], request);
    has_more = print_idle_rows(result, summary, request) || contended > details ||
               rows.count < contended + uncontended;
    if (has_more && !request.most_rows)
        fputs("\n--all shows every lock, with all its paths.\n", file);
    array_free(&rows);
}

void print_locks(const struct result *result, const struct lock_summary *summary,
                 struct lock_request request)
{
    row_list_t rows = {0};

    if (result->format == FORMAT_TEXT) {
        print_text(result, summary, request);
        return;
    }
    array_for_each(row, &summary->rows)
        if (rows.count < (request.most_rows ?: SIZE_MAX))
            array_add(&rows, row);
    print_rows(result, summary, rows.items, rows.count);
    array_free(&rows);
}
