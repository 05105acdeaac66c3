#include "cmd/options.h"

#include <stdarg.h>

#include "cmd/filter_options.h"
#include "cmd/message.h"
#include "cmd/option_file.h"
#include "utils/base/units.h"

void parse_options(const struct argp *argp, int argc, char **argv, unsigned flags, void *input,
                   int usage_status)
{
    argp_err_exit_status = usage_status;
    if (argp_parse(argp, argc, argv, flags, NULL, input))
        exit(usage_status);
}

void usage_error(const struct argp_state *state, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    say("%s", error.text);
    fprintf(stderr, "See '%s --help'.\n", state->name);
    exit(argp_err_exit_status);
}

int option_choice(const struct argp_state *state, const char *what, const char *value,
                  const char *const *choices)
{
    struct error error;
    int index;

    if (!choose(what, value, choices, &index, &error))
        usage_error(state, "%s", error.text);
    return index;
}

uint64_t option_count(const struct argp_state *state, const char *option, const char *value)
{
    struct error error;
    uint64_t count;

    if (!parse_count(value, &count, &error))
        usage_error(state, "%s: %s", option, error.text);
    return count;
}

uint64_t option_positive_count(const struct argp_state *state, const char *option,
                               const char *value)
{
    uint64_t count = option_count(state, option, value);

    if (!count)
        usage_error(state, "%s must be at least 1", option);
    return count;
}

uint64_t option_time(const struct argp_state *state, const char *option, const char *value)
{
    struct error error;
    bool has_unit;
    uint64_t ns;

    if (!parse_time(value, &ns, &has_unit, &error))
        usage_error(state, "%s: %s", option, error.text);
    if (ns && !has_unit)
        usage_error(state, "%s: '%s' is ambiguous: give a unit, ns, us, ms, s, min or h", option,
                    value);
    return ns;
}

uint64_t option_size(const struct argp_state *state, const char *option, const char *value)
{
    struct error error;
    uint64_t bytes;

    if (!parse_size(value, &bytes, &error))
        usage_error(state, "%s: %s", option, error.text);
    return bytes;
}

const struct argp_option *find_option(const struct argp *argp, int letter, struct suggestion *typed)
{
    const struct argp_option *found = NULL;

    for (const struct argp_option *option = argp->options, *real = option;
         option && (option->name || option->key || option->doc || option->group); option++) {
        real = option->flags & OPTION_ALIAS ? real : option;
        if (letter ? option->key == letter : option->name && same_text(option->name, typed->typed))
            return real;
        if (!letter && option->name && starts_with(option->name, typed->typed))
            found = real;
        if (!letter && option->name)
            suggestion_offer(typed, option->name);
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++) {
        const struct argp_option *other = find_option(child->argp, letter, typed);

        if (other && letter)
            return other;
        if (other && (!found || (other->name && same_text(other->name, typed->typed))))
            found = other;
    }
    return found;
}

static error_t parse_view_option(int key, char *value, struct argp_state *state)
{
    static const char *const colors[] = {"auto", "always", "never", "yes", "no", NULL};
    static const enum color_choice meanings[] = {COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER,
                                                 COLOR_ALWAYS, COLOR_NEVER};
    static const char *const styles[] = {"simple", "full", "no", NULL};
    struct view_options *options = state->input;

    switch (key) {
    case OPTION_COLOR:
        options->output.color = meanings[option_choice(state, "--color", value, colors)];
        return 0;
    case OPTION_NO_PAGER:
        options->output.no_pager = true;
        return 0;
    case OPTION_DEMANGLE:
        options->names = option_choice(state, "--demangle", value, styles);
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option view_options[] = {
    {"demangle", OPTION_DEMANGLE, "HOW", 0, "C++ and Rust names: simple (default), full or no", 0},
    {"color", OPTION_COLOR, "WHEN", 0, "auto (default), always or never", 0},
    {"no-pager", OPTION_NO_PAGER, NULL, 0, "Do not page the output on a terminal", 0},
    {"quiet", 'q', NULL, 0, "Only warnings and errors on standard error", 0},
    {0},
};

const struct argp view_argp = {.options = view_options, .parser = parse_view_option};

static error_t parse_trace_option(int key, char *value, struct argp_state *state)
{
    struct trace_choice *traces = state->input;
    struct error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &traces->filters;
        return 0;
    case OPTION_KERNEL_ONLY:
        traces->filters.kernel_only = true;
        return 0;
    case OPTION_KERNEL_FULL:
        traces->filters.kernel_full = true;
        return 0;
    case ARGP_KEY_END:
        if (filters_effects(&traces->filters) & SNAPSHOT_EFFECTS)
            usage_error(state, "-T: snapshot is for recording with --ring");
        if (traces->filters.starts_off && !(filters_effects(&traces->filters) & EFFECT_TRACE_ON))
            usage_error(state, "--trace=off leaves nothing without a -T FUNC@trace_on");
        return 0;
    case 'd':
    case ARGP_KEY_ARG:
        array_add(&traces->paths, value);
        return 0;
    case 'r':
        if (!lens_parse_range(&traces->lens, value, &error))
            usage_error(state, "-r: %s", error.text);
        return 0;
    case OPTION_NO_SCHED:
        traces->lens.hide_off_cpu = true;
        return 0;
    case OPTION_COMPENSATE:
        traces->lens.compensate = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option trace_options[] = {
    {"compensate", OPTION_COMPENSATE, NULL, 0, "Subtract the tracer's own measured cost", 0},
    {"data", 'd', "FILE", 0, "The trace to read (default " DEFAULT_TRACE ")", 0},
    {"time-range", 'r', "START~END", 0,
     "Only this stretch of time, as in 1.5s~2s from the start, or 800ms~ to the end. Without "
     "units, "
     "seconds as 'replay -f time' shows them",
     0},
    {"no-sched", OPTION_NO_SCHED, NULL, 0, "Leave time off the CPU in a function's self time", 0},
    {"kernel-only", OPTION_KERNEL_ONLY, NULL, 0, "Only what the kernel did", 0},
    {"kernel-full", OPTION_KERNEL_FULL, NULL, 0, "Kernel functions outside traced calls too", 0},
    {0},
};

static const struct argp_child trace_children[] = {
    {&filter_argp, 0, "Filters and triggers:", 4}, {&option_file_argp, 0, NULL, 0}, {0}};

const struct argp timed_traces_argp = {
    .options = trace_options, .parser = parse_trace_option, .children = trace_children};
const struct argp traces_argp = {
    .options = trace_options + 1, .parser = parse_trace_option, .children = trace_children};

void expect_traces(const struct argp_state *state, struct trace_choice *traces, size_t most)
{
    if (!traces->paths.count)
        array_add(&traces->paths, DEFAULT_TRACE);
    if (most && traces->paths.count > most)
        usage_error(state, "%zu traces were named, and '%s' reads %zu", traces->paths.count,
                    state->name, most);
}

void trace_choice_free(struct trace_choice *traces)
{
    array_free(&traces->paths);
    filters_deinit(&traces->filters);
}
