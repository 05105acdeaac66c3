#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/raw_records.h"

struct dump_command {
    struct view_options view;
    struct trace_choice traces;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct dump_command *command = state->input;

    (void)value;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
    } else if (key == ARGP_KEY_END) {
        expect_traces(state, &command->traces, 1);
    }
    return ARGP_ERR_UNKNOWN;
}

int command_dump(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Shows a trace's modules, functions and threads, then each block of calls with its "
               "records, in the order of the file.\v"
               "Examples:\n"
               "  ftr dump | less\n"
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
        print_raw_records(&output, &trace, command.view.names);
        status = output_close(&output);
        health_add(&health, &trace);
        health_report(&health);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
