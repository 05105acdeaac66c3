#include "cmd/record/kernel/request.h"

const struct category_row category_rows[] = {
    {"syscall", CATEGORY_SYSCALL, "system calls and their results", "CONFIG_FTRACE_SYSCALLS"},
    {"fault", CATEGORY_FAULT, "page faults", "CONFIG_PERF_EVENTS"},
    {"wakeup", CATEGORY_WAKEUP, "who woke a thread, and when", "CONFIG_EVENT_TRACING"},
    {"irq", CATEGORY_IRQ, "hard interrupts", "CONFIG_EVENT_TRACING"},
    {"softirq", CATEGORY_SOFTIRQ, "soft interrupts", "CONFIG_EVENT_TRACING"},
    {"tasklet", CATEGORY_TASKLET, "tasklets", "CONFIG_EVENT_TRACING"},
    {"timer", CATEGORY_TIMER, "timers and high-resolution timers", "CONFIG_EVENT_TRACING"},
    {"workqueue", CATEGORY_WORKQUEUE, "work items", "CONFIG_EVENT_TRACING"},
    {"block", CATEGORY_BLOCK, "requests to block devices", "CONFIG_BLOCK"},
    {"net", CATEGORY_NET, "packets queued, sent and received", "CONFIG_NET"},
    {"bh", BOTTOM_HALVES, "softirq, tasklet and timer", NULL},
    {"all", 2 * CATEGORY_NET - 1, "every category", NULL},
    {0},
};

bool kernel_request_add(struct kernel_request *request, const char *item, struct error *error)
{
    const char *names[COUNT_OF(category_rows)];
    struct error unknown;
    int index;

    if (strchr(item, ':')) {
        array_add(&request->tracepoints, copy_text(item));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = category_rows[i].name;
    if (!choose("event category", item, names, &index, &unknown))
        return fail(error, "%.800s (a tracepoint is written subsystem:name)", unknown.text);
    request->categories |= category_rows[index].categories;
    return true;
}
