#include "cmd/record/streams/calibration.h"

/* In place of a kind, for an exit that follows another. */
enum { NESTED_EXIT = 0 };

void calibration_add(struct calibration *calibration, uint32_t kind, uint64_t ns)
{
    uint32_t step = kind == RECORD_EXIT && calibration->last_kind == kind ? NESTED_EXIT : kind;

    if (record_is_call(kind) && record_is_call(calibration->last_kind) &&
        calibration->steps[step].count < CALIBRATION_CALLS)
        array_add(&calibration->steps[step], ns - calibration->last_ns);
    calibration->last_kind = kind;
    calibration->last_ns = ns;
}

static int compare_steps(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A median would be as coarse as the clock. So: the mean, without page faults and interrupts. */
static uint64_t usual_step_ps(uint64_t *steps, size_t count)
{
    const uint64_t coarsest_clock_ns = 50;
    uint64_t sum;
    size_t used = 1;

    qsort(steps, count, sizeof *steps, compare_steps);
    for (sum = steps[0]; used < count && steps[used] <= 2 * steps[count / 2] + coarsest_clock_ns;)
        sum += steps[used++];
    return sum * 1000 / used;
}

/* A new process starts cold, so the best stretch is the one that is like the rest of the run. */
static uint64_t best_step_ps(struct calibration *calibration, uint32_t kind)
{
    const size_t stretch = CALIBRATION_CALLS / 8;
    uint64_t best_ps = 0;

    for (size_t first = 0; first + stretch <= calibration->steps[kind].count; first += stretch) {
        uint64_t step_ps = usual_step_ps(calibration->steps[kind].items + first, stretch);

        best_ps = first ? MIN(best_ps, step_ps) : step_ps;
    }
    return best_ps;
}

/* The call, the return and the loop are the program's own. */
static struct hook_cost cost_between(uint64_t inside_ps, uint64_t outside_ps, uint64_t nested_ps,
                                     uint64_t untraced_ps)
{
    return (struct hook_cost){0, inside_ps - MIN(untraced_ps / 2, inside_ps),
                              outside_ps - MIN(untraced_ps / 2, outside_ps),
                              nested_ps - MIN((inside_ps + outside_ps) / 2, nested_ps),
                              untraced_ps};
}

static struct hook_cost cost_of(struct calibration *calibration, uint32_t enter, uint32_t exit,
                                uint64_t untraced_ps)
{
    return cost_between(best_step_ps(calibration, exit), best_step_ps(calibration, enter),
                        exit == RECORD_EXIT ? best_step_ps(calibration, NESTED_EXIT) : 0,
                        untraced_ps);
}

static void write_cost(struct calibration *calibration, struct trace_writer *writer,
                       enum function_kind kind, struct hook_cost cost)
{
    cost.kind = kind;
    calibration->costs[kind] = cost;
    trace_writer_add(writer, ENTRY_HOOK_COST, &cost);
}

void calibration_write(struct calibration *calibration, struct trace_writer *writer,
                       uint64_t untraced_ns)
{
    uint64_t untraced_ps = untraced_ns * 1000 / CALIBRATION_CALLS;

    if (calibration->steps[RECORD_EXIT].count) {
        struct hook_cost cost = cost_of(calibration, RECORD_ENTER, RECORD_EXIT, untraced_ps);

        write_cost(calibration, writer, FUNCTION_PG, cost);
        write_cost(calibration, writer, FUNCTION_LIBRARY, cost);
        write_cost(calibration, writer, FUNCTION_PATCHED, cost);
    }
    if (calibration->steps[RECORD_EXIT_PAIRED].count)
        write_cost(calibration, writer, FUNCTION_PAIRED,
                   cost_of(calibration, RECORD_ENTER_PAIRED, RECORD_EXIT_PAIRED, untraced_ps));
    calibration_deinit(calibration);
}

static uint64_t python_call_ps(const struct timebase *timebase, uint64_t ticks)
{
    return timebase_duration_ns(timebase, MIN(ticks, UINT32_MAX)) * 1000 / PYTHON_CALIBRATION_CALLS;
}

void calibration_write_python(struct calibration *calibration, struct trace_writer *writer,
                              const struct timebase *timebase, const struct python_cost *cost)
{
    uint64_t outside = cost->traced - MIN(cost->inside, cost->traced);

    write_cost(calibration, writer, python_kind_of(cost->form),
               cost_between(python_call_ps(timebase, cost->inside),
                            python_call_ps(timebase, outside), 0,
                            python_call_ps(timebase, cost->untraced)));
}

void calibration_deinit(struct calibration *calibration)
{
    for (size_t kind = 0; kind < COUNT_OF(calibration->steps); kind++)
        array_free(&calibration->steps[kind]);
}
