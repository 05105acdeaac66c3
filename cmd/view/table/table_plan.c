#include "cmd/view/table/table_plan.h"

#include "cmd/message.h"

static bool has_column(const columns_t *columns, const struct column *column)
{
    array_for_each(present, columns)
        if (*present == column)
            return true;
    return false;
}

static void add_once(columns_t *columns, const struct column *column)
{
    if (!has_column(columns, column))
        array_add(columns, column);
}

static bool add_key(const struct table_plan *plan, enum table_mode mode, enum key_use use,
                    const char *key, columns_t *columns, struct error *error)
{
    const struct column *column;

    if (!column_find(plan->choice, mode, use, key, &column, error))
        return false;
    add_once(columns, column);
    return true;
}

/* For lists of our own, which cannot be wrong. */
static void add_keys(const struct table_plan *plan, enum table_mode mode, const char *list,
                     columns_t *columns)
{
    texts_t keys = {0};
    struct error error;

    split_list(list, &keys);
    array_for_each(key, &keys)
        add_key(plan, mode, KEY_TO_SHOW, *key, columns, &error);
    texts_free(&keys);
}

/* Only a trace with kernel events has their columns, so a script's columns do not move. */
static bool is_among_all(const struct column *column, const struct profile *profile)
{
    return column->need != NEED_MODE || (profile && !(profile->lacking_modes >> column->mode & 1));
}

static bool add_fields(struct table_plan *plan, const struct table_request *request,
                       struct error *error)
{
    array_for_each(field, &request->fields) {
        const char *key = *field + (**field == '+');

        if (is_choice(key, "all")) {
            for (const struct column *column = plan->choice->columns; column->key; column++)
                if (is_among_all(column, request->profile))
                    add_once(&plan->shown, column);
        } else if (!is_choice(key, "none") &&
                   !add_key(plan, request->mode, KEY_TO_SHOW, key, &plan->shown, error)) {
            return false;
        }
    }
    return true;
}

/* In text, long texts go last so that the numbers line up. */
static void move_to_end(columns_t *columns, const char *key)
{
    for (size_t i = 0; i + 1 < columns->count; i++) {
        const struct column *column = columns->items[i];

        if (same_text(column->key, key)) {
            columns->items[i] = columns->items[i + 1];
            columns->items[i + 1] = column;
        }
    }
}

static bool has_several_hosts(const struct profile *profile)
{
    array_for_each(thread, &profile->threads)
        if (!same_text(thread->host, profile->threads.items[0].host))
            return true;
    return false;
}

/* The default columns that depend on what the traces hold. */
static void add_found_columns(struct table_plan *plan, const struct table_request *request)
{
    /* A script counts on the columns of a diff's CSV, which has counters only when asked. */
    if (!request->profile || request->mode != MODE_SUMS ||
        (request->is_diff && request->format == FORMAT_CSV))
        return;
    if (plan->set->of_threads && has_several_hosts(request->profile))
        add_keys(plan, request->mode, "host", &plan->shown);
    for (const struct column *column = plan->choice->columns; column->key; column++)
        if (column->counter)
            add_once(&plan->shown, column);
}

static void add_tie_break(struct table_plan *plan)
{
    add_keys(plan, MODE_SUMS, plan->set->of_threads ? "tid" : "name", &plan->sort_keys);
}

bool table_plan_init(struct table_plan *plan, const struct column_set *set,
                     const struct table_request *request, struct error *error)
{
    const char *defaults = (request->is_diff ? set->diff_defaults : set->defaults)[request->mode];
    bool uses_defaults = !request->fields.count || *request->fields.items[0] == '+';

    *plan = (struct table_plan){.set = set,
                                .choice = column_set_create(set, request->profile),
                                .format = request->format,
                                .most_rows = request->most_rows};
    array_for_each(key, &request->sort_keys)
        if (!add_key(plan, request->mode, KEY_TO_SORT_BY, *key, &plan->sort_keys, error))
            return false;
    if (uses_defaults) {
        add_keys(plan, request->mode, defaults, &plan->shown);
        add_found_columns(plan, request);
    }
    if (!add_fields(plan, request, error))
        return false;
    /* An order by something that is not shown would look like no order. */
    array_for_each(key, &plan->sort_keys)
        if (uses_defaults)
            add_once(&plan->shown, *key);
    add_keys(plan, request->mode, set->always_last, &plan->shown);
    if (request->source && set == &function_columns)
        add_keys(plan, request->mode, "source", &plan->shown);
    move_to_end(&plan->shown, set->always_last);
    move_to_end(&plan->shown, "source");

    if (!plan->sort_keys.count)
        add_keys(plan, request->mode, request->mode == MODE_SUMS ? "total" : "avg",
                 &plan->sort_keys);
    add_tie_break(plan);
    return true;
}

const struct column *table_plan_name_column(const struct table_plan *plan)
{
    const struct column *column;
    struct error error;

    column_find(plan->choice, MODE_SUMS, KEY_TO_SHOW, plan->set->always_last, &column, &error);
    return column;
}

void table_plan_show(struct table_plan *plan, const struct column *column, bool shown)
{
    if (shown) {
        add_once(&plan->shown, column);
    } else if (column != table_plan_name_column(plan)) {
        move_to_end(&plan->shown, column->key);
        plan->shown.count -= *array_last(&plan->shown) == column;
    }
    move_to_end(&plan->shown, plan->set->always_last);
}

void table_plan_sort_by(struct table_plan *plan, const struct column *column)
{
    table_plan_show(plan, column, true);
    plan->sort_keys.count = 0;
    array_add(&plan->sort_keys, column);
    add_tie_break(plan);
}

void note_unrecorded(const struct table_plan *plan, unsigned lacking_modes)
{
    AUTO_FREE char *list = copy_text("");

    for (const struct column *column = plan->choice->columns; column->key; column++) {
        if (column->need == NEED_MODE && lacking_modes >> column->mode & 1 &&
            (has_column(&plan->shown, column) || has_column(&plan->sort_keys, column))) {
            AUTO_FREE char *before = list;

            list = format_text("%s%s%s", before, *before ? "," : "", column->key);
        }
    }
    if (*list)
        say("some columns were not recorded; 'ftr record -E %s' gives them", list);
}

static bool names_column_with(const texts_t *keys, enum column_need need)
{
    array_for_each(each, keys) {
        const char *key = *each + (**each == '+');
        const struct column *column;
        struct error error;

        if ((is_choice(key, "all") && need != NEED_MEASURED) ||
            (column_find(&function_columns, MODE_SUMS, KEY_TO_SHOW, key, &column, &error) &&
             column->need == need))
            return true;
    }
    return false;
}

static bool request_has(const struct table_request *request, enum column_need need)
{
    return request->format == FORMAT_JSON || names_column_with(&request->fields, need) ||
           names_column_with(&request->sort_keys, need);
}

bool table_request_needs_percentiles(const struct table_request *request)
{
    return request_has(request, NEED_PERCENTILES);
}

bool table_request_needs_spread(const struct table_request *request)
{
    return request->mode != MODE_SUMS || request_has(request, NEED_CALLS);
}

bool table_request_needs_measured_times(const struct table_request *request)
{
    return names_column_with(&request->fields, NEED_MEASURED) ||
           names_column_with(&request->sort_keys, NEED_MEASURED);
}

void table_plan_deinit(struct table_plan *plan)
{
    column_set_destroy(plan->choice);
    array_free(&plan->shown);
    array_free(&plan->sort_keys);
}
