#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/locks/lock_tables.h"

enum { KEY_ALL = FIRST_LONG_KEY };

struct locks_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    struct lock_request request;
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct locks_command *command = input;

    if (key == 'n')
        command->request.most_rows = option_positive_count(parser, "-n", value);
    else
        command->request.shows_all = true;
}

static int show(const struct locks_command *command, struct lock_source *source)
{
    struct lock_summary summary;
    struct health health = {0};
    struct output output;
    struct result result;
    int status;

    lock_summary_init(&summary, source);
    health_add(&health, source->trace);
    output_open(&output, &command->view.output);
    result = result_start(&output, command->format, health_summary(&health));
    print_blocked_threads(&result, &summary);
    print_locks(&result, &summary, command->request);
    result_finish(&result);
    status = output_close(&output);
    warn_all(&health.warnings);
    lock_summary_deinit(&summary);
    return status;
}

static int run(struct parser *parser)
{
    struct locks_command command = {.traces.most = 1};
    int status = EXIT_UNUSABLE;
    struct lock_source source;
    struct trace trace;

    parse_options(parser, &command);
    if (input_open_events(&trace, command.traces.paths.items[0], &command.traces, BLOCK_LOCKS)) {
        lock_source_init(&source, &trace, &command.traces.filters, command.view.names);
        if (check_filters(&command.traces))
            status = show(&command, &source);
        lock_source_deinit(&source);
        trace_close(&trace);
    }
    trace_choice_deinit(&command.traces);
    return status;
}

static const struct option_row rows[] = {
    {"rows", 'n', "N", .help = "Show the first N locks, each with its paths"},
    {"all", KEY_ALL, .help = "Show every path in full, and the locks that nobody waited for"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .parts = PARTS({FORMAT_OPTION(format_names, "text (default), csv (without paths) or json"),
                    .offset = offsetof(struct locks_command, format)},
                   {&trace_options, .offset = offsetof(struct locks_command, traces)},
                   {&path_options, .offset = offsetof(struct locks_command, traces)},
                   {&view_options, .offset = offsetof(struct locks_command, view)}),
};

const struct command locks_command = {
    .name = "locks",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "who waited for which lock, and who held it",
    .description = "Ranks the locks of a trace that was recorded with --locks by the time that "
                   "threads waited for them, with the paths of the waiters and of the holders. If "
                   "the recording ended in a deadlock, it shows the cycle first.",
    .details =
        "A holder is blamed for all the waiting that went on while it had the lock. Waits for "
        "a condition variable, a channel or a thread's end are listed apart. Filters choose "
        "the waiters; their holders are shown wherever they were.",
    .examples = TERMS({"ftr locks", "The most contended locks, after 'ftr record --locks'"},
                      {"ftr locks -F handle_request", "Only the waits inside that function"},
                      {"ftr locks -H take_lock", "Name locks after the callers of a wrapper"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "explain", "export"),
    .pages = NAMES("locks.md"),
};
