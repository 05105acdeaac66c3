#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/view/report/source_table.h"
#include "utils/catalog/lookup.h"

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

/* Each once, though a function's clones and inlined copies share it. */
static listing_numbers_t choose_listings(const struct listings *listings,
                                         const struct catalog *catalog, const bool *chosen)
{
    AUTO_FREE bool *is_found = allocate(listings->all.count, sizeof *is_found);
    listing_numbers_t numbers = {0};
    size_t count = 0;

    array_for_each(function, &catalog->functions)
        if (chosen[(*function)->index] && (*function)->frame != FRAME_LINE)
            add_listings_of(listings, *function, &numbers);
    array_for_each(number, &numbers) {
        if (!is_found[*number])
            numbers.items[count++] = *number;
        is_found[*number] = true;
    }
    numbers.count = count;
    return numbers;
}

static int annotate(const struct annotate_command *command, const struct summed_traces *sum,
                    struct health *health)
{
    size_t count = sum->catalog.functions.count;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    struct listings listings;
    listing_numbers_t numbers;
    struct output output;
    struct result result;
    struct error error;

    if (!find_functions(sum->catalog.functions.items, count, command->function, chosen, &error))
        return say_error(&error);
    listings = find_listings(&sum->catalog, &sum->profile, &sum->last);
    numbers = choose_listings(&listings, &sum->catalog, chosen);
    if (!numbers.count) {
        size_t first = 0;

        while (!chosen[first])
            first++;
        listings_deinit(&listings);
        say("no sample has a line of %s: %s", command->function,
            why_no_listing(sum->catalog.functions.items[first]));
        return EXIT_UNUSABLE;
    }
    output_open(&output, &command->view.output);
    result = result_start(&output, command->format, health_summary(health));
    print_source(&result, &listings, &numbers, &health->warnings);
    result_finish(&result);
    array_free(&numbers);
    listings_deinit(&listings);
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
