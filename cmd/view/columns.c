#include "cmd/view/columns.h"

#include <inttypes.h>

#define NUMBER(name, expression)                                                                   \
    static number_t name(const struct row *row)                                                    \
    {                                                                                              \
        return expression;                                                                         \
    }

#define TEXT(name, expression)                                                                     \
    static char *name(const struct row *row)                                                       \
    {                                                                                              \
        return expression;                                                                         \
    }

static number_t percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0L * part / whole : 0;
}

static number_t sum_of(const struct row *row, uint64_t sum)
{
    return row->per_run ? (number_t)sum / row->profile->runs : sum;
}

char *function_source(const struct function *function)
{
    return function->line ? format_text("%s:%" PRIu64, function->file, function->line)
                          : copy_text(function->file);
}

NUMBER(total, sum_of(row, stats_total_ns(row->stats)))
NUMBER(self, sum_of(row, stats_self_ns(row->stats)))
NUMBER(self_percent, percent_of(stats_self_ns(row->stats), row->profile->run_ns))
NUMBER(calls, sum_of(row, row->stats->calls))
NUMBER(total_avg, time_average_ns(&row->stats->total, row->stats->calls))
NUMBER(total_min, time_min_ns(&row->stats->total, row->stats->calls))
NUMBER(total_max, row->stats->total.max_ns)
NUMBER(total_stdv, time_deviation_percent(&row->stats->total, row->stats->calls))
NUMBER(self_avg, time_average_ns(&row->stats->self, row->stats->calls))
NUMBER(self_min, time_min_ns(&row->stats->self, row->stats->calls))
NUMBER(self_max, row->stats->self.max_ns)
NUMBER(self_stdv, time_deviation_percent(&row->stats->self, row->stats->calls))
NUMBER(p50, stats_percentile_ns(row->stats, 50))
NUMBER(p90, stats_percentile_ns(row->stats, 90))
NUMBER(p99, stats_percentile_ns(row->stats, 99))
NUMBER(on_cpu, sum_of(row, stats_on_cpu_ns(row->stats)))
NUMBER(preempted, sum_of(row, row->stats->preempted_ns))
NUMBER(asleep, sum_of(row, row->stats->sleep_ns))
NUMBER(tracer, sum_of(row, stats_tracer_ns(row->stats)))
NUMBER(size, row->function->size)
TEXT(label, copy_text(row->function ? row->function->label : ""))
TEXT(module, copy_text(row->function->module))
TEXT(source, function_source(row->function))

static const struct column of_functions[] = {
    {"total", "Total", VALUE_TIME, .number = total},
    {"self", "Self", VALUE_TIME, .number = self},
    {"self-percent", "Self %", VALUE_PERCENT, .number = self_percent},
    {"calls", "Calls", VALUE_COUNT, .number = calls},
    {"total-avg", "Total avg", VALUE_TIME, .number = total_avg, .need = NEED_CALLS},
    {"total-min", "Total min", VALUE_TIME, .number = total_min, .need = NEED_CALLS},
    {"total-max", "Total max", VALUE_TIME, .number = total_max, .need = NEED_CALLS},
    {"total-stdv", "Total stdv", VALUE_PERCENT, .number = total_stdv, .need = NEED_CALLS},
    {"self-avg", "Self avg", VALUE_TIME, .number = self_avg, .need = NEED_CALLS},
    {"self-min", "Self min", VALUE_TIME, .number = self_min, .need = NEED_CALLS},
    {"self-max", "Self max", VALUE_TIME, .number = self_max, .need = NEED_CALLS},
    {"self-stdv", "Self stdv", VALUE_PERCENT, .number = self_stdv, .need = NEED_CALLS},
    {"p50", "p50", VALUE_TIME, .number = p50, .need = NEED_PERCENTILES},
    {"p90", "p90", VALUE_TIME, .number = p90, .need = NEED_PERCENTILES},
    {"p99", "p99", VALUE_TIME, .number = p99, .need = NEED_PERCENTILES},
    {"on-cpu", "On CPU", VALUE_TIME, .number = on_cpu, .need = NEED_SWITCHES},
    {"preempted", "Pre-empted", VALUE_TIME, .number = preempted, .need = NEED_SWITCHES},
    {"sleep", "Asleep", VALUE_TIME, .number = asleep, .need = NEED_SWITCHES},
    {"tracer", "Tracer", VALUE_TIME, .number = tracer},
    {"size", "Size", VALUE_COUNT, .number = size},
    {"module", "Module", VALUE_TEXT, .text = module},
    {"source", "Source", VALUE_TEXT, .text = source},
    {"name", "Function", VALUE_TEXT, .text = label},
    {0},
};

static const struct column_alias function_aliases[] = {
    {"avg", {"total-avg", "total-avg", "self-avg"}},
    {"min", {"total-min", "total-min", "self-min"}},
    {"max", {"total-max", "total-max", "self-max"}},
    {"stdv", {"total-stdv", "total-stdv", "self-stdv"}},
    {"call", {"calls"}},
    {"func", {"name"}},
    {"self%", {"self-percent"}},
    {0},
};

const struct column_set function_columns = {
    .columns = of_functions,
    .aliases = function_aliases,
    .defaults = {"total,self,self-percent,calls", "avg,min,max,stdv,calls",
                 "avg,min,max,stdv,calls"},
    .diff_defaults = {"total,self,calls", "avg,min,max,stdv", "avg,min,max,stdv"},
    .always_last = "name",
};

NUMBER(run_time, row->thread->run_ns)
NUMBER(thread_calls, row->thread->calls)
NUMBER(stalled, row->thread->stalled_ns)
NUMBER(tid, row->thread->tid)
NUMBER(pid, row->thread->pid)
TEXT(thread_name, copy_text(row->thread->name))

static const struct column of_threads[] = {
    {"total", "Run time", VALUE_TIME, .number = run_time},
    {"calls", "Calls", VALUE_COUNT, .number = thread_calls},
    {"stalled", "Stalled", VALUE_TIME, .number = stalled},
    {"tid", "TID", VALUE_ID, .number = tid, .ascending = true},
    {"pid", "PID", VALUE_ID, .number = pid, .ascending = true},
    {"name", "Name", VALUE_TEXT, .text = thread_name},
    {"start", "Start function", VALUE_TEXT, .text = label},
    {0},
};

static const struct column_alias thread_aliases[] = {
    {"call", {"calls"}}, {"func", {"start"}}, {"self", {"total"}}, {0}};

const struct column_set thread_columns = {
    .columns = of_threads,
    .aliases = thread_aliases,
    .defaults = {"total,calls,tid,pid,name"},
    .always_last = "start",
};

typedef ARRAY(const char *) keys_t;

static void list_keys(const struct column_set *set, keys_t *keys)
{
    for (const struct column *column = set->columns; column->key; column++)
        array_add(keys, column->key);
    for (const struct column_alias *alias = set->aliases; alias->alias; alias++)
        array_add(keys, alias->alias);
    array_add(keys, NULL);
}

char *column_list(const struct column_set *set)
{
    keys_t keys = {0};
    char *list;

    list_keys(set, &keys);
    list = join_list(keys.items);
    array_free(&keys);
    return list;
}

bool column_find(const struct column_set *set, enum table_mode mode, const char *option,
                 const char *key, const struct column **column, struct error *error)
{
    keys_t keys = {0};
    int index;
    bool found;

    list_keys(set, &keys);
    found = choose(option, key, keys.items, &index, error);
    key = found ? keys.items[index] : "";
    array_free(&keys);
    for (const struct column_alias *alias = set->aliases; alias->alias; alias++)
        if (same_text(alias->alias, key))
            key = alias->keys[alias->keys[mode] ? mode : 0];
    for (*column = set->columns; (*column)->key; ++*column)
        if (same_text((*column)->key, key))
            return true;
    return false;
}

bool column_has_data(const struct column *column, const struct row *row)
{
    return column->need != NEED_SWITCHES || !row->profile->lacks_switches;
}

bool column_has_value(const struct column *column, const struct row *row)
{
    if (column->need == NEED_CALLS || column->need == NEED_PERCENTILES)
        return row->stats->calls;
    return column_has_data(column, row);
}

number_t column_number(const struct column *column, const struct row *row)
{
    return column->number(row);
}

void column_add_cell(struct table *table, const struct column *column, const struct row *row)
{
    if (column->text) {
        AUTO_FREE char *text = column->text(row);

        table_add_text(table, text);
    } else if (column_has_value(column, row)) {
        table_add_number(table, column->kind, column_number(column, row));
    } else {
        table_add_blank(table, "-");
    }
}

int column_compare(const struct column *column, const struct row *a, const struct row *b)
{
    number_t first, second;

    if (column->text) {
        AUTO_FREE char *first_text = column->text(a), *second_text = column->text(b);

        return strcmp(first_text, second_text);
    }
    first = column_number(column, a);
    second = column_number(column, b);
    return column->ascending ? COMPARE(first, second) : COMPARE(second, first);
}

void function_to_json(json_t *object, const struct function *function)
{
    json_set_text(object, "name", function->name);
    json_set_text(object, "label", function->label);
    json_set_text(object, "symbol", function->symbol);
    json_set_text(object, "module", function->module);
    json_set_text(object, "file", function->file);
    if (function->line)
        json_set_count(object, "line", function->line);
    else
        json_object_set_new(object, "line", json_null());
}

void row_to_json(json_t *object, const struct column_set *set, const struct row *row)
{
    if (row->thread) {
        json_set_text(object, "name", row->thread->name);
        json_set_text(object, "start", row->function ? row->function->name : "");
    } else {
        function_to_json(object, row->function);
    }
    for (const struct column *column = set->columns; column->key; column++)
        if (!column->text && column_has_data(column, row))
            json_set_value(object, column->key, column->kind, column_number(column, row));
}
