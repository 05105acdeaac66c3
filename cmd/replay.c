#include "cmd/replay.h"

#include "cmd/base/message.h"
#include "cmd/input.h"
#include "utils/trace/read/wall_clock.h"

enum { WIDEST_TASK = 64 };

enum { KEY_BY_THREAD = FIRST_LONG_KEY, KEY_FLAT, KEY_SRCLINE };

struct replay_command {
    struct replay_options options;
    struct trace_choice traces;
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct replay_options *options = input;
    struct error error;

    switch (key) {
    case 'f':
        if (!parse_line_fields(value, &options->layout, &error))
            usage_error(parser, "%s", error.text);
        break;
    case KEY_FLAT:
        options->layout.flat = true;
        break;
    case KEY_SRCLINE:
        options->layout.source = true;
        break;
    case KEY_BY_THREAD:
        options->by_thread = true;
        break;
    }
}

static char *list_fields(void)
{
    return join_list(NAMES("duration", "tid", "time", "wall", "date", "delta", "elapsed", "addr",
                           "task", "module", "none"));
}

static const struct option_row rows[] = {
    {"output-fields", 'f', "FIELDS", TAKES_LIST, .list = list_fields, .help = "Show these columns",
     .details = "With a leading +, they are added to the default, duration,tid. wall is the local "
                "time of day, as a log has it, and date is that with its day."},
    {"by-thread", KEY_BY_THREAD, .help = "One thread after another, not interleaved by time"},
    {"flat", KEY_FLAT, .flags = IS_RARE,
     .help = "A line for each entry and each exit, with its depth"},
    {"srcline", KEY_SRCLINE, .help = "Show where each function is defined"},
    {0},
};

const struct option_group replay_options = {.rows = rows, .take = take_option};

static void print(const void *input, const struct output *output, const struct named_trace *named)
{
    const struct replay_options *options = input;
    struct line_layout layout = options->layout;

    array_for_each(thread, &named->trace->threads)
        if (!thread->is_hidden)
            layout.task_width = MAX(layout.task_width, strnlen(thread->entry.name, WIDEST_TASK));
    print_line_headings(output, &layout);
    print_call_lines(output, named, options->by_thread ? IN_THREAD_ORDER : IN_TIME_ORDER, 0,
                     &layout);
}

int replay_trace(const struct trace *trace, const struct replay_options *options)
{
    return print_trace(trace, &options->view, print, options);
}

static int show(void *input, const struct trace *trace)
{
    const struct replay_command *command = input;
    const struct line_layout *layout = &command->options.layout;
    struct error error;

    if (layout_has_field(layout, FIELD_WALL) || layout_has_field(layout, FIELD_DATE)) {
        if (!check_dates(trace, &error)) {
            say("%s", error.text);
            return EXIT_UNUSABLE;
        }
        if (!timing_has_bound(&trace->timing, BOUND_DATE))
            warn_of_rough_dates(trace);
    }
    warn_if_empty(trace, &command->traces);
    return replay_trace(trace, &command->options);
}

static int run(struct parser *parser)
{
    struct replay_command command = {.options.layout = default_line_layout(),
                                     .traces = {.most = 1, .filters.carries_nothing = true}};

    parse_options(parser, &command);
    return input_show(&command.traces, show, &command);
}

static const struct option_group own_options = {
    .parts = PARTS({&replay_options, .offset = offsetof(struct replay_command, options)},
                   {&trace_options, .offset = offsetof(struct replay_command, traces)},
                   {&call_options, .offset = offsetof(struct replay_command, traces)},
                   {&view_options, .offset = offsetof(struct replay_command, options.view)}),
};

const struct command replay_command = {
    .name = "replay",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "the calls in order, nested",
    .description = "Shows the calls in order, nested, with their durations.",
    .details = "A comment marks a call that did not simply return: unwound by an exception or "
               "longjmp, unfinished at an exit, a death or a gap, or suspended as a coroutine.",
    .examples =
        TERMS({"ftr replay -t 1ms", "Only the slow calls, with their callers"},
              {"ftr replay -F handle_request -D 2", "One function and what it calls directly"},
              {"ftr replay -f +wall", "With the time of day, to compare with a log"},
              {"ftr replay -f +elapsed,module --by-thread old.data",
               "Another trace, a thread at a time, with more columns"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "graph", "explain"),
    .pages = NAMES("commands.md", "filters.md"),
};
