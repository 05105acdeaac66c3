#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/info/trace_info.h"

struct info_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    bool lists_all;
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    (void)parser, (void)key, (void)value;
    ((struct info_command *)input)->lists_all = true;
}

static int show(void *input, const struct trace *trace)
{
    const struct info_command *command = input;
    struct summed_traces sum = {.profile.wants_only_sums = true};
    AUTO_FREE uint32_t *indexes = catalog_add(&sum.catalog, trace);
    struct health health = {0};
    struct output output;
    int status;

    profile_add(&sum.profile, trace, EVERY_RUN, &sum.catalog, indexes);
    output_open(&output, &command->view.output);
    print_trace_info(&output, command->format, trace, &sum.profile, command->lists_all);
    status = output_close(&output);
    health_add(&health, trace);
    warn_all(&health.warnings);
    summed_traces_deinit(&sum);
    return status;
}

static int run(struct parser *parser)
{
    struct info_command command = {.traces.most = 1};

    parse_options(parser, &command);
    return input_show(&command.traces, show, &command);
}

static const struct option_group own_options = {
    .rows =
        ROWS({"all", FIRST_LONG_KEY, .help = "Name every function that was not patched or seen",
              .details = "Otherwise a long list has a line for each reason. JSON always has all."}),
    .take = take_option,
    .parts =
        PARTS({FORMAT_OPTION(format_names, "text (default), csv (a row for each run) or json"),
               .offset = offsetof(struct info_command, format)},
              {&trace_options, .offset = offsetof(struct info_command, traces)},
              {&call_options, .offset = offsetof(struct info_command, traces), .is_rare = true},
              {&view_options, .offset = offsetof(struct info_command, view)}),
};

const struct command info_command = {
    .name = "info",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "what was recorded, where, and how completely",
    .description = "Shows what was recorded, where, and how completely.",
    .examples = TERMS({"ftr info", "The last recording"},
                      {"ftr info --format=json old.data", "Another, for a script"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "dump"),
    .pages = NAMES("commands.md"),
};
