#include "cmd/commands.h"
#include "cmd/input.h"
#include "cmd/message.h"
#include "cmd/view/system/tables.h"

enum { OPTION_BY = 0x4100, OPTION_PER, OPTION_WEIGHT, OPTION_OF_TID, OPTION_OF_THREAD };

/* In the order of enum summary_kind. */
static const struct table_kind {
    void (*show)(const struct system_view *view, const struct system_summary *summary);
    uint32_t needs; /* any of these */
    const char *how_to_record;
    uint32_t groupings; /* a bit for each that --per takes */
    bool knows_threads;
} kinds[] = {
    {show_cpus, HAS_ALL_TASKS, "--system-wide -E syscall,irq,softirq", 0, false},
    {show_threads, 0, NULL, 0, true},
    {show_system_calls, HAS_SYSCALLS, "-E syscall", 1 << PER_THREAD, true},
    {show_handlers, HAS_HANDLERS, "--system-wide -E irq,bh,workqueue", 0, false},
    {show_devices, HAS_BLOCK, "-E block", 0, false},
    {show_samples, HAS_SAMPLES, "--sample", 1 << PER_CPU | 1 << PER_THREAD, true},
};
static const char *const kind_names[] = {"cpu",   "thread", "syscall", "irq",
                                         "block", "sample", NULL};
static const char *const grouping_names[] = {"cpu", "thread", NULL};

struct system_command {
    struct view_options view;
    struct trace_choice traces;
    struct filters threads;
    struct summary_request request;
    bool has_kind;
    struct system_view look;
};

static bool chooses_threads(const struct system_command *command)
{
    return command->threads.tids.count || command->threads.thread_names.count;
}

static void add_selectors(const struct argp_state *state, const char *list, bool are_ids,
                          selectors_t *selectors)
{
    texts_t items = {0};

    split_list(list, &items);
    if (!items.count)
        usage_error(state, "%s needs a thread", are_ids ? "--tid" : "--thread");
    array_for_each(item, &items)
        array_add(selectors, {*item, are_ids ? option_count(state, "--tid", *item) : 0, false});
    array_free(&items);
}

static void check_options(const struct argp_state *state, const struct system_command *command)
{
    enum grouping per = command->request.per;
    const struct table_kind *kind = &kinds[command->request.kind];

    if (per && !(kind->groupings & 1 << per))
        usage_error(state, "--per=%s goes with %s--by=sample", grouping_names[per - 1],
                    per == PER_THREAD ? "--by=syscall or " : "");
    if (command->look.weighs_by_size && command->request.kind != BY_SAMPLE)
        usage_error(state, "--weight goes with --by=sample");
    if (chooses_threads(command) && !kind->knows_threads)
        usage_error(state, "--tid and --thread go with --by=thread, syscall or sample");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    static const char *const weights[] = {"none", "size", NULL};
    struct system_command *command = state->input;
    struct error error;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &command->view;
        return 0;
    case 'd':
    case ARGP_KEY_ARG:
        array_add(&command->traces.paths, value);
        return 0;
    case 'r':
        if (!lens_parse_range(&command->traces.lens, value, &error))
            usage_error(state, "-r: %s", error.text);
        return 0;
    case 'n':
        command->look.most_rows = option_positive_count(state, "-n", value);
        return 0;
    case OPTION_BY:
        command->request.kind = option_choice(state, "--by", value, kind_names);
        command->has_kind = true;
        return 0;
    case OPTION_PER:
        command->request.per = PER_CPU + option_choice(state, "--per", value, grouping_names);
        return 0;
    case OPTION_WEIGHT:
        command->look.weighs_by_size = option_choice(state, "--weight", value, weights);
        return 0;
    case OPTION_FORMAT:
        command->look.format = option_choice(state, "--format", value, format_names);
        return 0;
    case OPTION_OF_TID:
        add_selectors(state, value, true, &command->threads.tids);
        return 0;
    case OPTION_OF_THREAD:
        add_selectors(state, value, false, &command->threads.thread_names);
        return 0;
    case ARGP_KEY_END:
        expect_traces(state, &command->traces, 1);
        check_options(state, command);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool check_selectors(const selectors_t *selectors, const char *path)
{
    array_for_each(selector, selectors) {
        if (!selector->has_matched) {
            say("%s has nothing of a thread '%s' for this table; --by=thread lists its threads",
                path, selector->text);
            return false;
        }
    }
    return true;
}

/* An empty table would look like an answer. */
static bool has_answer(const struct system_command *command, const struct system_summary *summary)
{
    const struct trace *trace = summary->reader.trace;
    const struct table_kind *kind = &kinds[command->request.kind];

    if (kind->needs && !(summary->recorded & kind->needs)) {
        say("%s%s lacks the events for --by=%s; record with %s",
            trace->runs.count > 1 ? "a run of " : "", trace->path,
            kind_names[command->request.kind], kind->how_to_record);
        return false;
    }
    if (!summary->events) {
        say(lens_has_range(&trace->lens)
                ? "%s has no kernel events in that range"
                : "%s has no kernel events; record it anew, without --no-sched or --ring",
            trace->path);
        return false;
    }
    return check_selectors(&command->threads.tids, trace->path) &&
           check_selectors(&command->threads.thread_names, trace->path);
}

static void explain_table(const struct system_summary *summary)
{
    enum summary_kind kind = summary->request.kind;
    uint32_t recorded = summary->recorded;

    if (kind == BY_CPU && (~recorded & (HAS_SYSCALLS | HAS_IRQS | HAS_SOFTIRQS)))
        say("-E syscall,irq,softirq would split this time; an interrupt that was not recorded "
            "counts for what it interrupted");
    if (kind == BY_IRQ && !(recorded & HAS_ALL_TASKS))
        say("these are only the handlers that interrupted the program; --system-wide has them all");
    if (kind == BY_BLOCK && !(recorded & HAS_ALL_TASKS))
        say("these are only the requests that the program's threads made themselves; "
            "--system-wide has them all");
}

static int show_summary(struct system_command *command, const struct system_summary *summary,
                        const struct health *health)
{
    struct system_view *look = &command->look;
    struct output output;
    int status;

    output_open(&output, &command->view.output);
    look->output = &output;
    look->names = command->view.names;
    if (look->format == FORMAT_JSON) {
        look->document = json_document(health_summary(health));
        json_set_count(look->document, "elapsed_ns", summary->modes.covered_ns);
    }
    kinds[command->request.kind].show(look, summary);
    if (look->document)
        json_finish(look->document, &output);
    look->output = NULL;
    status = output_close(&output);
    if (!command->view.quiet)
        explain_table(summary);
    return status;
}

static int summarise(struct system_command *command, struct trace *trace)
{
    struct system_summary summary;
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    if (!command->has_kind && trace_recorded(trace) & HAS_ALL_TASKS && !chooses_threads(command))
        command->request.kind = BY_CPU;
    system_summary_init(&summary, trace, command->request);
    health_add(&health, trace);
    if (has_answer(command, &summary))
        status = show_summary(command, &summary, &health);
    health_report(&health);
    system_summary_deinit(&summary);
    return status;
}

int command_system(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"by", OPTION_BY, "WHAT", 0,
         "cpu (default with --system-wide), thread (default without), syscall, irq, block or "
         "sample",
         0},
        {"per", OPTION_PER, "WHAT", 0, "Split system calls by thread, or samples by cpu or thread",
         0},
        {"weight", OPTION_WEIGHT, "HOW", 0, "size: rank functions by samples per KiB of code", 0},
        {"rows", 'n', "N", 0, "Show only the first N rows", 0},
        {"tid", OPTION_OF_TID, "LIST", 0, "Only the threads with these ids", 0},
        {"thread", OPTION_OF_THREAD, "LIST", 0, "Only the threads with these names", 0},
        {"data", 'd', "FILE", 0, "The trace to read (default " DEFAULT_TRACE ")", 0},
        {"time-range", 'r', "START~END", 0, "Only this stretch of time, as in 1.5s~2s", 0},
        {"format", OPTION_FORMAT, "FORMAT", 0, "text (default), csv or json", 0},
        {0},
    };
    static const struct argp_child children[] = {{&view_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[TRACE]",
        .doc = "Adds up a trace's kernel events.\v"
               "Examples:\n"
               "  ftr record -E syscall ./app && ftr system --by=syscall\n"
               "  ftr record --sample ./app && ftr system --by=sample --per=thread\n"
               "  ftr record --system-wide -E all sleep 5 && ftr system --by=irq",
        .children = children,
    };
    struct system_command command = {.request = {BY_THREAD, PER_TRACE, &command.threads}};
    int status = EXIT_UNUSABLE;
    struct trace trace;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    if (input_open(&trace, command.traces.paths.items[0], &command.traces)) {
        status = summarise(&command, &trace);
        trace_close(&trace);
    }
    filters_deinit(&command.threads);
    trace_choice_free(&command.traces);
    return status;
}
