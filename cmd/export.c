#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/columns.h"
#include "cmd/view/export/export.h"
#include "cmd/view/export/progress.h"
#include "cmd/view/export/target.h"
#include "utils/base/units.h"

static const struct export_format {
    const char *name;
    void (*write)(struct export_job *job);
    const char *extensions; /* that stand for it */
    unsigned passes;        /* over the calls */
    bool is_binary;
    bool has_only_real_times;
} formats[] = {
    {"html", export_html, ".html,.htm", 5, .is_binary = true},
    {"perfetto", export_perfetto, ".pftrace,.perfetto-trace,.perfetto", 1, .is_binary = true,
     .has_only_real_times = true},
    {"chrome", export_chrome, ".json", 1, .has_only_real_times = true},
    {"pprof", export_pprof, ".pb.gz,.pprof", 1, .is_binary = true},
    {"callgrind", export_callgrind, ".callgrind", .passes = 1},
    {"folded", export_folded, ".folded", .passes = 1},
    {"svg", export_svg, ".svg", .passes = 1},
    {"dot", export_dot, ".dot,.gv", .passes = 1},
    {"csv", export_csv, ".csv", .passes = 1},
};

struct export_command {
    struct view_options view;
    struct trace_choice traces;
    const struct export_format *format;
    const char *output;
    const char *typed;
    double least_percent;
    bool has_least_percent;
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

static void check_usage(const struct argp_state *state, struct export_command *command,
                        const char *const *names)
{
    expect_traces(state, &command->traces, 1);
    if (!command->format)
        command->format = format_of_file(command->output);
    if (!command->format)
        usage_error(state, "choose a --format: %s", join_list(names));
    if (command->has_least_percent && command->format->write != export_dot)
        usage_error(state, "--fold and --all are for --format=dot");
    if (command->traces.lens.compensate && command->format->has_only_real_times)
        usage_error(state,
                    "--format=%s places calls at their real times, so it cannot --compensate",
                    command->format->name);
    if (!command->output && command->format->is_binary && isatty(STDOUT_FILENO))
        usage_error(state, "--format=%s is not for a terminal: name a file with -o",
                    command->format->name);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct export_command *command = state->input;
    const char *names[COUNT_OF(formats) + 1] = {0};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->view;
        state->child_inputs[1] = &command->traces;
        return 0;
    case OPTION_FORMAT:
        command->format = &formats[option_choice(state, "--format", value, names)];
        return 0;
    case 'o':
        command->output = value;
        return 0;
    case OPTION_ALL:
    case OPTION_FOLD:
        if (!parse_percent(key == OPTION_ALL ? "0%" : value, &command->least_percent, &error))
            usage_error(state, "--fold: %s", error.text);
        command->has_least_percent = true;
        return 0;
    case ARGP_KEY_END:
        check_usage(state, command, names);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int export_trace(const struct export_command *command, struct trace *trace,
                        struct target *target)
{
    struct catalog catalog = {0};
    AUTO_FREE uint32_t *indexes = catalog_add(&catalog, trace);
    struct health health = {0};
    struct export_job job = {trace,
                             &catalog,
                             indexes,
                             command->typed,
                             .least_percent = command->least_percent,
                             .warnings = &health.warnings,
                             .file = target->file};
    struct progress progress = {0};
    struct error error;
    bool written;

    name_functions(catalog.functions.items, catalog.functions.count, command->view.names);
    if (!command->view.quiet && !isatty(fileno(target->file)))
        progress_start(&progress, trace, command->format->passes);
    health_add(&health, trace);
    command->format->write(&job);
    /* Malformed calls are found only as they are read. */
    texts_free(&health.warnings);
    health_add(&health, trace);
    written = target_close(target, &error);
    progress_stop(&progress, trace);
    health_report(&health);
    if (!command->view.quiet)
        note_muted(&catalog);
    array_for_each(remark, &job.remarks)
        warn("%s", *remark);
    if (!written)
        say("%s", error.text);
    else if (target->size && !command->view.quiet)
        say("wrote %s, %s", target->name, size_text(target->size).text);
    texts_free(&job.remarks);
    catalog_deinit(&catalog);
    return written ? 0 : EXIT_UNUSABLE;
}

int command_export(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", 0,
         "One of those below. Without it, the extension of FILE decides", 0},
        {"output", 'o', "FILE", 0, "The file to write (default: standard output)", 0},
        {"fold", OPTION_FOLD, "PERCENT", 0,
         "In dot, leave out the functions with less of the time than this (default 1%)", 0},
        {"all", OPTION_ALL, NULL, 0, "In dot, leave out nothing", 0},
        {0},
    };
    static const struct argp_child children[] = {
        {&view_argp, 0, NULL, 0}, {&timed_traces_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Writes a trace as one web page, or for another viewer.\v"
               "Formats:\n"
               "  html       .html       flame graph, functions and timeline, for a browser\n"
               "  perfetto   .pftrace    every call, for Perfetto\n"
               "  chrome     .json       every call, as Trace Event JSON\n"
               "  pprof      .pb.gz      for pprof and profile stores\n"
               "  callgrind  .callgrind  for KCachegrind\n"
               "  folded     .folded     for flame graph tools and speedscope\n"
               "  svg        .svg        a flame graph as a picture\n"
               "  dot        .dot        the call graph, for Graphviz\n"
               "  csv        .csv        a row for each call, for SQL or pandas\n\n"
               "Examples:\n"
               "  ftr export -o report.html\n"
               "  ftr export --format=perfetto -r 1.5s~2s -o slow.pftrace\n"
               "  ftr export --format=dot | dot -Tpdf > calls.pdf",
        .children = children,
    };
    AUTO_FREE char *typed = typed_command(argv);
    struct export_command command = {.typed = typed, .least_percent = 1};
    int status = EXIT_UNUSABLE;
    struct target target;
    struct error error;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        if (target_open(&target, command.output, &error))
            status = export_trace(&command, &trace, &target);
        else
            say("%s", error.text);
        trace_close(&trace);
    }
    trace_choice_free(&command.traces);
    return status;
}
