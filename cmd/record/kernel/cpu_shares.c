#include "cmd/record/kernel/cpu_shares.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/contract/tool/kernel.h"
#include "utils/base/units.h"

/* Of a thread's CPU time. */
#define PERIOD_NS (4 * NS_PER_MS)
/* At a few microseconds each, these come to about 1% of the CPU time. */
enum { FREE_SWITCHES = 2000, SWITCHES_PER_SAMPLE = 10 };

void cpu_shares_start(struct perf_rings *rings)
{
    perf_rings_attach(rings,
                      (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_CPU_CLOCK,
                                               .sample_period = PERIOD_NS,
                                               .sample_type = PERF_SAMPLE_REGS_USER,
                                               .sample_regs_user = arch_perf_program_counter,
                                               .exclude_kernel = 1},
                      false, (struct sample_meaning){FROM_SHARE_TIMER, NULL});
}

void cpu_shares_add(struct cpu_shares *shares, const struct memory_map *memory,
                    struct cursor *registers)
{
    uint64_t address =
        cursor_word(registers) == PERF_SAMPLE_REGS_ABI_NONE ? 0 : cursor_word(registers);
    struct cpu_share place = {memory_map_path(memory, address), memory->program,
                              memory->runtime.file, 1};

    shares->samples++;
    if (!place.file)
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

static void stop_timer(const struct perf_rings *rings)
{
    array_for_each(descriptor, &rings->attached)
        ioctl(*descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

void cpu_shares_note_switch(struct cpu_shares *shares, const struct perf_rings *rings)
{
    if (shares->has_given_up ||
        ++shares->switches <= FREE_SWITCHES + shares->samples * SWITCHES_PER_SAMPLE)
        return;
    shares->has_given_up = true;
    stop_timer(rings);
}

void cpu_shares_finish(struct cpu_shares *shares, const struct perf_rings *rings)
{
    uint64_t cpu_ns = 0;

    if (shares->has_given_up)
        return;
    stop_timer(rings);
    /* The count is the sum over all that inherited the event, and has their time in the kernel. */
    array_for_each(descriptor, &rings->attached) {
        uint64_t values[2];

        if (read(*descriptor, values, sizeof values) < (ssize_t)sizeof *values)
            return;
        cpu_ns += *values;
    }
    if (rings->attached.count == rings->all.count)
        shares->whole = cpu_ns / PERIOD_NS;
}
