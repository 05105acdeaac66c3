#include "utils/analysis/system/mode_names.h"

#include "utils/trace/kernel/description.h"

enum function_kind frame_function_kind(const struct mode_frame *frame)
{
    switch (frame->mode) {
    case MODE_ASLEEP:
        return FUNCTION_ASLEEP;
    case MODE_PREEMPTED:
        return FUNCTION_PREEMPTED;
    case MODE_SYSCALL:
        return FUNCTION_SYSCALL;
    case MODE_FAULT:
        return FUNCTION_FAULT;
    case MODE_FUNCTION:
        return FUNCTION_KERNEL;
    default:
        return frame->state == STATE_IRQ ? FUNCTION_IRQ : FUNCTION_SOFTIRQ;
    }
}

char *kernel_function_name(enum mode mode, const struct kernel_symbol *symbol)
{
    AUTO_FREE char *name = symbol ? kernel_symbol_text(symbol) : copy_text(SCHEDULE_SYMBOL);

    if (mode == MODE_FAULT)
        return format_text(KERNEL_MARK_PREFIX "%s", name);
    if (mode >= MODE_IRQ && mode <= MODE_WORK)
        return format_text("%s:%s", mode_name(mode), name);
    return copy_text(name);
}
