#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/options/recording.h"
#include "cmd/record/target/launch.h"
#include "cmd/replay.h"

struct live_command {
    struct record_options record;
    struct replay_options replay;
};

static bool replay_destination(struct destination *destination,
                               const struct replay_options *options)
{
    struct error error;
    struct trace trace;
    int descriptor = destination->descriptor, status;

    destination->descriptor = -1;
    progress_start();
    if (!trace_open_descriptor(&trace, descriptor, "the trace", NULL, &error)) {
        say("%s", error.text);
        return false;
    }
    status = replay_trace(&trace, options);
    trace_close(&trace);
    return status == 0;
}

static int record_and_replay(struct live_command *command)
{
    struct destination destination;
    struct run_result result;
    struct error error;

    if (!destination_init(&destination, NULL, DESTINATION_REPLACE, &error)) {
        say("%s", error.text);
        return EXIT_FTR_FAILED;
    }
    result = record_run(&command->record, &destination);
    if (result.calls && !result.lacks_output && !replay_destination(&destination, &command->replay))
        result.status = EXIT_FTR_FAILED;
    destination_deinit(&destination);
    return result.status;
}

/* As in `ftr -q report`. */
static bool is_misplaced_command(const char *word)
{
    AUTO_FREE char *program = find_program(word);

    return find_command(word) && !program && access(word, F_OK);
}

static int run(struct parser *parser)
{
    struct live_command command = {.record.filters.carries_nothing = true,
                                   .replay.layout = default_line_layout()};
    int status = EXIT_NOT_FOUND;

    parse_options(parser, &command);
    command.record.keeps_output = true;
    command.record.quiet = command.replay.view.quiet;
    if (parser->program && is_misplaced_command(*parser->program))
        say("'%s' is not a program; for the command, put it first: 'ftr %s [OPTION...]'",
            *parser->program, *parser->program);
    else
        status = record_and_replay(&command);
    record_options_deinit(&command.record);
    return status;
}

static const struct option_group own_options = {
    .parts = PARTS({&replay_options, .offset = offsetof(struct live_command, replay)},
                   {&recording_options, .offset = offsetof(struct live_command, record)},
                   {&view_options, .offset = offsetof(struct live_command, replay.view)}),
};

const struct command live_command = {
    .name = "live",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_PROGRAM,
    .usage = "[--] PROGRAM [ARGS...]",
    .summary = "record, then replay; keeps no file",
    .description = "Runs a program, then shows its calls in order. It keeps no file. The word live "
                   "may be left out.",
    .details = "It takes the options of 'ftr record', but for those about the file, and those of "
               "'ftr replay' for how calls are shown. Options end at PROGRAM; all that follows is "
               "the program's.",
    .examples = TERMS(
        {"ftr ./app input.txt", "Every call"},
        {"ftr -a -F handle_request ./app", "One function and what it calls, with their arguments"},
        {"ftr -P . -t 1ms ./app", "The slow calls of an ordinary build"}),
    .statuses = recording_statuses,
    .variables = NAMES("PATH", "PAGER", "LESS", "NO_COLOR", "TERM", "TMPDIR"),
    .related = NAMES("record", "replay"),
    .pages = NAMES("recording.md", "filters.md", "patching.md", "arguments.md"),
};
