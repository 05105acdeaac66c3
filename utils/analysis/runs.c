#include "utils/analysis/runs.h"

/* With several threads, one's time off the CPU is another's work, and belongs to the program. */
static struct split_time program_time(const struct profile *profile)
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
    return (struct split_time){
        MAX((double)(last_ns - first_ns) - uncharged_ns - preempted_ns - asleep_ns, 0), asleep_ns};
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
        return (struct run_function){total, total, 0};
    return (struct run_function){{stats_self_ns(stats), 0}, total, stats->calls};
}

void run_set_init(struct run_set *set, struct trace *trace, enum stats_detail detail,
                  enum program_span span)
{
    *set = (struct run_set){.catalog.merge_clones = true};
    set->indexes = catalog_add(&set->catalog, trace);
    for (uint32_t run = 0; run < trace->runs.count; run++) {
        struct profile profile = {.wants_percentiles = detail == DETAIL_PERCENTILES,
                                  .wants_only_sums = detail == DETAIL_SUMS};
        struct run_function *functions = allocate(set->catalog.functions.count, sizeof *functions);

        profile_add(&profile, trace, run, &set->catalog, set->indexes);
        for (size_t i = 0; i < set->catalog.functions.count; i++)
            functions[i] =
                function_values(set->catalog.functions.items[i], &profile.functions.items[i]);
        array_add(&set->runs, {trace->runs.items[run].start.date_ns, trace->runs.items[run].end,
                               span == SPAN_OF_CALLS ? time_in_calls(functions, &set->catalog)
                                                     : program_time(&profile),
                               profile.calls, functions});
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
