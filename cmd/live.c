#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/record.h"
#include "cmd/record/launch.h"
#include "cmd/replay.h"

struct live_command {
    struct record_options record;
    struct replay_options replay;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct live_command *command = state->input;

    (void)value;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &command->record;
        state->child_inputs[1] = &command->replay;
    }
    return ARGP_ERR_UNKNOWN;
}

static bool replay_destination(const struct destination *destination,
                               const struct replay_options *options)
{
    struct error error;
    struct trace trace;
    int status;

    if (!trace_open_descriptor(&trace, dup(destination->descriptor), "the trace", &error)) {
        say("%s", error.text);
        return false;
    }
    status = replay_trace(&trace, options);
    trace_close(&trace);
    return status == 0;
}

int command_live(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&record_argp, 0, "Recording:", 1}, {&replay_argp, 0, "Replay:", 2}, {0}};
    static const struct argp argp = {
        .parser = parse_option,
        .args_doc = "[--] PROGRAM [ARGS...]",
        .doc = "Runs a program, then shows its calls. Keeps no file.\v"
               "Exits as 'ftr record' does.\n\n"
               "Examples:\n"
               "  ftr ./app\n"
               "  ftr -f +module --srcline ./app input.txt",
        .children = children,
    };
    struct live_command command = {0};
    struct destination destination;
    int status = EXIT_FTR_FAILED;
    struct error error;

    parse_options(&argp, argc, argv, ARGP_IN_ORDER, &command, EXIT_FTR_FAILED);
    command.record.filters.carries_nothing = true;
    command.record.quiet = command.replay.view.quiet;
    if (destination_init(&destination, NULL, &error)) {
        struct run_result result = record_run(&command.record, &destination);

        status = result.status;
        if (result.calls && !replay_destination(&destination, &command.replay))
            status = EXIT_FTR_FAILED;
        destination_deinit(&destination);
    } else {
        say("%s", error.text);
    }
    record_options_free(&command.record);
    return status;
}
