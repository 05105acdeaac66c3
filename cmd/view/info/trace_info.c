#include "cmd/view/info/trace_info.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>

#include "cmd/view/table/json.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* One line about a run. */
struct run_line {
    const char *key;
    const char *title;
    enum value_kind kind;
    uint64_t number;
    char *text;
};

/* The number of a line that the trace has no value for. */
#define UNKNOWN UINT64_MAX
typedef ARRAY(struct run_line) run_lines_t;

char *describe_outcome(const struct run *run)
{
    uint64_t code = run->end.code;

    if (run->end.outcome == RUN_EXITED)
        return format_text("exited with %" PRIu64, code);
    if (run->end.outcome != RUN_KILLED)
        return copy_text("unknown");
    if (code < NSIG && sigabbrev_np(code))
        return format_text("killed by SIG%s (%s)", sigabbrev_np(code), sigdescr_np(code));
    return format_text("killed by signal %" PRIu64, code);
}

char *date_text(uint64_t date_ns)
{
    time_t seconds = date_ns / NS_PER_S;
    char text[64] = "";
    struct tm parts;

    if (date_ns && gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%FT%TZ", &parts);
    return copy_text(text);
}

static uint64_t count_processes(const struct trace *trace, struct id_range threads)
{
    struct map pids = {0};
    uint64_t count = 0;

    for (uint32_t i = 0; i < threads.count; i++)
        if (!trace->threads.items[threads.first + i].is_hidden)
            map_put(&pids, trace->threads.items[threads.first + i].entry.pid, &pids);
    while (map_pop(&pids))
        count++;
    return count;
}

static uint64_t hook_ns(const struct hook_cost *cost)
{
    return cost->kind ? (cost->inside_ps + cost->outside_ps + 500) / 1000 : UNKNOWN;
}

static uint64_t count_functions(const struct trace *trace, struct id_range functions)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < functions.count; i++)
        count += !is_kernel_side(trace->functions.items[functions.first + i].kind);
    return count;
}

static void collect_lines(const struct trace *trace, const struct run *run,
                          const struct profile *profile, run_lines_t *lines)
{
    uint64_t calls = 0, stalled_ns = 0, threads = 0;
    const struct run_start *start = &run->start;

    for (uint32_t i = 0; i < run->threads.count; i++) {
        threads += !trace->threads.items[run->threads.first + i].is_hidden;
        calls += profile->threads.items[run->threads.first + i].calls;
        stalled_ns += profile->threads.items[run->threads.first + i].stalled_ns;
    }
    const struct run_line all[] = {
        {"command", "Command", VALUE_TEXT, 0, copy_text(start->command)},
        {"outcome", "Outcome", VALUE_TEXT, 0, describe_outcome(run)},
        {"date", "Started", VALUE_TEXT, 0, date_text(start->date_ns)},
        {"elapsed", "Elapsed", VALUE_TIME, run_length_ns(run), NULL},
        {"calls", "Calls", VALUE_COUNT, calls, NULL},
        {"functions", "Functions", VALUE_COUNT, count_functions(trace, run->functions), NULL},
        {"threads", "Threads", VALUE_COUNT, threads, NULL},
        {"processes", "Processes", VALUE_COUNT, count_processes(trace, run->threads), NULL},
        {"stalled", "Stalled", VALUE_TIME, stalled_ns, NULL},
        {"off-cpu", "Off the CPU", VALUE_TEXT, 0,
         copy_text(start->has_switches ? "recorded" : "not recorded")},
        {"pg-hook", "Cost of -pg", VALUE_TIME, hook_ns(&run->hook_costs[FUNCTION_PG]), NULL},
        {"instrument-hook", "Cost of -finstr", VALUE_TIME,
         hook_ns(&run->hook_costs[FUNCTION_PAIRED]), NULL},
        {"host", "Host", VALUE_TEXT, 0, copy_text(start->host)},
        {"kernel", "Kernel", VALUE_TEXT, 0, copy_text(start->kernel)},
        {"architecture", "Architecture", VALUE_TEXT, 0, copy_text(start->architecture)},
        {"cpus", "CPUs", VALUE_COUNT, start->cpus, NULL},
        {"clock", "Clock", VALUE_TEXT, 0, copy_text(start->clock)},
        {"recorder", "Recorder", VALUE_TEXT, 0, copy_text(start->recorder)},
    };

    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_add(lines, all[i]);
}

static void lines_free(run_lines_t *lines)
{
    array_for_each(line, lines)
        free(line->text);
    array_free(lines);
}

static void print_line(const struct output *output, const char *title, const char *text)
{
    fprintf(output->file, "%s%-17s%s", style_on(output, STYLE_BOLD), title,
            style_off(output, STYLE_BOLD));
    put_printable(output, text);
    putc('\n', output->file);
}

static void print_fact(const struct output *output, const struct fact_entry *fact, bool is_first)
{
    AUTO_FREE char *title = printable_text(is_first ? fact->topic : "");
    AUTO_FREE char *text =
        format_text("%s%s%s", fact->name, *fact->name && *fact->text ? ": " : "", fact->text);

    *title = toupper((unsigned char)*title);
    print_line(output, title, text);
}

static int compare_facts(const void *left, const void *right)
{
    const struct fact_entry *a = *(const struct fact_entry *const *)left;
    const struct fact_entry *b = *(const struct fact_entry *const *)right;
    int order = strcmp(a->topic, b->topic);

    return order ? order : COMPARE(a, b);
}

static void print_facts(const struct output *output, const struct trace *trace,
                        struct id_range range)
{
    AUTO_FREE const struct fact_entry **facts = allocate(range.count, sizeof *facts);

    for (uint32_t i = 0; i < range.count; i++)
        facts[i] = &trace->facts.items[range.first + i];
    qsort(facts, range.count, sizeof *facts, compare_facts);
    for (uint32_t i = 0; i < range.count; i++)
        print_fact(output, facts[i], !i || !same_text(facts[i]->topic, facts[i - 1]->topic));
}

/* For the caller to free. */
static char *modules_and_facts(const struct output *output, const struct trace *trace,
                               const struct run *run)
{
    struct printout printout;

    printout_start(&printout);
    printout.output.color = output->color;
    for (uint32_t i = 0; i < run->modules.count; i++) {
        const struct module_entry *module = &trace->modules.items[run->modules.first + i];
        AUTO_FREE char *text = format_text(
            "%s%s%s", module->path, *module->build_id ? "  build-id " : "", module->build_id);

        print_line(&printout.output, i ? "" : "Modules", text);
    }
    print_facts(&printout.output, trace, run->facts);
    return printout_finish(&printout);
}

static bool is_same_line(const struct run_line *a, const struct run_line *b)
{
    return a->text ? same_text(a->text, b->text) : a->number == b->number;
}

/* A later run shows only where it differs from this one. */
struct first_run {
    run_lines_t lines;
    char *rest;
};

static void print_run_text(const struct output *output, const struct trace *trace,
                           const struct run *run, const run_lines_t *lines,
                           const struct first_run *first)
{
    bool is_first = run == trace->runs.items;
    AUTO_FREE char *number = format_text("%s%s", count_text(run - trace->runs.items + 1).text,
                                         is_first ? "" : ", where it differs from run 1");
    AUTO_FREE char *rest = modules_and_facts(output, trace, run);

    putc('\n', output->file);
    if (trace->runs.count > 1)
        print_line(output, "Run", number);
    array_for_each(line, lines)
        if (is_first ? line->number != UNKNOWN
                     : !is_same_line(line, &first->lines.items[line - lines->items]))
            print_line(output, line->title,
                       line->text                 ? line->text
                       : line->number == UNKNOWN  ? "-"
                       : line->kind == VALUE_TIME ? duration_text(line->number).text
                                                  : count_text(line->number).text);
    if (is_first || !same_text(rest, first->rest))
        fputs(rest, output->file);
}

static void print_file_text(const struct output *output, const struct trace *trace,
                            const struct profile *profile)
{
    AUTO_FREE char *size = profile->calls
                               ? format_text("%s, %.2f bytes per call", size_text(trace->size).text,
                                             (double)trace->size / profile->calls)
                               : copy_text(size_text(trace->size).text);
    AUTO_FREE char *state = format_text("%s%s%s%s", trace_is_complete(trace) ? "yes" : "no",
                                        trace->damage.places ? ", damaged" : "",
                                        trace_is_cut_short(trace) ? ", cut short" : "",
                                        trace->losses.count ? ", records lost" : "");

    print_line(output, "Trace", trace->path);
    print_line(output, "Size", size);
    print_line(output, "Complete", state);
    array_for_each(loss, &trace->losses) {
        AUTO_FREE char *text = format_text(
            "%s, because %s", loss->records ? count_text(loss->records).text : "some", loss->cause);

        print_line(output, "Lost records", text);
    }
}

static void add_run_json(json_t *object, const struct trace *trace, const struct run *run,
                         const run_lines_t *lines)
{
    json_t *modules, *facts;

    array_for_each(line, lines) {
        if (line->text)
            json_set_text(object, line->key, line->text);
        else if (line->number != UNKNOWN)
            json_set_value(object, line->key, line->kind, line->number);
    }
    if (run->end.outcome == RUN_EXITED || run->end.outcome == RUN_KILLED)
        json_set_count(object, run->end.outcome == RUN_EXITED ? "exit_status" : "signal",
                       run->end.code);
    json_set_count(object, "start_ns", run->start.start_ns);
    modules = json_add_list(object, "modules");
    for (uint32_t i = 0; i < run->modules.count; i++) {
        json_t *module = json_add_object(modules);

        json_set_text(module, "path", trace->modules.items[run->modules.first + i].path);
        json_set_text(module, "build_id", trace->modules.items[run->modules.first + i].build_id);
    }
    facts = json_add_list(object, "facts");
    for (uint32_t i = 0; i < run->facts.count; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];
        json_t *item = json_add_object(facts);

        json_set_text(item, "topic", fact->topic);
        json_set_text(item, "name", fact->name);
        json_set_text(item, "text", fact->text);
        json_set_count(item, "number", fact->number);
    }
}

static json_t *file_json(const struct trace *trace, const struct profile *profile)
{
    json_t *document =
        json_document((struct completeness){trace_is_complete(trace), trace_lost_records(trace)});
    json_t *losses = json_add_list(document, "losses");

    array_for_each(loss, &trace->losses) {
        json_t *object = json_add_object(losses);

        json_set_count(object, "records", loss->records);
        json_set_text(object, "cause", loss->cause);
    }
    json_object_set_new(document, "cut_short", json_boolean(trace_is_cut_short(trace)));
    json_object_set_new(document, "damaged", json_boolean(trace->damage.places));
    json_set_count(document, "size", trace->size);
    json_set_count(document, "calls", profile->calls);
    json_set_count(document, "stalled_ns", profile->stalled_ns);
    return document;
}

static void add_run_row(struct table *table, const run_lines_t *lines)
{
    for (size_t i = table->columns; i < lines->count; i++)
        table_add_heading(table, lines->items[i].title, lines->items[i].key, lines->items[i].kind);
    array_for_each(line, lines) {
        if (line->text)
            table_add_text(table, line->text);
        else if (line->number == UNKNOWN)
            table_add_blank(table, "-");
        else
            table_add_number(table, line->kind, line->number);
    }
}

void print_trace_info(const struct output *output, enum format format, const struct trace *trace,
                      const struct profile *profile)
{
    json_t *document = format == FORMAT_JSON ? file_json(trace, profile) : NULL;
    json_t *runs = document ? json_add_list(document, "runs") : NULL;
    struct table table = {.format = FORMAT_CSV};
    struct first_run first = {0};

    if (format == FORMAT_TEXT && trace->runs.count) {
        collect_lines(trace, trace->runs.items, profile, &first.lines);
        first.rest = modules_and_facts(output, trace, trace->runs.items);
    }
    if (format == FORMAT_TEXT)
        print_file_text(output, trace, profile);
    array_for_each(run, &trace->runs) {
        run_lines_t lines = {0};

        collect_lines(trace, run, profile, &lines);
        if (format == FORMAT_TEXT)
            print_run_text(output, trace, run, &lines, &first);
        else if (format == FORMAT_CSV)
            add_run_row(&table, &lines);
        else
            add_run_json(json_add_object(runs), trace, run, &lines);
        lines_free(&lines);
    }
    lines_free(&first.lines);
    free(first.rest);
    if (format == FORMAT_CSV)
        table_finish(&table, output);
    else if (document)
        json_finish(document, output);
}
