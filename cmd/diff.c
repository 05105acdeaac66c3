#include "cmd/diff.h"

#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/gate.h"
#include "cmd/group_by.h"
#include "cmd/heap_diff.h"
#include "cmd/input.h"
#include "cmd/options/filters.h"
#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/export/export.h"
#include "cmd/view/export/export_file.h"
#include "cmd/view/html/diff_page.h"
#include "cmd/view/text/notes.h"
#include "utils/symbol/mapped_file.h"
#include "utils/trace/resources/reader.h"

enum { KEY_ALL = FIRST_LONG_KEY, KEY_FAIL_OVER, KEY_HEAP };
enum { ROWS_IN_SUMMARY = 10 };

struct diff_command {
    struct table_options options;
    struct gate gate;
    bool shows_all;
    bool wants_only_heap;
    struct heap_diff *heap; /* if it is compared too */
    const char *output;
    const char *typed;
};

static bool asks_for_table(const struct diff_command *command)
{
    const struct table_options *options = &command->options;
    const struct table_request *request = &options->request;

    return command->shows_all || options->has_policy || request->mode != MODE_SUMS ||
           request->fields.count || request->sort_keys.count || request->source;
}

static void print_summary(const struct result *result, struct column_choice choice,
                          const struct judgement *judgement, const struct trace *traces)
{
    choice.most_rows = choice.most_rows == SIZE_MAX ? ROWS_IN_SUMMARY : choice.most_rows;
    if (!judgement->has_enough_runs || judgement->is_mixed) {
        fputs("\nThe largest changes in self time:\n", result->output->file);
        fputs(result->format == FORMAT_MARKDOWN ? "\n" : "", result->output->file);
        print_diff(result, &choice, &(struct diff_policy){0}, judgement, true);
    }
    if (!judgement->is_mixed)
        print_changes(result->output, result->format, judgement, traces, choice.most_rows);
}

static int show_diff(const struct diff_command *command, const struct column_choice *choice,
                     const struct judgement *judgement, const struct group_diff *groups,
                     const struct trace *traces, const struct health *health)
{
    const struct table_options *options = &command->options;
    enum format format = options->request.format;
    bool in_words = format == FORMAT_TEXT || format == FORMAT_MARKDOWN;
    bool by_verdict = judgement->has_enough_runs && !options->request.sort_keys.count &&
                      !options->has_policy && options->request.mode == MODE_SUMS;
    struct output output;
    struct result result;
    int status;

    output_open(&output, &options->view.output);
    result = result_start(&output, format, health_summary(health));
    if (in_words)
        print_verdict(&output, format, judgement, !asks_for_table(command));
    else
        set_verdicts(result.document, judgement);
    if (options->group_by.function) {
        fputs(in_words ? "\n" : "", output.file);
        print_group_diff(&result, &groups->columns, &options->policy, &groups->verdicts,
                         by_verdict);
    } else if (in_words && !asks_for_table(command)) {
        print_summary(&result, *choice, judgement, traces);
    } else {
        fputs(in_words ? "\n" : "", output.file);
        print_diff(&result, choice, &options->policy, judgement, by_verdict);
    }
    if (command->heap && format != FORMAT_CSV) {
        fputs(in_words ? "\n" : "", output.file);
        print_heap_diff(&result, command->heap, judgement->headline.gate);
    }
    result_finish(&result);
    status = output_close(&output);
    if (!options->view.quiet && !output.reader_left)
        note_distortions(&judgement->sides[NEW].sum, false);
    return status;
}

static int write_html(const struct diff_command *command, const struct judgement *judgement,
                      const struct gate_result *gate, const struct trace *traces,
                      const struct health *health)
{
    texts_t notes = {0};
    struct export_file out;
    struct error error;

    if (!export_file_open(&out, command->output, &error))
        return say_error(&error);
    gate_describe(&notes, gate, judgement, false);
    write_diff_page(out.file, judgement, traces, &health->warnings, &notes, command->typed);
    texts_free(&notes);
    if (!export_file_close(&out, &error))
        return say_error(&error);
    if (!command->options.view.quiet && !out.reader_left)
        note_distortions(&judgement->sides[NEW].sum, false);
    return 0;
}

/* What follows the program's name, which may be another for the new build. */
static const char *arguments_of(const struct trace *trace)
{
    const char *command = trace->runs.count ? trace->runs.items[0].start.command : "";

    return command + strcspn(command, " ");
}

static bool are_one_recording(const struct trace *traces)
{
    struct stat old;

    return stat(traces[OLD].path, &old) == 0 && leads_to(traces[NEW].path, &old);
}

/* Differences between the recordings would pass for changes in the program. */
static void check_recordings(struct health *health, const struct trace *traces)
{
    texts_t *warnings = &health->warnings;

    health_add(health, &traces[OLD]);
    health_add(health, &traces[NEW]);
    if (are_one_recording(traces))
        texts_add(warnings, "both sides are the same recording, so nothing can differ; record the "
                            "new build with another -d");
    if (!same_text(arguments_of(&traces[OLD]), arguments_of(&traces[NEW])))
        texts_add(warnings,
                  "the two programs were given different arguments; 'ftr info' shows them");
}

static void warn_of_unlike_sides(const struct run_set *sides, texts_t *warnings)
{
    if (sides[OLD].sum.lacks_switches != sides[NEW].sum.lacks_switches)
        texts_add(warnings, "only one trace has time off the CPU, so self times differ by that; "
                            "--no-sched compares like with like");
    if (sides[OLD].sum.lacking_modes != sides[NEW].sum.lacking_modes)
        texts_add(warnings, "the traces have different kernel events, which look like changes; "
                            "record both with the same -E");
    if (sides[OLD].is_switched || sides[NEW].is_switched)
        texts_add(warnings, "tracing was switched by 'ftr control', so only the stretches when it "
                            "was on are compared; they must have had the same work");
}

static int judge_sides(const struct diff_command *command, const struct column_choice *choice,
                       const struct run_set *sides, const struct trace *traces)
{
    const struct table_options *options = &command->options;
    struct judgement judgement;
    struct group_diff groups = {0};
    struct gate_result gate = {0};
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    check_recordings(&health, traces);
    health_add_changes(&health, &traces[OLD]);
    health_add_changes(&health, &traces[NEW]);
    warn_of_unlike_sides(sides, &health.warnings);
    judgement_init(&judgement, sides);
    name_pairs(&judgement.pairs, options->view.names);
    if (!options->group_by.function ||
        group_diff_init(&groups, options, &judgement, traces, &health.warnings)) {
        gate =
            gate_decide(&command->gate, &judgement, &groups.verdicts, traces, !health.incomplete);
        status = options->request.format == FORMAT_HTML
                     ? write_html(command, &judgement, &gate, traces, &health)
                     : show_diff(command, choice, &judgement, &groups, traces, &health);
    }
    warn_all(&health.warnings);
    if (status == 0) {
        texts_t notes = {0};

        gate_describe(&notes, &gate, &judgement, options->view.quiet);
        say_notes(&notes);
        status = status_of_outcome(command->heap ? report_heap_gate(command->heap, gate.outcome)
                                                 : gate.outcome);
    }
    array_free(&gate.checks);
    group_diff_deinit(&groups);
    judgement_deinit(&judgement);
    return status;
}

/* The columns are chosen once the traces are read, since they bring the counters. */
static int compare_traces(const struct diff_command *command, const struct trace *traces)
{
    struct table_request request = command->options.request;
    int status = EXIT_UNUSABLE;
    struct run_set sides[SIDES];
    struct column_choice choice;
    struct error error;

    for (int side = OLD; side < SIDES; side++)
        run_set_init(&sides[side], &traces[side], table_request_detail(&request),
                     span_under(&command->options.traces.filters));
    request.is_diff = true;
    request.profile = &sides[NEW].sum;
    if (command->options.group_by.function)
        request.fields.count = request.sort_keys.count = 0;
    if (column_choice_init(&choice, &function_metrics, &request, &error))
        status = judge_sides(command, &choice, sides, traces);
    else
        say("%s", error.text);
    column_choice_deinit(&choice);
    run_set_deinit(&sides[OLD]);
    run_set_deinit(&sides[NEW]);
    return status;
}

static int compare_heaps(struct diff_command *command, const struct trace *traces)
{
    struct health health = {0};
    struct heap_diff heap;
    struct output output;
    struct result result;
    int status;

    if (!heap_diff_read_alone(&heap, &command->options, &command->gate, traces, command->shows_all))
        return EXIT_UNUSABLE;
    check_recordings(&health, traces);
    output_open(&output, &command->options.view.output);
    result = result_start(&output, command->options.request.format, health_summary(&health));
    print_heap_diff(&result, &heap, OUTCOME_NONE);
    result_finish(&result);
    status = output_close(&output);
    warn_all(&health.warnings);
    status = status ?: status_of_outcome(report_heap_gate(&heap, OUTCOME_NONE));
    heap_diff_deinit(&heap);
    return status;
}

static int compare_calls_and_heaps(struct diff_command *command, const struct trace *traces)
{
    struct heap_diff heap;
    int status;

    if (!heap_diff_read_too(&heap, &command->options, &command->gate, traces))
        return EXIT_UNUSABLE;
    command->heap = &heap;
    status = compare_traces(command, traces);
    command->heap = NULL;
    heap_diff_deinit(&heap);
    return status;
}

static int run_diff(struct diff_command *command, const char *old, const char *new)
{
    struct trace_choice *choice = &command->options.traces;
    bool has_limit = gate_has_heap_limit(&command->gate), has_heaps, is_of_heap;
    struct trace traces[SIDES];
    int status;

    if (!input_open_both(traces, old, new, choice))
        return EXIT_UNUSABLE;
    has_heaps = trace_has_resources(&traces[OLD], BLOCK_HEAP) &&
                trace_has_resources(&traces[NEW], BLOCK_HEAP);
    is_of_heap = !gate_is_set(&command->gate) &&
                 (command->wants_only_heap || has_limit ||
                  (has_heaps && !(trace_has_calls(&traces[OLD]) && trace_has_calls(&traces[NEW]))));
    if (is_of_heap)
        status = compare_heaps(command, traces);
    else if (!input_choose_pair(traces, choice))
        return EXIT_UNUSABLE;
    else if (has_limit || (has_heaps && !filter_unfit_for_paths(&choice->filters)))
        status = compare_calls_and_heaps(command, traces);
    else
        status = compare_traces(command, traces);
    trace_close(&traces[OLD]);
    trace_close(&traces[NEW]);
    return status;
}

int diff_traces(const struct table_options *options, const char *old, const char *new)
{
    return run_diff(&(struct diff_command){.options = *options}, old, new);
}

static void check_page_options(const struct parser *parser, struct diff_command *command)
{
    struct table_options *options = &command->options;
    const char *extension = command->output ? strrchr(command->output, '.') : NULL;

    if (extension && !strcasecmp(extension, ".html") && options->request.format == FORMAT_TEXT)
        options->request.format = FORMAT_HTML;
    if (command->output && options->request.format != FORMAT_HTML)
        usage_error(parser, "-o is for --format=html; the other formats go to standard output");
    if (options->request.format != FORMAT_HTML)
        return;
    if (asks_for_table(command) || options->request.most_rows != SIZE_MAX ||
        options->group_by.function)
        usage_error(parser, "the page has every function and sorts its own table, so --format=html "
                            "takes no options for rows or columns");
    if (!command->output && isatty(STDOUT_FILENO))
        usage_error(parser, "--format=html is not for a terminal: name a file with -o");
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct diff_command *command = input;
    struct error error;

    switch (key) {
    case KEY_ALL:
        command->shows_all = true;
        break;
    case KEY_HEAP:
        command->wants_only_heap = true;
        break;
    case KEY_FAIL_OVER:
        if (!gate_parse_limit(&command->gate, value, &error))
            usage_error(parser, "--fail-over: %s", error.text);
        break;
    case 'o':
        command->output = value;
        break;
    case 'F':
        array_add(&command->gate.functions, copy_text(value));
        break;
    }
}

static void finish(const struct parser *parser, void *input)
{
    struct diff_command *command = input;
    struct trace_choice *traces = &command->options.traces;

    if (traces->paths.count != SIDES)
        usage_error(parser,
                    "name two traces, as in 'ftr diff " DEFAULT_TRACE ".old " DEFAULT_TRACE "'");
    if (gate_is_set(&command->gate) && command->wants_only_heap)
        usage_error(parser, "--heap compares no times or calls, so it takes no limit on them");
    if (gate_is_set(&command->gate) && gate_has_heap_limit(&command->gate) &&
        command->gate.functions.count)
        usage_error(parser, "with -F, give the limits on the heap in a command of their own");
    if (!gate_is_set(&command->gate) || command->options.group_by.function)
        array_for_each(function, &command->gate.functions)
            add_trigger(parser, &traces->filters, "-F", *function,
                        (struct function_rule){.effects = EFFECT_FILTER});
    check_page_options(parser, command);
}

static int run(struct parser *parser)
{
    AUTO_FREE char *typed = typed_command(parser->argv);
    struct diff_command command = {.options.request.most_rows = SIZE_MAX, .typed = typed};
    const struct trace_choice *traces = &command.options.traces;
    int status;

    parse_options(parser, &command);
    status = run_diff(&command, traces->paths.items[OLD], traces->paths.items[NEW]);
    table_options_deinit(&command.options);
    texts_free(&command.gate.functions);
    return status;
}

static const struct option_row rows[] = {
    {"all", KEY_ALL, .help = "A table of every function, noise included",
     .details = "-s, -f, --avg-total, --avg-self and --diff-policy give that table too."},
    {"fail-over", KEY_FAIL_OVER, "LIMIT",
     .help = "Exit with 1 if the program is slower by more than LIMIT, as in 10%, beyond noise",
     .details = "With cpu:10%, the limit is on the CPU time of all threads. With calls:10%, it is "
                "on the number of calls, and one run a side will do. So it will for a limit on the "
                "heap: allocations:10%, bytes:10%, peak:10%, leaked:0% or short-lived:10%."},
    {"heap", KEY_HEAP, .help = "Compare only the allocations of two traces of --heap",
     .details = "That is the default if a trace has no calls, or the only limits are on the heap. "
                "-s then takes the keys of 'ftr heap'."},
    {"filter", 'F', "FUNC", .help = "Only FUNC and what it calls",
     .details = "With --fail-over it filters nothing, and the limit is on FUNC's total time or "
                "calls instead of the program's."},
    {"output", 'o', "FILE", TAKES_FILE, .help = "With --format=html, the file to write"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = finish,
    .parts =
        PARTS({FORMAT_OPTION(NAMES("text", "csv", "json", "markdown", "html"),
                             "text (default), csv, json, markdown or html"),
               .offset = offsetof(struct diff_command, options.request.format)},
              {&table_options, .offset = offsetof(struct diff_command, options), .is_rare = true},
              {&library_option, .offset = offsetof(struct diff_command, options.traces.filters)}),
};

const struct command diff_command = {
    .name = "diff",
    .run = run,
    .options = &own_options,
    .usage = "OLD NEW",
    .summary = "what changed between two traces",
    .description = "Shows what changed between two traces, which may be of different builds. A "
                   "change is new minus old, so a positive time is slower. A verdict on time needs "
                   "three or more runs a side: see 'ftr record --append'. The options for rows, "
                   "columns and filters are those of 'ftr report'.",
    .details = "With several runs a side, values are per run. Functions are matched by module, "
               "symbol and source file, whatever their addresses.",
    .examples =
        TERMS({"ftr diff ftr.data.old ftr.data", "The last two recordings"},
              {"ftr diff --fail-over 10% --format=markdown old.data new.data", "A gate for CI"},
              {"ftr diff --group-by handle_request@kind old.data new.data", "Each kind of request"},
              {"ftr diff --fail-over allocations:10% old.data new.data", "A gate without noise"},
              {"ftr diff -o diff.html old.data new.data", "A web page"},
              {"ftr diff -s self --diff-policy full,percent old.data new.data",
               "Every function, with old, new and the change in percent"}),
    .statuses = TERMS({"0", "There is a result, and no limit is passed"},
                      {"1", "The limit of --fail-over is passed"},
                      {"2", "Bad usage, unusable input, or --fail-over cannot decide"}),
    .variables = viewing_variables,
    .related = NAMES("record", "report", "tui"),
    .pages = NAMES("answers.md", "commands.md"),
};
