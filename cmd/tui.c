#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/options/columns.h"
#include "cmd/view/tui/browser.h"
#include "cmd/view/tui/screen.h"

struct tui_command {
    struct view_options view;
    struct trace_choice traces;
    struct table_request request;
};

static int show(struct tui_command *command, struct trace *traces, size_t count)
{
    struct health health = {0};
    struct subject subject;
    struct error error;
    bool shown;

    subject_init(&subject, count == SIDES ? &traces[OLD] : NULL, &traces[count - 1],
                 command->view.names, &command->traces.filters);
    for (size_t i = 0; i < count; i++) {
        health_add(&health, &traces[i]);
        health_add_changes(&health, &traces[i]);
    }
    subject.warnings = &health.warnings;
    shown = browse(&subject, &command->request, output_wants_color(&command->view.output), &error);
    if (!shown)
        say("%s", error.text);
    warn_if_only_resources(&traces[count - 1]);
    warn_all(&health.warnings);
    subject_deinit(&subject);
    for (size_t i = 0; i < count; i++)
        trace_close(&traces[i]);
    return shown ? 0 : EXIT_UNUSABLE;
}

static int run(struct parser *parser)
{
    struct tui_command command = {.traces.most = SIDES};
    struct trace traces[SIDES];
    int status = EXIT_UNUSABLE;
    struct error error;
    const char **paths;
    size_t count;

    parse_options(parser, &command);
    paths = command.traces.paths.items;
    count = command.traces.paths.count;
    if (!screen_is_there(&error))
        say("%s", error.text);
    else if (count == SIDES ? input_open_both(traces, paths[OLD], paths[NEW], &command.traces) &&
                                  input_choose_pair(traces, &command.traces)
                            : input_open(traces, paths[0], &command.traces))
        status = show(&command, traces, count);
    trace_choice_deinit(&command.traces);
    table_request_free_keys(&command.request);
    return status;
}

static const struct option_group own_options = {
    .parts = PARTS(
        {KEY_OPTIONS(function_keys, "Start in the table of functions, sorted by these keys", NULL),
         .offset = offsetof(struct tui_command, request)},
        {&summing_options, .offset = offsetof(struct tui_command, traces)},
        {&trace_options, .offset = offsetof(struct tui_command, traces)},
        {&call_options, .offset = offsetof(struct tui_command, traces)},
        {&view_options, .offset = offsetof(struct tui_command, view)}),
};

const struct command tui_command = {
    .name = "tui",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE | OLD NEW]",
    .summary = "browse a trace, or a diff of two, in the terminal",
    .description = "Browses a trace, or what changed between two, in the terminal. Press ? there "
                   "for the keys.",
    .examples = TERMS({"ftr tui", "The last recording"},
                      {"ftr tui -s sleep", "Start with the functions that waited longest"},
                      {"ftr tui ftr.data.old ftr.data", "What changed"}),
    .statuses = reading_statuses,
    .variables = NAMES("TERM", "NO_COLOR", "EDITOR", "TMPDIR"),
    .related = NAMES("report", "graph", "diff", "export"),
    .pages = NAMES("tui.md"),
};
