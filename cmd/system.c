#include "cmd/base/message.h"
#include "cmd/input.h"
#include "cmd/options/filters.h"
#include "cmd/view/system/system_tables.h"
#include "utils/base/units.h"

enum { KEY_BY = FIRST_LONG_KEY, KEY_PER, KEY_WEIGHT, KEY_TID, KEY_THREAD };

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
static const char *const weights[] = {"none", "size", NULL};

struct system_command {
    struct view_options view;
    struct trace_choice traces;
    struct filters threads;
    struct summary_request request;
    bool has_kind;
    struct system_view tables;
};

static bool chooses_threads(const struct system_command *command)
{
    return command->threads.tids.count || command->threads.thread_names.count;
}

static void add_thread_names(const struct parser *parser, const char *list, selectors_t *names)
{
    texts_t items = {0};

    split_list(list, &items);
    if (!items.count)
        usage_error(parser, "--thread needs a thread's name; --by=thread lists them");
    array_for_each(item, &items)
        array_add(names, {.text = *item});
    array_free(&items);
}

static void check_options(const struct parser *parser, void *input)
{
    const struct system_command *command = input;
    enum grouping per = command->request.per;
    const struct table_kind *kind = &kinds[command->request.kind];

    if (per && !(kind->groupings & 1 << per))
        usage_error(parser, "--per=%s goes with %s--by=sample", grouping_names[per - 1],
                    per == PER_THREAD ? "--by=syscall or " : "");
    if (command->tables.weighs_by_size && command->request.kind != BY_SAMPLE)
        usage_error(parser, "--weight goes with --by=sample");
    if (chooses_threads(command) && !kind->knows_threads)
        usage_error(parser, "--tid and --thread go with --by=thread, syscall or sample");
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct system_command *command = input;

    switch (key) {
    case 'n':
        command->tables.most_rows = option_positive_count(parser, "-n", value);
        break;
    case KEY_BY:
        command->request.kind = option_choice(parser, "--by", value, kind_names);
        command->has_kind = true;
        break;
    case KEY_PER:
        command->request.per = PER_CPU + option_choice(parser, "--per", value, grouping_names);
        break;
    case KEY_WEIGHT:
        command->tables.weighs_by_size = option_choice(parser, "--weight", value, weights);
        break;
    case KEY_TID:
        add_tids(parser, value, &command->threads.tids);
        break;
    case KEY_THREAD:
        add_thread_names(parser, value, &command->threads.thread_names);
        break;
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
    if (!summary->events || !summary->modes.covered_ns) {
        say(timing_has_range(&trace->timing)
                ? "%s has no kernel events in that range; widen it, or leave out -r"
                : "%s has no kernel events; record it anew without --no-sched, and under --ring "
                  "with -E or --sample",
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
    size_t cpus_seen = modes_cpus_seen(&summary->modes);

    if (kind == BY_CPU && cpus_seen < summary->watched_cpus)
        say("no event came from %s of the %s CPUs, whose time is unknown: each was idle "
            "throughout, or ran one thread",
            count_text(summary->watched_cpus - cpus_seen).text,
            count_text(summary->watched_cpus).text);
    if (kind == BY_CPU && (~recorded & (HAS_SYSCALLS | HAS_IRQS | HAS_SOFTIRQS)))
        say("-E syscall,irq,softirq would split this time; an interrupt that was not recorded "
            "counts for what it interrupted");
    if (kind == BY_IRQ && !(recorded & HAS_ALL_TASKS))
        say("these are only the handlers that interrupted the program; --system-wide has them all");
    if (kind == BY_BLOCK && !(recorded & HAS_ALL_TASKS))
        say("these are only the requests that the program's threads made themselves; "
            "--system-wide has them all");
}

static int show_summary(const struct system_command *command, const struct system_summary *summary,
                        const struct health *health)
{
    struct system_view tables = command->tables;
    struct output output;
    int status;

    output_open(&output, &command->view.output);
    tables.result = result_start(&output, tables.result.format, health_summary(health));
    tables.names = command->view.names;
    json_set_count(tables.result.document, "elapsed_ns", summary->modes.covered_ns);
    kinds[command->request.kind].show(&tables, summary);
    result_finish(&tables.result);
    status = output_close(&output);
    if (!command->view.quiet && !output.reader_left)
        explain_table(summary);
    return status;
}

static int summarise(void *input, const struct trace *trace)
{
    struct system_command *command = input;
    struct system_summary summary;
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    if (!command->has_kind && trace_recorded(trace) & HAS_ALL_TASKS && !chooses_threads(command))
        command->request.kind = BY_CPU;
    system_summary_init(&summary, trace, command->request);
    health_add(&health, trace);
    if (has_answer(command, &summary))
        status = show_summary(command, &summary, &health);
    warn_all(&health.warnings);
    system_summary_deinit(&summary);
    return status;
}

static int run(struct parser *parser)
{
    struct system_command command = {.traces.most = 1,
                                     .request = {BY_THREAD, PER_TRACE, &command.threads}};
    int status;

    parse_options(parser, &command);
    status = input_show(&command.traces, summarise, &command);
    filters_deinit(&command.threads);
    return status;
}

static const struct option_row rows[] = {
    {"by", KEY_BY, "WHAT", .choices = kind_names,
     .help = "A row for each cpu, thread, syscall, irq, block or sample",
     .details = "The default is cpu for a trace recorded with --system-wide, and else thread."},
    {"per", KEY_PER, "WHAT", .choices = grouping_names,
     .help = "Split system calls by thread, or samples by cpu or thread"},
    {"weight", KEY_WEIGHT, "size", .choices = weights,
     .help = "Rank functions by samples per KiB of code"},
    {"rows", 'n', "N", .help = "Show only the first N rows"},
    {"tid", KEY_TID, "TID,...", .help = "Only the threads with these ids"},
    {"thread", KEY_THREAD, "NAME,...", .help = "Only the threads with these names"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = check_options,
    .parts = PARTS({FORMAT_OPTION(format_names, "text (default), csv or json"),
                    .offset = offsetof(struct system_command, tables.result.format)},
                   {&trace_options, .offset = offsetof(struct system_command, traces)},
                   {&view_options, .offset = offsetof(struct system_command, view)}),
};

const struct command system_command = {
    .name = "system",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE]",
    .summary = "kernel events by CPU, thread, system call and more",
    .description =
        "Adds up a trace's kernel events. A usual trace has each thread's time on and off "
        "the CPU; the other tables need more options of 'ftr record'.",
    .examples =
        TERMS({"ftr system --by=syscall", "System calls, after 'ftr record -E syscall'"},
              {"ftr system --by=sample --per=thread",
               "Each thread's hottest code, after 'ftr record --sample'"},
              {"ftr system --by=irq", "Interrupts, after 'ftr record --system-wide -E irq,bh'"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "report", "dump"),
    .pages = NAMES("kernel.md"),
};
