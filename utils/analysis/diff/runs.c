#include "utils/analysis/diff/runs.h"

#include "utils/trace/compensation.h"
#include "utils/trace/read/changes.h"

static size_t count_threads(const struct profile *profile)
{
    size_t count = 0;

    array_for_each(thread, &profile->threads)
        count += thread->has_start_function;
    return count;
}

/* With several threads, one's time off the CPU is another's work, and belongs to the program. */
static struct split_time elapsed_time(const struct profile *profile, const struct trace *trace,
                                      const struct run *run)
{
    uint64_t first_ns = UINT64_MAX, last_ns = 0, uncharged_ns = 0, asleep_ns = 0, preempted_ns = 0;
    size_t threads = 0;

    array_for_each(thread, &profile->threads) {
        if (!thread->has_start_function)
            continue;
        first_ns = MIN(first_ns, thread->first_ns);
        last_ns = MAX(last_ns, thread->last_ns);
        uncharged_ns = MAX(uncharged_ns, thread->uncharged_ns);
        asleep_ns = threads ? 0 : thread->sleep_ns;
        preempted_ns = threads ? 0 : thread->preempted_ns;
        threads++;
    }
    if (!threads)
        return (struct split_time){0, 0};
    uncharged_ns += run_off_ns(trace, run, (struct window){first_ns, last_ns});
    return (struct split_time){
        MAX((double)(last_ns - first_ns) - uncharged_ns - preempted_ns - asleep_ns, 0), asleep_ns};
}

/* One thread's stall does not hold up the others, so a run takes at least as long as its work. */
static double least_elapsed_ns(const struct profile *profile, const struct run *run, double cpu_ns)
{
    double least_ns = run->start.cpus ? cpu_ns / run->start.cpus : 0;

    if (profile->lacks_switches || count_threads(profile) < 2)
        return 0;
    array_for_each(thread, &profile->threads)
        least_ns = MAX(least_ns, (double)thread->run_ns - thread->sleep_ns - thread->preempted_ns);
    return least_ns;
}

static struct split_time time_in_calls(const struct run_function *functions,
                                       const struct catalog *catalog)
{
    struct split_time sum = {0, 0};

    for (size_t i = 0; i < catalog->functions.count; i++) {
        sum.working_ns += functions[i].self.working_ns;
        sum.asleep_ns += functions[i].self.asleep_ns;
    }
    return sum;
}

static struct run_function function_values(const struct function *function,
                                           const struct function_stats *stats)
{
    struct split_time total = {stats_on_cpu_ns(stats), stats->sleep_ns};

    /* How often a thread is switched out is up to the machine. */
    if (is_off_cpu(function->kind))
        return (struct run_function){.self = total, .total = total};
    return (struct run_function){
        {stats_self_ns(stats), 0}, total, .calls = function->lacks_calls ? 0 : stats->calls};
}

static struct run_values values_of_run(const struct run_set *set, const struct trace *trace,
                                       const struct run *run, const struct profile *profile)
{
    const struct catalog *catalog = &set->catalog;
    struct run_function *functions = allocate(catalog->functions.count, sizeof *functions);
    struct split_time in_calls, elapsed = elapsed_time(profile, trace, run);

    for (size_t i = 0; i < catalog->functions.count; i++)
        functions[i] = function_values(catalog->functions.items[i], &profile->functions.items[i]);
    in_calls = time_in_calls(functions, catalog);
    elapsed.working_ns =
        MAX(elapsed.working_ns, least_elapsed_ns(profile, run, in_calls.working_ns));
    return (struct run_values){.date_ns = run->start.date_ns,
                               .end = run->end,
                               .program = set->span == SPAN_OF_CALLS ? in_calls : elapsed,
                               .cpu_ns = in_calls.working_ns,
                               .calls = profile->calls,
                               .threads = count_threads(profile),
                               .functions = functions};
}

/* Samples tell this cost only roughly, so calls that come or go widen a change's interval. */
static void add_counting_costs(const struct run_set *set, const struct trace *trace, uint32_t index,
                               struct run_values *values)
{
    const struct run *run = &trace->runs.items[index];
    double calls = 0;

    array_for_each(count, &trace->counts)
        calls += trace->threads.items[count->thread].run == index ? count->calls : 0;
    array_for_each(count, &trace->counts) {
        const struct trace_thread *thread = &trace->threads.items[count->thread];
        /* The middle of what generated code may cost, unless samples have found more in a hook. */
        double usual_ns =
            most_counting_ps(&run->hook_costs[trace->functions.items[count->function].kind]) / 2.0 /
            PS_PER_NS;

        if (thread->run == index && !thread->is_hidden && count->calls)
            values->functions[set->indexes[count->function]].hooks_ns +=
                count->calls * MAX(usual_ns, run->counting_ns / calls - usual_ns);
    }
}

static struct run_values measure_run(const struct run_set *set, const struct trace *trace,
                                     uint32_t run, const struct run_values *compensated)
{
    const struct hook_cost *costs = trace->runs.items[run].hook_costs;
    const struct trace measured = trace_as_measured(trace);
    struct profile profile = {.wants_only_sums = true};
    struct run_values values;
    double outer_ps = 0;

    profile_add(&profile, &measured, run, &set->catalog, set->indexes);
    values = values_of_run(set, trace, &trace->runs.items[run], &profile);
    for (size_t i = 0; i < set->catalog.functions.count; i++) {
        const struct function_stats *stats = &profile.functions.items[i];
        const struct hook_cost *cost = &costs[set->catalog.functions.items[i]->kind];
        const struct run_function *less = &compensated->functions[i];
        struct run_function *function = &values.functions[i];

        function->self_taken_ns = function->self.working_ns - less->self.working_ns;
        function->total_taken_ns = function->total.working_ns - less->total.working_ns;
        function->hooks_ns = stats->tracer_ps / 1000.0;
        outer_ps += (double)stats->calls * (cost->inside_ps + cost->outside_ps) - stats->tracer_ps;
    }
    add_counting_costs(set, trace, run, &values);
    values.program_taken_ns = values.program.working_ns - compensated->program.working_ns;
    values.cpu_taken_ns = values.cpu_ns - compensated->cpu_ns;
    /* Counted calls have no such hooks, and the timed ones are few. */
    values.outer_hooks_ns = profile.has_estimates ? 0 : MAX(outer_ps, 0) / 1000;
    profile_deinit(&profile);
    return values;
}

void run_set_init(struct run_set *set, const struct trace *trace, enum stats_detail detail,
                  enum program_span span)
{
    *set = (struct run_set){.catalog.merge_clones = true, .span = span};
    set->indexes = catalog_add(&set->catalog, trace);
    for (uint32_t run = 0; run < trace->runs.count; run++) {
        struct profile profile = {.wants_percentiles = detail == DETAIL_PERCENTILES,
                                  .wants_only_sums = detail == DETAIL_SUMS};
        changes_t changes = run_changes(trace, &trace->runs.items[run]);
        struct run_values values;

        array_for_each(change, &changes)
            set->is_switched |= !same_text((*change)->name, CONTROL_FILTER);
        array_free(&changes);
        set->is_mixed |= run_mixing_change(trace, &trace->runs.items[run]) != NULL;
        profile_add(&profile, trace, run, &set->catalog, set->indexes);
        values = values_of_run(set, trace, &trace->runs.items[run], &profile);
        if (trace->timing.compensate) {
            array_add(&set->runs, measure_run(set, trace, run, &values));
            free(values.functions);
        } else {
            array_add(&set->runs, values);
        }
        set->has_threads |= values.threads > 1;
        profile_merge(&set->sum, &profile);
        profile_deinit(&profile);
    }
}

void run_set_deinit(struct run_set *set)
{
    array_for_each(run, &set->runs)
        free(run->functions);
    array_free(&set->runs);
    profile_deinit(&set->sum);
    catalog_deinit(&set->catalog);
    free(set->indexes);
}
