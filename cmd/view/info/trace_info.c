#include "cmd/view/info/trace_info.h"

#include <ctype.h>

#include "cmd/view/table/table.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/reader.h"
#include "utils/trace/read/changes.h"
#include "utils/trace/read/wall_clock.h"
#include "utils/trace/resources/reader.h"

/* A number that the trace has no value for. */
#define UNKNOWN UINT64_MAX

/* A topic with more facts has a line for each reason, with so many of its names. */
enum { LONGEST_LIST = 20, NAMES_OF_A_REASON = 3 };

/* What a run of --profile has besides its timed calls. */
struct untimed {
    uint64_t counted_calls;
    uint64_t samples;
};

/* For each run. The caller frees it. */
static struct untimed *find_untimed(const struct trace *trace)
{
    struct untimed *runs = allocate(trace->runs.count, sizeof *runs);
    struct kernel_reader reader;

    array_for_each(count, &trace->counts)
        if (!trace->threads.items[count->thread].is_hidden)
            runs[trace->threads.items[count->thread].run].counted_calls += count->calls;
    kernel_reader_init(&reader, trace);
    for (struct kernel_event event; kernel_reader_next(&reader, &event);)
        runs[reader.run].samples += event.kind == KERNEL_SAMPLE;
    kernel_reader_deinit(&reader);
    return runs;
}

/* Of the allocations, or of the acquisitions of locks, in the range. It marks their threads. */
static uint64_t count_resource_events(const struct trace *trace, const struct run *run,
                                      enum block_type type, bool *is_active)
{
    struct window window = trace_window(trace, run);
    struct resource_reader reader;
    uint64_t count = 0;

    if (trace->is_filtered || !run_has_resources(trace, run, type))
        return UNKNOWN;
    resource_reader_init(&reader, trace, run, type);
    for (struct resource_event event; resource_reader_next(&reader, &event);) {
        is_active[event.thread - run->threads.first] = true;
        count += window_has(window, event.time_ns) &&
                 (event.kind == HEAP_ALLOCATE || event.kind == LOCK_ACQUIRE ||
                  event.kind == LOCK_ACQUIRE_SHARED);
    }
    resource_reader_deinit(&reader);
    return count;
}

static uint64_t hook_ns(const struct hook_cost *cost)
{
    return cost->kind ? (cost->inside_ps + cost->outside_ps + 500) / 1000 : UNKNOWN;
}

/* What only JSON says of a run. Text has the modules and the facts in a form of its own. */
static void run_to_json(json_t *object, const struct trace *trace, const struct run *run)
{
    json_t *modules, *facts;

    if (run->end.outcome == RUN_EXITED || run->end.outcome == RUN_KILLED)
        json_set_count(object, run->end.outcome == RUN_EXITED ? "exit_status" : "signal",
                       run->end.code);
    json_set_count(object, "start_ns", run->start.start_ns);
    if (run->start.date_ns)
        json_set_count(object, "date_ns", run_date_ns(run, run->start.start_ns));
    json_set_count(object, "off_ns", run_whole_off_ns(trace, run));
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

static void add_run(struct table *table, const struct trace *trace, const struct run *run,
                    const struct profile *profile, const struct untimed *untimed)
{
    AUTO_FREE char *outcome = describe_outcome(run),
                   *date = date_text(run_date_ns(run, run->start.start_ns));
    uint64_t calls = 0, stalled_ns = 0, threads = 0, processes = 0, functions = 0;
    AUTO_FREE bool *is_active = allocate(run->threads.count + 1, sizeof *is_active);
    uint64_t allocations = count_resource_events(trace, run, BLOCK_HEAP, is_active);
    uint64_t acquisitions = count_resource_events(trace, run, BLOCK_LOCKS, is_active);
    const struct run_start *start = &run->start;
    struct map pids = {0};
    json_t *rest;

    for (uint32_t i = run->threads.first; i < run->threads.first + run->threads.count; i++) {
        if (!trace->threads.items[i].is_hidden || is_active[i - run->threads.first]) {
            threads++;
            processes += !map_put(&pids, trace->threads.items[i].entry.pid, &pids);
        }
        calls += profile->threads.items[i].calls;
        stalled_ns += profile->threads.items[i].stalled_ns;
    }
    map_clear(&pids, NULL);
    for (uint32_t i = 0; i < run->functions.count; i++)
        functions += !is_kernel_side(trace->functions.items[run->functions.first + i].kind);
    const struct run_value {
        const char *key;
        const char *title;
        enum value_kind kind;
        uint64_t number;
        const char *text;
    } all[] = {
        {"command", "Command", VALUE_TEXT, 0, start->command},
        {"outcome", "Outcome", VALUE_TEXT, 0, outcome},
        {"date", "Started", VALUE_TEXT, 0, date},
        {"elapsed", "Elapsed", VALUE_TIME, run_length_ns(run), NULL},
        {"calls", "Calls", VALUE_COUNT, profile->lacks_calls ? UNKNOWN : calls, NULL},
        {"functions", "Functions", VALUE_COUNT, functions, NULL},
        {"threads", "Threads", VALUE_COUNT, threads, NULL},
        {"processes", "Processes", VALUE_COUNT, processes, NULL},
        {"stalled", "Stalled", VALUE_TIME, stalled_ns, NULL},
        {"off-cpu", "Off the CPU", VALUE_TEXT, 0,
         start->has_switches ? "recorded" : "not recorded"},
        {"pg-hook", "Cost of -pg", VALUE_TIME, hook_ns(&run->hook_costs[FUNCTION_PG]), NULL},
        {"instrument-hook", "Cost of -finstr", VALUE_TIME,
         hook_ns(&run->hook_costs[FUNCTION_PAIRED]), NULL},
        {"python-hook", "Cost of Python", VALUE_TIME, hook_ns(&run->hook_costs[FUNCTION_PYTHON]),
         NULL},
        {"host", "Host", VALUE_TEXT, 0, start->host},
        {"kernel", "Kernel", VALUE_TEXT, 0, start->kernel},
        {"architecture", "Architecture", VALUE_TEXT, 0, start->architecture},
        {"cpus", "CPUs", VALUE_COUNT, start->cpus, NULL},
        {"clock", "Clock", VALUE_TEXT, 0, start->clock},
        {"recorder", "Recorder", VALUE_TEXT, 0, start->recorder},
        {"allocations", "Allocations", VALUE_COUNT, allocations, NULL},
        {"acquisitions", "Locks taken", VALUE_COUNT, acquisitions, NULL},
        {"timed-calls", "Timed calls", VALUE_COUNT, untimed ? calls - untimed->counted_calls : 0,
         NULL},
        {"counted-calls", "Counted calls", VALUE_COUNT,
         untimed && !profile->lacks_calls ? untimed->counted_calls : UNKNOWN, NULL},
        {"samples", "Samples", VALUE_COUNT, untimed ? untimed->samples : 0, NULL},
    };
    /* Only a profile has the last three. */
    const struct run_value *end = all + COUNT_OF(all) - (untimed ? 0 : 3);

    if (run == trace->runs.items) {
        /* Scripts know "off-cpu" in JSON, and "off_cpu" in CSV. */
        for (const struct run_value *value = all; value < end; value++)
            table_add_column(table, value->title, value->key, value->kind,
                             value->text && table->list ? EXACT_KEY : 0);
        table_add_json_column(table, "");
    }
    for (const struct run_value *value = all; value < end; value++) {
        if (value->text)
            table_add_text(table, value->text);
        else
            table_add_known(table, value->number != UNKNOWN, value->number, CELL_MISSING);
    }
    if ((rest = table_add_json(table, json_object)))
        run_to_json(rest, trace, run);
}

static void print_line(const struct output *output, const char *title, const char *text)
{
    fprintf(output->file, "%s%-17s%s", style_on(output, STYLE_BOLD), title,
            style_off(output, STYLE_BOLD));
    put_printable(output, text);
    putc('\n', output->file);
}

static int compare_topics(const void *a, const void *b, void *context)
{
    (void)context;
    return strcmp(((const struct fact_entry *)a)->topic, ((const struct fact_entry *)b)->topic);
}

static void print_changes(const struct output *output, const struct trace *trace,
                          const struct run *run)
{
    changes_t changes = run_changes(trace, run);

    array_for_each(change, &changes) {
        AUTO_FREE char *words = change_words(*change);
        AUTO_FREE char *text = format_text(
            "at %s: %s", duration_text((*change)->number - run->start.start_ns).text, words);

        print_line(output, change == changes.items ? "Control" : "", text);
    }
    if (run_whole_off_ns(trace, run))
        print_line(output, "Tracing off", duration_text(run_whole_off_ns(trace, run)).text);
    array_free(&changes);
}

static int compare_texts(const void *a, const void *b, void *context)
{
    (void)context;
    return strcmp(((const struct fact_entry *)a)->text, ((const struct fact_entry *)b)->text);
}

/* The facts have the same text. */
static char *facts_text(const struct run *run, const struct fact_entry *facts, size_t count)
{
    AUTO_FREE char *names = NULL;
    bytes_t list = {0};

    if (same_text(facts->topic, CLOCK_STEP_TOPIC))
        return format_text(
            "at %s: %s",
            duration_text(facts->number - MIN(run->start.start_ns, facts->number)).text,
            facts->text);
    for (size_t i = 0; i < MIN(count, NAMES_OF_A_REASON); i++)
        bytes_put_item(&list, ", ", facts[i].name);
    names = bytes_as_text(&list);
    if (count > NAMES_OF_A_REASON)
        return format_text("%s and %s more: %s", names, count_text(count - NAMES_OF_A_REASON).text,
                           facts->text);
    return format_text("%s%s%s", names, *names && *facts->text ? ": " : "", facts->text);
}

/* As "not patched": the text of each fact is a reason, which thousands may share. */
static bool has_reasons(const char *topic)
{
    return starts_with(topic, "not ");
}

static void print_topic(const struct output *output, const struct run *run,
                        const struct fact_entry *all, size_t count, bool lists_all)
{
    bool is_by_reason = !lists_all && count > LONGEST_LIST && has_reasons(all->topic);
    AUTO_FREE char *title = printable_text(all->topic);
    ARRAY(struct fact_entry) facts = {0};
    bool is_cut = false;

    *title = toupper((unsigned char)*title);
    for (size_t i = 0; i < count; i++)
        array_add(&facts, all[i]);
    if (is_by_reason)
        array_order(&facts, SIZE_MAX, compare_texts, NULL);
    for (size_t first = 0, end; first < count; first = end) {
        AUTO_FREE char *text = NULL;

        for (end = first + 1; is_by_reason && end < count &&
                              same_text(facts.items[end].text, facts.items[first].text);)
            end++;
        text = facts_text(run, &facts.items[first], end - first);
        print_line(output, first ? "" : title, text);
        is_cut |= end - first > NAMES_OF_A_REASON;
    }
    if (is_cut) {
        AUTO_FREE char *text =
            format_text("('ftr info --all' lists all %s)", count_text(count).text);

        print_line(output, "", text);
    }
    array_free(&facts);
}

/* For the caller to free. */
static char *modules_and_facts(const struct output *output, const struct trace *trace,
                               const struct run *run, bool lists_all)
{
    ARRAY(struct fact_entry) facts = {0};
    struct printout printout;

    printout_start(&printout);
    printout.output.color = output->color;
    for (uint32_t i = 0; i < run->modules.count; i++) {
        const struct module_entry *module = &trace->modules.items[run->modules.first + i];
        AUTO_FREE char *text = format_text(
            "%s%s%s", module->path, *module->build_id ? "  build-id " : "", module->build_id);

        print_line(&printout.output, i ? "" : "Modules", text);
    }
    print_changes(&printout.output, trace, run);
    for (uint32_t i = 0; i < run->facts.count; i++)
        if (!same_text(trace->facts.items[run->facts.first + i].topic, CONTROL_TOPIC))
            array_add(&facts, trace->facts.items[run->facts.first + i]);
    array_order(&facts, SIZE_MAX, compare_topics, NULL);
    for (size_t first = 0, end = 0; first < facts.count; first = end) {
        while (end < facts.count && same_text(facts.items[end].topic, facts.items[first].topic))
            end++;
        print_topic(&printout.output, run, &facts.items[first], end - first, lists_all);
    }
    array_free(&facts);
    return printout_finish(&printout);
}

static const char *value_text(const struct cell *cell, struct number_text *room)
{
    if (cell->type != CELL_NUMBER)
        return cell->type == CELL_TEXT ? cell->text ?: "" : "-";
    *room = (cell->kind == VALUE_TIME ? duration_text : count_text)(cell->number);
    return room->text;
}

/* Text turns the table over, with a line for each column. A later run shows only what differs. */
static void print_run_text(const struct table *table, const struct trace *trace, size_t index,
                           const char *first_rest, bool lists_all)
{
    const struct output *output = table->output;
    AUTO_FREE char *number = format_text("%s%s", count_text(index + 1).text,
                                         index ? ", where it differs from run 1" : "");
    AUTO_FREE char *rest = modules_and_facts(output, trace, &trace->runs.items[index], lists_all);
    struct number_text room;

    putc('\n', output->file);
    if (trace->runs.count > 1)
        print_line(output, "Run", number);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *first = &table->cells.items[i],
                          *cell = first + index * table->columns.count;

        if (index ? compare_cells(cell, first) != 0 : cell->type != CELL_MISSING)
            print_line(output, table->columns.items[i].title, value_text(cell, &room));
    }
    if (!index || !same_text(rest, first_rest))
        fputs(rest, output->file);
}

static void print_file_text(const struct output *output, const struct trace *trace,
                            const struct profile *profile)
{
    AUTO_FREE char *size = profile->calls && !profile->has_estimates
                               ? format_text("%s, %.2f bytes per call", size_text(trace->size).text,
                                             (double)trace->size / profile->calls)
                               : copy_text(size_text(trace->size).text);
    AUTO_FREE char *state = format_text("%s%s%s%s", trace_is_complete(trace) ? "yes" : "no",
                                        trace_damage(trace).places ? ", damaged" : "",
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

static void file_to_json(json_t *document, const struct trace *trace, const struct profile *profile)
{
    json_t *losses = json_add_list(document, "losses");

    array_for_each(loss, &trace->losses) {
        json_t *object = json_add_object(losses);

        json_set_count(object, "records", loss->records);
        json_set_text(object, "cause", loss->cause);
    }
    json_object_set_new(document, "cut_short", json_boolean(trace_is_cut_short(trace)));
    json_object_set_new(document, "damaged", json_boolean(trace_damage(trace).places));
    json_set_count(document, "size", trace->size);
    if (!profile->lacks_calls)
        json_set_count(document, "calls", profile->calls);
    json_set_count(document, "stalled_ns", profile->stalled_ns);
}

void print_trace_info(const struct output *output, enum format format, const struct trace *trace,
                      const struct profile *profile, bool lists_all)
{
    struct result result = result_start(
        output, format, (struct completeness){trace_is_complete(trace), trace_lost_records(trace)});
    AUTO_FREE struct untimed *untimed = profile->has_estimates ? find_untimed(trace) : NULL;
    struct table table;

    file_to_json(result.document, trace, profile);
    table = table_start(&result, "runs");
    array_for_each(run, &trace->runs)
        add_run(&table, trace, run, profile, untimed ? &untimed[run - trace->runs.items] : NULL);
    if (format == FORMAT_TEXT) {
        AUTO_FREE char *first_rest =
            trace->runs.count ? modules_and_facts(output, trace, trace->runs.items, lists_all)
                              : NULL;

        print_file_text(output, trace, profile);
        for (size_t i = 0; i < trace->runs.count; i++)
            print_run_text(&table, trace, i, first_rest, lists_all);
        table_deinit(&table);
    } else {
        table_finish(&table);
    }
    result_finish(&result);
}
