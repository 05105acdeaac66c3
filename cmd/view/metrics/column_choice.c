#include "cmd/view/metrics/column_choice.h"

#include "cmd/base/message.h"

static bool has_metric(const metrics_t *metrics, const struct metric *metric)
{
    array_for_each(present, metrics)
        if (*present == metric)
            return true;
    return false;
}

static void add_once(metrics_t *metrics, const struct metric *metric)
{
    if (!has_metric(metrics, metric))
        array_add(metrics, metric);
}

static bool add_key(const struct column_choice *choice, enum table_mode mode, enum key_use use,
                    const char *key, metrics_t *metrics, struct error *error)
{
    const struct metric *metric;

    if (!metric_find(choice->set, mode, use, key, &metric, error))
        return false;
    add_once(metrics, metric);
    return true;
}

/* For lists of our own, which cannot be wrong. */
static void add_keys(const struct column_choice *choice, enum table_mode mode, const char *list,
                     metrics_t *metrics)
{
    texts_t keys = {0};
    struct error error;

    split_list(list, &keys);
    array_for_each(key, &keys)
        add_key(choice, mode, KEY_TO_SHOW, *key, metrics, &error);
    texts_free(&keys);
}

/* Only a trace with kernel events or estimates has their columns, so a script's columns do not
 * move. */
static bool is_among_all(const struct metric *metric, const struct profile *profile)
{
    if (metric->need == NEED_ESTIMATE)
        return profile;
    return metric->need != NEED_MODE || (profile && !(profile->lacking_modes >> metric->mode & 1));
}

static bool add_fields(struct column_choice *choice, const struct table_request *request,
                       struct error *error)
{
    array_for_each(field, &request->fields) {
        const char *key = *field + (**field == '+');

        if (is_choice(key, "all")) {
            for (const struct metric *metric = choice->set->metrics; metric->key; metric++)
                if (is_among_all(metric, request->profile))
                    add_once(&choice->shown, metric);
        } else if (!is_choice(key, "none") &&
                   !add_key(choice, request->mode, KEY_TO_SHOW, key, &choice->shown, error)) {
            return false;
        }
    }
    return true;
}

/* In text, long texts go last so that the numbers line up. */
static void move_to_end(metrics_t *metrics, const char *key)
{
    for (size_t i = 0; i + 1 < metrics->count; i++) {
        const struct metric *metric = metrics->items[i];

        if (same_text(metric->key, key)) {
            metrics->items[i] = metrics->items[i + 1];
            metrics->items[i + 1] = metric;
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
static void add_found_columns(struct column_choice *choice, const struct table_request *request)
{
    /* A script counts on the columns of a diff's CSV, which has counters only when asked. */
    if (!request->profile || request->mode != MODE_SUMS ||
        (request->is_diff && request->format == FORMAT_CSV))
        return;
    if (choice->set->of_threads && has_several_hosts(request->profile))
        add_keys(choice, request->mode, "host", &choice->shown);
    for (const struct metric *metric = choice->set->metrics; metric->key; metric++)
        if (metric->counter ||
            (metric->need == NEED_ESTIMATE && !request->is_diff && !choice->set->rates))
            add_once(&choice->shown, metric);
}

static void add_tie_break(struct column_choice *choice)
{
    add_keys(choice, MODE_SUMS, choice->set->of_threads ? "tid" : "name", &choice->sort_keys);
}

bool column_choice_init(struct column_choice *choice, const struct metric_set *set,
                        const struct table_request *request, struct error *error)
{
    const char *defaults = (request->is_diff ? set->diff_defaults : set->defaults)[request->mode];
    bool uses_defaults = !request->fields.count || *request->fields.items[0] == '+';

    *choice = (struct column_choice){.set = metric_set_create(set, request->profile),
                                     .most_rows = request->most_rows};
    for (const struct metric *metric = choice->set->metrics; metric->key; metric++)
        if (!metric->text)
            array_add(&choice->numbers, metric);
    array_for_each(key, &request->sort_keys)
        if (!add_key(choice, request->mode, KEY_TO_SORT_BY, *key, &choice->sort_keys, error))
            return false;
    if (uses_defaults) {
        add_keys(choice, request->mode, defaults, &choice->shown);
        add_found_columns(choice, request);
    }
    if (!add_fields(choice, request, error))
        return false;
    /* An order by something that is not shown would look like no order. */
    array_for_each(key, &choice->sort_keys)
        if (uses_defaults)
            add_once(&choice->shown, *key);
    add_keys(choice, request->mode, set->always_last, &choice->shown);
    if (request->source && set == &function_metrics)
        add_keys(choice, request->mode, "source", &choice->shown);
    move_to_end(&choice->shown, set->always_last);
    move_to_end(&choice->shown, "source");

    if (!choice->sort_keys.count && set->rates)
        add_keys(choice, request->mode, "cpu,self", &choice->sort_keys);
    else if (!choice->sort_keys.count)
        add_keys(choice, request->mode, request->mode == MODE_SUMS ? "total" : "avg",
                 &choice->sort_keys);
    add_tie_break(choice);
    return true;
}

const struct metric *column_choice_name(const struct column_choice *choice)
{
    const struct metric *metric;
    struct error error;

    metric_find(choice->set, MODE_SUMS, KEY_TO_SHOW, choice->set->always_last, &metric, &error);
    return metric;
}

/* JSON has every number, whatever was chosen, and says in keys of its own what a row is. */
static const metrics_t *chosen_metrics(const struct column_choice *choice, enum format format)
{
    return format == FORMAT_JSON ? &choice->numbers : &choice->shown;
}

void add_profile_columns(struct table *table, const struct column_choice *choice)
{
    table_add_column(table, "", NULL, VALUE_TEXT, RARE_IN_TEXT | NO_MARKDOWN);
    table_add_json_column(table, "");
    array_for_each(metric, chosen_metrics(choice, table->format))
        metric_add_column(table, *metric, 0);
    table_add_column(table, NULL, "muted", VALUE_TEXT, RARE_IN_CSV | NO_JSON);
}

void add_profile_cells(struct table *table, const struct column_choice *choice,
                       const struct profile_row *row, bool is_marked)
{
    table_add_words(table, is_marked                                                ? "*"
                           : row->stats && !row->folded && row->function->sample_ns ? "~"
                                                                                    : "");
    add_identity_cell(table, row);
    array_for_each(metric, chosen_metrics(choice, table->format))
        metric_add_cell(table, *metric, row);
    table_add_flag(table, row->stats && !row->folded && row->function->muted);
}

void column_choice_show(struct column_choice *choice, const struct metric *metric, bool shown)
{
    if (shown) {
        add_once(&choice->shown, metric);
    } else if (metric != column_choice_name(choice)) {
        move_to_end(&choice->shown, metric->key);
        choice->shown.count -= *array_last(&choice->shown) == metric;
    }
    move_to_end(&choice->shown, choice->set->always_last);
}

void column_choice_sort_by(struct column_choice *choice, const struct metric *metric)
{
    column_choice_show(choice, metric, true);
    choice->sort_keys.count = 0;
    array_add(&choice->sort_keys, metric);
    add_tie_break(choice);
}

void note_unrecorded(const struct column_choice *choice, unsigned lacking_modes)
{
    AUTO_FREE char *list = copy_text("");

    for (const struct metric *metric = choice->set->metrics; metric->key; metric++) {
        if (metric->need == NEED_MODE && lacking_modes >> metric->mode & 1 &&
            (has_metric(&choice->shown, metric) || has_metric(&choice->sort_keys, metric))) {
            AUTO_FREE char *before = list;

            list = format_text("%s%s%s", before, *before ? "," : "", metric->key);
        }
    }
    if (*list)
        say("some columns were not recorded; 'ftr record -E %s' gives them", list);
}

static bool names_column_with(const texts_t *keys, enum metric_need need)
{
    array_for_each(each, keys) {
        const char *key = *each + (**each == '+');
        const struct metric *metric;
        struct error error;

        if ((is_choice(key, "all") && need != NEED_MEASURED) ||
            (metric_find(&function_metrics, MODE_SUMS, KEY_TO_SHOW, key, &metric, &error) &&
             metric->need == need))
            return true;
    }
    return false;
}

static bool asks_for(const struct table_request *request, enum metric_need need)
{
    return names_column_with(&request->fields, need) ||
           names_column_with(&request->sort_keys, need);
}

enum stats_detail table_request_detail(const struct table_request *request)
{
    if (request->format == FORMAT_JSON || asks_for(request, NEED_PERCENTILES))
        return DETAIL_PERCENTILES;
    /* The page has every average. */
    return request->mode != MODE_SUMS || request->format == FORMAT_HTML ||
                   asks_for(request, NEED_CALLS)
               ? DETAIL_SPREAD
               : DETAIL_SUMS;
}

bool table_request_needs_measured_times(const struct table_request *request)
{
    return asks_for(request, NEED_MEASURED);
}

void column_choice_deinit(struct column_choice *choice)
{
    metric_set_destroy(choice->set);
    array_free(&choice->shown);
    array_free(&choice->numbers);
    array_free(&choice->sort_keys);
}
