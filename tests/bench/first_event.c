/* Opens one perf event for its own context switches, which is the least that any tracer must do. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .context_switch = 1,
                                         .exclude_kernel = 1};

    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0;
}
