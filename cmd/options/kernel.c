/* The options of recording that ask for kernel events. */
#include <unistd.h>

#include "cmd/options/recording.h"
#include "cmd/record/kernel/perf_rings.h"
#include "cmd/record/kernel/tracepoints.h"
#include "cmd/view/text/output.h"
#include "utils/symbol/sdt.h"

enum { KEY_KERNEL_BUFFER = FIRST_LONG_KEY, KEY_LIST_EVENTS, KEY_SAMPLE, KEY_SYSTEM_WIDE };
enum {
    /* Prime, so that it does not keep step with the kernel's tick or a program's own timer. */
    DEFAULT_SAMPLE_HZ = 997,
    MOST_SAMPLE_HZ = 100000,
    DEEPEST_FUNCTIONS = 50,
    LARGEST_BUFFER = 1 << 30,
};

static uint64_t buffer_size(const struct parser *parser, const char *value)
{
    uint64_t size = option_size(parser, "--kernel-buffer", value);

    if (size < 4096 || size > LARGEST_BUFFER)
        usage_error(parser, "--kernel-buffer must be between 4K and 1G");
    return size;
}

/* An optional value must be joined to its option, or it would be taken for the program. */
static uint64_t sample_rate(const struct parser *parser, const char *value)
{
    const char *next = parser->next_word;

    if (!value && *next && !next[strspn(next, "0123456789")])
        usage_error(parser, "write the rate as --sample=%s", next);
    return value ? option_count_in(parser, "--sample", value, 1, MOST_SAMPLE_HZ)
                 : DEFAULT_SAMPLE_HZ;
}

static bool is_available(uint32_t categories, struct tracing_folder *folder, struct error *error)
{
    bool cpu_wide = categories & CPU_WIDE_CATEGORIES;
    tracepoints_t tracepoints = {0};
    struct perf_rings rings = {0};
    struct error cause;
    bool exists = tracepoints_find(&tracepoints, &(struct kernel_request){.categories = categories},
                                   folder, &cause);
    int failure = tracepoints.count ? perf_probe(cpu_wide) : 0;

    tracepoints_free(&tracepoints);
    if (!exists)
        return fail(error, "%s", strchr(cause.text, ' ') + 1);
    if (failure)
        return perf_explain(failure, -1, error);
    if (!perf_rings_open(&rings, (struct perf_ring_options){.size = getpagesize()}, error))
        return false;
    perf_rings_close(&rings);
    return true;
}

/* What this machine lets this user record. */
static void print_event_list(FILE *out)
{
    struct tracing_folder folder = {0};
    texts_t names = {0};
    struct error error;

    fputs("Categories:\n", out);
    for (const struct category_row *row = category_rows; row->name; row++) {
        fprintf(out, "  %-11s%s\n", row->name, row->summary);
        if (!is_available(row->categories, &folder, &error))
            fprintf(out, "  %-11snot available: %s\n", "", error.text);
    }
    fputs("Tracepoints:\n", out);
    if (tracing_folder_open(&folder, &error))
        tracing_folder_list(&folder, "*:*", &names);
    else
        fprintf(out, "  not available: %s\n", error.text);
    array_for_each(name, &names)
        fprintf(out, "  %s\n", *name);
    texts_free(&names);
    tracing_folder_close(&folder);
}

static _Noreturn void list_events(const struct parser *parser)
{
    struct output output;

    output_open(&output, &(struct output_options){0});
    print_event_list(output.file);
    exit(output_close(&output) ? usage_status(parser) : 0);
}

static void add_events(const struct parser *parser, struct record_options *options,
                       const char *list)
{
    texts_t items = {0};
    struct error error;

    split_list(list, &items);
    if (!items.count)
        usage_error(parser, "-E: name some events; --list-events shows them");
    array_for_each(item, &items) {
        if (!starts_with(*item, SDT_PREFIX)) {
            if (!kernel_request_add(&options->kernel, *item, &error))
                usage_error(parser, "-E: %s", error.text);
            continue;
        }
        if (!strpbrk(*item + strlen(SDT_PREFIX), ":*") || strchr(*item, '@'))
            usage_error(parser,
                        "-E: write '%s' as sdt:PROVIDER:NAME, and any formats as in "
                        "-A 'sdt:PROVIDER:NAME@arg1/s'",
                        *item);
        array_add(&options->values.sdt_patterns, copy_text(*item));
    }
    texts_free(&items);
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct kernel_request *request = &((struct record_options *)input)->kernel;

    switch (key) {
    case 'E':
        add_events(parser, input, value);
        break;
    case 'k':
    case 'K':
        request->function_depth = value ? option_count_in(parser, "-K", value, 1, DEEPEST_FUNCTIONS)
                                        : MAX(request->function_depth, 1);
        /* Only these tell the runtime's own visits to the kernel from the program's. */
        request->categories |= CATEGORY_SYSCALL | CATEGORY_FAULT;
        break;
    case KEY_SYSTEM_WIDE:
        request->system_wide = true;
        break;
    case KEY_SAMPLE:
        request->sample_hz = sample_rate(parser, value);
        break;
    case KEY_KERNEL_BUFFER:
        request->buffer_size = buffer_size(parser, value);
        break;
    case KEY_LIST_EVENTS:
        list_events(parser);
    }
}

static char *list_categories(void)
{
    bytes_t list = {0};

    for (const struct category_row *row = category_rows; row->name; row++)
        bytes_put_item(&list, ", ", row->name);
    return bytes_as_text(&list);
}

static char *describe_category(size_t index)
{
    return copy_text(category_rows[index].summary);
}

static const struct option_row rows[] = {
    {"event", 'E', "LIST", TAKES_LIST, .list = list_categories, .describe = describe_category,
     .help = "Record these kernel events",
     .details = "Each is a tracepoint, as subsystem:name; one of the program's SDT "
                "probes, as sdt:provider:name; or a category:"},
    {"list-events", KEY_LIST_EVENTS, .flags = IS_RARE,
     .help = "Show the events that this machine offers"},
    {"system-wide", KEY_SYSTEM_WIDE, .flags = IS_RARE,
     .help = "Take events and samples from all tasks and CPUs"},
    {"sample", KEY_SAMPLE, "HZ", MAY_LACK_VALUE,
     .help = "Sample user and kernel stacks (default 997 Hz)"},
    {"kernel", 'k', .flags = IS_RARE,
     .help = "Record the kernel's functions for system calls and faults",
     .details = "It implies -E syscall,fault."},
    {"kernel-depth", 'K', "DEPTH", IS_RARE, .help = "As -k, to this depth instead of 1"},
    {"kernel-buffer", KEY_KERNEL_BUFFER, "SIZE", IS_RARE,
     .help = "Room for kernel events on each CPU"},
    {0},
};

const struct option_group kernel_options = {
    .title = "Kernel events", .rows = rows, .take = take_option};
