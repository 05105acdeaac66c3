#include "cmd/view/table/columns.h"

#include <inttypes.h>

#include "cmd/view/text/notes.h"
#include "utils/base/units.h"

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

static bool is_time_off_cpu(const struct row *row)
{
    return row->function && is_off_cpu(row->function->kind);
}

static number_t percent_of_cpu(const struct row *row, uint64_t part_ns)
{
    uint64_t whole_ns = profile_on_cpu_ns(row->profile);

    return whole_ns && !is_time_off_cpu(row) ? 100.0L * part_ns / whole_ns : 0;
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
NUMBER(self_percent, percent_of_cpu(row, stats_self_ns(row->stats)))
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

/* clang-format off */
#define PART_COLUMNS                                                                               \
    {"on-cpu", "On CPU", VALUE_TIME, .number = on_cpu, .need = NEED_SWITCHES},                     \
    {"preempted", "Pre-empted", VALUE_TIME, .number = preempted, .need = NEED_SWITCHES},           \
    {"sleep", "Asleep", VALUE_TIME, .number = asleep, .need = NEED_SWITCHES},                      \
    {"syscall", "Syscall", VALUE_TIME, .need = NEED_MODE, .mode = IN_SYSCALL},                     \
    {"fault", "Fault", VALUE_TIME, .need = NEED_MODE, .mode = IN_FAULT},                           \
    {"irq", "IRQ", VALUE_TIME, .need = NEED_MODE, .mode = IN_IRQ},                                 \
    {"softirq", "Soft IRQ", VALUE_TIME, .need = NEED_MODE, .mode = IN_SOFTIRQ}
/* clang-format on */

static const struct column of_functions[] = {
    {"total", "Total", VALUE_TIME, .number = total},
    {"self", "Self", VALUE_TIME, .number = self},
    {"self-percent", "Self %", VALUE_PERCENT, .number = self_percent, .need = NEED_CPU},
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
    PART_COLUMNS,
    {"tracer", "Tracer", VALUE_TIME, .number = tracer, .need = NEED_MEASURED},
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

NUMBER(total_percent, percent_of_cpu(row, stats_on_cpu_ns(row->stats)))

static const struct column of_nodes[] = {
    {"total", "Total", VALUE_TIME, .number = total},
    {"self", "Self", VALUE_TIME, .number = self},
    {"percent", "Total %", VALUE_PERCENT, .number = total_percent, .need = NEED_CPU},
    {"calls", "Calls", VALUE_COUNT, .number = calls},
    PART_COLUMNS,
    {"name", "Function", VALUE_TEXT, .text = label},
    {0},
};

static const struct column_alias node_aliases[] = {{"call", {"calls"}}, {"func", {"name"}}, {0}};

const struct column_set graph_columns = {
    .columns = of_nodes,
    .aliases = node_aliases,
    .defaults = {"total,self,percent,calls"},
    .always_last = "name",
};

NUMBER(run_time, row->thread->run_ns)
NUMBER(thread_calls, row->thread->calls)
NUMBER(stalled, row->thread->stalled_ns)
NUMBER(tid, row->thread->tid)
NUMBER(pid, row->thread->pid)
TEXT(thread_name, copy_text(row->thread->name))
TEXT(host, copy_text(row->thread->host))

static const struct column of_threads[] = {
    {"total", "Run time", VALUE_TIME, .number = run_time},
    {"calls", "Calls", VALUE_COUNT, .number = thread_calls},
    {"stalled", "Stalled", VALUE_TIME, .number = stalled},
    {"tid", "TID", VALUE_ID, .number = tid, .ascending = true},
    {"pid", "PID", VALUE_ID, .number = pid, .ascending = true},
    {"name", "Name", VALUE_TEXT, .text = thread_name},
    {"host", "Host", VALUE_TEXT, .text = host},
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
    .of_threads = true,
};

static struct column counter_column(const struct counter_profile *counter, bool of_self)
{
    AUTO_FREE char *name = printable_text(counter->name);

    return (struct column){format_text("%s-%s", of_self ? "self" : "total", name),
                           format_text("%s %s", of_self ? "Self" : "Total", name),
                           counter->is_time ? VALUE_TIME : VALUE_COUNT,
                           .need = NEED_COUNTER,
                           .counter = copy_text(counter->name),
                           .of_self = of_self};
}

struct column_set *column_set_create(const struct column_set *base, const struct profile *profile)
{
    struct column_set *set = allocate(1, sizeof *set);
    ARRAY(struct column) columns = {0};
    const struct column *column = base->columns;

    for (; column->key && !column->text; column++)
        array_add(&columns, *column);
    if (profile && base->columns == of_functions) {
        array_for_each(counter, &profile->counters) {
            array_add(&columns, counter_column(counter, false));
            array_add(&columns, counter_column(counter, true));
        }
    }
    for (; column->key; column++)
        array_add(&columns, *column);
    array_add(&columns, {0});
    *set = *base;
    set->columns = columns.items;
    return set;
}

void column_set_destroy(struct column_set *set)
{
    for (const struct column *column = set->columns; column->key; column++) {
        if (column->counter) {
            free((char *)column->key);
            free((char *)column->title);
            free((char *)column->counter);
        }
    }
    free((struct column *)set->columns);
    free(set);
}

void note_muted(const struct catalog *catalog)
{
    texts_t notes = {0};

    add_muting_note(&notes, catalog);
    say_notes(&notes);
}

char *marked_label(const struct function *function, enum format format)
{
    return format_text("%s%s", function->label,
                       function->muted && format != FORMAT_CSV ? MUTED_MARK : "");
}

typedef ARRAY(const char *) keys_t;

static void list_keys(const struct column_set *set, enum key_use use, keys_t *keys)
{
    for (const struct column *column = set->columns; column->key; column++)
        array_add(keys, column->key);
    for (const struct column_alias *alias = set->aliases; alias->alias; alias++)
        array_add(keys, alias->alias);
    if (use == KEY_TO_SHOW) {
        array_add(keys, "all");
        array_add(keys, "none");
    }
    array_add(keys, NULL);
}

char *column_list(const struct column_set *set)
{
    keys_t keys = {0};
    char *list;

    list_keys(set, KEY_TO_SORT_BY, &keys);
    list = join_list(keys.items);
    array_free(&keys);
    return list;
}

bool column_find(const struct column_set *set, enum table_mode mode, enum key_use use,
                 const char *key, const struct column **column, struct error *error)
{
    keys_t keys = {0};
    int index;
    bool found;

    /* A counter's name alone is its total. */
    for (*column = set->columns; (*column)->key; ++*column)
        if ((*column)->counter && is_choice(key, (*column)->counter))
            return true;
    list_keys(set, use, &keys);
    found = choose(use == KEY_TO_SHOW ? "-f" : "-s", key, keys.items, &index, error);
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

/* Null unless every run has the counter, and every reading that the row needs was good. */
static const struct counted *counted_in(const struct column *column, const struct row *row)
{
    const struct counter_profile *counter = counter_find(&row->profile->counters, column->counter);
    const struct counter_sums *sums;

    /* Counters are read by the hooks, which the kernel's work does not pass through. */
    if (!counter || counter->runs != row->profile->runs || row->thread ||
        is_kernel_side(row->function->kind))
        return NULL;
    sums = &counter->functions.items[row->function->index];
    if (column->of_self)
        return sums->self.unknowns ? NULL : &sums->self;
    return sums->total.unknowns ? NULL : &sums->total;
}

bool column_has_data(const struct column *column, const struct row *row)
{
    switch (column->need) {
    case NEED_SWITCHES:
        return !row->profile->lacks_switches;
    case NEED_MODE:
        return !(row->profile->lacking_modes >> column->mode & 1);
    case NEED_COUNTER:
        return counted_in(column, row);
    default:
        return true;
    }
}

bool column_has_value(const struct column *column, const struct row *row)
{
    if (column->need == NEED_CALLS || column->need == NEED_PERCENTILES)
        return row->stats->calls;
    if (column->need == NEED_CPU)
        return !is_time_off_cpu(row);
    return column_has_data(column, row);
}

number_t column_number(const struct column *column, const struct row *row)
{
    const struct counted *counted;

    if (column->need == NEED_MODE)
        return sum_of(row, row->stats->mode_ns[column->mode]);
    if (column->need != NEED_COUNTER)
        return column->number(row);
    counted = counted_in(column, row);
    return counted ? sum_of(row, counted->amount) : 0;
}

void column_add_cell(struct table *table, const struct column *column, const struct row *row)
{
    if (column->text) {
        AUTO_FREE char *text = column->text == label && row->stats
                                   ? marked_label(row->function, table->format)
                                   : column->text(row);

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
    /* What is not known comes last. */
    first = column_has_data(column, a) ? column_number(column, a) : -1;
    second = column_has_data(column, b) ? column_number(column, b) : -1;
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
    json_object_set_new(object, "muted", json_boolean(function->muted));
}

void values_to_json(json_t *object, const struct column_set *base, const struct row *row)
{
    struct column_set *set = column_set_create(base, row->profile);

    for (const struct column *column = set->columns; column->key; column++)
        if (!column->text && column_has_data(column, row))
            json_set_value(object, column->key, column->kind, column_number(column, row));
    column_set_destroy(set);
}

void row_to_json(json_t *object, const struct column_set *set, const struct row *row)
{
    if (row->thread) {
        json_set_text(object, "name", row->thread->name);
        json_set_text(object, "host", row->thread->host);
        json_set_text(object, "start", row->function ? row->function->name : "");
    } else {
        function_to_json(object, row->function);
    }
    values_to_json(object, set, row);
}
