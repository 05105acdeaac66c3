#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/event_rows.h"
#include "cmd/view/raw_records.h"

struct dump_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    static const char *const formats[] = {"text", "csv", NULL};
    struct dump_command *command = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
    } else if (key == OPTION_FORMAT) {
        command->format = option_choice(state, "--format", value, formats);
        return 0;
    } else if (key == ARGP_KEY_END) {
        expect_traces(state, &command->traces, 1);
    }
    return ARGP_ERR_UNKNOWN;
}

/* A filter speaks of calls, so it leaves only those of the kernel's events that are among them. */
static void print_trace(const struct dump_command *command, const struct output *output,
                        struct trace *trace)
{
    bool reads_kernel_blocks = !filters_change_calls(&command->traces.filters);

    if (command->format == FORMAT_CSV) {
        print_event_rows(output, trace, command->view.names, reads_kernel_blocks);
        return;
    }
    print_raw_records(output, trace, command->view.names);
    if (reads_kernel_blocks)
        print_kernel_records(output, trace, command->view.names);
}

int command_dump(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", 0,
         "text (default), or csv: a row for every event, in the order of time", 0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Shows a trace's modules, functions and threads, then each block of calls with its "
               "records, in the order of the file, and then the kernel's events.\v"
               "Examples:\n"
               "  ftr dump | less\n"
               "  ftr dump --format=csv > events.csv\n"
               "  ftr dump --demangle=no old.data",
        .children = children,
    };
    struct dump_command command = {0};
    int status = EXIT_UNUSABLE;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        struct health health = {0};
        struct output output;

        output_open(&output, &command.view.output);
        print_trace(&command, &output, &trace);
        status = output_close(&output);
        health_add(&health, &trace);
        health_report(&health);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
