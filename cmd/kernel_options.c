#include "cmd/kernel_options.h"

#include "cmd/options.h"
#include "cmd/record/kernel/offers.h"
#include "cmd/record/kernel/request.h"
#include "utils/base/units.h"

enum { OPTION_KERNEL_BUFFER = 0x4000, OPTION_LIST_EVENTS, OPTION_SAMPLE, OPTION_SYSTEM_WIDE };
enum {
    /* Prime, so that it does not keep step with the kernel's tick or a program's own timer. */
    DEFAULT_SAMPLE_HZ = 997,
    MOST_SAMPLE_HZ = 100000,
    DEEPEST_FUNCTIONS = 50,
    LARGEST_BUFFER = 1 << 30,
};

static uint64_t count_up_to(const struct argp_state *state, const char *option, const char *value,
                            uint64_t most)
{
    uint64_t count = option_positive_count(state, option, value);

    if (count > most)
        usage_error(state, "%s can be at most %s", option, count_text(most).text);
    return count;
}

static uint64_t buffer_size(const struct argp_state *state, const char *value)
{
    uint64_t size = option_size(state, "--kernel-buffer", value);

    if (size < 4096 || size > LARGEST_BUFFER)
        usage_error(state, "--kernel-buffer must be between 4K and 1G");
    return size;
}

/* An optional value must be joined to its option, or it would be taken for the program. */
static uint64_t sample_rate(const struct argp_state *state, const char *value)
{
    const char *next = state->next < state->argc ? state->argv[state->next] : "";

    if (!value && *next && !next[strspn(next, "0123456789")])
        usage_error(state, "write the rate as --sample=%s", next);
    return value ? count_up_to(state, "--sample", value, MOST_SAMPLE_HZ) : DEFAULT_SAMPLE_HZ;
}

static _Noreturn void list_events(void)
{
    struct output output;

    output_open(&output, &(struct output_options){0});
    print_offered_events(output.file);
    exit(output_close(&output) ? argp_err_exit_status : 0);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct kernel_request *request = state->input;
    struct error error;

    switch (key) {
    case 'E':
        if (!kernel_request_add(request, value, &error))
            usage_error(state, "-E: %s", error.text);
        return 0;
    case 'k':
    case 'K':
        request->function_depth = value ? count_up_to(state, "-K", value, DEEPEST_FUNCTIONS)
                                        : MAX(request->function_depth, 1);
        /* Only these tell the runtime's own visits to the kernel from the program's. */
        request->categories |= CATEGORY_SYSCALL | CATEGORY_FAULT;
        return 0;
    case OPTION_SYSTEM_WIDE:
        request->system_wide = true;
        return 0;
    case OPTION_SAMPLE:
        request->sample_hz = sample_rate(state, value);
        return 0;
    case OPTION_KERNEL_BUFFER:
        request->buffer_size = buffer_size(state, value);
        return 0;
    case OPTION_LIST_EVENTS:
        list_events();
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"event", 'E', "LIST", 0,
     "Record kernel events: syscall, fault, wakeup, irq, softirq, tasklet, timer, workqueue, "
     "block, net, bh, all, or a tracepoint as subsystem:name",
     0},
    {"list-events", OPTION_LIST_EVENTS, NULL, 0, "Show the events that this machine offers", 0},
    {"system-wide", OPTION_SYSTEM_WIDE, NULL, 0, "Take events and samples from all tasks and CPUs",
     0},
    {"sample", OPTION_SAMPLE, "HZ", OPTION_ARG_OPTIONAL,
     "Sample user and kernel stacks, 997 times a second by default", 0},
    {"kernel", 'k', NULL, 0,
     "Record the kernel's functions for system calls and faults; implies -E syscall,fault", 0},
    {"kernel-depth", 'K', "DEPTH", 0, "The same, to this depth instead of 1", 0},
    {"kernel-buffer", OPTION_KERNEL_BUFFER, "SIZE", 0, "Room for kernel events on each CPU", 0},
    {0},
};

const struct argp kernel_argp = {.options = options, .parser = parse_option};
