#include "cmd/view/explain/explanation.h"

#include <inttypes.h>
#include <math.h>

#include "cmd/view/table/columns.h"
#include "cmd/view/table/outline.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/units.h"

/* A path with less of the call's time than this is left out of the comparison. */
#define LEAST_SHARE 0.02

enum { CALLERS_IN_TEXT = 3 };

/* Being switched out and in costs some time on the CPU too, so a little more explains nothing. */
static struct cause find_other_cause(const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    const struct slow_call *slow = &calls->slowest.items[explanation->rank];
    uint64_t rest_ns = slow->call.total_ns - MIN(slow->preempted_ns, slow->call.total_ns);

    if (rest_ns < 2 * stats_percentile_ns(&calls->stats, 50) + slow->preempted_ns / 10)
        return (struct cause){.kind = CAUSE_NONE};
    return find_cause(calls, explanation->catalog, WITHOUT_PREEMPTION);
}

struct explanation explain_call(struct slow_calls *calls, const struct catalog *catalog,
                                size_t rank, size_t most_listed)
{
    uint32_t function = calls->indexes[calls->slowest.items[rank].call.function];
    struct explanation explanation = {calls, catalog, catalog->functions.items[function], rank,
                                      .listed = MIN(most_listed, calls->slowest.count)};

    slow_calls_compare(calls, rank);
    if (!is_off_cpu(explanation.function->kind))
        explanation.cause = find_cause(calls, catalog, WITH_PREEMPTION);
    if (explanation.cause.kind == CAUSE_PREEMPTED)
        explanation.other_cause = find_other_cause(&explanation);
    return explanation;
}

static const struct trace_thread *thread_of(const struct explanation *explanation,
                                            const struct slow_call *slow)
{
    return &explanation->calls->trace->threads.items[slow->call.thread];
}

static const struct run *run_of(const struct explanation *explanation, const struct slow_call *slow)
{
    return &explanation->calls->trace->runs.items[thread_of(explanation, slow)->run];
}

static uint64_t elapsed_ns(const struct explanation *explanation, const struct slow_call *slow)
{
    return slow_call_start_ns(slow, run_of(explanation, slow)->start.start_ns);
}

static char *replay_command(const struct explanation *explanation)
{
    const struct slow_call *slow = &explanation->calls->slowest.items[explanation->rank];
    AUTO_FREE char *start = replay_command_start(explanation->calls->trace->path);
    AUTO_FREE char *thread =
        format_text(" --tid %" PRIu64, thread_of(explanation, slow)->entry.tid);

    return format_text("%s%s -r %" PRIu64 ".%09" PRIu64 "~%" PRIu64 ".%09" PRIu64, start,
                       slow->call.migrated ? "" : thread, slow->call.start_ns / NS_PER_S,
                       slow->call.start_ns % NS_PER_S, slow->call.end_ns / NS_PER_S,
                       slow->call.end_ns % NS_PER_S);
}

static char *callers_text(const struct explanation *explanation, const struct slow_call *slow,
                          size_t most)
{
    size_t count = MIN(slow->caller_count, most);
    const char *labels[MOST_CALLERS];

    for (size_t i = 0; i < count; i++)
        labels[i] = explanation->catalog->functions.items[slow->callers[i]]->label;
    return caller_chain_text(labels, count, count == slow->depth);
}

static bool has_values(const struct call_values *values)
{
    return values->arguments.count || values->result.count;
}

static char *call_text(const struct call_values *values)
{
    return call_values_text(cursor_over(values->arguments.items, values->arguments.count),
                            cursor_over(values->result.items, values->result.count));
}

static void add_values(struct table *table, const struct call_values *values)
{
    AUTO_FREE char *text = call_text(values);

    table_add_text(table, text);
}

static void print_slowest(const struct output *output, enum format format,
                          const struct explanation *explanation)
{
    bool several_runs = explanation->calls->trace->runs.count > 1 || format == FORMAT_CSV;
    struct table table = {.format = format};
    bool any_values = false, any_preempted = false;

    for (size_t rank = 0; rank < explanation->listed; rank++) {
        any_values |= has_values(&explanation->calls->slowest.items[rank].values);
        any_preempted |=
            format == FORMAT_TEXT && explanation->calls->slowest.items[rank].preempted_ns;
    }
    table_add_heading(&table, "Call", "rank", VALUE_ID);
    table_add_heading(&table, "Total", "total", VALUE_TIME);
    if (any_preempted)
        table_add_heading(&table, "Pre-empted", "", VALUE_TIME);
    if (several_runs)
        table_add_heading(&table, "Run", "run", VALUE_ID);
    table_add_heading(&table, "TID", "tid", VALUE_ID);
    table_add_heading(&table, "Started at", "elapsed", VALUE_TIME);
    table_add_heading(&table, "Callers", "callers", VALUE_TEXT);
    if (any_values)
        table_add_heading(&table, "Values", "values", VALUE_TEXT);
    for (size_t rank = 0; rank < explanation->listed; rank++) {
        const struct slow_call *slow = &explanation->calls->slowest.items[rank];
        AUTO_FREE char *callers =
            callers_text(explanation, slow, format == FORMAT_CSV ? MOST_CALLERS : CALLERS_IN_TEXT);

        table_add_number(&table, VALUE_ID, rank + 1);
        table_add_number(&table, VALUE_TIME, slow->call.total_ns);
        if (any_preempted)
            table_add_number(&table, VALUE_TIME, slow->preempted_ns);
        if (several_runs)
            table_add_number(&table, VALUE_ID, thread_of(explanation, slow)->run + 1);
        table_add_number(&table, VALUE_ID, thread_of(explanation, slow)->entry.tid);
        table_add_number(&table, VALUE_TIME, elapsed_ns(explanation, slow));
        table_add_text(&table, callers);
        if (any_values)
            add_values(&table, &slow->values);
    }
    table_finish(&table, output);
}

/* The function itself, then the paths that matter, by how much more they took. */
static void outline_comparison(const struct explanation *explanation, outline_t *lines)
{
    const struct slow_calls *calls = explanation->calls;
    size_t count = calls->tree.nodes.count;
    AUTO_FREE double *weights = allocate(count, sizeof *weights);
    AUTO_FREE bool *shown = allocate(count, sizeof *shown);
    outline_t below = {0};

    for (uint32_t node = 0; node < count; node++) {
        weights[node] = excess_total_ns(calls, node);
        shown[node] = MAX(calls->compared.items[node].total_ns, -weights[node]) >=
                      LEAST_SHARE * calls->compared.items[0].total_ns;
    }
    for (uint32_t node = explanation->cause.node; node; node = calls->tree.nodes.items[node].parent)
        shown[node] = true;
    for (uint32_t node = explanation->other_cause.node; node;
         node = calls->tree.nodes.items[node].parent)
        shown[node] = true;
    make_outline(&calls->tree, weights, shown, false, &below);
    array_add(lines, {0});
    array_for_each(line, &below)
        array_add(lines, {line->node, line->depth + 1, line->parent_line + 1, 0});
    array_free(&below);
}

/* Rounded to 0, a call that some make would seem to take time without being made. */
static void add_typical_calls(struct table *table, double mean)
{
    AUTO_FREE char *fraction = format_text("%.2f", mean);

    if (mean > 0 && mean < 1)
        table_add_blank(table, mean < 0.005 ? "<0.01" : fraction);
    else
        table_add_number(table, VALUE_COUNT, mean);
}

static void print_comparison(const struct output *output, const struct explanation *explanation,
                             const outline_t *lines)
{
    const struct slow_calls *calls = explanation->calls;
    struct table table = {.format = FORMAT_TEXT};

    table_add_heading(&table, "This call", "", VALUE_TIME);
    if (calls->typical_calls) {
        table_add_heading(&table, "Typical", "", VALUE_TIME);
        table_add_heading(&table, "Change", "", VALUE_TIME);
    }
    table_add_heading(&table, calls->typical_calls ? "Self change" : "Self", "", VALUE_TIME);
    table_add_heading(&table, "Calls", "", VALUE_COUNT);
    if (calls->typical_calls)
        table_add_heading(&table, "Typical", "", VALUE_COUNT);
    table_add_heading(&table, "Function", "", VALUE_TEXT);
    array_for_each(line, lines) {
        struct tree_sums slow = calls->compared.items[line->node];
        struct tree_sums typical = calls->tree.nodes.items[line->node].sums;

        table_add_number(&table, VALUE_TIME, slow.total_ns);
        if (calls->typical_calls) {
            table_add_number(&table, VALUE_TIME, typical_part(calls, typical.total_ns));
            table_add_change(&table, VALUE_TIME, round(excess_total_ns(calls, line->node)));
            table_add_change(&table, VALUE_TIME, round(excess_self_ns(calls, line->node)));
        } else {
            table_add_number(&table, VALUE_TIME, slow.self_ns);
        }
        table_add_number(&table, VALUE_COUNT, slow.calls);
        if (calls->typical_calls)
            add_typical_calls(&table, typical_part(calls, typical.calls));
        table_add_indented(&table, line->depth, explained_function(explanation, line->node)->label);
    }
    table_finish(&table, output);
}

/* Pre-emption says nothing of the program, so this points to a call that may. */
static void print_other_call(const struct output *output, const struct explanation *explanation)
{
    const struct slow_call *slowest = explanation->calls->slowest.items;
    size_t best = 0;

    for (size_t rank = 1; rank < explanation->listed; rank++)
        if (slowest[rank].call.total_ns - slowest[rank].preempted_ns >
            slowest[best].call.total_ns - slowest[best].preempted_ns)
            best = rank;
    if (best != explanation->rank && slowest[best].preempted_ns < slowest[best].call.total_ns / 2)
        fprintf(output->file,
                "The CPUs had other work then. Leaving that out, call %zu is the slowest of these: "
                "--call %zu explains it.\n\n",
                best + 1, best + 1);
    else if (explanation->other_cause.kind == CAUSE_NONE)
        fputs("The CPUs had other work then. To get past that, list more calls with -n, or record "
              "on a quieter machine.\n\n",
              output->file);
}

static void print_text(const struct output *output, const struct explanation *explanation,
                       const outline_t *lines)
{
    AUTO_FREE char *answer = answer_text(explanation), *command = replay_command(explanation);
    uint64_t typical_calls = explanation->calls->typical_calls;
    bool is_part = explanation->calls->slowest.items[explanation->rank].before_window_ns;

    fprintf(output->file, "%s%s%s\n\n", style_on(output, STYLE_BOLD), answer,
            style_off(output, STYLE_BOLD));
    if (explanation->cause.kind == CAUSE_PREEMPTED)
        print_other_call(output, explanation);
    print_slowest(output, FORMAT_TEXT, explanation);
    if (has_values(&explanation->calls->typical_values)) {
        AUTO_FREE char *typical = call_text(&explanation->calls->typical_values);

        fputs("\nA call near the median had ", output->file);
        put_printable(output, typical);
        putc('\n', output->file);
    }
    if (typical_calls)
        fprintf(output->file, "\n%s %zu against the mean of %s call%s near the median:\n",
                is_part ? "The recorded part of call" : "Call", explanation->rank + 1,
                count_text(typical_calls).text, plural(typical_calls));
    else
        fprintf(output->file, "\nWhere the %stime of call %zu went:\n", is_part ? "recorded " : "",
                explanation->rank + 1);
    print_comparison(output, explanation, lines);
    fputs("\nTo see that call:\n  ", output->file);
    put_printable(output, command);
    putc('\n', output->file);
}

static void field_to_json(json_t *object, const struct field *field)
{
    json_set_text(object, "name", field->name);
    json_set_text(object, "text", field->text);
    json_object_set_new(object, "number",
                        field->is_number ? json_integer(field->number) : json_null());
}

static void add_call_values(json_t *object, const struct call_values *values)
{
    struct cursor arguments = cursor_over(values->arguments.items, values->arguments.count);
    struct cursor result = cursor_over(values->result.items, values->result.count);
    json_t *list = arguments.left ? json_add_list(object, "arguments") : NULL;
    struct field field;

    while (field_read(&arguments, &field))
        field_to_json(json_add_object(list), &field);
    if (field_read(&result, &field)) {
        json_object_set_new(object, "result", allocated(json_object()));
        field_to_json(json_object_get(object, "result"), &field);
    }
}

static void add_slowest(json_t *list, const struct explanation *explanation)
{
    for (size_t rank = 0; rank < explanation->listed; rank++) {
        const struct slow_call *slow = &explanation->calls->slowest.items[rank];
        json_t *object = json_add_object(list), *callers;

        json_set_count(object, "rank", rank + 1);
        json_set_count(object, "total_ns", slow->call.total_ns);
        json_set_count(object, "self_ns", slow->call.self_ns);
        if (!run_lacks_switches(explanation->calls->trace, run_of(explanation, slow)))
            json_set_count(object, "preempted_ns", slow->preempted_ns);
        json_set_count(object, "run", thread_of(explanation, slow)->run + 1);
        json_set_count(object, "tid", thread_of(explanation, slow)->entry.tid);
        json_set_count(object, "start_ns", slow_call_start_ns(slow, 0));
        json_set_count(object, "end_ns", slow->call.end_ns);
        json_set_count(object, "elapsed_ns", elapsed_ns(explanation, slow));
        if (slow->before_window_ns)
            json_set_count(object, "before_window_ns", slow->before_window_ns);
        json_object_set_new(object, "finished", json_boolean(slow->finished));
        add_call_values(object, &slow->values);
        callers = json_add_list(object, "callers");
        for (size_t i = slow->caller_count; i-- > 0;)
            json_add_text(callers, explanation->catalog->functions.items[slow->callers[i]]->name);
    }
}

static void add_cause(json_t *document, const struct explanation *explanation)
{
    static const char *const kinds[] = {"",       "extra-callee", "more-calls", "own-code",
                                        "asleep", "preempted",    "spread"};
    const struct cause *cause = &explanation->cause;
    json_t *object = cause->kind == CAUSE_NONE ? json_null() : allocated(json_object());

    if (cause->kind != CAUSE_NONE) {
        json_set_text(object, "kind", kinds[cause->kind]);
        function_to_json(object, explained_function(explanation, cause->node));
        json_set_value(object, "excess", VALUE_TIME, cause->excess_ns);
    }
    if (cause->kind != CAUSE_NONE && cause->fork) {
        json_t *peers = allocated(json_object());

        function_to_json(peers, explained_function(explanation, cause->fork));
        json_set_count(peers, "calls", explanation->calls->peers.items[cause->fork].peers);
        json_object_set_new(object, "peers", peers);
    }
    json_object_set_new(document, "cause", object);
}

static void add_dropped(json_t *document, const struct trace *trace)
{
    uint64_t dropped = 0;

    array_for_each(run, &trace->runs)
        dropped += run->has_dropped ? trace->facts.items[run->dropped_fact].number : 0;
    if (dropped)
        json_set_count(document, "dropped_snapshots", dropped);
}

static void add_comparison(json_t *list, const struct explanation *explanation,
                           const outline_t *lines)
{
    const struct slow_calls *calls = explanation->calls;

    array_for_each(line, lines) {
        struct tree_sums slow = calls->compared.items[line->node];
        struct tree_sums typical = calls->tree.nodes.items[line->node].sums;
        json_t *object = json_add_object(list);

        json_set_count(object, "id", line - lines->items + 1);
        json_set_count(object, "parent", line->parent_line);
        json_set_count(object, "depth", line->depth);
        function_to_json(object, explained_function(explanation, line->node));
        json_set_count(object, "total_ns", slow.total_ns);
        json_set_count(object, "self_ns", slow.self_ns);
        json_set_count(object, "calls", slow.calls);
        json_set_value(object, "typical-total", VALUE_TIME, typical_part(calls, typical.total_ns));
        json_set_value(object, "typical-self", VALUE_TIME, typical_part(calls, typical.self_ns));
        json_object_set_new(object, "typical_calls", json_real(typical_part(calls, typical.calls)));
    }
}

static void print_json(const struct output *output, const struct explanation *explanation,
                       const outline_t *lines, struct completeness completeness)
{
    AUTO_FREE char *answer = answer_text(explanation), *command = replay_command(explanation);
    json_t *document = json_document(completeness);

    function_to_json(document, explanation->function);
    json_set_text(document, "answer", answer);
    json_set_count(document, "calls", explanation->calls->stats.calls);
    json_set_count(document, "median_ns", stats_percentile_ns(&explanation->calls->stats, 50));
    json_set_count(document, "rank", explanation->rank + 1);
    add_cause(document, explanation);
    add_dropped(document, explanation->calls->trace);
    json_set_text(document, "replay", command);
    add_slowest(json_add_list(document, "slowest"), explanation);
    if (has_values(&explanation->calls->typical_values)) {
        json_object_set_new(document, "typical", allocated(json_object()));
        add_call_values(json_object_get(document, "typical"), &explanation->calls->typical_values);
    }
    add_comparison(json_add_list(document, "nodes"), explanation, lines);
    json_finish(document, output);
}

void print_explanation(const struct output *output, enum format format,
                       const struct explanation *explanation, struct completeness completeness)
{
    outline_t lines = {0};

    outline_comparison(explanation, &lines);
    if (format == FORMAT_JSON)
        print_json(output, explanation, &lines, completeness);
    else if (format == FORMAT_CSV)
        print_slowest(output, format, explanation);
    else
        print_text(output, explanation, &lines);
    array_free(&lines);
}
