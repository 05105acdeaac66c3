#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/group_by.h"
#include "cmd/input.h"
#include "cmd/view/explain/explanation.h"
#include "cmd/view/text/notes.h"
#include "utils/base/units.h"
#include "utils/catalog/lookup.h"
#include "utils/trace/read/scanner.h"

enum { KEY_CALL = FIRST_LONG_KEY };
enum { MOST_LISTED = 100000 };

struct explain_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    const char *function;
    struct group_by group_by;
    uint64_t listed;
    uint64_t call; /* from 1 */
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct explain_command *command = input;

    if (key == 'n')
        command->listed = option_count_in(parser, "-n", value, 1, MOST_LISTED);
    else
        command->call = option_count_in(parser, "--call", value, 1, MOST_LISTED);
}

static void take_argument(void *input, char *argument)
{
    struct explain_command *command = input;

    if (command->function)
        array_add(&command->traces.paths, argument);
    else
        command->function = argument;
}

static void check_function(const struct parser *parser, void *input)
{
    struct explain_command *command = input;

    /* --group-by names the function already. */
    if (command->group_by.function && command->function && is_trace_file(command->function)) {
        array_add(&command->traces.paths, command->function);
        command->function = NULL;
    }
    command->function = command->function ?: command->group_by.function;
    if (!command->function)
        usage_error(parser, "name a function; 'ftr report -s max' lists those with a slow call");
    if (command->traces.paths.count == 1 && access(command->traces.paths.items[0], F_OK) &&
        strchr(command->function, '.') && access(command->function, F_OK) == 0)
        usage_error(parser, "the function comes first: 'ftr explain %s %s'",
                    command->traces.paths.items[0], command->function);
}

static void note_tracer_share(const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    uint64_t total_ns = calls->compared.items[0].total_ns;
    uint64_t tracer_ns = compared_tracer_ns(calls, explanation->catalog, explanation->rank);

    if (tracer_ns > total_ns / 10)
        say("about %.0f%% of that call's time is the tracer's own; --compensate subtracts it",
            100.0 * tracer_ns / total_ns);
}

static int show(const struct explain_command *command, struct slow_calls *calls,
                const struct catalog *catalog, struct health *health)
{
    struct explanation explanation;
    struct output output;
    uint64_t all_calls;
    int status;

    slow_calls_find(calls, MAX(command->listed, command->call));
    health_add(health, calls->trace);
    health_add_changes(health, calls->trace);
    if (!calls->slowest.count && calls->left_out_ns) {
        say("no call of %s starts here. One of at least %s is left out: %s", command->function,
            brief_duration_text(calls->left_out_ns).text, left_out_reason(calls));
        return EXIT_UNUSABLE;
    }
    if (!calls->slowest.count) {
        say_not_called(catalog, calls->chosen);
        return EXIT_UNUSABLE;
    }
    if (command->call > calls->slowest.count) {
        say("%s has %s outermost call%s here, so there is no call %s to explain; lower --call, or "
            "widen the range and the filters",
            command->function, count_text(calls->stats.calls).text, plural(calls->stats.calls),
            count_text(command->call).text);
        return EXIT_UNUSABLE;
    }
    all_calls = calls->stats.calls;
    explanation = explain_call(calls, catalog, command->call - 1, command->listed);
    if (calls->group && !*calls->group && calls->stats.calls == all_calls) {
        say_value_is_lacking(&command->group_by, calls->trace->path, &(texts_t){0});
        return EXIT_UNUSABLE;
    }
    if (command->format != FORMAT_CSV)
        explanation.chain = wait_chain_create(calls, explanation.rank, command->view.names);
    output_open(&output, &command->view.output);
    print_explanation(&output, command->format, &explanation, health_summary(health));
    status = output_close(&output);
    wait_chain_destroy(explanation.chain);
    if (status || command->view.quiet || output.reader_left)
        return status;
    note_tracer_share(&explanation);
    if (explanation.function->muted || explanation.function->lacks_durations)
        say("%s was muted; to time every call of it, add -T FUNC@trace to 'ftr record'",
            explanation.function->label);
    else
        note_muted(catalog);
    return status;
}

static bool check_grouped_function(const struct explain_command *command,
                                   const struct catalog *catalog, const bool *chosen,
                                   struct error *error)
{
    const char *grouped = command->group_by.function;
    AUTO_FREE bool *same = allocate(catalog->functions.count, sizeof *same);

    return !grouped ||
           (find_one_function(catalog->functions.items, catalog->functions.count, grouped, same,
                              error) &&
            (memcmp(same, chosen, catalog->functions.count * sizeof *same) == 0 ||
             fail(error, "--group-by must name the function that is explained, %s, and not %s",
                  command->function, grouped)));
}

static int explain(void *input, const struct trace *trace)
{
    const struct explain_command *command = input;
    struct named_trace named = name_trace(trace, command->view.names);
    const struct catalog *catalog = &named.catalog;
    AUTO_FREE bool *chosen = allocate(catalog->functions.count, sizeof *chosen);
    struct slow_calls calls = {.trace = trace, .indexes = named.indexes, .chosen = chosen};
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct error error;

    calls.group_by = command->group_by.function ? &command->group_by.value : NULL;
    if (warn_if_only_resources(trace)) {
        health_add(&health, trace);
    } else if (find_one_function(catalog->functions.items, catalog->functions.count,
                                 command->function, chosen, &error) &&
               check_grouped_function(command, catalog, chosen, &error)) {
        status = show(command, &calls, catalog, &health);
    } else {
        say("%s", error.text);
        health_add(&health, trace);
    }
    warn_all(&health.warnings);
    slow_calls_deinit(&calls);
    named_trace_deinit(&named);
    return status;
}

static int run(struct parser *parser)
{
    struct explain_command command = {
        .traces = {.most = 1, .wants_estimates = true}, .listed = 5, .call = 1};
    int status;

    parse_options(parser, &command);
    status = input_show(&command.traces, explain, &command);
    group_by_deinit(&command.group_by);
    return status;
}

static const struct option_row rows[] = {
    {"rows", 'n', "N", .help = "List the N slowest calls (default 5)"},
    {"call", KEY_CALL, "N", .help = "Explain call N of that list (default 1)"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .take_argument = take_argument,
    .finish = check_function,
    .parts =
        PARTS({FORMAT_OPTION(format_names, "text (default), csv (the list) or json"),
               .offset = offsetof(struct explain_command, format)},
              {GROUP_BY_OPTION("Compare the call only with those that have the same value",
                               "ARG is as in 'ftr report'. FUNC need not be named again."),
               .offset = offsetof(struct explain_command, group_by)},
              {&compensate_option, .offset = offsetof(struct explain_command, traces)},
              {&trace_options, .offset = offsetof(struct explain_command, traces)},
              {&call_options, .offset = offsetof(struct explain_command, traces), .is_rare = true},
              {&view_options, .offset = offsetof(struct explain_command, view)}),
};

const struct command explain_command = {
    .name = "explain",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_FUNCTION_AND_FILES,
    .usage = "FUNC [TRACE]",
    .summary = "why a function's slowest call was slow",
    .description =
        "Says why a function's slowest call was slow, by comparing it with a typical one.",
    .details = "FUNC is a name as 'ftr report' shows it, a symbol, or the end of a qualified name. "
               "'ftr report -s max' lists the functions that had a slow call.",
    .examples = TERMS(
        {"ftr explain handle_request", "Its slowest call"},
        {"ftr explain --call 2 -r 1s~ Parser::parse", "The second slowest after the first second"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("report", "replay", "graph", "locks"),
    .pages = NAMES("answers.md", "locks.md"),
};
