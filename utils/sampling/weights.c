#include "utils/sampling/weights.h"

#include <math.h>

#include "utils/trace/compensation.h"

/* Added to a function's samples, so that one or two in a hook do not take all of its time. */
enum { PRIOR_SAMPLES = 2 };

#define for_each_function(each, all, samples)                                                      \
    for (struct function_weights * (each) = (all);                                                 \
         (each) < (all) + run_samples_function_count(samples); (each)++)

/* The samples that are in no function's code leave more time to the others. */
void weights_set(struct function_weights *all, const struct run_samples *samples,
                 uint64_t period_ns)
{
    for_each_function(each, all, samples)
    {
        if (each->program_samples)
            each->weight_ns =
                MIN(each->spent_ns, each->samples * period_ns) / each->program_samples;
    }
}

static double most_generated_ns(const struct run_samples *samples)
{
    const struct trace *trace = samples->trace;
    double ps = 0;

    array_for_each(count, &trace->counts)
        if (&trace->runs.items[trace->threads.items[count->thread].run] == samples->run)
            ps += (double)count->calls *
                  most_counting_ps(
                      &samples->run->hook_costs[trace->functions.items[count->function].kind]);
    return ps > 0 ? ps / PS_PER_NS : INFINITY;
}

uint64_t weights_set_counting_shares(struct function_weights *all,
                                     const struct run_samples *samples)
{
    double most_ns = most_generated_ns(samples), generated_ns = 0, scale, all_ns = 0;

    for_each_function(each, all, samples)
    {
        generated_ns +=
            (double)each->spent_ns * each->generated_samples / (each->samples + PRIOR_SAMPLES);
    }
    scale = generated_ns > most_ns ? most_ns / generated_ns : 1;
    for_each_function(each, all, samples)
    {
        each->counting_share = (scale * each->generated_samples + each->counting_samples) /
                               (each->samples + PRIOR_SAMPLES);
        all_ns += each->spent_ns * each->counting_share;
    }
    return all_ns;
}
