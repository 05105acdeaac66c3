#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/input.h"
#include "cmd/options/filters.h"
#include "cmd/view/export/export.h"
#include "cmd/view/export/export_file.h"
#include "cmd/view/heap/heap_table.h"
#include "cmd/view/report/line_times.h"
#include "cmd/view/text/notes.h"
#include "utils/base/units.h"
#include "utils/symbol/mapped_file.h"
#include "utils/trace/resources/reader.h"

enum { KEY_ALL = FIRST_LONG_KEY, KEY_FOLD, KEY_FORMAT, KEY_SOURCE, KEY_WEIGHT };

static const struct export_format {
    const char *name;
    void (*write)(struct export_job *job);
    const char *extensions; /* that stand for it */
    const char *summary;
    bool is_binary;
    bool lists_calls; /* instead of adding their times up */
    bool has_only_real_times;
    bool has_lines;
    bool takes_heap;
} formats[] = {
    {"html", export_html, ".html, .htm", "flame graph, functions and timeline", .is_binary = true,
     .takes_heap = true},
    {"perfetto", export_perfetto, ".pftrace, .perfetto-trace, .perfetto",
     "every call, for Perfetto", .is_binary = true, .lists_calls = true,
     .has_only_real_times = true},
    {"chrome", export_chrome, ".json", "every call, as Trace Event JSON", .lists_calls = true,
     .has_only_real_times = true},
    {"pprof", export_pprof, ".pb.gz, .pprof", "for pprof and profile stores", .is_binary = true,
     .has_lines = true, .takes_heap = true},
    {"callgrind", export_callgrind, ".callgrind", "for KCachegrind", .has_lines = true},
    {"folded", export_folded, ".folded", "for flame graph tools and speedscope",
     .takes_heap = true},
    {"svg", export_svg, ".svg", "a flame graph as a picture", .takes_heap = true},
    {"dot", export_dot, ".dot, .gv", "the call graph, for Graphviz", .is_binary = false},
    {"csv", export_csv, ".csv", "a row for each call, for SQL or pandas", .lists_calls = true},
};

struct export_command {
    struct view_options view;
    struct trace_choice traces;
    const struct export_format *format;
    const char *output;
    const char *typed;
    double least_percent;
    bool has_least_percent;
    bool wants_source;
    enum heap_measure weight;
    bool has_weight;
};

static const struct export_format *format_of_file(const char *path)
{
    const struct export_format *found = NULL;

    for (size_t i = 0; path && i < COUNT_OF(formats); i++) {
        texts_t extensions = {0};

        split_list(formats[i].extensions, &extensions);
        array_for_each(extension, &extensions)
            if (!strcasecmp(path + strlen(path) - MIN(strlen(*extension), strlen(path)),
                            *extension))
                found = &formats[i];
        texts_free(&extensions);
    }
    return found;
}

struct format_names {
    const char *items[COUNT_OF(formats) + 1];
};

static struct format_names name_formats(void)
{
    struct format_names names = {0};

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names.items[i] = formats[i].name;
    return names;
}

static char *list_formats(void)
{
    return join_list(name_formats().items);
}

static char *describe_format(size_t index)
{
    return format_text("%s (%s)", formats[index].summary, formats[index].extensions);
}

static void check_usage(const struct parser *parser, void *input)
{
    struct export_command *command = input;
    const struct timing *timing = &command->traces.timing;

    if (!command->format)
        command->format = format_of_file(command->output);
    if (!command->format && command->output)
        usage_error(parser,
                    "the name %s gives no format; end it in .html, or choose a --format: %s",
                    command->output, list_formats());
    if (!command->format)
        usage_error(parser,
                    "name a file with -o, as in -o report.html, whose extension gives the format; "
                    "or choose a --format: %s",
                    list_formats());
    if (command->has_least_percent && command->format->write != export_dot)
        usage_error(parser, "--fold and --all are for --format=dot");
    if (command->wants_source && command->format->write != export_html)
        usage_error(parser, "--source is for --format=html");
    if (command->has_weight && !command->format->takes_heap)
        usage_error(parser, "--weight is for the formats html, svg, folded and pprof");
    if (command->has_weight && (command->wants_source || timing->omit_off_cpu))
        usage_error(parser, "%s is for times, so it does not go with --weight",
                    command->wants_source ? "--source" : "--on-cpu");
    if (((timing->compensate && command->traces.timing.is_chosen) || timing->omit_off_cpu) &&
        command->format->has_only_real_times)
        usage_error(parser, "--format=%s places calls at their real times, so it cannot %s",
                    command->format->name, timing->omit_off_cpu ? "take --on-cpu" : "--compensate");
    if (!command->output && command->format->is_binary && isatty(STDOUT_FILENO))
        usage_error(parser, "--format=%s is not for a terminal: name a file with -o",
                    command->format->name);
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct export_command *command = input;
    struct error error;

    if (key == KEY_WEIGHT) {
        command->has_weight = choose_heap_weight("--weight", value, &command->weight, &error);
        if (!command->has_weight)
            usage_error(parser, "%s", error.text);
    } else if (key == KEY_FORMAT) {
        command->format = &formats[option_choice(parser, "--format", value, name_formats().items)];
    } else if (key == KEY_SOURCE) {
        command->wants_source = true;
    } else if (key == 'o') {
        command->output = value;
    } else {
        command->least_percent = key == KEY_ALL ? 0 : option_percent(parser, "--fold", value);
        command->has_least_percent = true;
    }
}

static bool is_standard_output(FILE *file)
{
    struct stat own, standard;

    return fstat(fileno(file), &own) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           is_same_inode(&own, &standard);
}

static int write_job(const struct export_command *command, struct export_job *job)
{
    struct health health = {0};
    struct export_file out;
    struct error error;
    texts_t notes = {0};
    bool written;

    if (!export_file_open(&out, command->output, &error))
        return say_error(&error);
    job->file = out.file;
    job->warnings = &health.warnings;
    if (!out.name || isatty(fileno(out.file)) || is_standard_output(out.file))
        progress_yield_to(out.file);
    health_add(&health, job->trace);
    health_add_changes(&health, job->trace);
    command->format->write(job);
    /* Malformed calls are found only as they are read. */
    texts_free(&health.warnings);
    health_add(&health, job->trace);
    health_add_changes(&health, job->trace);
    job->warnings = NULL;
    written = export_file_close(&out, &error);
    warn_all(&health.warnings);
    if (!command->view.quiet && job->is_of_heap)
        add_heap_notes(&notes, job->heap);
    else if (!command->view.quiet)
        add_muting_note(&notes, job->catalog);
    say_notes(&notes);
    warn_all(&job->remarks);
    if (!written)
        say("%s", error.text);
    else if (out.size && !command->view.quiet)
        say("wrote %s, %s", out.name, size_text(out.size).text);
    return written ? 0 : EXIT_UNUSABLE;
}

static void read_heap(struct export_job *job, struct heap_profile *heap)
{
    heap_profile_add(heap, job->trace, job->filters);
    name_functions(heap->catalog.functions.items, heap->catalog.functions.count, job->names);
    job->heap = heap;
}

static int export_heap(struct export_command *command, struct export_job job,
                       struct heap_profile *heap)
{
    if (!check_events(job.trace, &command->traces, BLOCK_HEAP))
        return EXIT_UNUSABLE;
    read_heap(&job, heap);
    job.catalog = &heap->catalog;
    job.is_of_heap = true;
    return check_filters(&command->traces) ? write_job(command, &job) : EXIT_UNUSABLE;
}

static bool has_lock_page(const struct export_command *command, const struct trace *trace)
{
    return command->format->write == export_html && trace_has_resources(trace, BLOCK_LOCKS);
}

/* The page has the allocations too. */
static int export_calls(struct export_command *command, struct export_job job,
                        struct heap_profile *heap)
{
    const struct trace *trace = job.trace;
    bool is_page = command->format->write == export_html;
    const char *unfit = filter_unfit_for_paths(job.filters);
    struct catalog catalog = {0};
    AUTO_FREE uint32_t *indexes = catalog_add(&catalog, trace);
    struct line_times lines = {0};
    struct error error;
    int status;

    name_functions(catalog.functions.items, catalog.functions.count, job.names);
    /* A timeline has the kernel's events and the waits for locks. */
    if (!command->format->has_only_real_times && !has_lock_page(command, trace))
        warn_if_only_resources(trace);
    job.catalog = &catalog;
    job.indexes = indexes;
    job.lines = command->wants_source || (is_page && trace->lines_descriptor) ? &lines : NULL;
    if (is_page && trace_has_resources(trace, BLOCK_HEAP) && unfit)
        texts_add(&job.remarks, "%s is for calls, so the page leaves the allocations out", unfit);
    else if (is_page && trace_has_resources(trace, BLOCK_HEAP))
        read_heap(&job, heap);
    if (job.lines && !line_times_read(&lines, trace, job.filters, job.names, &error))
        status = say_error(&error);
    else
        status = write_job(command, &job);
    texts_free(&job.remarks);
    line_times_deinit(&lines);
    catalog_deinit(&catalog);
    return status;
}

static int export_trace(struct export_command *command)
{
    struct trace trace;
    struct heap_profile heap;
    struct export_job job = {&trace,
                             .command = command->typed,
                             .least_percent = command->least_percent,
                             .names = command->view.names,
                             .has_inlined_frames = command->traces.finest_frame != FRAME_CALL,
                             .wants_source = command->wants_source,
                             .weight = command->weight,
                             .filters = &command->traces.filters};
    bool is_of_heap;
    int status;

    if (!input_open_unfiltered(&trace, command->traces.paths.items[0], &command->traces,
                               VALUES_SHOWN))
        return EXIT_UNUSABLE;
    is_of_heap = command->has_weight ||
                 (command->format->takes_heap && !trace_has_calls(&trace) &&
                  trace_has_resources(&trace, BLOCK_HEAP) && !has_lock_page(command, &trace));
    if (!is_of_heap && !input_choose_calls(&trace, &command->traces))
        return EXIT_UNUSABLE;
    heap_profile_init(&heap);
    status = (is_of_heap ? export_heap : export_calls)(command, job, &heap);
    heap_profile_deinit(&heap);
    trace_close(&trace);
    return status;
}

static int run(struct parser *parser)
{
    AUTO_FREE char *typed = typed_command(parser->argv);
    struct export_command command = {
        .traces.most = 1, .typed = typed, .least_percent = 1, .weight = HEAP_BYTES};
    int status;

    parse_options(parser, &command);
    if (command.format->lists_calls && command.traces.finest_frame != FRAME_CALL)
        usage_error(parser,
                    "this format lists only the timed calls, so it does not go with --inline");
    if (command.format->lists_calls)
        trace_choice_use_real_clock(&command.traces);
    if (command.format->has_lines)
        command.traces.sites = SITES_SHOWN;
    status = export_trace(&command);
    trace_choice_deinit(&command.traces);
    return status;
}

static const struct option_row rows[] = {
    {"output", 'o', "FILE", TAKES_FILE, .help = "The file to write (default: standard output)"},
    {"format", KEY_FORMAT, "FORMAT", .list = list_formats, .describe = describe_format,
     .help = "What to write", .details = "Without it, the extension of FILE decides:"},
    {"weight", KEY_WEIGHT, "WHAT", .choices = heap_weight_names,
     .help = "Instead of time: allocations, bytes, peak, leaked or short-lived",
     .details =
         "It needs a trace of --heap, and is for html, svg, folded and pprof. A trace that has "
         "allocations and no calls is weighed by bytes."},
    {"source", KEY_SOURCE, .help = "In the page of a profile, include the text of the source",
     .details = "It is read now, from the files that the trace names."},
    {"fold", KEY_FOLD, "PERCENT",
     .help = "In dot, leave out the functions with less of the time than this (default 1%)"},
    {"all", KEY_ALL, .help = "In dot, leave out nothing"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = check_usage,
    .parts = PARTS({&summing_options, .offset = offsetof(struct export_command, traces)},
                   {&trace_options, .offset = offsetof(struct export_command, traces)},
                   {&call_options, .offset = offsetof(struct export_command, traces)},
                   {&library_option, .offset = offsetof(struct export_command, traces.filters)},
                   {&view_options, .offset = offsetof(struct export_command, view)}),
};

const struct command export_command = {
    .name = "export",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "a web page, or a file for another viewer",
    .description = "Writes a trace as one web page, or for another viewer. The extension of the "
                   "file is enough to choose the format.",
    .examples = TERMS(
        {"ftr export -o report.html", "A flame graph, the functions and a timeline, for a browser"},
        {"ftr export -r 1.5s~2s -o slow.pftrace", "Half a second of calls, for Perfetto"},
        {"ftr export --weight=leaked -o leaks.svg", "A flame graph of the leaks, after --heap"},
        {"ftr export --format=dot | dot -Tpdf > calls.pdf", "The call graph, drawn by Graphviz"}),
    .statuses = reading_statuses,
    .variables = NAMES("TMPDIR"),
    .related = NAMES("report", "graph", "tui"),
    .pages = NAMES("viewers.md", "filters.md"),
};
