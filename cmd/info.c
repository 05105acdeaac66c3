#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/trace_info.h"

struct info_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct info_command *command = state->input;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
    } else if (key == OPTION_FORMAT) {
        command->format = option_choice(state, "--format", value, format_names);
    } else if (key == ARGP_KEY_END) {
        expect_traces(state, &command->traces, 1);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int command_info(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", 0, "text (default), csv (a row for each run) or json",
         0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Shows what was recorded, where, and how completely.\v"
               "Examples:\n"
               "  ftr info\n"
               "  ftr info --format=json old.data",
        .children = children,
    };
    struct info_command command = {0};
    int status = EXIT_UNUSABLE;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        struct summed_traces sum = {.profile.wants_only_sums = true};
        AUTO_FREE uint32_t *indexes = catalog_add(&sum.catalog, &trace);
        struct health health = {0};
        struct output output;

        profile_add(&sum.profile, &trace, EVERY_RUN, &sum.catalog, indexes);
        output_open(&output, &command.view.output);
        print_trace_info(&output, command.format, &trace, &sum.profile);
        status = output_close(&output);
        health_add(&health, &trace);
        health_report(&health);
        summed_traces_deinit(&sum);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
