#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/report/source_table.h"
#include "utils/catalog/lookup.h"
#include "utils/symbol/name.h"

struct annotate_command {
    struct view_options view;
    struct trace_choice traces;
    enum format format;
    const char *function;
};

static void take_argument(void *input, char *argument)
{
    struct annotate_command *command = input;

    if (command->function)
        array_add(&command->traces.paths, argument);
    else
        command->function = argument;
}

static void check_function(const struct parser *parser, void *input)
{
    if (!((const struct annotate_command *)input)->function)
        usage_error(parser, "name a function; 'ftr report --inline -s self' lists the busiest");
}

static bool is_line_of(const struct function *line, const struct function *function)
{
    size_t length = symbol_stem_length(function->symbol);

    return strncmp(line->symbol, function->symbol, length) == 0 && !line->symbol[length] &&
           same_text(line->module, function->module);
}

static timed_lines_t find_lines(const struct summed_traces *sum, const bool *chosen)
{
    struct function *const *functions = sum->catalog.functions.items;
    ARRAY(const struct function *) owners = {0};
    timed_lines_t lines = {0};

    for (size_t i = 0; i < sum->catalog.functions.count; i++)
        if (chosen[i] && functions[i]->frame != FRAME_LINE)
            array_add(&owners, functions[i]);
    array_for_each(stats, &sum->profile.functions) {
        struct timed_line line = {functions[stats - sum->profile.functions.items], 0,
                                  stats_total_ns(stats), stats_self_ns(stats)};
        bool is_chosen = false;

        if (line.place->frame != FRAME_LINE || !line.total_ns)
            continue;
        array_for_each(owner, &owners) {
            if (!is_line_of(line.place, *owner))
                continue;
            is_chosen = true;
            if (same_text((*owner)->file, line.place->file) && (*owner)->line <= line.place->line)
                line.function_line = MAX(line.function_line, (*owner)->line);
        }
        if (is_chosen)
            array_add(&lines, line);
    }
    array_free(&owners);
    return lines;
}

static int annotate(const struct annotate_command *command, const struct summed_traces *sum,
                    struct health *health)
{
    size_t count = sum->catalog.functions.count;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    timed_lines_t lines;
    struct output output;
    struct result result;
    struct error error;

    if (!find_functions(sum->catalog.functions.items, count, command->function, chosen, &error))
        return say_error(&error);
    lines = find_lines(sum, chosen);
    if (!lines.count) {
        say("no sample has a line of %s: it ran too briefly, is filtered out, or was built "
            "without -g",
            command->function);
        return EXIT_UNUSABLE;
    }
    output_open(&output, &command->view.output);
    result = result_start(&output, command->format, health_summary(health));
    print_source(&result, &lines, sum->last.runs.items[0].start.date_ns, &health->warnings);
    result_finish(&result);
    array_free(&lines);
    return output_close(&output);
}

static int run(struct parser *parser)
{
    struct annotate_command command = {.traces = {.most = 1, .finest_frame = FRAME_LINE}};
    struct summed_traces sum = {.profile.wants_only_sums = true};
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    parse_options(parser, &command);
    if (input_sum(&sum, &command.traces, &health)) {
        name_functions(sum.catalog.functions.items, sum.catalog.functions.count,
                       command.view.names);
        status = annotate(&command, &sum, &health);
    }
    warn_all(&health.warnings);
    summed_traces_deinit(&sum);
    trace_choice_deinit(&command.traces);
    return status;
}

static const struct option_group own_options = {
    .take_argument = take_argument,
    .finish = check_function,
    .parts =
        PARTS({FORMAT_OPTION(format_names, "text (default), csv or json"),
               .offset = offsetof(struct annotate_command, format)},
              {&summing_options, .offset = offsetof(struct annotate_command, traces)},
              {&trace_options, .offset = offsetof(struct annotate_command, traces)},
              {&call_options, .offset = offsetof(struct annotate_command, traces), .is_rare = true},
              {&view_options, .offset = offsetof(struct annotate_command, view)}),
};

const struct command annotate_command = {
    .name = "annotate",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_FUNCTION_AND_FILES,
    .usage = "FUNC [TRACE]",
    .summary = "a function's source, with the time of each line",
    .description = "Shows a function's source with the time of each line, from the samples of "
                   "'ftr record --profile'.",
    .details = "A line's total time includes what is called or inlined there, and its self time "
               "does not. The program must be built with -g. The text comes from the source files "
               "as they are now.",
    .examples = TERMS(
        {"ftr annotate handle_request", "The time of each of its lines"},
        {"ftr annotate --hide-std Parser::parse", "With the standard library's time as its own"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "report"),
    .pages = NAMES("lines.md", "profile.md"),
};
