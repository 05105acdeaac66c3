#include "cmd/view/explain/explanation.h"

#include <inttypes.h>
#include <math.h>

#include "cmd/view/explain/waiting.h"
#include "cmd/view/metrics/metrics.h"
#include "cmd/view/table/outline.h"
#include "cmd/view/table/shown_value.h"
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

bool slow_call_lacks_switches(const struct explanation *explanation, const struct slow_call *slow)
{
    return run_lacks_switches(explanation->calls->trace, run_of(explanation, slow));
}

/* NO_THREAD stands for all. */
static char *replay_of_window(const struct trace *trace, uint32_t thread, struct window window)
{
    AUTO_FREE char *start = replay_command_start(trace->path);
    AUTO_FREE char *choice =
        thread == NO_THREAD
            ? copy_text("")
            : format_text(" --tid %" PRIu64, trace->threads.items[thread].entry.tid);

    return format_text("%s%s -r %" PRIu64 ".%09" PRIu64 "~%" PRIu64 ".%09" PRIu64, start, choice,
                       window.from_ns / NS_PER_S, window.from_ns % NS_PER_S,
                       window.to_ns / NS_PER_S, window.to_ns % NS_PER_S);
}

static char *replay_command(const struct explanation *explanation)
{
    const struct whole_call *call = &explanation->calls->slowest.items[explanation->rank].call;

    return replay_of_window(explanation->calls->trace, call->migrated ? NO_THREAD : call->thread,
                            (struct window){call->start_ns, call->end_ns});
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
    if (field_read(&result, &field))
        field_to_json(json_set_object(object, "result"), &field);
}

static void add_slow_call(struct table *table, const struct explanation *explanation, size_t rank)
{
    const struct slow_call *slow = &explanation->calls->slowest.items[rank];
    AUTO_FREE char *values = call_text(&slow->values);
    AUTO_FREE char *callers = callers_text(
        explanation, slow, table->format == FORMAT_CSV ? MOST_CALLERS : CALLERS_IN_TEXT);
    json_t *json;

    table_add_number(table, rank + 1);
    table_add_number(table, slow->call.total_ns);
    table_add_number(table, slow->call.self_ns);
    table_add_number(table, slow->preempted_ns);
    table_add_known(table, !slow_call_lacks_switches(explanation, slow), slow->preempted_ns,
                    CELL_MISSING);
    table_add_number(table, thread_of(explanation, slow)->run + 1);
    table_add_number(table, thread_of(explanation, slow)->entry.tid);
    table_add_number(table, slow_call_start_ns(slow, 0));
    table_add_number(table, slow->call.end_ns);
    table_add_number(table, slow_call_start_ns(slow, run_of(explanation, slow)->start.start_ns));
    table_add_known(table, slow->before_window_ns, slow->before_window_ns, CELL_MISSING);
    table_add_flag(table, slow->finished);
    table_add_text(table, callers);
    table_add_text(table, values);
    if ((json = table_add_json(table, json_object)))
        add_call_values(json, &slow->values);
    json = table_add_json(table, json_array);
    for (size_t i = slow->caller_count; json && i-- > 0;)
        json_add_text(json, explanation->catalog->functions.items[slow->callers[i]]->name);
}

static void print_slowest(const struct result *result, const struct explanation *explanation)
{
    struct table table = table_start(result, "slowest");

    table_add_column(&table, "Call", "rank", VALUE_ID, 0);
    table_add_column(&table, "Total", "total", VALUE_TIME, 0);
    table_add_column(&table, NULL, "self", VALUE_TIME, NO_CSV);
    table_add_column(&table, "Pre-empted", NULL, VALUE_TIME, RARE_IN_TEXT);
    table_add_column(&table, NULL, "preempted", VALUE_TIME, NO_CSV);
    table_add_column(&table, "Run", "run", VALUE_ID,
                     explanation->calls->trace->runs.count > 1 ? 0 : NO_TEXT);
    table_add_column(&table, "TID", "tid", VALUE_ID, 0);
    table_add_column(&table, NULL, "start", VALUE_TIME, NO_CSV);
    table_add_column(&table, NULL, "end", VALUE_TIME, NO_CSV);
    table_add_column(&table, "Started at", "elapsed", VALUE_TIME, 0);
    table_add_column(&table, NULL, "before-window", VALUE_TIME, NO_CSV);
    table_add_json_column(&table, "finished");
    table_add_column(&table, "Callers", "callers", VALUE_TEXT, NO_JSON);
    table_add_column(&table, "Values", "values", VALUE_TEXT, NO_JSON | RARE_IN_TEXT | RARE_IN_CSV);
    table_add_json_column(&table, "");
    table_add_json_column(&table, "callers");
    for (size_t rank = 0; rank < explanation->listed; rank++)
        add_slow_call(&table, explanation, rank);
    table_finish(&table);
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
        table_add_number(table, mean);
}

static void print_comparison(const struct result *result, const struct explanation *explanation)
{
    const struct slow_calls *calls = explanation->calls;
    unsigned if_compared = only_if(calls->typical_calls);
    struct table table = table_start(result, "nodes");
    outline_t lines = {0};

    table_add_tree_columns(&table, 0);
    table_add_json_column(&table, "");
    table_add_column(&table, "This call", "total", VALUE_TIME, 0);
    table_add_column(&table, "Typical", NULL, VALUE_TIME, if_compared);
    table_add_column(&table, "Change", NULL, VALUE_TIME, if_compared);
    table_add_column(&table, "Self change", NULL, VALUE_TIME, if_compared);
    table_add_column(&table, "Self", "self", VALUE_TIME, calls->typical_calls ? NO_TEXT : 0);
    table_add_column(&table, "Calls", "calls", VALUE_COUNT, 0);
    table_add_column(&table, "Typical", NULL, VALUE_COUNT, if_compared);
    table_add_column(&table, "Function", NULL, VALUE_TEXT, INDENTED);
    table_add_column(&table, NULL, "typical-total", VALUE_TIME, 0);
    table_add_column(&table, NULL, "typical-self", VALUE_TIME, 0);
    table_add_json_column(&table, "typical-calls");
    outline_comparison(explanation, &lines);
    array_for_each(line, &lines) {
        const struct function *function = explained_function(explanation, line->node);
        struct tree_sums slow = calls->compared.items[line->node];
        struct tree_sums typical = calls->tree.nodes.items[line->node].sums;

        table_add_tree_cells(&table, line->parent_line, line->depth);
        add_identity_cell(&table, &(struct profile_row){.function = function});
        table_add_number(&table, slow.total_ns);
        table_add_number(&table, typical_part(calls, typical.total_ns));
        table_add_change(&table, round(excess_total_ns(calls, line->node)));
        table_add_change(&table, round(excess_self_ns(calls, line->node)));
        table_add_number(&table, slow.self_ns);
        if (function->lacks_durations) {
            table_add_blank(&table, "-");
            table_add_blank(&table, "-");
        } else {
            table_add_number(&table, slow.calls);
            add_typical_calls(&table, typical_part(calls, typical.calls));
        }
        table_add_text(&table, function->label);
        table_add_number(&table, typical_part(calls, typical.total_ns));
        table_add_number(&table, typical_part(calls, typical.self_ns));
        table_add_cell(
            &table,
            &(struct cell){CELL_JSON, .json = function->lacks_durations
                                                  ? json_null()
                                                  : json_real(typical_part(calls, typical.calls))});
    }
    table_finish(&table);
    array_free(&lines);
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

static void print_holder_command(const struct output *output, const struct wait_chain *chain)
{
    AUTO_FREE char *command = replay_of_window(
        chain->source.trace, array_last(&chain->links)->holder.thread, chain->window);

    fputs("To see the thread that held it up:\n  ", output->file);
    put_printable(output, command);
    putc('\n', output->file);
}

static void print_text(const struct result *result, const struct explanation *explanation)
{
    const struct output *output = result->output;
    AUTO_FREE char *answer = answer_text(explanation), *command = replay_command(explanation);
    uint64_t typical_calls = explanation->calls->typical_calls;
    bool is_part = explanation->calls->slowest.items[explanation->rank].before_window_ns;

    fprintf(output->file, "%s%s%s\n\n", style_on(output, STYLE_BOLD), answer,
            style_off(output, STYLE_BOLD));
    if (explanation->cause.kind == CAUSE_PREEMPTED && !explanation->chain)
        print_other_call(output, explanation);
    print_slowest(result, explanation);
    if (has_values(&explanation->calls->typical_values)) {
        AUTO_FREE char *typical = call_text(&explanation->calls->typical_values);

        fputs("\nA call near the median had ", output->file);
        put_printable(output, typical);
        putc('\n', output->file);
    }
    if (typical_calls)
        fprintf(output->file, "\n%s %zu against the mean of %s call%s near the median%s:\n",
                is_part ? "The recorded part of call" : "Call", explanation->rank + 1,
                count_text(typical_calls).text, plural(typical_calls),
                explanation->calls->group ? " of its group" : "");
    else
        fprintf(output->file, "\nWhere the %stime of call %zu went:\n", is_part ? "recorded " : "",
                explanation->rank + 1);
    print_comparison(result, explanation);
    fputs("\nTo see that call:\n  ", output->file);
    put_printable(output, command);
    putc('\n', output->file);
    if (explanation->chain && explanation->chain->activity.time_ns)
        print_holder_command(output, explanation->chain);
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
        json_t *peers = json_set_object(object, "peers");

        function_to_json(peers, explained_function(explanation, cause->fork));
        json_set_count(peers, "calls", explanation->calls->peers.items[cause->fork].peers);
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

static void fill_document(const struct result *result, const struct explanation *explanation)
{
    AUTO_FREE char *answer = answer_text(explanation), *command = replay_command(explanation);
    json_t *document = result->document;

    function_to_json(document, explanation->function);
    json_set_text(document, "answer", answer);
    json_set_count(document, "calls", explanation->calls->stats.calls);
    json_set_count(document, "median_ns", stats_percentile_ns(&explanation->calls->stats, 50));
    json_set_count(document, "rank", explanation->rank + 1);
    if (explanation->calls->group)
        shown_value_to_json(json_set_object(document, "group"), explanation->calls->group);
    add_cause(document, explanation);
    if (explanation->chain)
        add_wait_chain(document, explanation->chain);
    add_dropped(document, explanation->calls->trace);
    json_set_text(document, "replay", command);
    print_slowest(result, explanation);
    if (has_values(&explanation->calls->typical_values))
        add_call_values(json_set_object(document, "typical"), &explanation->calls->typical_values);
    print_comparison(result, explanation);
}

void print_explanation(const struct output *output, enum format format,
                       const struct explanation *explanation, struct completeness completeness)
{
    struct result result = result_start(output, format, completeness);

    /* Text has sentences around both tables, and JSON has keys. CSV has room for one table. */
    (format == FORMAT_TEXT  ? print_text
     : format == FORMAT_CSV ? print_slowest
                            : fill_document)(&result, explanation);
    result_finish(&result);
}
