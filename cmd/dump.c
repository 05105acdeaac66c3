#include "cmd/input.h"
#include "cmd/view/dump/event_rows.h"
#include "cmd/view/dump/raw_records.h"

struct dump_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
};

/* A filter speaks of calls, so it leaves only those of the kernel's events that are among them. */
static void print(const void *input, const struct output *output, const struct named_trace *named)
{
    const struct dump_command *command = input;
    bool reads_kernel_blocks = !filters_change_calls(&command->traces.filters);

    if (command->format == FORMAT_CSV) {
        print_event_rows(output, named, command->view.names, reads_kernel_blocks);
        return;
    }
    print_raw_records(output, named);
    if (reads_kernel_blocks) {
        print_kernel_records(output, named->trace, command->view.names);
        print_resource_records(output, named);
    }
}

static int show(void *input, const struct trace *trace)
{
    return print_trace(trace, &((struct dump_command *)input)->view, print, input);
}

static int run(struct parser *parser)
{
    struct dump_command command = {.traces.most = 1};

    parse_options(parser, &command);
    return input_show(&command.traces, show, &command);
}

static const struct option_group own_options = {
    .parts = PARTS(
        {FORMAT_OPTION(NAMES("text", "csv"),
                       "text (default), or csv with a row for every event, in the order of time"),
         .offset = offsetof(struct dump_command, format)},
        {&trace_options, .offset = offsetof(struct dump_command, traces)},
        {&call_options, .offset = offsetof(struct dump_command, traces), .is_rare = true},
        {&view_options, .offset = offsetof(struct dump_command, view)}),
};

const struct command dump_command = {
    .name = "dump",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "the raw records",
    .description = "Shows a trace's modules, functions and threads, then each block of calls with "
                   "its records, in the order of the file. Then come the kernel's events, and "
                   "those of --heap and --locks.",
    .examples = TERMS({"ftr dump --demangle=no old.data", "A trace as it is stored"},
                      {"ftr dump --format=csv > events.csv", "Every event, for SQL or pandas"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("info", "replay", "export"),
    .pages = NAMES("format.md", "kernel.md"),
};
