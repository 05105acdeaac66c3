#include "cmd/view/metrics/metrics.h"

#include <math.h>

#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

#define NUMBER(name, expression)                                                                   \
    static number_t name(const struct profile_row *row)                                            \
    {                                                                                              \
        return expression;                                                                         \
    }

#define TEXT(name, expression)                                                                     \
    static char *name(const struct profile_row *row)                                               \
    {                                                                                              \
        return expression;                                                                         \
    }

static bool is_time_off_cpu(const struct profile_row *row)
{
    return row->function && !row->folded && is_off_cpu(row->function->kind);
}

static number_t percent_of_cpu(const struct profile_row *row, uint64_t part_ns)
{
    uint64_t whole_ns = profile_on_cpu_ns(row->profile);

    return whole_ns && !is_time_off_cpu(row) ? 100.0L * part_ns / whole_ns : 0;
}

static number_t sum_of(const struct profile_row *row, uint64_t sum)
{
    return row->per_run ? (number_t)sum / row->profile->runs : sum;
}

/* Where only some calls were timed, those say nothing of the rest. */
static number_t average(const struct profile_row *row, const struct time_stats *timed,
                        uint64_t all_ns, bool is_estimate)
{
    return time_average_ns(is_estimate ? &(struct time_stats){.sum_ns = all_ns} : timed,
                           row->stats->calls);
}

/* The number of samples varies as a Poisson count does. This is its 95% interval. */
static number_t sampling_error(const struct profile_row *row)
{
    double period_ns = row->function->sample_ns;

    return sum_of(row, 1.96 * sqrt(MAX(stats_self_ns(row->stats), period_ns) * period_ns));
}

NUMBER(total, sum_of(row, stats_total_ns(row->stats)))
NUMBER(self, sum_of(row, stats_self_ns(row->stats)))
NUMBER(self_percent, percent_of_cpu(row, stats_self_ns(row->stats)))
NUMBER(calls, sum_of(row, row->stats->calls))
NUMBER(total_avg,
       average(row, &row->stats->total, stats_total_ns(row->stats), row->function->lacks_durations))
NUMBER(total_min, time_min_ns(&row->stats->total, row->stats->calls))
NUMBER(total_max, row->stats->total.max_ns)
NUMBER(total_stdv, time_deviation_percent(&row->stats->total, row->stats->calls))
NUMBER(self_avg,
       average(row, &row->stats->self, stats_self_ns(row->stats), row->function->sample_ns))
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
#define PART_METRICS                                                                               \
    {"on-cpu", "On CPU", VALUE_TIME, .number = on_cpu, .need = NEED_SWITCHES},                     \
    {"preempted", "Pre-empted", VALUE_TIME, .number = preempted, .need = NEED_SWITCHES},           \
    {"sleep", "Asleep", VALUE_TIME, .number = asleep, .need = NEED_SWITCHES},                      \
    {"syscall", "Syscall", VALUE_TIME, .need = NEED_MODE, .mode = IN_SYSCALL},                     \
    {"fault", "Fault", VALUE_TIME, .need = NEED_MODE, .mode = IN_FAULT},                           \
    {"irq", "IRQ", VALUE_TIME, .need = NEED_MODE, .mode = IN_IRQ},                                 \
    {"softirq", "Soft IRQ", VALUE_TIME, .need = NEED_MODE, .mode = IN_SOFTIRQ}
/* clang-format on */

static const struct metric of_functions[] = {
    {"total", "Total", VALUE_TIME, .number = total},
    {"self", "Self", VALUE_TIME, .number = self},
    {"self-error", "Self +/-", VALUE_TIME, .number = sampling_error, .need = NEED_ESTIMATE},
    {"self-percent", "Self %", VALUE_PERCENT, .number = self_percent, .need = NEED_CPU},
    {"calls", "Calls", VALUE_COUNT, .number = calls, .basis = OF_COUNT},
    {"total-avg", "Total avg", VALUE_TIME, .number = total_avg, .need = NEED_CALLS,
     .basis = OF_AVERAGE},
    {"total-min", "Total min", VALUE_TIME, .number = total_min, .need = NEED_CALLS,
     .basis = OF_EACH_TOTAL},
    {"total-max", "Total max", VALUE_TIME, .number = total_max, .need = NEED_CALLS,
     .basis = OF_EACH_TOTAL},
    {"total-stdv", "Total stdv", VALUE_PERCENT, .number = total_stdv, .need = NEED_CALLS,
     .basis = OF_EACH_TOTAL},
    {"self-avg", "Self avg", VALUE_TIME, .number = self_avg, .need = NEED_CALLS,
     .basis = OF_AVERAGE},
    {"self-min", "Self min", VALUE_TIME, .number = self_min, .need = NEED_CALLS,
     .basis = OF_EACH_SELF},
    {"self-max", "Self max", VALUE_TIME, .number = self_max, .need = NEED_CALLS,
     .basis = OF_EACH_SELF},
    {"self-stdv", "Self stdv", VALUE_PERCENT, .number = self_stdv, .need = NEED_CALLS,
     .basis = OF_EACH_SELF},
    {"p50", "p50", VALUE_TIME, .number = p50, .need = NEED_PERCENTILES, .basis = OF_EACH_TOTAL},
    {"p90", "p90", VALUE_TIME, .number = p90, .need = NEED_PERCENTILES, .basis = OF_EACH_TOTAL},
    {"p99", "p99", VALUE_TIME, .number = p99, .need = NEED_PERCENTILES, .basis = OF_EACH_TOTAL},
    PART_METRICS,
    {"tracer", "Tracer", VALUE_TIME, .number = tracer, .need = NEED_MEASURED},
    {"size", "Size", VALUE_COUNT, .number = size},
    {"module", "Module", VALUE_TEXT, .text = module},
    {"source", "Source", VALUE_TEXT, .text = source},
    {"name", "Function", VALUE_TEXT, .text = label},
    {0},
};

static const struct metric_alias function_aliases[] = {
    {"avg", {"total-avg", "total-avg", "self-avg"}},
    {"min", {"total-min", "total-min", "self-min"}},
    {"max", {"total-max", "total-max", "self-max"}},
    {"stdv", {"total-stdv", "total-stdv", "self-stdv"}},
    {"call", {"calls"}},
    {"func", {"name"}},
    {"self%", {"self-percent"}},
    {0},
};

const struct metric_set function_metrics = {
    .metrics = of_functions,
    .aliases = function_aliases,
    .defaults = {"total,self,self-percent,calls", "avg,min,max,stdv,calls",
                 "avg,min,max,stdv,calls"},
    .diff_defaults = {"total,self,calls", "avg,min,max,stdv", "avg,min,max,stdv"},
    .always_last = "name",
};

NUMBER(call_rate, (number_t)row->stats->calls *NS_PER_S / profile_traced_ns(row->profile))
NUMBER(self_cpu, 100.0L * stats_self_ns(row->stats) / profile_traced_ns(row->profile))
NUMBER(total_cpu, 100.0L * stats_on_cpu_ns(row->stats) / profile_traced_ns(row->profile))

static const struct metric rates[] = {
    {"calls-per-second", "Calls/s", VALUE_RATE, .number = call_rate, .basis = OF_COUNT},
    {"cpu", "CPU %", VALUE_PERCENT, .number = self_cpu, .need = NEED_SWITCHES},
    {"total-cpu", "Total CPU %", VALUE_PERCENT, .number = total_cpu, .need = NEED_SWITCHES},
    {0},
};

const struct metric_set interval_metrics = {
    .metrics = of_functions,
    .aliases = function_aliases,
    .defaults = {"calls-per-second,cpu,avg,p99,max"},
    .always_last = "name",
    .rates = rates,
};

NUMBER(total_percent, percent_of_cpu(row, stats_on_cpu_ns(row->stats)))

static const struct metric of_nodes[] = {
    {"total", "Total", VALUE_TIME, .number = total},
    {"self", "Self", VALUE_TIME, .number = self},
    {"percent", "Total %", VALUE_PERCENT, .number = total_percent, .need = NEED_CPU},
    {"calls", "Calls", VALUE_COUNT, .number = calls, .need = NEED_ALL_CALLS,
     .basis = OF_EACH_TOTAL},
    PART_METRICS,
    {"name", "Function", VALUE_TEXT, .text = label, .flags = INDENTED},
    {0},
};

static const struct metric_alias node_aliases[] = {{"call", {"calls"}}, {"func", {"name"}}, {0}};

const struct metric_set graph_metrics = {
    .metrics = of_nodes,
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

static const struct metric of_threads[] = {
    {"total", "Run time", VALUE_TIME, .number = run_time},
    {"calls", "Calls", VALUE_COUNT, .number = thread_calls, .need = NEED_ALL_CALLS},
    {"stalled", "Stalled", VALUE_TIME, .number = stalled},
    {"tid", "TID", VALUE_ID, .number = tid, .flags = RISING},
    {"pid", "PID", VALUE_ID, .number = pid, .flags = RISING},
    {"name", "Name", VALUE_TEXT, .text = thread_name},
    {"host", "Host", VALUE_TEXT, .text = host},
    {"start", "Start function", VALUE_TEXT, .text = label},
    {0},
};

static const struct metric_alias thread_aliases[] = {
    {"call", {"calls"}}, {"func", {"start"}}, {"self", {"total"}}, {0}};

const struct metric_set thread_metrics = {
    .metrics = of_threads,
    .aliases = thread_aliases,
    .defaults = {"total,calls,tid,pid,name"},
    .always_last = "start",
    .of_threads = true,
};

static struct metric counter_metric(const struct counter_profile *counter, bool of_self)
{
    AUTO_FREE char *name = printable_text(counter->name);

    return (struct metric){format_text("%s-%s", of_self ? "self" : "total", name),
                           format_text("%s %s", of_self ? "Self" : "Total", name),
                           counter->is_time ? VALUE_TIME : VALUE_COUNT,
                           .need = NEED_COUNTER,
                           .counter = copy_text(counter->name),
                           .of_self = of_self};
}

struct metric_set *metric_set_create(const struct metric_set *base, const struct profile *profile)
{
    struct metric_set *set = allocate(1, sizeof *set);
    ARRAY(struct metric) metrics = {0};
    const struct metric *metric = base->metrics;

    for (const struct metric *rate = base->rates; rate && rate->key; rate++)
        array_add(&metrics, *rate);
    for (; metric->key && !metric->text; metric++)
        if (metric->need != NEED_ESTIMATE || !profile || profile->has_estimates)
            array_add(&metrics, *metric);
    if (profile && base->metrics == of_functions) {
        array_for_each(counter, &profile->counters) {
            array_add(&metrics, counter_metric(counter, false));
            array_add(&metrics, counter_metric(counter, true));
        }
    }
    for (; metric->key; metric++)
        array_add(&metrics, *metric);
    array_add(&metrics, {0});
    *set = *base;
    set->metrics = metrics.items;
    return set;
}

void metric_set_destroy(struct metric_set *set)
{
    for (const struct metric *metric = set->metrics; metric->key; metric++) {
        if (metric->counter) {
            free((char *)metric->key);
            free((char *)metric->title);
            free((char *)metric->counter);
        }
    }
    free((struct metric *)set->metrics);
    free(set);
}

typedef ARRAY(const char *) keys_t;

static void list_keys(const struct metric_set *set, enum key_use use, keys_t *keys)
{
    for (const struct metric *metric = set->metrics; metric->key; metric++)
        array_add(keys, metric->key);
    for (const struct metric_alias *alias = set->aliases; alias->alias; alias++)
        array_add(keys, alias->alias);
    if (use == KEY_TO_SHOW) {
        array_add(keys, "all");
        array_add(keys, "none");
    }
    array_add(keys, NULL);
}

char *metric_list(const struct metric_set *set)
{
    struct metric_set *whole = metric_set_create(set, NULL);
    keys_t keys = {0};
    char *list;

    list_keys(whole, KEY_TO_SORT_BY, &keys);
    list = join_list(keys.items);
    array_free(&keys);
    metric_set_destroy(whole);
    return list;
}

bool metric_find(const struct metric_set *set, enum table_mode mode, enum key_use use,
                 const char *key, const struct metric **metric, struct error *error)
{
    keys_t keys = {0};
    int index;
    bool found;

    /* A counter's name alone is its total. */
    for (*metric = set->metrics; (*metric)->key; ++*metric)
        if ((*metric)->counter && is_choice(key, (*metric)->counter))
            return true;
    list_keys(set, use, &keys);
    found = choose(use == KEY_TO_SHOW ? "-f" : "-s", key, keys.items, &index, error);
    key = found ? keys.items[index] : "";
    array_free(&keys);
    for (const struct metric_alias *alias = set->aliases; alias->alias; alias++)
        if (same_text(alias->alias, key))
            key = alias->keys[alias->keys[mode] ? mode : 0];
    for (*metric = set->metrics; (*metric)->key; ++*metric)
        if (same_text((*metric)->key, key))
            return true;
    return false;
}

/* Null unless every run has the counter, and every reading that the row needs was good. */
static const struct counted *counted_in(const struct metric *metric, const struct profile_row *row)
{
    const struct counter_profile *counter = counter_find(&row->profile->counters, metric->counter);
    const struct counter_sums *sums;

    /* Counters are read by the hooks, which the kernel's work does not pass through. */
    if (!counter || counter->runs != row->profile->runs || row->thread ||
        is_kernel_side(row->function->kind))
        return NULL;
    sums = &counter->functions.items[row->function->index];
    if (metric->of_self)
        return sums->self.unknowns ? NULL : &sums->self;
    return sums->total.unknowns ? NULL : &sums->total;
}

static bool lacks_basis(enum metric_basis basis, const struct function *function)
{
    switch (basis) {
    case OF_COUNT:
        return function->lacks_calls;
    case OF_AVERAGE:
        return function->lacks_calls || function->lacks_averages ||
               (function->lacks_durations && function->muted);
    case OF_EACH_TOTAL:
        return function->lacks_durations;
    case OF_EACH_SELF:
        return function->lacks_durations || function->sample_ns;
    default:
        return false;
    }
}

bool metric_has_data(const struct metric *metric, const struct profile_row *row)
{
    if (metric->basis &&
        (row->folded ? row->profile->has_estimates : lacks_basis(metric->basis, row->function)))
        return false;
    switch (metric->need) {
    case NEED_ALL_CALLS:
        return !row->profile->lacks_calls;
    case NEED_ESTIMATE:
        return row->function->sample_ns;
    case NEED_SWITCHES:
        return !row->profile->lacks_switches;
    case NEED_MODE:
        return !(row->profile->lacking_modes >> metric->mode & 1);
    case NEED_COUNTER:
        return counted_in(metric, row);
    default:
        return true;
    }
}

bool metric_has_value(const struct metric *metric, const struct profile_row *row)
{
    if (!metric_has_data(metric, row))
        return false;
    if (metric->need == NEED_CALLS || metric->need == NEED_PERCENTILES)
        return row->stats->calls;
    return metric->need != NEED_CPU || !is_time_off_cpu(row);
}

number_t metric_number(const struct metric *metric, const struct profile_row *row)
{
    const struct counted *counted;

    if (metric->need == NEED_MODE)
        return sum_of(row, row->stats->mode_ns[metric->mode]);
    if (metric->need != NEED_COUNTER)
        return metric->number(row);
    counted = counted_in(metric, row);
    return counted ? sum_of(row, counted->amount) : 0;
}

void metric_add_column(struct table *table, const struct metric *metric, unsigned flags)
{
    table_add_column(table, metric->title, metric->key, metric->kind, metric->flags | flags);
}

static char *shown_label(const struct profile_row *row, enum format format)
{
    if (row->folded == 1 && format == FORMAT_TEXT)
        return format_text("(1 more: %s)", row->function->label);
    if (row->folded)
        return format_text("(%u more)", row->folded);
    /* A script reads the name, so CSV has a column for the mark instead. */
    if (row->stats && row->function->muted && format != FORMAT_CSV)
        return format_text("%s" MUTED_MARK, row->function->label);
    return label(row);
}

void metric_add_cell(struct table *table, const struct metric *metric,
                     const struct profile_row *row)
{
    if (metric->text)
        table_add_cell(table,
                       &(struct cell){CELL_TEXT, .text = metric->text == label
                                                             ? shown_label(row, table->format)
                                                             : metric->text(row)});
    /* The self times of different functions do not add up to anything. */
    else if (row->folded && metric->number == self)
        table_add_cell(table, &(struct cell){CELL_MISSING, .text = copy_text("")});
    else if (!metric_has_data(metric, row))
        table_add_cell(table, &(struct cell){.type = CELL_MISSING});
    else
        table_add_cell(table,
                       &(struct cell){metric_has_value(metric, row) ? CELL_NUMBER : CELL_UNDEFINED,
                                      metric->kind, .number = metric_number(metric, row)});
}

int metric_compare(const struct metric *metric, const struct profile_row *a,
                   const struct profile_row *b)
{
    number_t first, second;

    /* A function's name breaks every tie, so it is not copied. */
    if (metric->text == label && !a->thread)
        return strcmp(a->function->label, b->function->label);
    if (metric->text) {
        AUTO_FREE char *first_text = metric->text(a), *second_text = metric->text(b);

        return strcmp(first_text, second_text);
    }
    /* What is not known comes last. */
    first = metric_has_data(metric, a) ? metric_number(metric, a) : -1;
    second = metric_has_data(metric, b) ? metric_number(metric, b) : -1;
    return metric->flags & RISING ? COMPARE(first, second) : COMPARE(second, first);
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
    json_object_set_new(object, "estimated", json_boolean(function->sample_ns));
    json_object_set_new(
        object, "inlined",
        json_boolean(function->frame == FRAME_INLINED || function->site.is_inlined));
}

void add_identity_cell(struct table *table, const struct profile_row *row)
{
    json_t *object = table_add_json(table, json_object);

    if (object && row->folded) {
        json_set_text(object, "name", "");
        json_set_count(object, "folded", row->folded);
    } else if (object && row->thread) {
        json_set_text(object, "name", row->thread->name);
        json_set_text(object, "host", row->thread->host);
        json_set_text(object, "start", row->function ? row->function->name : "");
    } else if (object) {
        function_to_json(object, row->function);
    }
}
