#include "cmd/record/kernel/cpu_shares.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/contract/tool/kernel.h"
#include "utils/base/units.h"

/* Of a thread's CPU time. */
#define PERIOD_NS (4 * NS_PER_MS)
/* At a few microseconds each, these come to about 1% of the CPU time. */
enum { FREE_SLEEPS = 2000, SLEEPS_PER_SAMPLE = 10 };

void cpu_shares_start(struct cpu_shares *shares, uint64_t period_ns)
{
    shares->period_ns = period_ns;
}

void cpu_shares_start_timer(struct cpu_shares *shares, struct perf_rings *rings)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = PERIOD_NS,
                                         .sample_type = PERF_SAMPLE_REGS_USER,
                                         .sample_regs_user = arch_perf_program_counter,
                                         .exclude_kernel = 1};

    if (!perf_rings_attach(rings, attributes, false,
                           (struct sample_meaning){.source = FROM_SHARE_TIMER}))
        cpu_shares_start(shares, PERIOD_NS);
}

void cpu_shares_add(struct cpu_shares *shares, const struct memory_map *memory, uint64_t address)
{
    struct cpu_share place = {memory_map_path(memory, address), memory->program,
                              memory->runtime.file, 1};

    shares->samples++;
    if (!shares->period_ns || !place.file)
        return;
    array_for_each(share, &shares->all) {
        if (share->file == place.file && share->program == place.program &&
            share->has_runtime == place.has_runtime) {
            share->samples++;
            return;
        }
    }
    array_add(&shares->all, place);
}

/* Returns the CPU time of all that inherited the timer, in the kernel too; or 0. */
static uint64_t stop_timer(struct cpu_shares *shares, const struct perf_rings *rings)
{
    uint64_t cpu_ns = 0, values[2];
    bool is_known = true;

    for (size_t i = rings->attached.count - rings->all.count; i < rings->attached.count; i++) {
        ioctl(rings->attached.items[i], PERF_EVENT_IOC_DISABLE, 0);
        if (read(rings->attached.items[i], values, sizeof values) > 0)
            cpu_ns += *values;
        else
            is_known = false;
    }
    shares->period_ns = 0;
    return is_known ? cpu_ns : 0;
}

void cpu_shares_note_sleep(struct cpu_shares *shares, const struct perf_rings *rings)
{
    if (shares->period_ns && ++shares->sleeps > FREE_SLEEPS + shares->samples * SLEEPS_PER_SAMPLE)
        stop_timer(shares, rings);
}

void cpu_shares_finish(struct cpu_shares *shares, const struct perf_rings *rings)
{
    uint64_t period_ns = shares->period_ns;

    if (period_ns)
        shares->whole = stop_timer(shares, rings) / period_ns;
}
