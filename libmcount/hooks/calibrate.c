/* Calls empty functions through the real hooks, so that the recorder can tell what they cost. */
#include "libmcount/hooks/hooks.h"

static __attribute__((noinline)) uint64_t time_calls(void (*function)(void))
{
    uint64_t start = pool_ticks();

    for (int call = 0; call < CALIBRATION_CALLS; call++)
        function();
    return pool_ticks() - start;
}

/* The first process does it for all. */
void calibrate_hooks(void)
{
    uint64_t untraced = UINT64_MAX;

    if (shared_swap(&runtime.pool->calibrated, 1))
        return;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t ticks = time_calls(arch_empty);

        untraced = ticks < untraced ? ticks : untraced;
    }
    ftr_record(RECORD_CALIBRATING, 0);
    sites_are_own = true;
    time_calls(arch_empty_pg);
    time_calls(arch_empty_paired);
    time_calls(arch_nesting_pg);
    sites_are_own = false;
    ftr_record(RECORD_CALIBRATED, untraced);
}
