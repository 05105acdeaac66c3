#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/tui/browser.h"
#include "cmd/view/tui/screen.h"

struct tui_command {
    struct view_options view;
    struct trace_choice traces;
    struct table_request request;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct tui_command *command = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
        return 0;
    case 's':
    case 'f':
        split_list(value, key == 's' ? &command->request.sort_keys : &command->request.fields);
        return 0;
    case ARGP_KEY_END:
        expect_traces(state, &command->traces, SIDES);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int show(const struct tui_command *command, struct trace *traces, size_t count)
{
    struct health health = {0};
    struct subject subject;
    struct error error;
    bool shown;

    subject_init(&subject, count == SIDES ? &traces[OLD] : NULL, &traces[count - 1],
                 command->view.names);
    for (size_t i = 0; i < count; i++)
        health_add(&health, &traces[i]);
    subject.warnings = &health.warnings;
    shown = browse(&subject, &command->request, output_wants_color(&command->view.output), &error);
    if (!shown)
        say("%s", error.text);
    health_report(&health);
    subject_deinit(&subject);
    for (size_t i = 0; i < count; i++)
        trace_close(&traces[i]);
    return shown ? 0 : EXIT_UNUSABLE;
}

int command_tui(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"sort", 's', "KEYS", 0,
         "Start in the table of functions, sorted by these keys of report's", 0},
        {"output-fields", 'f', "KEYS", 0, "Start there with these columns; a leading + adds them",
         0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&timed_traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE]\nOLD NEW",
        .doc = "Browses a trace, or what changed between two, in the terminal. Press ? there for "
               "the keys.\v"
               "Examples:\n"
               "  ftr tui --compensate\n"
               "  ftr tui -s sleep\n"
               "  ftr tui ftr.data.old ftr.data",
        .children = children,
    };
    struct tui_command command = {0};
    struct trace traces[SIDES];
    int status = EXIT_UNUSABLE;
    struct error error;
    const char **paths;
    size_t count;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &command, EXIT_UNUSABLE);
    paths = command.traces.paths.items;
    count = command.traces.paths.count;
    if (!screen_is_there(&error))
        say("%s", error.text);
    else if (count == SIDES ? input_open_pair(traces, paths[OLD], paths[NEW], &command.traces)
                            : input_open(traces, paths[0], &command.traces))
        status = show(&command, traces, count);
    trace_choice_free(&command.traces);
    texts_free(&command.request.sort_keys);
    texts_free(&command.request.fields);
    return status;
}
