#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/input.h"
#include "cmd/options/recording.h"
#include "cmd/record/target/launch.h"
#include "cmd/replay.h"
#include "cmd/viewer.h"
#include "utils/base/units.h"

#define FOLLOW_INTERVAL_NS (100 * NS_PER_MS)
/* Some millions of calls. Up to three such excerpts wait for a reader that is behind. */
enum { FOLLOW_EXCERPT_BYTES = 16 << 20 };

enum { KEY_FOLLOW = FIRST_LONG_KEY, KEY_NO_FOLLOW };

struct live_command {
    struct record_options record;
    struct replay_options replay;
    bool follows;
    bool has_chosen; /* whether to follow */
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

static bool print_excerpt(const struct output *output, int descriptor,
                          const struct replay_options *options, bool *has_headings)
{
    struct named_trace named;
    struct error error;
    struct trace trace;

    if (!trace_open_descriptor(&trace, descriptor, "the trace", NULL, &error)) {
        say("%s", error.text);
        return false;
    }
    if (!*has_headings && trace.runs.items->has_calls) {
        print_line_headings(output, &options->layout);
        *has_headings = true;
    }
    named = name_trace(&trace, options->view.names);
    print_call_lines(output, &named, IN_TIME_ORDER, ACROSS_EXCERPTS, &options->layout);
    fflush(output->file);
    warn_of_health(&trace);
    named_trace_deinit(&named);
    trace_close(&trace);
    return true;
}

static bool print_excerpts(struct viewer *viewer, void *context)
{
    struct replay_options *options = context;
    const struct excerpt_note *note = &viewer->note;
    bool has_headings = false, is_well = true;
    struct output output;

    options->view.output.no_pager = true;
    output_open(&output, &options->view.output);
    for (int descriptor; is_well && !note->is_last && !ferror(output.file) &&
                         (descriptor = viewer_next(viewer)) >= 0;
         viewer_answer(viewer)) {
        if (note->skipped_calls)
            fprintf(output.file, "# Skipped %s call%s in %s, as the output was not read in time.\n",
                    count_text(note->skipped_calls).text, plural(note->skipped_calls),
                    brief_duration_text(note->skipped_ns).text);
        is_well = print_excerpt(&output, descriptor, options, &has_headings);
    }
    return output_close(&output) == 0 && is_well;
}

static int record_and_follow(struct live_command *command)
{
    struct record_options *options = &command->record;

    options->feed =
        (struct feed_options){FOLLOW_INTERVAL_NS, FOLLOW_INTERVAL_NS, FOLLOW_EXCERPT_BYTES,
                              .waits = !options->pid && !options->drop};
    return record_and_view(options, &(struct viewing){print_excerpts, .context = &command->replay});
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
    if (command.record.only_samples)
        usage_error(parser,
                    "--sample alone has no calls to show; use 'ftr top -p %d --sample' or "
                    "'ftr record -p %d --sample'",
                    command.record.pid, command.record.pid);
    command.record.keeps_output = !command.follows;
    /* Each wait of a server's main loop would bury the calls. */
    command.replay.layout.hides_idle_time = command.record.pid;
    command.record.quiet = command.replay.view.quiet;
    if (parser->program && is_misplaced_command(*parser->program))
        say("'%s' is not a program; for the command, put it first: 'ftr %s [OPTION...]'",
            *parser->program, *parser->program);
    else
        status = (command.follows ? record_and_follow : record_and_replay)(&command);
    record_options_deinit(&command.record);
    return status;
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct live_command *command = input;

    (void)parser;
    (void)value;
    command->follows = key == KEY_FOLLOW;
    command->has_chosen = true;
}

static void choose_mode(const struct parser *parser, void *input)
{
    struct live_command *command = input;
    bool needs_whole_run = command->replay.by_thread || command->record.ring_size;

    if (command->follows && needs_whole_run)
        usage_error(parser, "--by-thread and --ring show calls after the run; leave out --follow");
    if (!command->has_chosen)
        command->follows = command->record.pid && !needs_whole_run;
}

static const struct option_row rows[] = {
    {"follow", KEY_FOLLOW, .help = "Show the calls while the program runs (default with -p)",
     .details = "If the output is not read in time, a PROGRAM waits. With -p or --drop, calls are "
                "skipped instead, and a line says how many."},
    {"no-follow", KEY_NO_FOLLOW, .flags = IS_RARE, .help = "Show them after the recording"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = choose_mode,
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
        {"ftr -p 1234 -P open_file -a", "The calls of a running process, as they happen"},
        {"ftr -P . -t 1ms ./app", "The slow calls of an ordinary build"}),
    .statuses = recording_statuses,
    .variables = NAMES("PATH", "PAGER", "LESS", "NO_COLOR", "TERM", "TMPDIR"),
    .related = NAMES("record", "replay", "top"),
    .pages = NAMES("recording.md", "top.md", "filters.md", "patching.md", "arguments.md"),
};
