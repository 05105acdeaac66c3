#include "utils/analysis/profile/time_parts.h"

unsigned unrecorded_modes(const struct trace *trace, const struct run *run)
{
    static const char *const categories[KERNEL_MODES] = {"syscall", "fault", "irq", "softirq"};
    unsigned modes = 0;

    for (int mode = 0; mode < KERNEL_MODES; mode++)
        modes |= !trace_fact(trace, run, "events", categories[mode]) << mode;
    return modes;
}

void time_parts_add(struct time_parts *into, const struct time_parts *from)
{
    into->sleep_ns += from->sleep_ns;
    into->preempted_ns += from->preempted_ns;
    for (int mode = 0; mode < KERNEL_MODES; mode++)
        into->mode_ns[mode] += from->mode_ns[mode];
}

void time_parts_subtract(struct time_parts *from, const struct time_parts *taken)
{
    from->sleep_ns -= MIN(taken->sleep_ns, from->sleep_ns);
    from->preempted_ns -= MIN(taken->preempted_ns, from->preempted_ns);
    for (int mode = 0; mode < KERNEL_MODES; mode++)
        from->mode_ns[mode] -= MIN(taken->mode_ns[mode], from->mode_ns[mode]);
}
