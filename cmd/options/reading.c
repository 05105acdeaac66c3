#include "cmd/options/reading.h"

#include <unistd.h>

#include "cmd/base/progress.h"
#include "cmd/options/filters.h"
#include "cmd/options/help.h"

enum {
    KEY_COLOR = FIRST_LONG_KEY,
    KEY_COMPENSATE,
    KEY_DEMANGLE,
    KEY_INLINE,
    KEY_KERNEL_FULL,
    KEY_KERNEL_ONLY,
    KEY_NO_COMPENSATE,
    KEY_NO_PAGER,
    KEY_NO_SCHED,
    KEY_ON_CPU,
};

const char *const viewing_variables[] = {"PAGER", "LESS", "NO_COLOR", "TERM", "TMPDIR", NULL};

static const char *const colors[] = {"auto", "always", "never", "yes", "no", NULL};
static const char *const name_styles[] = {"simple", "full", "no", NULL};

static void take_quiet(struct parser *parser, void *input, int key, char *value)
{
    (void)parser, (void)key, (void)value;
    *(bool *)input = true;
    progress_turn_off();
}

const struct option_group quiet_option = {
    .title = GENERAL_TITLE,
    .take = take_quiet,
    .rows = ROWS(
        {"quiet", 'q', .flags = IS_RARE, .help = "Only warnings and errors on standard error"}),
};

void take_format(struct parser *parser, void *input, int key, char *value)
{
    (void)key;
    *(enum format *)input = option_choice(parser, "--format", value, parser->option->row->choices);
}

static void take_view_option(struct parser *parser, void *input, int key, char *value)
{
    static const enum color_choice meanings[] = {COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER,
                                                 COLOR_ALWAYS, COLOR_NEVER};
    struct view_options *options = input;

    if (key == KEY_COLOR)
        options->output.color = meanings[option_choice(parser, "--color", value, colors)];
    else if (key == KEY_NO_PAGER)
        options->output.no_pager = true;
    else
        options->names = option_choice(parser, "--demangle", value, name_styles);
}

static const struct option_row view_rows[] = {
    {"demangle", KEY_DEMANGLE, "HOW", IS_RARE, .choices = name_styles,
     .help = "C++ and Rust names: simple (default), full or no"},
    {"color", KEY_COLOR, "WHEN", IS_RARE, .choices = colors,
     .help = "Use colour: auto (default), always or never"},
    {"no-pager", KEY_NO_PAGER, .flags = IS_RARE, .help = "Do not page the output on a terminal"},
    {0},
};

const struct option_group view_options = {
    .title = GENERAL_TITLE,
    .rows = view_rows,
    .take = take_view_option,
    .parts = PARTS({&quiet_option, .offset = offsetof(struct view_options, quiet)}),
};

void take_group_by(struct parser *parser, void *input, int key, char *value)
{
    struct error error;

    (void)key;
    if (!group_by_parse(input, value, &error))
        usage_error(parser, "--group-by: %s", error.text);
}

static void take_trace(void *input, char *path)
{
    struct trace_choice *traces = input;

    array_add(&traces->paths, path);
}

static void take_trace_option(struct parser *parser, void *input, int key, char *value)
{
    struct trace_choice *traces = input;
    struct error error;

    switch (key) {
    case 'd':
        take_trace(traces, value);
        break;
    case 'r':
        if (!timing_parse_range(&traces->timing, value, &error))
            usage_error(parser, "-r: %s", error.text);
        break;
    case KEY_KERNEL_ONLY:
        traces->filters.kernel_only = true;
        break;
    case KEY_KERNEL_FULL:
        traces->filters.kernel_full = true;
        break;
    case KEY_INLINE:
        traces->finest_frame = MAX(traces->finest_frame, FRAME_INLINED);
        break;
    case KEY_NO_SCHED:
        traces->timing.hide_off_cpu = true;
        break;
    case KEY_ON_CPU:
        traces->timing.hide_off_cpu = traces->timing.omit_off_cpu = true;
        break;
    case KEY_COMPENSATE:
    case KEY_NO_COMPENSATE:
        traces->timing.compensate = key == KEY_COMPENSATE;
        traces->timing.is_chosen = true;
        break;
    }
}

static void finish_traces(const struct parser *parser, void *input)
{
    struct trace_choice *traces = input;

    if (!traces->paths.count)
        array_add(&traces->paths, DEFAULT_TRACE);
    if (traces->most && traces->paths.count > traces->most)
        usage_error(parser, "%zu traces were named, and '%s' reads %zu; leave out '%s'",
                    traces->paths.count, parser->argv[0], traces->most,
                    *array_last(&traces->paths));
}

static const struct option_row trace_rows[] = {
    {"data", 'd', "FILE", TAKES_FILE, .help = "The trace to read (default " DEFAULT_TRACE ")",
     .details =
         "It may also be an argument. A uftrace recording will do, and - is standard input."},
    {"time-range", 'r', "START~END", .help = "Only this stretch of time, as in 1.5s~2s or 800ms~",
     .details =
         "With units, times count from the start of each run. Without, they are seconds as "
         "'ftr replay -f time' shows them. Times of day, as in 14:05:09.250~14:05:10, are local "
         "unless they have a zone."},
    {0},
};

const struct option_group trace_options = {
    .rows = trace_rows,
    .take = take_trace_option,
    .take_argument = take_trace,
    .finish = finish_traces,
};

/* As in `ftr graph main`, which is how uftrace asks for one function's tree. */
static bool looks_like_function(const struct parser *parser, const char *path)
{
    return parser->command->arguments == ARGUMENTS_FILES && *path && !strpbrk(path, "/.-") &&
           access(path, F_OK) && access(DEFAULT_TRACE, F_OK) == 0;
}

static void check_calls(const struct parser *parser, void *input)
{
    const struct trace_choice *traces = input;
    uint32_t effects = filters_effects(&traces->filters);

    if (traces->paths.count == 1 && looks_like_function(parser, traces->paths.items[0]))
        usage_error(parser,
                    "cannot open %s: there is no such file; if it is a function, write -F %s",
                    traces->paths.items[0], traces->paths.items[0]);
    if (effects & SNAPSHOT_EFFECTS)
        usage_error(parser, "-T: snapshot is for recording with --ring");
    if (effects & EFFECT_EVERY)
        usage_error(parser, "-T: every is for recording; when reading, -F keeps all of the calls");
    if (traces->filters.starts_off && !(effects & EFFECT_TRACE_ON))
        usage_error(parser, "--trace=off leaves nothing without a -T FUNC@trace_on");
}

static const struct option_row call_rows[] = {
    {"no-sched", KEY_NO_SCHED, .flags = IS_RARE,
     .help = "Leave time off the CPU in a function's self time",
     .details = "Otherwise it is a child named linux:schedule."},
    {"kernel-only", KEY_KERNEL_ONLY, .flags = IS_RARE, .help = "Only what the kernel did"},
    {"kernel-full", KEY_KERNEL_FULL, .flags = IS_RARE,
     .help = "Kernel functions outside traced calls too"},
    {0},
};

const struct option_group call_options = {
    .rows = call_rows,
    .take = take_trace_option,
    .finish = check_calls,
    .parts = PARTS({&filter_options, .offset = offsetof(struct trace_choice, filters)},
                   {.group = &file_options}),
};

const struct option_group path_options = {
    .finish = check_calls,
    .parts = PARTS({&path_filter_options, .offset = offsetof(struct trace_choice, filters)},
                   {.group = &file_options}),
};

static void add_times_up(const struct parser *parser, void *input)
{
    struct trace_choice *traces = input;

    (void)parser;
    traces->timing.compensate |= !traces->timing.is_chosen;
    traces->filters.keeps_thread_time = true;
    traces->wants_estimates = true;
}

const struct option_group on_cpu_option = {
    .take = take_trace_option,
    .rows =
        ROWS({"on-cpu", KEY_ON_CPU, .help = "Leave out the time that threads were off the CPU"}),
};

const struct option_group summing_options = {
    .take = take_trace_option,
    .finish = add_times_up,
    .rows = ROWS(
        {"no-compensate", KEY_NO_COMPENSATE,
         .help = "Times as measured, with the tracer's own cost"},
        {"compensate", KEY_COMPENSATE, .flags = IS_RARE,
         .help = "Subtract the tracer's cost (default), and fail if the trace does not say it"},
        {"inline", KEY_INLINE, .help = "Show inlined functions, in a trace of --profile"}),
    .parts = PARTS({.group = &on_cpu_option}),
};

const struct option_group compensate_option = {
    .take = take_trace_option,
    .rows = ROWS({"compensate", KEY_COMPENSATE, .help = "Subtract the tracer's own measured cost"},
                 {"no-compensate", KEY_NO_COMPENSATE, .flags = IS_RARE,
                  .help = "Times as measured (default)"}),
};

void trace_choice_use_real_clock(struct trace_choice *traces)
{
    traces->timing.compensate &= traces->timing.is_chosen;
    traces->filters.keeps_thread_time = false;
    traces->wants_estimates = false;
}

void trace_choice_deinit(struct trace_choice *traces)
{
    array_free(&traces->paths);
    filters_deinit(&traces->filters);
}
